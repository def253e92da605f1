//! Statements as words, and programs as the text of task files.

use std::fmt;

use sad_domain::SyntaxError;

use crate::state::{parse_bindings, parse_name};
use crate::{Dialect, LITERALS, Operand, State, Statement, Type, Value};

/// One word of text, which is also one token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Word<'a> {
    /// Punctuation, an operation or a lambda.
    Keyword(&'a str),
    /// The digit of a variable's name.
    Name(u8),
    Int(i8),
}

impl<'a> Word<'a> {
    fn new(text: &'a str) -> Self {
        let int = || text.parse().ok().map(Self::Int);
        parse_name(text).map(Self::Name).or_else(int).unwrap_or(Self::Keyword(text))
    }
}

impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Keyword(text) => f.write_str(text),
            Self::Name(digit) => write!(f, "x{digit}"),
            Self::Int(n) => write!(f, "{n}"),
        }
    }
}

pub(crate) fn spell(names: &[u8], statement: &Statement) -> Vec<Word<'static>> {
    let name = |position: u8| Word::Name(names[usize::from(position)]);
    let mut words = vec![Word::Keyword(statement.operation().name())];
    words.extend(statement.lambda().map(|lambda| Word::Keyword(lambda.name())));
    words.extend(statement.operand().map(|operand| match operand {
        Operand::Literal(k) => Word::Int(k),
        Operand::Variable(position) => name(position),
    }));
    words.extend(statement.arguments().iter().copied().map(name));
    words
}

/// Reads a statement that may use the first `types.len()` of `names`, or says what is wrong.
pub(crate) fn read(
    dialect: Dialect,
    names: &[u8],
    types: &[Type],
    words: &[Word],
) -> Result<Statement, String> {
    let variable = |word: &Word, wanted: Type| {
        let position = names[..types.len()].iter().position(|&name| *word == Word::Name(name));
        match position {
            Some(position) if types[position] == wanted => Ok(position as u8),
            Some(position) => Err(format!("`{word}` has type {}, not {wanted}", types[position])),
            None => Err(format!("`{word}` is not an earlier variable")),
        }
    };
    let mut words = words.iter();
    let mut next = |what| words.next().ok_or_else(|| format!("{what} is missing"));

    let word = next("the operation")?;
    let operation = *(dialect.operations().iter())
        .find(|operation| *word == Word::Keyword(operation.name()))
        .ok_or_else(|| format!("`{word}` is not an operation of {}", dialect.name()))?;

    let (mut lambda, mut operand) = (None, None);
    if let Some(kind) = operation.lambda_kind() {
        let (word, lambdas) = (next("the lambda")?, dialect.lambdas(kind));
        let found = lambdas.iter().find(|lambda| *word == Word::Keyword(lambda.name()));
        lambda = Some(*found.ok_or_else(|| {
            let choices: Vec<_> = lambdas.iter().map(|lambda| lambda.name()).collect();
            format!("{} takes one of {}, not `{word}`", operation.name(), choices.join(" "))
        })?);
    }
    if lambda.is_some_and(|lambda| operation.takes_operand(lambda)) {
        operand = Some(match next("the lambda's operand")? {
            Word::Int(k) if LITERALS.contains(k) => Operand::Literal(*k),
            word @ Word::Name(_) => Operand::Variable(variable(word, Type::Int)?),
            word => {
                let (low, high) = LITERALS.into_inner();
                return Err(format!(
                    "`{word}` is not a variable or a literal from {low} to {high}"
                ));
            }
        });
    }
    let arguments = (operation.argument_types().iter())
        .map(|&ty| variable(next("an argument")?, ty))
        .collect::<Result<Vec<_>, _>>()?;
    if let Some(word) = words.next() {
        return Err(format!("`{word}` is one argument too many"));
    }
    Ok(Statement::new(dialect, operation, lambda, operand, &arguments)
        .expect("each part is checked"))
}

/// The program's names are its own: its INPUT lines take the state's values by position.
pub(crate) fn parse_program(
    dialect: Dialect,
    input: &State,
    text: &str,
) -> Result<Vec<Statement>, SyntaxError> {
    let (names, sides) = parse_bindings(text)?;
    let mut types: Vec<_> = input.values().iter().map(Value::ty).collect();
    let inputs = sides.iter().take_while(|&&side| side == "INPUT").count();
    if inputs != types.len() {
        let wanted = types.len();
        return Err(SyntaxError(format!(
            "it starts with {inputs} INPUT lines, but `{input}` needs {wanted}"
        )));
    }
    if inputs == sides.len() {
        return Err(SyntaxError("there is no statement after the INPUT lines".into()));
    }
    let statement = |side: &&str| {
        let words: Vec<_> = side.split_whitespace().map(Word::new).collect();
        let statement = read(dialect, &names, &types, &words).map_err(|cause| {
            SyntaxError(format!("in `x{} = {side}`: {cause}", names[types.len()]))
        })?;
        types.push(statement.operation().result_type());
        Ok(statement)
    };
    sides[inputs..].iter().map(statement).collect()
}

pub(crate) fn format_program(input: &State, program: &[Statement]) -> String {
    let (names, inputs) = (input.names(), input.values().len());
    let declarations = names[..inputs].iter().map(|name| format!("x{name} = INPUT"));
    let steps = (inputs..).zip(program).map(|(position, step)| format_line(names, position, step));
    declarations.chain(steps).collect::<Vec<_>>().join(" | ")
}

/// Spells the statement that binds the variable at `position`. Past the last name it binds `_`.
pub(crate) fn format_line(names: &[u8], position: usize, statement: &Statement) -> String {
    let name = names.get(position).map_or(Word::Keyword("_"), |&name| Word::Name(name));
    let words: Vec<_> = spell(names, statement).iter().map(Word::to_string).collect();
    format!("{name} = {}", words.join(" "))
}
