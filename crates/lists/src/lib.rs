//! The two list languages: DeepCoder (Balog et al., 2017) and LambdaBeam (Shi et al., 2023).
//!
//! They share values, states and an interpreter, and differ in their [`Dialect`].

mod cells;
mod grammar;
mod interpreter;
mod packing;
mod state;
mod statement;
mod text;
mod tokens;
mod value;

use sad_domain::{Domain, Example, SyntaxError};

pub use grammar::{Arithmetic, Dialect, Function, LITERALS, Lambda, LambdaKind, Operation, Test};
pub use state::{MAX_VARIABLES, State};
pub use statement::{MAX_ARGUMENTS, Operand, Statement};
pub use value::{List, MAX_INT, MAX_LENGTH, Type, Value};

/// A list language. Code that serves both is generic over the parameter and reads
/// [`Lists::DIALECT`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lists<const LAMBDA_BEAM: bool>;

pub type DeepCoder = Lists<false>;
pub type LambdaBeam = Lists<true>;

impl<const LAMBDA_BEAM: bool> Lists<LAMBDA_BEAM> {
    pub const DIALECT: Dialect = if LAMBDA_BEAM { Dialect::LambdaBeam } else { Dialect::DeepCoder };
}

impl<const LAMBDA_BEAM: bool> Domain for Lists<LAMBDA_BEAM> {
    const NAME: &'static str = Self::DIALECT.name();
    const VISIBLE: usize = packing::EXAMPLES;
    const INPUT_BYTES: usize = packing::INPUT_BYTES;
    const STATEMENT_BYTES: usize = packing::STATEMENT_BYTES;

    type State = State;
    type Value = Value;
    type Statement = Statement;

    fn evaluate(state: &State, statement: &Statement) -> Option<Value> {
        interpreter::evaluate(Self::DIALECT, state.values(), statement)
    }

    fn advance(example: &Example<Self>, value: &Value) -> Option<Example<Self>> {
        Some(Example { state: example.state.with(*value)?, target: example.target })
    }

    fn is_solved(example: &Example<Self>) -> bool {
        example.state.output() == Some(example.target)
    }

    fn run(input: &State, program: &[Statement]) -> Option<Value> {
        let step = |state: State, statement| state.with(Self::evaluate(&state, statement)?);
        program.iter().try_fold(*input, step)?.output()
    }

    fn max_steps(input: &State) -> usize {
        MAX_VARIABLES - input.values().len()
    }

    fn normalise(inputs: &mut [State]) -> Result<(), SyntaxError> {
        state::normalise(inputs)
    }

    fn parse_program(input: &State, text: &str) -> Result<Vec<Statement>, SyntaxError> {
        text::parse_program(Self::DIALECT, input, text)
    }

    fn format_program(input: &State, program: &[Statement]) -> String {
        text::format_program(input, program)
    }

    fn show_statement(state: &State, statement: &Statement) -> String {
        text::format_line(state.names(), state.values().len(), statement)
    }

    fn primitives(statement: &Statement) -> Vec<&'static str> {
        let lambda = statement.lambda().map(Lambda::name);
        [statement.operation().name()].into_iter().chain(lambda).collect()
    }

    fn pack_inputs(inputs: &[State], bytes: &mut [u8]) {
        bytes.copy_from_slice(&packing::pack_inputs(inputs));
    }

    fn unpack_inputs(bytes: &[u8]) -> Option<Vec<State>> {
        packing::unpack_inputs(bytes.try_into().ok()?)
    }

    fn pack_statement(statement: &Statement, bytes: &mut [u8]) {
        bytes.copy_from_slice(&packing::pack_statement(statement));
    }

    fn unpack_statement(bytes: &[u8]) -> Option<Statement> {
        packing::unpack_statement(Self::DIALECT, bytes.try_into().ok()?)
    }
}
