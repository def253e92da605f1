//! The list domains as the compact model sees them.
//!
//! Each variable in view is a bag of cells, which set it beside the goal and the newest variable.
//! Statements name their arguments by recency, so variables' names play no part.

mod arithmetic;
mod features;
mod regression;
mod rules;
mod statements;
mod subgoals;

use sad_domain::{AsBags, Bags, Contents, EOS, Encoded, Example, Hint, Role, Rule, Sizes, Token};

use crate::{Lists, State, Statement, Value, packing::EXAMPLES};
use rules::Action;

/// Variables in view: all that the last of five steps can read (two inputs, four results).
const WINDOW: usize = 6;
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

impl<const LAMBDA_BEAM: bool> Encoded for Lists<LAMBDA_BEAM> {
    type Encoding = AsBags;
}

impl<const LAMBDA_BEAM: bool> Bags for Lists<LAMBDA_BEAM> {
    const SIZES: Sizes = Sizes {
        symbols: features::SYMBOLS,
        alphabet: features::ALPHABET,
        numbers: features::NUMBERS,
        gates: rules::gates(Self::DIALECT),
        families: rules::FAMILIES,
        copies: subgoals::COPIES,
        slots: statements::SLOTS,
        statement_vocabulary: statements::VOCABULARY,
        subgoal_vocabulary: subgoals::VOCABULARY,
        longest_label: subgoals::LENGTH + 1,
    };

    type View = View;
    type Action = Action;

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

    fn contents(view: &View) -> Contents {
        features::contents(view)
    }

    fn hint(view: &View, role: Role, prefix: &[Token]) -> Hint {
        match role {
            Role::Decomposer => subgoals::hint(view, prefix),
            Role::Synthesizer => statements::hint(Self::DIALECT, view, prefix),
        }
    }

    fn rules(view: &View, role: Role) -> &'static [Rule<Action>] {
        rules::of(Self::DIALECT, &view.rows[0].variables, role)
    }

    #[inline]
    fn offer(view: &View, role: Role, action: &Action, prefix: &[Token]) -> Option<Token> {
        match (action, role) {
            (Action::CopyTarget, _) => Some(subgoals::copy(view, prefix)),
            (Action::Apply { statement, .. }, Role::Decomposer) => {
                subgoals::offer(view, statement, prefix)
            }
            (Action::Apply { spelling, .. }, Role::Synthesizer) => Some(spelling[prefix.len()]),
        }
    }

    fn spell_statement(examples: &[Example<Self>], statement: &Statement) -> Vec<Token> {
        statements::spell(&window(&examples[0].state), statement)
    }

    fn read_statement(examples: &[Example<Self>], tokens: &[Token]) -> Option<Statement> {
        statements::read(Self::DIALECT, &window(&examples[0].state), tokens)
    }

    fn spell_subgoal(subgoal: &[Value]) -> Vec<Token> {
        subgoals::spell(subgoal)
    }

    fn read_subgoal(tokens: &[Token]) -> Vec<Value> {
        subgoals::read(tokens)
    }
}

const _: () = assert!(subgoals::SLOTS <= statements::SLOTS);
