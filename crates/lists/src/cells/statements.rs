//! A statement's compact spelling: the operation, its arguments by recency, its lambda, and its
//! operand.

use sad_domain::{EOS, Hint, PAD, Token, TokenSet};

use super::{View, WINDOW, end_of_label};
use crate::{Dialect, LITERALS, Lambda, MAX_ARGUMENTS, Operand, Operation, Statement, Type};

const FIRST_OPERATION: Token = EOS + 1;
const FIRST_LAMBDA: Token = FIRST_OPERATION + Operation::ALL.len() as Token;
const FIRST_VARIABLE: Token = FIRST_LAMBDA + Lambda::ALL.len() as Token;
const FIRST_LITERAL: Token = FIRST_VARIABLE + WINDOW as Token;

pub(super) const VOCABULARY: usize =
    FIRST_LITERAL as usize + (*LITERALS.end() - *LITERALS.start()) as usize + 1;
/// EOS, the operation, and each later token of each operation.
pub(super) const SLOTS: usize = 2 + Operation::ALL.len() * (MAX_ARGUMENTS + 2);

fn literal_token(k: i32) -> Option<Token> {
    let k = i8::try_from(k).ok().filter(|k| LITERALS.contains(k))?;
    Some(FIRST_LITERAL + (k - LITERALS.start()) as Token)
}

fn lookup<T: Copy>(items: &[T], first: Token, token: Token) -> Option<T> {
    items.get(usize::from(token.checked_sub(first)?)).copied()
}

/// A variable out of view is spelled as PAD, so that the label does not read back.
pub(super) fn spell(window: &[usize], statement: &Statement) -> Vec<Token> {
    let variable = |position: u8| {
        window
            .iter()
            .position(|&p| p == position.into())
            .map_or(PAD, |at| FIRST_VARIABLE + at as Token)
    };
    let mut tokens = vec![FIRST_OPERATION + statement.operation() as Token];
    tokens.extend(statement.arguments().iter().map(|&position| variable(position)));
    tokens.extend(statement.lambda().map(|lambda| FIRST_LAMBDA + lambda as Token));
    tokens.extend(statement.operand().and_then(|operand| match operand {
        Operand::Literal(k) => literal_token(k.into()),
        Operand::Variable(position) => Some(variable(position)),
    }));
    tokens
}

pub(super) fn read(dialect: Dialect, window: &[usize], tokens: &[Token]) -> Option<Statement> {
    let variable =
        |&token: &Token| lookup(window, FIRST_VARIABLE, token).map(|position| position as u8);
    let operation = lookup(Operation::ALL, FIRST_OPERATION, *tokens.first()?)?;
    let (arguments, rest) = tokens[1..].split_at_checked(operation.argument_types().len())?;
    let lambda = match rest.first() {
        Some(&token) => Some(lookup(Lambda::ALL, FIRST_LAMBDA, token)?),
        None => None,
    };
    let operand = match *rest {
        [] | [_] => None,
        [_, token] => {
            Some(match LITERALS.clone().find(|&k| literal_token(k.into()) == Some(token)) {
                Some(k) => Operand::Literal(k),
                None => Operand::Variable(variable(&token)?),
            })
        }
        _ => return None,
    };
    Statement::new(
        dialect,
        operation,
        lambda,
        operand,
        &arguments.iter().map(variable).collect::<Option<Vec<_>>>()?,
    )
}

pub(super) fn hint(dialect: Dialect, view: &View, prefix: &[Token]) -> Hint {
    let variables = |ty: Type| {
        let numbered = (FIRST_VARIABLE..).zip(&view.rows[0].variables);
        numbered.filter(move |(_, value)| value.ty() == ty).map(|(token, _)| token)
    };
    let Some((&first, rest)) = prefix.split_first() else {
        let usable = |operation: &&Operation| {
            operation.argument_types().iter().all(|&ty| variables(ty).next().is_some())
        };
        let allowed: TokenSet = dialect
            .operations()
            .iter()
            .filter(usable)
            .map(|&o| FIRST_OPERATION + o as Token)
            .collect();
        // DeepCoder can do nothing with ints alone.
        return if allowed == TokenSet::default() {
            end_of_label()
        } else {
            Hint { allowed, slot: 1, ..Hint::default() }
        };
    };
    let operation = Operation::ALL[usize::from(first - FIRST_OPERATION)];
    let mut hint = Hint {
        slot: (2 + operation as usize * (MAX_ARGUMENTS + 2) + rest.len()) as u16,
        ..Hint::default()
    };
    let types = operation.argument_types();
    hint.allowed = match (rest.get(types.len()..), operation.lambda_kind()) {
        _ if rest.len() < types.len() => variables(types[rest.len()]).collect(),
        (Some([]), Some(kind)) => {
            dialect.lambdas(kind).iter().map(|&lambda| FIRST_LAMBDA + lambda as Token).collect()
        }
        (Some(&[lambda]), _)
            if operation.takes_operand(Lambda::ALL[usize::from(lambda - FIRST_LAMBDA)]) =>
        {
            (FIRST_LITERAL..VOCABULARY as Token).chain(variables(Type::Int)).collect()
        }
        _ => return end_of_label(),
    };
    hint
}
