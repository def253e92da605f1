//! What features and hints share: each example's alignment, and the landmarks of all of them.

use std::array::from_fn;
use std::ops::Range;

use sad_domain::{Example, Token};

use super::ROWS;
use super::align::{Alignment, Path};
use crate::ids::Argument;
use crate::locate::position;
use crate::{FARTHEST, Pattern, RobustFill, Text};

/// The characters of an input that hints read: as far as a position can point.
pub const SIGHT: usize = FARTHEST as usize;
/// No piece is longer than its input; a little more of the goal shows what follows.
const LOOKAHEAD: usize = 3;

/// A state and a goal, aligned.
pub struct View {
    pub(super) rows: [Row; ROWS],
    /// The landmarks of the patterns that every input holds.
    pub(super) landmarks: Vec<Mark>,
    /// The `SubStr` positions, each at the character that it names.
    pub(super) positions: Vec<Mark>,
    /// Each example's alignment from the mark with the most votes for a start.
    pub(super) likeliest: [Path; ROWS],
}

pub struct Row {
    pub input: Vec<u8>,
    /// The part of the goal that the next piece could cover.
    pub goal: Vec<u8>,
    pub goal_length: usize,
    pub alignment: Alignment,
    /// The alignment from the input's first character.
    pub whole: Path,
    /// For each input offset, how much it looks like the start of the goal, from 0 to 1.
    pub start_votes: Vec<f32>,
}

/// Arguments that name an offset in every input.
pub struct Mark {
    pub ids: [Token; 3],
    pub offsets: [usize; ROWS],
    /// The examples' mean vote for a start there.
    pub start: f32,
}

impl View {
    pub(super) fn new(examples: &[Example<RobustFill>], goals: &[Text]) -> Self {
        let front = |text: &'_ Text, length: usize| text[..text.len().min(length)].to_vec();
        let inputs: [_; ROWS] = from_fn(|e| front(&examples[e].state.text, SIGHT));
        let fronts: [_; ROWS] = from_fn(|e| front(&goals[e], inputs[e].len() + LOOKAHEAD));
        let mut holders = [0u8; 256];
        for (e, goal) in fronts.iter().enumerate() {
            goal.iter().for_each(|&c| holders[usize::from(c)] |= 1 << e);
        }
        let is_shared = |c: u8| holders[usize::from(c)].count_ones() as usize >= ROWS - 1;
        let rows = from_fn(|e| Row::new(&inputs[e], &fronts[e], goals[e].len(), is_shared));

        let (landmarks, positions) = (landmarks(&rows), positions(&rows));
        let best = landmarks.iter().chain(&positions).max_by(|a, b| a.start.total_cmp(&b.start));
        let likeliest = from_fn(|e| rows[e].alignment.path(best.map_or(0, |mark| mark.offsets[e])));
        Self { rows, landmarks, positions, likeliest }
    }

    /// Each example's votes for an end, given where its piece starts.
    pub(super) fn end_votes(&self, starts: [usize; ROWS]) -> [Vec<f32>; ROWS] {
        from_fn(|e| self.rows[e].alignment.path(starts[e]).end_votes())
    }
}

impl Row {
    fn new(input: &[u8], goal: &[u8], goal_length: usize, is_shared: impl Fn(u8) -> bool) -> Self {
        let alignment = Alignment::new(input, goal, is_shared);
        let offsets = 0..=input.len();
        let longest = offsets.clone().map(|p| alignment.run(p, 0)).fold(1, usize::max) as f32;
        let best = offsets.clone().map(|p| alignment.score(p)).fold(1.0, f32::max);
        let vote = |p: usize| {
            let run = alignment.run(p, 0);
            let first = if run == 0 { 0.0 } else { 0.35 + 0.1 * one(input[p] == goal[0]) };
            first + 0.2 * run as f32 / longest + 0.35 * alignment.score(p) / best
        };
        Self {
            start_votes: offsets.map(vote).collect(),
            whole: alignment.path(0),
            input: input.to_vec(),
            goal: goal.to_vec(),
            goal_length,
            alignment,
        }
    }
}

impl Mark {
    fn new(ids: [Token; 3], offsets: [usize; ROWS], rows: &[Row; ROWS]) -> Self {
        Self { ids, offsets, start: mean(|e| rows[e].start_votes[offsets[e]]) }
    }

    /// The examples' mean vote for an end `shift` characters after this mark.
    pub fn end(&self, votes: &[Vec<f32>; ROWS], shift: usize) -> f32 {
        mean(|e| votes[e][(self.offsets[e] + shift).min(votes[e].len() - 1)])
    }
}

fn landmarks(rows: &[Row; ROWS]) -> Vec<Mark> {
    let mut marks = Vec::with_capacity(320);
    let mut matches: [Vec<Range<usize>>; ROWS] = Default::default();
    for pattern in Pattern::all() {
        let is_everywhere = matches.iter_mut().zip(rows).all(|(found, row)| {
            found.clear();
            found.extend(pattern.matches(&row.input));
            !found.is_empty()
        });
        if is_everywhere {
            marks.extend(pattern.landmarks().map(|landmark| {
                let offsets = from_fn(|e| landmark.among(matches[e].iter().cloned()).unwrap_or(0));
                Mark::new(landmark.ids(), offsets, rows)
            }));
        }
    }
    marks
}

fn positions(rows: &[Row; ROWS]) -> Vec<Mark> {
    let shortest = rows.iter().map(|row| row.input.len()).min().unwrap_or(0) as i8;
    let mark = |k: i8| {
        let offsets = from_fn(|e| position(k, rows[e].input.len()) as usize);
        Mark::new([k.id(), 0, 0], offsets, rows)
    };
    (-shortest..=shortest).map(mark).collect()
}

/// The mean over the examples.
pub fn mean(vote: impl FnMut(usize) -> f32) -> f32 {
    (0..ROWS).map(vote).sum::<f32>() / ROWS as f32
}

/// 1 or 0.
pub fn one(is_true: bool) -> f32 {
    f32::from(u8::from(is_true))
}

/// `part / whole`, or 0 of nothing.
pub fn share(part: usize, whole: usize) -> f32 {
    part as f32 / whole.max(1) as f32
}
