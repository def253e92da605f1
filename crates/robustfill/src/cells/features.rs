//! Fills the grid. Cell `p` of a row holds input character `p`, goal character `p`, and a
//! summary of all the examples.

use std::array::from_fn;

use super::align::{Fate, Path, class};
use super::view::{Row, View, mean, one, share};
use super::{POSITIONS, ROWS};
use crate::text::rank;
use crate::{DELIMITERS, Type};

/// The input character, the goal character and the position.
pub const SYMBOLS: usize = 3;
/// Nothing, three classes of letters and digits, and each delimiter.
const CHARACTER_SYMBOLS: usize = 4 + DELIMITERS.len();
pub const ALPHABET: usize = 2 * CHARACTER_SYMBOLS + POSITIONS;

const TOKENS: usize = 3 * 6;
const INPUT: usize = 22;
const GOAL: usize = 16;
const ROW: usize = 6;
const SUMMARY: usize = 28;
pub const NUMBERS: usize = TOKENS + INPUT + GOAL + ROW + SUMMARY;

pub fn fill(view: &View, symbols: &mut [u16], numbers: &mut [f32]) {
    let summary = summary(view);
    let rows = symbols.chunks_mut(POSITIONS * SYMBOLS).zip(numbers.chunks_mut(POSITIONS * NUMBERS));
    for (e, (symbols, numbers)) in rows.enumerate() {
        let (row, likeliest) = (&view.rows[e], &view.likeliest[e]);
        let (ends, of_row) = (likeliest.end_scores(), of_row(row, likeliest));
        of_tokens(&row.input, numbers);
        let cells = symbols.chunks_mut(SYMBOLS).zip(numbers.chunks_mut(NUMBERS));
        for (p, (symbols, numbers)) in cells.enumerate() {
            symbols[0] = symbol(row.input.get(p));
            symbols[1] = symbol(row.goal.get(p)) + CHARACTER_SYMBOLS as u16;
            symbols[2] = (2 * CHARACTER_SYMBOLS + p) as u16;
            let (input, rest) = numbers[TOKENS..].split_at_mut(INPUT);
            let (goal, rest) = rest.split_at_mut(GOAL);
            if p < row.input.len() {
                input.copy_from_slice(&of_input(row, likeliest, ends[p + 1], p));
            }
            if p < row.goal.len() {
                goal.copy_from_slice(&of_goal(view, e, p));
            }
            rest[..ROW].copy_from_slice(&of_row);
            rest[ROW..].copy_from_slice(&summary);
        }
    }
}

/// Letters and digits give only their class: which one it is matters only by equality.
fn symbol(character: Option<&u8>) -> u16 {
    match character {
        None => 0,
        Some(&c) if c.is_ascii_alphanumeric() => 1 + class(c) as u16,
        Some(&c) => 4 + rank(c) - rank(DELIMITERS[0]),
    }
}

/// A length on a scale that tells the short ones apart.
fn size(length: usize) -> f32 {
    2.0 * share(length, length + 4)
}

/// For the types of longer tokens: whether a character is in one, starts it or ends it.
fn of_tokens(input: &[u8], numbers: &mut [f32]) {
    for (t, kind) in Type::ALL[..TOKENS / 3].iter().enumerate() {
        for token in kind.matches(input) {
            for p in token.start..token.end.min(POSITIONS) {
                let flags = [true, p == token.start, p + 1 == token.end].map(one);
                numbers[p * NUMBERS + 3 * t..][..3].copy_from_slice(&flags);
            }
        }
    }
}

fn of_input(row: &Row, likeliest: &Path, end_score: f32, p: usize) -> [f32; INPUT] {
    let (c, whole, part) = (row.input[p], row.whole.fates[p], likeliest.fates[p]);
    let exact = row.input[p..].iter().zip(&row.goal).take_while(|(a, b)| a == b).count();
    [
        1.0,
        one(p + 1 == row.input.len()),
        size(row.input.len() - 1 - p),
        one(row.input[..p].contains(&c)),
        one(row.goal.contains(&c)),
        one(row.goal.get(p) == Some(&c)),
        size(exact),
        size(row.alignment.run(p, 0)),
        row.start_scores[p],
        end_score,
        one(whole == Fate::Kept),
        one(whole == Fate::Recased),
        one(whole == Fate::Swapped),
        one(whole == Fate::Dropped),
        one(p + 1 == row.whole.end),
        one(part == Fate::Kept),
        one(part == Fate::Recased),
        one(part == Fate::Swapped),
        one(part == Fate::Dropped),
        one(p == likeliest.start),
        one(p + 1 == likeliest.end),
        one((likeliest.start..likeliest.start + row.alignment.run(likeliest.start, 0)).contains(&p)),
    ]
}

