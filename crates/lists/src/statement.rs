//! A statement: an operation, its lambda and operand if it takes them, and its arguments.

use crate::{Dialect, LITERALS, Lambda, MAX_VARIABLES, Operation, Type, Value};

pub const MAX_ARGUMENTS: usize = 3;

/// A well-formed right-hand side. Variables are positions in [`crate::State::values`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Statement {
    operation: Operation,
    lambda: Option<Lambda>,
    operand: Option<Operand>,
    /// Zero past the operation's arity, so that the derived comparisons hold.
    arguments: [u8; MAX_ARGUMENTS],
}

/// The `k` of a LambdaBeam lambda.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operand {
    /// One of [`LITERALS`].
    Literal(i8),
    /// The position of an int variable.
    Variable(u8),
}

impl Statement {
    /// `None` unless the parts make a statement of `dialect`. See also [`Statement::fits`].
    pub fn new(
        dialect: Dialect,
        operation: Operation,
        lambda: Option<Lambda>,
        operand: Option<Operand>,
        arguments: &[u8],
    ) -> Option<Self> {
        let lambda_fits = match (operation.lambda_kind(), lambda) {
            (Some(kind), Some(lambda)) => dialect.lambdas(kind).contains(&lambda),
            (kind, lambda) => kind.is_none() && lambda.is_none(),
        };
        let well_formed = dialect.operations().contains(&operation)
            && lambda_fits
            && operand.is_some() == lambda.is_some_and(|lambda| operation.takes_operand(lambda))
            && !matches!(operand, Some(Operand::Literal(k)) if !LITERALS.contains(&k))
            && arguments.len() == operation.argument_types().len();
        if !well_formed {
            return None;
        }
        let mut statement = Self { operation, lambda, operand, arguments: [0; MAX_ARGUMENTS] };
        statement.arguments[..arguments.len()].copy_from_slice(arguments);
        statement.reads().all(|(position, _)| position < MAX_VARIABLES).then_some(statement)
    }

    pub fn operation(&self) -> Operation {
        self.operation
    }

    pub fn lambda(&self) -> Option<Lambda> {
        self.lambda
    }

    pub fn operand(&self) -> Option<Operand> {
        self.operand
    }

    /// One position for each of [`Operation::argument_types`].
    pub fn arguments(&self) -> &[u8] {
        &self.arguments[..self.operation.argument_types().len()]
    }

    /// Each variable read, as operand or argument, with the type that it must have.
    pub fn reads(&self) -> impl Iterator<Item = (usize, Type)> {
        let operand = match self.operand {
            Some(Operand::Variable(position)) => Some((position, Type::Int)),
            _ => None,
        };
        let types = self.operation.argument_types().iter().copied();
        let reads = operand.into_iter().chain(self.arguments.into_iter().zip(types));
        reads.map(|(position, ty)| (usize::from(position), ty))
    }

    /// Whether every variable read is among `values` and has the right type.
    pub fn fits(&self, values: &[Value]) -> bool {
        self.reads().all(|(position, ty)| values.get(position).is_some_and(|v| v.ty() == ty))
    }
}
