//! The list domains as the compact model sees them.
//!
//! A cell stacks one position of the goal and of each variable in view, newest first. Statements
//! name their arguments by that order, so variables' names play no part.

mod features;
mod statements;
mod subgoals;

use sad_domain::{Cells, EOS, Example, Hint, Layout, Role, Token};

use crate::{Lists, MAX_LENGTH, State, Statement, Value, packing::EXAMPLES};

/// Variables in view: as many as a training state can have (two inputs, three results).
const WINDOW: usize = 5;
/// Inputs that stay in view however many results follow.
const PINNED_INPUTS: usize = 2;

/// Each example's variables in view, and its goal.
pub struct View {
    rows: [Row; EXAMPLES],
}

struct Row {
    /// Newest first.
    variables: Vec<Value>,
    goal: Value,
}

/// The positions of the variables in view, newest first.
fn window(state: &State) -> Vec<usize> {
    let pinned = state.inputs().len().min(PINNED_INPUTS);
    (pinned..state.values().len()).rev().take(WINDOW - pinned).chain((0..pinned).rev()).collect()
}

fn end_of_label() -> Hint {
    Hint { allowed: [EOS].into_iter().collect(), ..Hint::default() }
}

impl<const LAMBDA_BEAM: bool> Cells for Lists<LAMBDA_BEAM> {
    const LAYOUT: Layout = Layout {
        positions: MAX_LENGTH,
        symbols: features::SYMBOLS,
        alphabet: features::ALPHABET,
        numbers: features::NUMBERS,
        copies: statements::COPIES,
        slots: statements::SLOTS,
        statement_vocabulary: statements::VOCABULARY,
        subgoal_vocabulary: subgoals::VOCABULARY,
        longest_label: subgoals::LENGTH + 1,
    };

    type View = View;

    fn view(examples: &[Example<Self>], goal: &[Value]) -> View {
        let window = window(&examples[0].state);
        let row = |example: usize| Row {
            variables: window
                .iter()
                .map(|&position| examples[example].state.values()[position])
                .collect(),
            goal: goal[example],
        };
        View { rows: std::array::from_fn(row) }
    }

    fn fill(view: &View, symbols: &mut [u16], numbers: &mut [f32]) {
        features::fill(view, symbols, numbers);
    }

    fn hint(view: &View, role: Role, prefix: &[Token]) -> Hint {
        match role {
            Role::Decomposer => subgoals::hint(view, prefix),
            Role::Synthesizer => statements::hint(Self::DIALECT, view, prefix),
        }
    }

    fn spell_statement(examples: &[Example<Self>], statement: &Statement) -> Vec<Token> {
        statements::spell(&window(&examples[0].state), statement)
    }

    fn read_statement(examples: &[Example<Self>], tokens: &[Token]) -> Option<Statement> {
        statements::read(Self::DIALECT, &window(&examples[0].state), tokens)
    }

    fn spell_subgoal(_: &[Example<Self>], subgoal: &[Value]) -> Vec<Token> {
        subgoals::spell(subgoal)
    }

    fn read_subgoal(_: &[Example<Self>], tokens: &[Token]) -> Vec<Value> {
        subgoals::read(tokens)
    }
}

const _: () =
    assert!(subgoals::COPIES <= statements::COPIES && subgoals::SLOTS <= statements::SLOTS);
