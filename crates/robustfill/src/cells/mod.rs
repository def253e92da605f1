//! The compact encoding: what an alignment of each input with its goal shows.
//!
//! It locates tokens, aligns strings character by character, and offers the names of the places
//! where an alignment starts, ends or changes. It builds no result and ranks no statements.

mod align;
mod features;
mod names;
mod statement;
mod subgoal;
mod view;

use sad_domain::{AsCells, Cells, Domain, Encoded, Example, Hint, Layout, MAX_COPIES, Role, Token};

use crate::{Expression, LONGEST_INPUT, RobustFill, Text};

const ROWS: usize = RobustFill::VISIBLE;
const POSITIONS: usize = LONGEST_INPUT;

impl Encoded for RobustFill {
    type Encoding = AsCells;
}

impl Cells for RobustFill {
    const LAYOUT: Layout = Layout {
        positions: POSITIONS,
        symbols: features::SYMBOLS,
        alphabet: features::ALPHABET,
        numbers: features::NUMBERS,
        copies: MAX_COPIES,
        slots: if statement::SLOTS > subgoal::SLOTS { statement::SLOTS } else { subgoal::SLOTS },
        statement_vocabulary: statement::VOCABULARY,
        subgoal_vocabulary: subgoal::VOCABULARY,
        longest_label: statement::LONGEST_LABEL,
    };

    type View = view::View;

    fn view(examples: &[Example<Self>], goal: &[Text]) -> Self::View {
        view::View::new(examples, goal)
    }

    fn fill(view: &Self::View, symbols: &mut [u16], numbers: &mut [f32]) {
        features::fill(view, symbols, numbers);
    }

    fn hint(view: &Self::View, role: Role, prefix: &[Token]) -> Hint {
        match role {
            Role::Decomposer => subgoal::hint(view, prefix),
            Role::Synthesizer => statement::hint(view, prefix),
        }
    }

    fn spell_statement(_: &[Example<Self>], expression: &Expression) -> Vec<Token> {
        statement::spell(expression)
    }

    fn read_statement(_: &[Example<Self>], tokens: &[Token]) -> Option<Expression> {
        statement::read(tokens)
    }

    fn spell_subgoal(examples: &[Example<Self>], subgoal: &[Text]) -> Vec<Token> {
        let pieces = examples.iter().zip(subgoal);
        pieces.map(|(example, piece)| subgoal::token(piece.len(), example.target.len())).collect()
    }

    fn read_subgoal(examples: &[Example<Self>], tokens: &[Token]) -> Vec<Text> {
        let piece = |(row, example): (usize, &Example<Self>)| {
            let length = tokens.get(row).map_or(0, |&t| subgoal::length(t, example.target.len()));
            Text(example.target[..length].to_vec())
        };
        examples.iter().enumerate().map(piece).collect()
    }
}

/// The cell at a position of a row, or the row's last.
fn cell(row: usize, position: usize) -> Option<u16> {
    Some((row * POSITIONS + position.min(POSITIONS - 1)) as u16)
}