fn of_goal(view: &View, e: usize, j: usize) -> [f32; GOAL] {
    let (row, likeliest) = (&view.rows[e], &view.likeliest[e]);
    let (c, alignment) = (row.goal[j], &row.alignment);
    let longest = |j: usize| (0..row.input.len()).map(|p| alignment.run(p, j)).fold(0, usize::max);
    let (run, first_run) = (longest(j), alignment.run(likeliest.start, 0));
    let used = |path: &Path| path.cursors[path.end];
    [
        1.0,
        one(j + 1 == row.goal_length),
        one(j > 0 && row.goal[j - 1] == c),
        one(row.input.contains(&c)),
        one(view.rows.iter().all(|other| other.goal.get(j) == Some(&c))),
        one(view.rows.iter().all(|other| other.goal.contains(&c))),
        size(run),
        // A match that does not merely continue the last one: a new piece may begin here.
        one(j == 0 || longest(j - 1) <= run),
        size(alignment.run(0, j)),
        one(j < first_run),
        one(j == first_run),
        one(j < used(likeliest)),
        one(j == used(likeliest)),
        one(j < used(&row.whole)),
        one(j == used(&row.whole)),
        one(j == row.input.len()),
    ]
}

fn of_row(row: &Row, likeliest: &Path) -> [f32; ROW] {
    [
        size(row.goal_length),
        one(row.goal_length == row.input.len()),
        one(row.whole.cursors[row.whole.end] == row.goal_length),
        one(likeliest.cursors[likeliest.end] == row.goal_length),
        size(row.alignment.run(0, 0)),
        size(row.alignment.run(likeliest.start, 0)),
    ]
}

/// What the examples agree on.
fn summary(view: &View) -> Vec<f32> {
    let (rows, likeliest) = (&view.rows, &view.likeliest);
    let mut numbers = Vec::with_capacity(SUMMARY);
    let runs: [_; ROWS] = from_fn(|e| rows[e].alignment.run(likeliest[e].start, 0));
    let shortest = runs.into_iter().min().unwrap_or(0);
    let all = |test: &dyn Fn(usize) -> bool| one((0..ROWS).all(test));
    numbers.extend([
        size(shortest),
        one(shortest == 1),
        all(&|e| runs[e] == runs[0]),
        all(&|e| likeliest[e].start == 0),
        mean(|e| one(likeliest[e].start + runs[e] == rows[e].input.len())),
        mean(|e| one(rows[e].alignment.run(0, 0) > 0)),
        mean(|e| one(rows[e].goal.starts_with(&rows[e].input))),
        all(&|e| rows[e].goal.first() == rows[0].goal.first()),
        all(&|e| rows[e].goal.get(..2).is_some_and(|two| rows[0].goal.starts_with(two))),
        mean(|e| {
            let repeats = rows[e].goal.iter().take_while(|&c| Some(c) == rows[e].goal.first());
            one(repeats.count() >= rows[e].input.len())
        }),
        all(&|e| rows[e].goal_length <= rows[e].input.len()),
        mean(|e| one(rows[e].goal.first().is_some_and(u8::is_ascii_alphanumeric))),
    ]);
    let places: [&dyn Fn(usize) -> usize; 3] =
        [&|e| likeliest[e].start, &|e| likeliest[e].start + runs[e], &|e| likeliest[e].end];
    for place in places {
        numbers.push(agreement(from_fn(place)));
        numbers.push(agreement(from_fn(|e| rows[e].input.len() - place(e))));
    }
    for paths in [from_fn(|e| &rows[e].whole), likeliest.each_ref()] {
        for fate in [Fate::Recased, Fate::Swapped, Fate::Dropped] {
            numbers.push(mean(|e| one(paths[e].fates.contains(&fate))));
        }
        numbers.push(mean(|e| share(paths[e].cursors[paths[e].end], rows[e].input.len())));
        numbers.push(mean(|e| one(paths[e].end == rows[e].input.len())));
    }
    numbers
}

/// The share of the other examples that have the commonest value.
fn agreement(values: [usize; ROWS]) -> f32 {
    let counts = values.map(|value| values.iter().filter(|&&other| other == value).count());
    share(counts.into_iter().fold(1, usize::max) - 1, ROWS - 1)
}
