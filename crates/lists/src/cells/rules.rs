//! The rules for a state: one for each well-typed statement, and one that copies the target.
//!
//! A rule takes a gate from each variable that it reads. They depend only on the variables' types,
//! so each list of rules is made once.

use std::sync::OnceLock;

use sad_domain::{Role, Rule, Token};

use super::{WINDOW, statements};
use crate::{
    Arithmetic, Dialect, Function, LITERALS, Lambda, MAX_ARGUMENTS, Operand, Operation, Statement,
    Type, Value,
};

pub enum Action {
    CopyTarget,
    /// Variables are numbered by recency.
    Apply {
        statement: Statement,
        spelling: Vec<Token>,
    },
}

/// Each operation, then copying.
pub(super) const FAMILIES: usize = Operation::ALL.len() + 1;
/// A variable has a gate for each company that it can be read in: with itself, with the newest
/// variable, or neither.
const COMPANIES: usize = 3;
const LITERAL_COUNT: usize = (*LITERALS.end() - *LITERALS.start()) as usize + 1;

/// Gates of each variable. The first is for copying, and each form's follow.
pub(super) const fn gates(dialect: Dialect) -> usize {
    match dialect {
        Dialect::DeepCoder => 139,
        Dialect::LambdaBeam => 439,
    }
}

pub(super) fn of(dialect: Dialect, variables: &[Value], role: Role) -> &'static [Rule<Action>] {
    type ByTypes = [OnceLock<Vec<Rule<Action>>>; 2 << WINDOW];
    static RULES: [ByTypes; 2] = [const { [const { OnceLock::new() }; _] }; _];
    let types = variables.iter().fold(1, |bits, v| 2 * bits + usize::from(v.ty() == Type::List));
    let rules = RULES[dialect as usize][types].get_or_init(|| list(dialect, variables));
    &rules[usize::from(role == Role::Synthesizer)..]
}

fn list(dialect: Dialect, variables: &[Value]) -> Vec<Rule<Action>> {
    let of_type =
        |ty| (0..).zip(variables).filter(move |(_, value)| value.ty() == ty).map(|(at, _)| at);
    let by_recency: Vec<_> = (0..variables.len()).collect();
    let family = FAMILIES as u8 - 1;
    let mut rules = vec![Rule { action: Action::CopyTarget, gates: vec![0], family }];
    let mut first_gate = 1;
    for (operation, lambda) in forms(dialect) {
        let mut argument_lists = vec![Vec::with_capacity(MAX_ARGUMENTS)];
        for &ty in operation.argument_types() {
            let longer = |list: Vec<u8>| of_type(ty).map(move |at| [&list[..], &[at]].concat());
            argument_lists = argument_lists.into_iter().flat_map(longer).collect();
        }
        // Generated programs put the older argument first where the order makes no difference.
        argument_lists
            .retain(|list| !is_commutative(operation, lambda) || list.first() >= list.last());
        let takes_operand = lambda.is_some_and(|lambda| operation.takes_operand(lambda));
        let operands: Vec<_> = if takes_operand {
            let variables = of_type(Type::Int).map(Operand::Variable);
            LITERALS.map(Operand::Literal).chain(variables).map(Some).collect()
        } else {
            vec![None]
        };
        for arguments in &argument_lists {
            for &operand in &operands {
                let statement = Statement::new(dialect, operation, lambda, operand, arguments)
                    .expect("it follows the grammar");
                let spelling = statements::spell(&by_recency, &statement);
                rules.push(Rule {
                    action: Action::Apply { statement, spelling },
                    gates: gates_of(&statement, first_gate, gates(dialect)),
                    family: operation as u8,
                });
            }
        }
        first_gate += COMPANIES * operation.argument_types().len()
            + usize::from(takes_operand) * (COMPANIES + LITERAL_COUNT);
    }
    assert_eq!(first_gate, gates(dialect));
    rules
}

/// Every operation with each of its lambdas.
fn forms(dialect: Dialect) -> impl Iterator<Item = (Operation, Option<Lambda>)> {
    dialect.operations().iter().flat_map(move |&operation| {
        let lambdas = operation.lambda_kind().map_or(&[][..], |kind| dialect.lambdas(kind));
        let lambdas = lambdas.iter().copied().map(Some).chain(lambdas.is_empty().then_some(None));
        lambdas.map(move |lambda| (operation, lambda))
    })
}

fn is_commutative(operation: Operation, lambda: Option<Lambda>) -> bool {
    use Arithmetic::{Add, Max, Min, Multiply};
    let function =
        lambda.map(Lambda::function).or(operation.arithmetic().map(Function::Arithmetic));
    matches!(function, Some(Function::Arithmetic(Add | Multiply | Min | Max)))
}

/// A form's gates are those of each argument, then of a variable operand, then of each literal.
/// A literal's comes from the first argument.
fn gates_of(statement: &Statement, first_gate: usize, gates: usize) -> Vec<u16> {
    let mut reads = statement.arguments().to_vec();
    let mut literal = None;
    match statement.operand() {
        Some(Operand::Variable(variable)) => reads.push(variable),
        Some(Operand::Literal(k)) => {
            let gate = COMPANIES * (reads.len() + 1) + (k - LITERALS.start()) as usize;
            literal = Some((reads[0], gate));
        }
        None => {}
    }
    let gate = |(place, &variable): (usize, &u8)| {
        let is_read_twice = reads.iter().filter(|&&other| other == variable).count() > 1;
        let company = if is_read_twice { 0 } else { 1 + usize::from(!reads.contains(&0)) };
        (variable, COMPANIES * place + company)
    };
    (reads.iter().enumerate().map(gate).chain(literal))
        .map(|(variable, gate)| (usize::from(variable) * gates + first_gate + gate) as u16)
        .collect()
}
