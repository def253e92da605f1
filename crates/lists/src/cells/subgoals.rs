//! A subgoal's compact spelling: its type, then one token for every cell of the grid.

use sad_domain::{EOS, Hint, PAD, Token};

use super::{View, WINDOW, end_of_label};
use crate::packing::EXAMPLES;
use crate::{MAX_INT, MAX_LENGTH, Type, Value};

const INT: Token = EOS + 1;
const LIST: Token = INT + 1;
/// A cell past the value's end.
const NOTHING: Token = LIST + 1;
const INTEGERS: std::ops::RangeInclusive<Token> = NOTHING + 1..=NOTHING + 1 + 2 * MAX_INT as Token;

pub(super) const VOCABULARY: usize = *INTEGERS.end() as usize + 1;
pub(super) const LENGTH: usize = 1 + EXAMPLES * MAX_LENGTH;
/// The target's cell, the same if the label has copied the target so far, each variable's cell,
/// and the cell before.
pub(super) const COPIES: usize = 3 + WINDOW;
/// EOS, the type, and each position with or without the target copied so far.
pub(super) const SLOTS: usize = 2 + 2 * MAX_LENGTH;

fn type_token(value: &Value) -> Token {
    match value.ty() {
        Type::Int => INT,
        Type::List => LIST,
    }
}

fn cell_token(value: &Value, position: usize) -> Token {
    value.items().get(position).map_or(NOTHING, |&n| INTEGERS.start() + (n + MAX_INT) as Token)
}

fn tokens<'a>(values: impl Iterator<Item = &'a Value> + Clone) -> impl Iterator<Item = Token> {
    let cells = |value| (0..MAX_LENGTH).map(move |position| cell_token(value, position));
    values.clone().take(1).map(type_token).chain(values.flat_map(cells))
}

pub(super) fn spell(subgoal: &[Value]) -> Vec<Token> {
    tokens(subgoal.iter()).collect()
}

/// A value ends at its first cell without an integer. An int that lacks one is 0.
pub(super) fn read(tokens: &[Token]) -> Vec<Value> {
    let value = |example: usize| {
        let cells = tokens.iter().skip(1 + example * MAX_LENGTH).take(MAX_LENGTH);
        let mut items = (cells.take_while(|token| INTEGERS.contains(token)))
            .map(|token| i32::from(token - INTEGERS.start()) - i32::from(MAX_INT));
        let value = if tokens.first() == Some(&INT) {
            Value::int(items.next().unwrap_or(0))
        } else {
            Value::list(items)
        };
        value.expect("the tokens spell integers in range")
    };
    (0..EXAMPLES).map(value).collect()
}

pub(super) fn hint(view: &View, prefix: &[Token]) -> Hint {
    let Some(cell) = prefix.len().checked_sub(1) else {
        let mut hint =
            Hint { allowed: [INT, LIST].into_iter().collect(), slot: 1, ..Hint::default() };
        hint.copies[0] = type_token(&view.rows[0].goal);
        return hint;
    };
    let (Some(row), position) = (view.rows.get(cell / MAX_LENGTH), cell % MAX_LENGTH) else {
        return end_of_label();
    };
    let is_int = prefix[0] == INT;
    let before = if position > 0 { prefix[cell] } else { PAD };
    let allowed = if position > 0 && (is_int || before == NOTHING) {
        [NOTHING].into_iter().collect()
    } else {
        INTEGERS.chain((!is_int).then_some(NOTHING)).collect()
    };
    let is_copy = tokens(view.rows.iter().map(|row| &row.goal))
        .zip(prefix)
        .all(|(target, &token)| target == token);
    let slot = 2 + position + usize::from(is_copy) * MAX_LENGTH;
    let mut hint = Hint { allowed, slot: slot as u16, cell: Some(cell as u16), ..Hint::default() };
    let target = cell_token(&row.goal, position);
    hint.copies[..3].copy_from_slice(&[target, if is_copy { target } else { PAD }, before]);
    for (copy, variable) in hint.copies[3..].iter_mut().zip(&row.variables) {
        *copy = cell_token(variable, position);
    }
    hint
}
