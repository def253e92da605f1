//! The domains, splits and methods: their order, their labels and one look for each method.
//!
//! A name that is not listed here still works. It sorts last and is its own label.

use std::sync::Arc;

use sad_plots::{Colour, Marker};
use sad_tables::Cell;

pub const SAD: &str = "sad";
pub const BLIND: &str = "solver-blind";
pub const EXEDEC: &str = "exedec";
pub const NO_SUP: &str = "no-sup";
pub const SYNTHESIZER: &str = "synthesizer";
pub const SAD_SUBGOAL: &str = "sad-subgoal";
pub const GT_ORACLE: &str = "gt-oracle";
pub const SAD_ORACLE: &str = "sad-beam-oracle";
pub const BLIND_ORACLE: &str = "solver-blind-beam-oracle";
pub const RANDOM: &str = "random";
/// Deterministic, so its one run stands for every seed.
pub const ENUMERATE: &str = "enumerate";
pub const ROBUSTFILL: &str = "robustfill";

/// Name, label, and a label short enough for every row of a table.
const DOMAINS_AND_SPLITS: [(&str, &str, &str); 5] = [
    ("deepcoder", "DeepCoder", "DeepCoder"),
    ("lambdabeam", "LambdaBeam", "LambdaBeam"),
    (ROBUSTFILL, "RobustFill", "RobustFill"),
    ("in-distribution", "In-distribution", "ID"),
    ("length-generalisation", "Length generalisation", "LG"),
];

/// Paul Tol's colour-blind-safe "muted" scheme, and greys for the yardsticks.
const METHODS: [(&str, &str, u32, Marker); 11] = [
    (SAD, "SAD", 0x332288, Marker::Circle),
    (BLIND, "Solver-blind", 0xCC6677, Marker::Square),
    (EXEDEC, "ExeDec", 0x44AA99, Marker::Up),
    (SYNTHESIZER, "Synthesizer alone", 0xDDCC77, Marker::Diamond),
    (SAD_SUBGOAL, "SAD (subgoal synth.)", 0x117733, Marker::Down),
    (NO_SUP, "SAD without L_sup", 0xAA4499, Marker::Diamond),
    (GT_ORACLE, "GT oracle", 0x999933, Marker::Square),
    (SAD_ORACLE, "SAD + oracle", 0x88CCEE, Marker::Up),
    (BLIND_ORACLE, "Solver-blind + oracle", 0x882255, Marker::Down),
    (ENUMERATE, "Symbolic search", 0x555555, Marker::Up),
    (RANDOM, "Random", 0xBBBBBB, Marker::Circle),
];

/// From Tol's "vibrant" scheme, for methods that are not listed.
const SPARE_COLOURS: [u32; 4] = [0xEE7733, 0x0077BB, 0xCC3311, 0xEE3377];

/// The name of a domain, split, method or model. Sorts in the order of the tables.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    rank: usize,
    id: Arc<str>,
}

impl Name {
    pub fn new(id: &str) -> Self {
        let rank = listed().position(|(known, ..)| known == id).unwrap_or(usize::MAX);
        Self { rank, id: id.into() }
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_listed(&self) -> bool {
        self.rank != usize::MAX
    }

    pub fn label(&self) -> &str {
        listed().nth(self.rank).map_or(&self.id, |(_, label, _)| label)
    }

    pub fn short(&self) -> &str {
        listed().nth(self.rank).map_or(&self.id, |(.., short)| short)
    }

    pub fn cell(&self) -> Cell {
        Cell::named(self.id(), self.short())
    }

    pub fn long_cell(&self) -> Cell {
        Cell::named(self.id(), self.label())
    }

    /// Depends on the name alone, so a method looks the same in every figure.
    pub fn look(&self) -> (Colour, Marker) {
        let spare = || {
            let sum: usize = self.id.bytes().map(usize::from).sum();
            (Colour(SPARE_COLOURS[sum % SPARE_COLOURS.len()]), Marker::Circle)
        };
        let listed = METHODS.iter().find(|method| method.0 == self.id());
        listed.map_or_else(spare, |method| (Colour(method.2), method.3))
    }
}

fn listed() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    DOMAINS_AND_SPLITS.into_iter().chain(METHODS.map(|(id, label, ..)| (id, label, label)))
}

/// What a program must pass to count as a solution.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scoring {
    Visible,
    Hidden,
}

impl Scoring {
    pub const BOTH: [Self; 2] = [Self::Visible, Self::Hidden];

    pub fn id(self) -> &'static str {
        ["visible", "hidden"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["Visible only", "Hidden pair"][self as usize]
    }

    pub fn cell(self) -> Cell {
        Cell::text(self.id())
    }

    pub fn long_cell(self) -> Cell {
        Cell::named(self.id(), self.label())
    }
}
