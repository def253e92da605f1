//! The decomposer's spelling and hints: one token an example, the length of its piece.

use std::array::from_fn;

use sad_domain::{EOS, Hint, PAD, Token};

use super::align::Path;
use super::poll::Poll;
use super::view::{SIGHT, View, mean, one};
use super::{ROWS, cell};

/// All of the remaining target, however long.
const WHOLE: Token = EOS + 1;
/// The length 0; the others follow.
const EMPTY: Token = WHOLE + 1;

pub const VOCABULARY: usize = EMPTY as usize + SIGHT + 1;
/// The rules of thumb in [`hint`], which the earlier examples may or may not have followed.
const RULES: usize = 4;
pub const SLOTS: usize = 1 + (2 << RULES) * Poll::CONFIDENCES;

pub fn token(length: usize, remaining: usize) -> Token {
    if length >= remaining { WHOLE } else { EMPTY + length.min(SIGHT) as Token }
}

/// Any token reads as a length within the target.
pub fn length(token: Token, remaining: usize) -> usize {
    if token == WHOLE { remaining } else { usize::from(token.saturating_sub(EMPTY)).min(remaining) }
}

pub fn hint(view: &View, prefix: &[Token]) -> Hint {
    let e = prefix.len();
    let Some(row) = view.rows.get(e) else {
        return Hint { allowed: [EOS].into_iter().collect(), ..Hint::default() };
    };
    let remaining = |e: usize| view.rows[e].goal_length;
    let chosen: Vec<_> = prefix.iter().enumerate().map(|(e, &t)| length(t, remaining(e))).collect();
    let spell = |length: usize| token(length, row.goal_length);
    let lengths = 0..row.goal_length.min(SIGHT + 1);
    let mut hint = Hint { allowed: lengths.map(spell).chain([WHOLE]).collect(), ..Hint::default() };

    let input = |e: usize| view.rows[e].input.len();
    let used = |path: &Path| path.cursors[path.end];
    let first = chosen.first().copied();
    let rules: [&dyn Fn(usize) -> usize; RULES] = [
        &|_| first.unwrap_or(1),
        &|e| (input(e) + first.unwrap_or(input(0))).saturating_sub(input(0)),
        &|e| used(&view.rows[e].whole),
        &remaining,
    ];
    // Before any choice, the flags say instead what the examples have in common.
    let flags = match e {
        0 => [
            view.rows.iter().all(|other| other.goal.first() == row.goal.first()),
            view.rows.iter().all(|other| other.alignment.run(0, 0) > 0),
            (0..ROWS).all(|e| used(&view.rows[e].whole) == remaining(e)),
            (0..ROWS).all(|e| remaining(e) <= input(e)),
        ],
        _ => rules.map(|rule| chosen.iter().enumerate().all(|(e, &length)| rule(e) == length)),
    };
    let run = row.alignment.run(view.likeliest[e].start, 0);
    let others = [run, used(&view.likeliest[e]), used(&row.whole) + 1, input(e) - input(e).min(1)];
    let fixed = rules.iter().map(|rule| rule(e)).chain(others);
    let (ranked, rest) = hint.copies.split_at_mut(8);
    for (copy, length) in rest.iter_mut().zip(fixed) {
        *copy = if length <= row.goal_length { spell(length) } else { PAD };
    }

    let poll = ends(view, &chosen);
    let set = flags.iter().fold(usize::from(e > 0), |set, &flag| 2 * set + usize::from(flag));
    hint.slot = (1 + set * Poll::CONFIDENCES + poll.confidence()) as u16;
    poll.write(ranked);
    let likeliest = ranked.iter().find(|&&token| token != PAD);
    hint.cell = cell(e, likeliest.map_or(0, |&token| length(token, row.goal_length)));
    hint
}

/// Votes on the next example's length: that up to a mark at which the alignments seem to end,
/// and which gives the lengths already chosen.
fn ends(view: &View, chosen: &[usize]) -> Poll<'static> {
    let next = chosen.len();
    let mut poll = Poll::new(&[]);
    let from_start: [&Path; ROWS] = from_fn(|e| &view.rows[e].whole);
    let from_likeliest = view.likeliest.each_ref();
    let is_same = from_likeliest.iter().all(|path| path.start == 0);
    for paths in [from_likeliest, from_start].into_iter().take(if is_same { 1 } else { 2 }) {
        let votes = paths.map(Path::end_votes);
        let start = mean(|e| view.rows[e].start_votes[paths[e].start]);
        for mark in view.landmarks.iter().chain(&view.positions) {
            let length = |e: usize| paths[e].cursors[mark.offsets[e]];
            if length(next) > 0 {
                let misses: f32 = (0..next).map(|e| one(length(e) != chosen[e])).sum();
                let score = (0.3 * start + 0.7 * mark.end(&votes, 0)) / (1.0 + misses);
                poll.enter(&[token(length(next), view.rows[next].goal_length)], score);
            }
        }
    }
    poll
}
