//! Generated tasks as fixed-width bytes. This is a file format: datasets hold these bytes.
//!
//! Unpacking packs its answer again and compares, so it accepts only what packing writes.

use crate::{
    Dialect, Lambda, MAX_ARGUMENTS, MAX_LENGTH, MAX_VARIABLES, Operand, Operation, State,
    Statement, Value,
};

pub(crate) const EXAMPLES: usize = 3;
/// The most inputs of a generated task.
const INPUTS: usize = 2;
/// A tag, which for a list is its length, and then the items.
const VALUE_BYTES: usize = 1 + MAX_LENGTH;
/// The names, and then each example's inputs.
pub(crate) const INPUT_BYTES: usize = MAX_VARIABLES + EXAMPLES * INPUTS * VALUE_BYTES;
/// The operation, the lambda, the operand and the arguments.
pub(crate) const STATEMENT_BYTES: usize = 3 + MAX_ARGUMENTS;

/// Stands for a missing input, lambda or operand.
const ABSENT: u8 = 0x80;
/// The tag of an integer.
const INT: u8 = 0x7f;
/// Added to the position of an operand that is a variable. A literal is stored as it is.
const VARIABLE: u8 = 0x40;

pub(crate) fn pack_inputs(inputs: &[State]) -> [u8; INPUT_BYTES] {
    assert_eq!(inputs.len(), EXAMPLES, "only the visible examples are packed");
    let mut bytes = [ABSENT; INPUT_BYTES];
    let (names, examples) = bytes.split_at_mut(MAX_VARIABLES);
    names.copy_from_slice(inputs[0].names());
    for (state, bytes) in inputs.iter().zip(examples.chunks_mut(INPUTS * VALUE_BYTES)) {
        assert!(state.values().len() <= INPUTS, "a generated task has at most {INPUTS} inputs");
        for (value, bytes) in state.values().iter().zip(bytes.chunks_mut(VALUE_BYTES)) {
            bytes[0] = match value {
                Value::Int(_) => INT,
                Value::List(list) => list.len() as u8,
            };
            bytes[1..].iter_mut().zip(value.items()).for_each(|(byte, &n)| *byte = n as u8);
        }
    }
    bytes
}

pub(crate) fn unpack_inputs(bytes: &[u8; INPUT_BYTES]) -> Option<Vec<State>> {
    let (names, examples) = bytes.split_first_chunk()?;
    let value = |bytes: &[u8]| {
        let mut items = bytes[1..].iter().map(|&byte| i32::from(byte as i8));
        match bytes[0] {
            INT => Value::int(items.next()?),
            len => Value::list(items.take(len.into())),
        }
    };
    let state = |bytes: &[u8]| {
        let present = bytes.chunks(VALUE_BYTES).take_while(|bytes| bytes[0] != ABSENT);
        State::new(&present.map(value).collect::<Option<Vec<_>>>()?)?.renamed(*names)
    };
    let inputs = examples.chunks(INPUTS * VALUE_BYTES).map(state).collect::<Option<Vec<_>>>()?;
    (pack_inputs(&inputs) == *bytes).then_some(inputs)
}

pub(crate) fn pack_statement(statement: &Statement) -> [u8; STATEMENT_BYTES] {
    let mut bytes = [ABSENT; STATEMENT_BYTES];
    bytes[0] = statement.operation() as u8;
    bytes[1] = statement.lambda().map_or(ABSENT, |lambda| lambda as u8);
    bytes[2] = match statement.operand() {
        None => ABSENT,
        Some(Operand::Literal(k)) => k as u8,
        Some(Operand::Variable(position)) => VARIABLE + position,
    };
    bytes[3..][..statement.arguments().len()].copy_from_slice(statement.arguments());
    bytes
}

pub(crate) fn unpack_statement(
    dialect: Dialect,
    bytes: &[u8; STATEMENT_BYTES],
) -> Option<Statement> {
    let operation = *Operation::ALL.get(usize::from(bytes[0]))?;
    let lambda = Lambda::ALL.get(usize::from(bytes[1])).copied();
    let operand = match bytes[2] {
        ABSENT => None,
        byte @ VARIABLE..ABSENT => Some(Operand::Variable(byte - VARIABLE)),
        byte => Some(Operand::Literal(byte as i8)),
    };
    let arguments = &bytes[3..][..operation.argument_types().len()];
    Statement::new(dialect, operation, lambda, operand, arguments)
        .filter(|statement| pack_statement(statement) == *bytes)
}
