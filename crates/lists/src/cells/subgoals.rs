//! A subgoal's compact spelling: its type, then one token for every cell of the grid.

use std::sync::LazyLock;

use sad_domain::{EOS, Hint, Token, TokenSet};

use super::arithmetic::{Cell, next_cell};
use super::{View, end_of_label};
use crate::packing::EXAMPLES;
use crate::{MAX_INT, MAX_LENGTH, Statement, Type, Value};

const INT: Token = EOS + 1;
const LIST: Token = INT + 1;
/// A cell past the value's end.
const NOTHING: Token = LIST + 1;
const INTEGERS: std::ops::RangeInclusive<Token> = NOTHING + 1..=NOTHING + 1 + 2 * MAX_INT as Token;

pub(super) const VOCABULARY: usize = *INTEGERS.end() as usize + 1;
pub(super) const LENGTH: usize = 1 + EXAMPLES * MAX_LENGTH;
/// The target's cell, whatever has been written so far.
pub(super) const COPIES: usize = 1;
/// EOS, the type, and each cell.
pub(super) const SLOTS: usize = 1 + LENGTH;

static ANY_INTEGER: LazyLock<TokenSet> = LazyLock::new(|| INTEGERS.collect());

fn type_token(ty: Type) -> Token {
    match ty {
        Type::Int => INT,
        Type::List => LIST,
    }
}

fn cell_token(value: &Value, position: usize) -> Token {
    value.items().get(position).map_or(NOTHING, |&n| integer_token(n.into()))
}

fn integer_token(n: i32) -> Token {
    INTEGERS.start() + (n + i32::from(MAX_INT)) as Token
}

fn integer(token: Token) -> i32 {
    i32::from(token - INTEGERS.start()) - i32::from(MAX_INT)
}

pub(super) fn spell(subgoal: &[Value]) -> Vec<Token> {
    let cells = |value| (0..MAX_LENGTH).map(move |position| cell_token(value, position));
    [type_token(subgoal[0].ty())].into_iter().chain(subgoal.iter().flat_map(cells)).collect()
}

/// A value ends at its first cell without an integer. An int that lacks one is 0.
pub(super) fn read(tokens: &[Token]) -> Vec<Value> {
    let value = |example: usize| {
        let cells = tokens.iter().skip(1 + example * MAX_LENGTH).take(MAX_LENGTH);
        let mut items =
            (cells.take_while(|token| INTEGERS.contains(token))).map(|&token| integer(token));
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
    let allowed = match prefix.len().checked_sub(1) {
        None => [INT, LIST].into_iter().collect(),
        Some(cell) if cell + 1 >= LENGTH => return end_of_label(),
        Some(cell) if cell % MAX_LENGTH > 0 && (prefix[0] == INT || prefix[cell] == NOTHING) => {
            [NOTHING].into_iter().collect()
        }
        Some(_) if prefix[0] == INT => *ANY_INTEGER,
        Some(_) => {
            let mut allowed = *ANY_INTEGER;
            allowed.insert(NOTHING);
            allowed
        }
    };
    let mut hint = Hint { allowed, slot: 1 + prefix.len() as u16, ..Hint::default() };
    hint.copies[0] = copy(view, prefix);
    hint
}

/// The target's own token at this position.
pub(super) fn copy(view: &View, prefix: &[Token]) -> Token {
    match prefix.len().checked_sub(1) {
        None => type_token(view.rows[0].goal.ty()),
        Some(cell) => cell_token(&view.rows[cell / MAX_LENGTH].goal, cell % MAX_LENGTH),
    }
}

/// What an operation's arithmetic makes of the next cell. The goal plays no part.
pub(super) fn offer(view: &View, rule: &Statement, prefix: &[Token]) -> Option<Token> {
    let Some(cell) = prefix.len().checked_sub(1) else {
        return Some(type_token(rule.operation().result_type()));
    };
    let (row, position) = (&view.rows[cell / MAX_LENGTH], cell % MAX_LENGTH);
    let before = (position > 0).then(|| integer(prefix[cell]));
    match next_cell(rule, &row.variables, position, before)? {
        Cell::End => Some(NOTHING),
        Cell::Holds(n) => (n.abs() <= MAX_INT.into()).then(|| integer_token(n)),
    }
}
