//! The two spellings of a program: token ids, as in task files, and the readable one.

use std::fmt;

use sad_domain::{SyntaxError, Token};

use crate::ids::{self, Place};
use crate::{Expression, Operation};

const OPERATIONS: [&str; 16] = [
    "Compose",
    "Const",
    "SubStr",
    "GetSpan",
    "GetToken",
    "ToCase",
    "Replace",
    "Trim",
    "GetUpto",
    "GetFrom",
    "GetFirst",
    "GetAll",
    "Substitute",
    "SubstituteAll",
    "Remove",
    "RemoveAll",
];
/// The types, the cases and the boundaries.
const KEYWORDS: [&str; 13] = [
    "NUMBER",
    "WORD",
    "ALPHANUM",
    "ALL_CAPS",
    "PROP_CASE",
    "LOWER",
    "DIGIT",
    "CHAR",
    "PROPER",
    "ALL_CAPS",
    "LOWER",
    "START",
    "END",
];

/// An operation's name; `None` for any other id.
pub fn operation_name(id: Token) -> Option<&'static str> {
    OPERATIONS.get(usize::from(id.checked_sub(ids::COMPOSE)?)).copied()
}

fn name(id: Token) -> String {
    match id {
        ..ids::FIRST_CHARACTER => OPERATIONS[usize::from(id - ids::COMPOSE)].into(),
        ids::FIRST_CHARACTER..ids::FIRST_TYPE => quote(char::from(ids::of::<u8>(id)).into()),
        ids::FIRST_TYPE..ids::FIRST_INTEGER => KEYWORDS[usize::from(id - ids::FIRST_TYPE)].into(),
        ids::FIRST_INTEGER.. => ids::of::<i8>(id).to_string(),
    }
}

fn quote(text: String) -> String {
    serde_json::Value::String(text).to_string()
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = self.ids().into_iter().map(name).collect();
        write!(f, "{}({})", names[0], names[1..].join(", "))
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.outer {
            Some(outer) => write!(f, "Compose({outer}, {})", self.inner),
            None => self.inner.fmt(f),
        }
    }
}

/// Spells a program in token ids.
pub fn format(program: &[Expression]) -> String {
    let spell = |expression: &Expression| {
        expression.ids().iter().map(Token::to_string).collect::<Vec<_>>().join(" ")
    };
    program.iter().map(spell).collect::<Vec<_>>().join("|")
}

/// Reads either spelling. A blank text is the program of no steps.
pub fn parse(text: &str) -> Result<Vec<Expression>, SyntaxError> {
    if text.trim().is_empty() {
        return Ok(Vec::new());
    }
    // `|` is not a legal character, so no quotes hide one.
    let parts = text.split('|').map(str::trim).zip(1usize..);
    parts
        .map(|(part, number)| {
            expression(part).map_err(|cause| SyntaxError(format!("expression {number}: {cause}")))
        })
        .collect()
}

fn expression(text: &str) -> Result<Expression, String> {
    let is_ids = text.starts_with(|c: char| c.is_ascii_digit());
    let lexemes = lex(text)?;
    let mut words = lexemes.iter().filter(|word| is_ids || !word.starts_with(PUNCTUATION));
    let expression = Expression::read(|place| {
        let word = words.next();
        let id = word.and_then(|word| match is_ids {
            true => word.parse().ok().filter(|&id| place.accepts(id)),
            false => place.ids().find(|&id| name(id) == *word),
        });
        id.ok_or_else(|| {
            let found = word.map_or("nothing".into(), |word| format!("`{word}`"));
            let spelling = if is_ids { "the id of " } else { "" };
            format!("expected {spelling}{}, found {found}", describe(place))
        })
    })?;
    if let Some(word) = words.next() {
        return Err(format!("unexpected `{word}` after {expression}"));
    }
    if !is_ids && lexemes != lex(&expression.to_string())? {
        return Err(format!("misplaced brackets or commas; write {expression}"));
    }
    Ok(expression)
}

const PUNCTUATION: [char; 3] = ['(', ')', ','];

fn lex(mut text: &str) -> Result<Vec<String>, String> {
    let mut lexemes = Vec::new();
    while !text.is_empty() {
        let length = if text.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(text).into_iter();
            let string = strings.next().and_then(Result::ok);
            lexemes.push(quote(string.ok_or_else(|| format!("bad JSON string at `{text}`"))?));
            strings.byte_offset()
        } else {
            let ends = |c: char| c.is_whitespace() || PUNCTUATION.contains(&c);
            let length = text.find(ends).unwrap_or(text.len()).max(1);
            lexemes.push(text[..length].into());
            length
        };
        text = text[length..].trim_start();
    }
    Ok(lexemes)
}

fn describe(place: Place) -> &'static str {
    match place {
        Place::Expression => "an operation",
        Place::Outer => "a modification",
        Place::Inner => "a modification or substring operation",
        Place::Type => "a type",
        Place::Delimiter => "a delimiter",
        Place::Pattern => "a type or delimiter",
        Place::Character => "one letter, digit or delimiter",
        Place::Position => "a position from -100 to 100",
        Place::Index => "an index from -5 to 5 other than 0",
        Place::Boundary => "START or END",
        Place::Case => "PROPER, ALL_CAPS or LOWER",
    }
}
