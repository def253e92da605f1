//! What a programming-by-example domain is, and the ways in which a model may see one.
//!
//! Trainers and searches are written once against these traits. Implementations do no I/O and
//! know nothing of tensors.

mod bags;
mod cells;
mod random;
mod task;
mod tokens;

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::str::FromStr;

pub use bags::{Bags, Contents, Rule, Sizes};
pub use cells::{Cells, Hint, Layout, MAX_COPIES, TokenSet};
pub use random::{Random, stream};
pub use task::{Example, Record, Task, advance, evaluate, is_solved, satisfies};
pub use tokens::{BOS, EOS, PAD, Role, Token, Tokens};

/// A language of straight-line programs, each of whose statements yields one value.
///
/// Implementors are unit structs. The `Display` and `FromStr` forms of states and values are
/// those of ExeDec's task files.
pub trait Domain: Copy + Debug + Eq + Hash + Send + Sync + 'static {
    /// The name on the command line and in results.
    const NAME: &'static str;
    /// Examples that a model sees. Generated test tasks have one more, the hidden pair.
    const VISIBLE: usize;
    /// Bytes that [`Domain::pack_inputs`] writes.
    const INPUT_BYTES: usize;
    /// Bytes that [`Domain::pack_statement`] writes.
    const STATEMENT_BYTES: usize;

    /// What a statement may read on one example: the variables so far, or the input string.
    type State: Data + Display + FromStr<Err = SyntaxError>;
    /// A statement's result, a subgoal or a target, on one example.
    type Value: Data + Display + FromStr<Err = SyntaxError>;
    /// One step of a program. It refers to variables by position, so it holds no names.
    type Statement: Data;

    /// The statement's result, or `None` where it fails or does not fit the state.
    fn evaluate(state: &Self::State, statement: &Self::Statement) -> Option<Self::Value>;

    /// The example after a step that gave `value`, or `None` if no solution can take that step.
    fn advance(example: &Example<Self>, value: &Self::Value) -> Option<Example<Self>>;

    /// Whether the steps taken so far produce the example's output.
    fn is_solved(example: &Example<Self>) -> bool;

    /// A whole program's output, or `None` where it fails.
    fn run(input: &Self::State, program: &[Self::Statement]) -> Option<Self::Value>;

    /// The most steps that a search may take from this input.
    fn max_steps(input: &Self::State) -> usize;

    /// Checks that one task's inputs belong together, and gives them the names that models
    /// expect at inference (`x0`, `x1`, ... in order).
    fn normalise(inputs: &mut [Self::State]) -> Result<(), SyntaxError>;

    /// Reads a program, spelled as in task files, and checks it against the input that it takes.
    fn parse_program(input: &Self::State, text: &str) -> Result<Vec<Self::Statement>, SyntaxError>;

    /// Spells a program as in task files.
    fn format_program(input: &Self::State, program: &[Self::Statement]) -> String;

    /// Spells, for people, the statement that follows `state`.
    fn show_statement(state: &Self::State, statement: &Self::Statement) -> String;

    /// The names of the operations and lambdas in a statement.
    fn primitives(statement: &Self::Statement) -> Vec<&'static str>;

    /// Writes a generated task's visible inputs, with the names that its variables will take.
    fn pack_inputs(inputs: &[Self::State], bytes: &mut [u8]);
    /// The inverse of [`Domain::pack_inputs`], or `None` for bytes that it never writes.
    fn unpack_inputs(bytes: &[u8]) -> Option<Vec<Self::State>>;
    /// Writes one statement.
    fn pack_statement(statement: &Self::Statement, bytes: &mut [u8]);
    /// The inverse of [`Domain::pack_statement`], or `None` for bytes that it never writes.
    fn unpack_statement(bytes: &[u8]) -> Option<Self::Statement>;
}

/// Says how the compact model sees a domain.
pub trait Encoded: Domain {
    /// [`AsCells`] or [`AsBags`].
    type Encoding;
}

/// Through [`Cells`].
pub struct AsCells;
/// Through [`Bags`].
pub struct AsBags;

/// Plain data that searches copy, compare and send between threads.
pub trait Data: Clone + Debug + Eq + Hash + Send + Sync {}
impl<T: Clone + Debug + Eq + Hash + Send + Sync> Data for T {}

/// Why a text is not a value, state or program. Callers add the file and line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SyntaxError(pub String);
