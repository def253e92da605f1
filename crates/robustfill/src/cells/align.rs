//! Aligns an input with the front of a goal, from every starting point at once.
//!
//! Read left to right, an input character is kept, recased, dropped, or swapped for one goal
//! character. The alignment stops where going on would not pay, because the goal may go on with
//! the results of later steps.

/// What became of an input character.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Kept,
    Recased,
    Swapped,
    Dropped,
    /// Before the alignment's start or after its end.
    Unreached,
}

impl Fate {
    pub fn survives(self) -> bool {
        matches!(self, Self::Kept | Self::Recased)
    }
}

// A kept character outweighs a gap, since `GetAll` may keep single characters far apart.
const KEEP: i16 = 16;
const RECASE: i16 = 10;
const OPEN_GAP: i16 = -8;
const WIDEN_GAP: i16 = -1;
/// For a gap that opens or closes between two characters of one class.
const SPLIT_TOKEN: i16 = -3;
const SWAP_SHARED: i16 = -9;
const SWAP_OTHER: i16 = -22;
/// Replaces the two above where the goal repeats its last character.
const SWAP_AGAIN: i16 = 6;

/// Lower case, upper case, digit or delimiter, as 0 to 3.
pub fn class(c: u8) -> usize {
    match c {
        b'a'..=b'z' => 0,
        b'A'..=b'Z' => 1,
        b'0'..=b'9' => 2,
        _ => 3,
    }
}

/// The best way on from one input offset and one goal offset.
#[derive(Clone, Copy, Default)]
struct Entry {
    /// Outside a gap, and inside one.
    scores: [i16; 2],
    /// The length of the common prefix, ignoring case.
    run: u8,
}

pub struct Alignment {
    input: Vec<u8>,
    /// The goal's front, each character with the price of swapping it in.
    goal: Vec<(u8, i16)>,
    splits: Vec<i16>,
    /// `[input offset, goal offset]`, both up to and including the length.
    entries: Vec<Entry>,
}

/// One alignment, followed from a starting point.
pub struct Path {
    pub start: usize,
    /// The input offset at which it stops.
    pub end: usize,
    /// One for each input character.
    pub fates: Vec<Fate>,
    /// The goal characters used up on reaching each input offset, the length included.
    pub cursors: Vec<usize>,
}

impl Alignment {
    /// `is_shared` picks the characters that several goals hold, as a substituted one would be.
    pub fn new(input: &[u8], goal: &[u8], is_shared: impl Fn(u8) -> bool) -> Self {
        let price = |at: usize| match is_shared(goal[at]) {
            true if at > 0 && goal[at - 1] == goal[at] => SWAP_AGAIN,
            true => SWAP_SHARED,
            false => SWAP_OTHER,
        };
        let splits = |at: usize| {
            at > 0 && input[at].is_ascii_alphanumeric() && class(input[at - 1]) == class(input[at])
        };
        let width = goal.len() + 1;
        let mut this = Self {
            input: input.to_vec(),
            goal: (0..goal.len()).map(|at| (goal[at], price(at))).collect(),
            splits: (0..input.len()).map(|at| SPLIT_TOKEN * i16::from(splits(at))).collect(),
            entries: vec![Entry::default(); (input.len() + 1) * width],
        };
        for p in (0..input.len()).rev() {
            for (j, wanted) in goal.iter().enumerate() {
                let best = |in_gap| this.moves(p, j, in_gap).into_iter().fold(0, i16::max);
                let scores = [best(false), best(true)];
                let is_same = input[p].eq_ignore_ascii_case(wanted);
                let run = if is_same { this.entry(p + 1, j + 1).run + 1 } else { 0 };
                this.entries[p * width + j] = Entry { scores, run };
            }
        }
        this
    }

    #[inline]
    fn entry(&self, p: usize, j: usize) -> Entry {
        self.entries[p * (self.goal.len() + 1) + j]
    }

    /// The scores of keeping, swapping and dropping the character at `p`.
    #[inline(always)]
    fn moves(&self, p: usize, j: usize, in_gap: bool) -> [i16; 3] {
        let (c, (wanted, swap), split) = (self.input[p], self.goal[j], self.splits[p]);
        let (across, down) = (self.entry(p + 1, j + 1).scores, self.entry(p + 1, j).scores);
        let keep = match (c == wanted, c.eq_ignore_ascii_case(&wanted)) {
            (true, _) => KEEP + across[0],
            (_, true) => RECASE + across[0],
            _ => i16::MIN / 2,
        };
        // Swapping from inside a gap costs extra, so that a swap comes first in its token.
        match in_gap {
            true => [keep + split, swap + WIDEN_GAP + across[1], WIDEN_GAP + down[1]],
            false => [keep, swap + split + across[1], OPEN_GAP + split + down[1]],
        }
    }

    /// The score of the best alignment that starts at input offset `p`.
    pub fn score(&self, p: usize) -> f32 {
        f32::from(self.entry(p, 0).scores[0]) / f32::from(KEEP)
    }

    /// The length of the common prefix of the input from `p` and the goal from `j`, in any case.
    pub fn run(&self, p: usize, j: usize) -> usize {
        if j < self.goal.len() { self.entry(p, j).run.into() } else { 0 }
    }

    pub fn path(&self, start: usize) -> Path {
        let length = self.input.len();
        let (mut fates, mut cursors) = (vec![Fate::Unreached; length], vec![0; length + 1]);
        let (mut p, mut j, mut in_gap) = (start, 0, false);
        while let best @ 1.. = self.entry(p, j).scores[usize::from(in_gap)] {
            let [keep, swap, _] = self.moves(p, j, in_gap);
            fates[p] = match (keep == best, swap == best) {
                (true, _) if self.input[p] == self.goal[j].0 => Fate::Kept,
                (true, _) => Fate::Recased,
                (_, true) => Fate::Swapped,
                _ => Fate::Dropped,
            };
            j += usize::from(fates[p] != Fate::Dropped);
            in_gap = !fates[p].survives();
            p += 1;
            cursors[p] = j;
        }
        cursors[p..].fill(j);
        Path { start, end: p, fates, cursors }
    }
}

impl Path {
    /// For each input offset, how much it looks like the end of a piece, from 0 to 1.
    pub fn end_scores(&self) -> Vec<f32> {
        let survives = |p: usize| self.fates.get(p).is_some_and(|fate| fate.survives());
        let mut breaks = 0;
        let score = |q: usize| {
            if q <= self.start {
                return 0.0;
            }
            let is_break = survives(q - 1) && !survives(q);
            breaks += usize::from(is_break);
            match (is_break, survives(q - 1)) {
                (true, _) if breaks == 1 => 1.0,
                (true, _) => 0.9,
                // The next piece may happen to begin as the input goes on.
                (_, true) if breaks == 0 && !survives(q + 1) => 0.75,
                (_, true) if breaks == 0 => 0.45,
                (_, true) => 0.35,
                _ if q == self.end => 0.9,
                // An outer modification may have taken the piece's last characters.
                _ if q >= 2 && survives(q - 2) => 0.6,
                _ => 0.35,
            }
        };
        (0..=self.fates.len()).map(score).collect()
    }
}
