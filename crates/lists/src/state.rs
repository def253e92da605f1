//! The variables of one example, and their names.

use std::fmt;
use std::str::FromStr;

use sad_domain::SyntaxError;

use crate::Value;

/// The most variables in a program, inputs included. Their names are `x0` to `x9`.
pub const MAX_VARIABLES: usize = 10;

const IN_ORDER: [u8; MAX_VARIABLES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];

/// The inputs and the results so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct State {
    /// `Int(0)` past `len`, so that the derived comparisons hold.
    values: [Value; MAX_VARIABLES],
    len: u8,
    inputs: u8,
    names: [u8; MAX_VARIABLES],
}

impl State {
    /// Inputs named in order, or `None` if there are none or too many.
    pub fn new(inputs: &[Value]) -> Option<Self> {
        let mut values = [Value::Int(0); MAX_VARIABLES];
        values.get_mut(..inputs.len())?.copy_from_slice(inputs);
        let len = inputs.len() as u8;
        (len > 0).then_some(Self { values, len, inputs: len, names: IN_ORDER })
    }

    /// The state after a step, or `None` if it is full.
    pub fn with(mut self, value: Value) -> Option<Self> {
        *self.values.get_mut(usize::from(self.len))? = value;
        self.len += 1;
        Some(self)
    }

    /// The same values under other names, or `None` unless `names` holds each digit once.
    pub fn renamed(self, names: [u8; MAX_VARIABLES]) -> Option<Self> {
        IN_ORDER.iter().all(|name| names.contains(name)).then_some(Self { names, ..self })
    }

    /// Every variable's value, oldest first. Statements index this slice.
    pub fn values(&self) -> &[Value] {
        &self.values[..usize::from(self.len)]
    }

    /// The values that were given, not computed.
    pub fn inputs(&self) -> &[Value] {
        &self.values[..usize::from(self.inputs)]
    }

    /// The last step's result, or `None` before the first step.
    pub fn output(&self) -> Option<Value> {
        self.values()[usize::from(self.inputs)..].last().copied()
    }

    /// The digit in each variable's name, those to come included.
    pub fn names(&self) -> &[u8; MAX_VARIABLES] {
        &self.names
    }
}

/// Checks that all examples have the first one's names and types, then names them in order.
pub(crate) fn normalise(inputs: &mut [State]) -> Result<(), SyntaxError> {
    let shape = |state: &State| -> Vec<_> {
        state.names.into_iter().zip(state.values().iter().map(Value::ty)).collect()
    };
    if let Some(other) = inputs.iter().find(|state| shape(state) != shape(&inputs[0])) {
        return Err(SyntaxError(format!(
            "`{other}` does not have the same names and types, in the same order, as `{}`",
            inputs[0]
        )));
    }
    inputs.iter_mut().for_each(|state| state.names = IN_ORDER);
    Ok(())
}

/// The digit of a name such as `x3`.
pub(crate) fn parse_name(word: &str) -> Option<u8> {
    match word.as_bytes() {
        [b'x', digit @ b'0'..=b'9'] => Some(digit - b'0'),
        _ => None,
    }
}

/// Splits `x0 = A | x1 = B` into names and right-hand sides. No name comes twice.
pub(crate) fn parse_bindings(text: &str) -> Result<(Vec<u8>, Vec<&str>), SyntaxError> {
    let (mut names, mut sides) = (Vec::new(), Vec::new());
    for binding in text.split('|').map(str::trim) {
        let (word, side) = binding
            .split_once('=')
            .ok_or_else(|| SyntaxError(format!("expected `NAME = ...`, found `{binding}`")))?;
        let word = word.trim();
        let name = parse_name(word)
            .ok_or_else(|| SyntaxError(format!("`{word}` is not a name from x0 to x9")))?;
        if names.contains(&name) {
            return Err(SyntaxError(format!("`{word}` is bound twice")));
        }
        names.push(name);
        sides.push(side.trim());
    }
    Ok((names, sides))
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, (name, value)) in self.names.iter().zip(self.values()).enumerate() {
            write!(f, "{}x{name} = {value}", if position == 0 { "" } else { " | " })?;
        }
        Ok(())
    }
}

/// Every variable in the text is an input. Those to come take the unused names in order.
impl FromStr for State {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let (given, sides) = parse_bindings(text)?;
        let values = sides.into_iter().map(str::parse).collect::<Result<Vec<_>, _>>()?;
        let mut state = Self::new(&values).expect("there are one to ten distinct names");
        state.names.sort_by_key(|name| given.iter().position(|n| n == name).unwrap_or(usize::MAX));
        Ok(state)
    }
}
