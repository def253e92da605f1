//! A domain as the compact model can see it: a grid with one cell per example and position.
//!
//! The model attends within each example's row and pools over all rows, then decodes tokens with
//! a [`Hint`] at each position. Features and hints compare the state with the goal. They only
//! guide the model: a search still tries nothing but what its beam proposes.

use crate::{Domain, Example, PAD, Role, Token};

/// The compact spelling. Labels hold no PAD, BOS or EOS; the model appends EOS.
///
/// Every `examples` and `goal` here has exactly [`Domain::VISIBLE`] items.
pub trait Cells: Domain {
    const LAYOUT: Layout;

    /// A state and a goal, with whatever [`Cells::fill`] and [`Cells::hint`] share worked out.
    type View: Send + Sync;

    /// `goal` is the targets or a subgoal; the examples' own targets must not be read.
    fn view(examples: &[Example<Self>], goal: &[Self::Value]) -> Self::View;

    /// Writes the grid into zeroed slices: `[example, position, symbol]` and
    /// `[example, position, number]`. Numbers should be of order one.
    fn fill(view: &Self::View, symbols: &mut [u16], numbers: &mut [f32]);

    /// Guides the token after `prefix`, every token of which its own hint allowed. A complete
    /// label allows EOS alone. The set allowed for a synthesizer must not depend on the goal,
    /// because SAD scores the true statement under wrong goals.
    fn hint(view: &Self::View, role: Role, prefix: &[Token]) -> Hint;

    fn spell_statement(examples: &[Example<Self>], statement: &Self::Statement) -> Vec<Token>;
    fn read_statement(examples: &[Example<Self>], tokens: &[Token]) -> Option<Self::Statement>;

    fn spell_subgoal(examples: &[Example<Self>], subgoal: &[Self::Value]) -> Vec<Token>;
    /// Reads any tokens at all as a goal: SAD draws each position on its own, and the
    /// synthesizer gets whatever comes of it.
    fn read_subgoal(examples: &[Example<Self>], tokens: &[Token]) -> Vec<Self::Value>;
}

/// The sizes of a domain's grid and vocabularies.
#[derive(Debug, Clone, Copy)]
pub struct Layout {
    /// Cells in each example's row.
    pub positions: usize,
    /// Categorical features in a cell. They share one small embedding table.
    pub symbols: usize,
    /// Rows of that table.
    pub alphabet: usize,
    /// Real features in a cell.
    pub numbers: usize,
    /// Entries of [`Hint::copies`] in use.
    pub copies: usize,
    /// One more than the largest [`Hint::slot`].
    pub slots: usize,
    pub statement_vocabulary: usize,
    pub subgoal_vocabulary: usize,
    /// The longest label of either role, EOS included.
    pub longest_label: usize,
}

pub const MAX_COPIES: usize = 16;

/// What the domain knows about the next token.
#[derive(Debug, Clone, Default)]
pub struct Hint {
    /// The well-formed, well-typed choices. Never empty.
    pub allowed: TokenSet,
    /// What kind of token comes next. Its embedding stands in for a position embedding.
    pub slot: u16,
    /// The cell (`example * positions + position`) whose encoding joins the decoder's input.
    pub cell: Option<u16>,
    /// Tokens worth copying, [`PAD`] for none. Entry `i` adds the decoder's `i`th gate to that
    /// token's logit, so within a slot each entry should keep one meaning.
    pub copies: [Token; MAX_COPIES],
}

/// A set of tokens below 320.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct TokenSet([u64; 5]);

const _: () = assert!(PAD == 0, "a default hint copies nothing");

impl TokenSet {
    pub fn insert(&mut self, token: Token) {
        self.0[usize::from(token / 64)] |= 1 << (token % 64);
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// In ascending order.
    pub fn tokens(self) -> impl Iterator<Item = Token> {
        (0..).zip(self.0).flat_map(|(index, mut word): (Token, u64)| {
            std::iter::from_fn(move || {
                let lowest = (word != 0).then(|| word.trailing_zeros() as Token)?;
                word &= word - 1;
                Some(64 * index + lowest)
            })
        })
    }

    pub fn contains(&self, token: Token) -> bool {
        self.0[usize::from(token / 64)] >> (token % 64) & 1 == 1
    }
}

impl FromIterator<Token> for TokenSet {
    fn from_iter<I: IntoIterator<Item = Token>>(tokens: I) -> Self {
        let mut set = Self::default();
        tokens.into_iter().for_each(|token| set.insert(token));
        set
    }
}
