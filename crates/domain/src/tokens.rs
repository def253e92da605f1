//! A domain as the paper's Transformer sees it: sequences of tokens.

use serde::{Deserialize, Serialize};

use crate::Domain;

/// An index into a vocabulary. Every vocabulary starts with [`PAD`], [`BOS`] and [`EOS`].
pub type Token = u16;

pub const PAD: Token = 0;
pub const BOS: Token = 1;
pub const EOS: Token = 2;

/// What a model writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// The next subgoal.
    Decomposer,
    /// The next statement.
    Synthesizer,
}

/// The paper's spelling. No method writes or expects PAD, BOS or EOS.
pub trait Tokens: Domain {
    /// Size of the vocabulary of states and values.
    const VALUE_VOCABULARY: usize;
    /// Size of the vocabulary of statements.
    const STATEMENT_VOCABULARY: usize;
    /// The `|` that joins the examples' subgoals, in the vocabulary of values.
    const SEPARATOR: Token;

    fn state_tokens(state: &Self::State) -> Vec<Token>;
    fn value_tokens(value: &Self::Value) -> Vec<Token>;
    /// The right-hand side of the statement that follows `state`.
    fn statement_tokens(state: &Self::State, statement: &Self::Statement) -> Vec<Token>;

    /// `None` unless the tokens spell exactly one legal value.
    fn value_from_tokens(tokens: &[Token]) -> Option<Self::Value>;
    /// `None` unless the tokens spell exactly one statement that is valid after `state`.
    fn statement_from_tokens(state: &Self::State, tokens: &[Token]) -> Option<Self::Statement>;
}
