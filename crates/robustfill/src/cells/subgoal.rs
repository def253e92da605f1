//! The decomposer's spelling and hints: one token an example, the length of its piece.

use sad_domain::{EOS, Hint, PAD, Token};

use super::align::Path;
use super::view::{SIGHT, View};
use super::{ROWS, cell};

/// All of the remaining target, however long.
const WHOLE: Token = EOS + 1;
/// The length 0; the others follow.
const EMPTY: Token = WHOLE + 1;

pub const VOCABULARY: usize = EMPTY as usize + SIGHT + 1;
/// The rules of thumb in [`hint`], which the earlier examples may or may not have followed.
const RULES: usize = 4;
pub const SLOTS: usize = 1 + (2 << RULES);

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
    let likeliest = &view.likeliest[e];
    let runs = [likeliest.start, view.runners_up[e]].map(|start| row.alignment.run(start, 0));
    let others =
        [runs[0], runs[1], used(likeliest), used(&row.whole) + 1, input(e).saturating_sub(1)];
    let lengths = (rules.iter().map(|rule| rule(e)).chain(others))
        .chain([runs[0].saturating_sub(1)])
        .chain(breaks(likeliest))
        .chain(breaks(&row.whole));
    for (copy, length) in hint.copies.iter_mut().zip(lengths) {
        *copy = if length <= row.goal_length { spell(length) } else { PAD };
    }
    let set = flags.iter().fold(usize::from(e > 0), |set, &flag| 2 * set + usize::from(flag));
    hint.slot = (1 + set) as u16;
    hint.cell = cell(e, runs[0]);
    hint
}

/// The goal's length up to each of the first places where an alignment stops keeping characters.
fn breaks(path: &Path) -> [usize; 3] {
    let survives = |p: usize| path.fates.get(p).is_some_and(|fate| fate.survives());
    let mut ends = (1..=path.end).filter(|&p| survives(p - 1) && !survives(p));
    std::array::from_fn(|_| ends.next().map_or(usize::MAX, |p| path.cursors[p]))
}
