//! What features and hints share: each example's alignment, and where its piece seems to start.

use std::array::from_fn;

use sad_domain::Example;

use super::ROWS;
use super::align::{Alignment, Path};
use crate::{FARTHEST, RobustFill, Text};

/// The characters of an input that hints read: as far as a position can point.
pub const SIGHT: usize = FARTHEST as usize;
/// No piece is longer than its input; a little more of the goal shows what follows.
const LOOKAHEAD: usize = 3;

/// A state and a goal, aligned.
pub struct View {
    pub(super) rows: [Row; ROWS],
    /// Each example's alignment from its likeliest start.
    pub(super) likeliest: [Path; ROWS],
    /// Its next likeliest start.
    pub(super) runners_up: [usize; ROWS],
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
    pub start_scores: Vec<f32>,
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
        let starts = rows.each_ref().map(Row::best_starts);
        let likeliest = from_fn(|e| rows[e].alignment.path(starts[e][0]));
        Self { rows, likeliest, runners_up: starts.map(|starts| starts[1]) }
    }
}

impl Row {
    fn new(input: &[u8], goal: &[u8], goal_length: usize, is_shared: impl Fn(u8) -> bool) -> Self {
        let alignment = Alignment::new(input, goal, is_shared);
        let offsets = 0..=input.len();
        let longest = offsets.clone().map(|p| alignment.run(p, 0)).fold(1, usize::max) as f32;
        let best = offsets.clone().map(|p| alignment.score(p)).fold(1.0, f32::max);
        let score = |p: usize| {
            let run = alignment.run(p, 0);
            let first = if run == 0 { 0.0 } else { 0.35 + 0.1 * one(input[p] == goal[0]) };
            first + 0.2 * run as f32 / longest + 0.35 * alignment.score(p) / best
        };
        Self {
            start_scores: offsets.map(score).collect(),
            whole: alignment.path(0),
            input: input.to_vec(),
            goal: goal.to_vec(),
            goal_length,
            alignment,
        }
    }

    /// The two likeliest starts: a short piece may occur twice.
    fn best_starts(&self) -> [usize; 2] {
        let offsets = 0..self.input.len();
        let mut starts: Vec<_> = offsets.filter(|&p| self.alignment.run(p, 0) > 0).collect();
        starts.sort_by(|&a, &b| self.start_scores[b].total_cmp(&self.start_scores[a]));
        from_fn(|rank| *starts.get(rank).or(starts.first()).unwrap_or(&0))
    }
}

/// The mean over the examples.
pub fn mean(value: impl FnMut(usize) -> f32) -> f32 {
    (0..ROWS).map(value).sum::<f32>() / ROWS as f32
}

/// 1 or 0.
pub fn one(is_true: bool) -> f32 {
    f32::from(u8::from(is_true))
}

/// `part / whole`, or 0 of nothing.
pub fn share(part: usize, whole: usize) -> f32 {
    part as f32 / whole.max(1) as f32
}
