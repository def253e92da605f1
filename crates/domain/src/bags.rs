//! A domain as the compact model sees it when its state is a set of variables: one bag of cells
//! for each variable.
//!
//! The model reads every bag with the same weights and gives each a row of *gates*. A [`Rule`]
//! offers a token at each position of a label, for as long as the label has followed it, and
//! weighs as much as its gates say. Which rules a label still follows is never an input.

use crate::{Domain, Example, Hint, Role, Token};

/// Labels hold no PAD, BOS or EOS; the model appends EOS.
///
/// Every `examples` and `goal` here has exactly [`Domain::VISIBLE`] items.
pub trait Bags: Domain {
    const SIZES: Sizes;

    /// A state and a goal.
    type View: Send + Sync;
    /// What the domain needs to make a rule's offers.
    type Action: 'static;

    /// `goal` is the targets or a subgoal; the examples' own targets must not be read.
    fn view(examples: &[Example<Self>], goal: &[Self::Value]) -> Self::View;

    /// There is at least one bag, and the first guides the decoder.
    fn contents(view: &Self::View) -> Contents;

    /// As [`crate::Cells::hint`], but [`Hint::cell`] is not read.
    fn hint(view: &Self::View, role: Role, prefix: &[Token]) -> Hint;

    /// They must not depend on the goal.
    fn rules(view: &Self::View, role: Role) -> &'static [Rule<Self::Action>];

    /// The token that a rule offers after `prefix`, if any. The prefix has followed the rule, and
    /// its hint allows more than one token.
    fn offer(
        view: &Self::View,
        role: Role,
        action: &Self::Action,
        prefix: &[Token],
    ) -> Option<Token>;

    fn spell_statement(examples: &[Example<Self>], statement: &Self::Statement) -> Vec<Token>;
    fn read_statement(examples: &[Example<Self>], tokens: &[Token]) -> Option<Self::Statement>;

    fn spell_subgoal(subgoal: &[Self::Value]) -> Vec<Token>;
    /// Reads any tokens at all as a goal: SAD draws each position on its own, and the
    /// synthesizer gets whatever comes of it.
    fn read_subgoal(tokens: &[Token]) -> Vec<Self::Value>;
}

/// The sizes of a domain's cells, gates and vocabularies.
#[derive(Debug, Clone, Copy)]
pub struct Sizes {
    /// Categorical features in a cell. They share one narrow embedding table.
    pub symbols: usize,
    /// Rows of that table.
    pub alphabet: usize,
    /// Real features in a cell.
    pub numbers: usize,
    /// Gates of each bag.
    pub gates: usize,
    /// One more than the largest [`Rule::family`].
    pub families: usize,
    /// Entries of [`Hint::copies`] in use.
    pub copies: usize,
    /// One more than the largest [`Hint::slot`].
    pub slots: usize,
    pub statement_vocabulary: usize,
    pub subgoal_vocabulary: usize,
    /// The longest label of either role, EOS included.
    pub longest_label: usize,
}

/// The cells of all bags, end to end.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Contents {
    /// How many cells each bag has: at least one.
    pub cells: Vec<usize>,
    /// `[cell, symbol]`.
    pub symbols: Vec<u16>,
    /// `[cell, number]`, of order one.
    pub numbers: Vec<f32>,
}

/// One way to write a label. The logarithm of its weight is the sum of its gates.
#[derive(Debug)]
pub struct Rule<Action> {
    pub action: Action,
    /// Each is `bag * Sizes::gates + gate`.
    pub gates: Vec<u16>,
    /// At each position the decoder adds a gate of its own to each family's rules.
    pub family: u8,
}
