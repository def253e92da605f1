//! The RobustFill string domain (Devlin et al., 2017), as ExeDec (Shi et al., 2024) defines it.
//!
//! A program concatenates expressions, each of which reads the original input. A step therefore
//! leaves the state alone and strips its result from the front of the target.

mod cells;
mod expression;
mod ids;
mod interpret;
mod locate;
mod syntax;
mod text;

pub use expression::{
    Boundary, Case, Expression, FARTHEST, INDICES, Landmark, Operation, Pattern, Type,
};
pub use locate::between;
use sad_domain::{Domain, EOS, Example, SyntaxError, Token, Tokens};
pub use text::{CHARACTERS, DELIMITERS, Input, LONGEST_INPUT, Text};

/// The domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RobustFill;

impl Domain for RobustFill {
    const NAME: &'static str = "robustfill";
    const VISIBLE: usize = 4;
    const INPUT_BYTES: usize = Self::VISIBLE * LONGEST_INPUT;
    /// The ids of `Compose(Substitute(..), GetSpan(..))`.
    const STATEMENT_BYTES: usize = 12;

    type State = Input;
    type Value = Text;
    type Statement = Expression;

    fn evaluate(input: &Input, expression: &Expression) -> Option<Text> {
        Some(expression.evaluate(&input.text))
    }

    fn advance(example: &Example<Self>, value: &Text) -> Option<Example<Self>> {
        let rest = example.target.strip_prefix(&value[..])?;
        Some(Example { state: example.state.clone(), target: Text(rest.to_vec()) })
    }

    fn is_solved(example: &Example<Self>) -> bool {
        example.target.is_empty()
    }

    fn run(input: &Input, program: &[Expression]) -> Option<Text> {
        Some(Text(program.iter().flat_map(|step| step.evaluate(&input.text).0).collect()))
    }

    fn max_steps(_: &Input) -> usize {
        20
    }

    fn normalise(_: &mut [Input]) -> Result<(), SyntaxError> {
        Ok(())
    }

    fn parse_program(_: &Input, text: &str) -> Result<Vec<Expression>, SyntaxError> {
        syntax::parse(text)
    }

    fn format_program(_: &Input, program: &[Expression]) -> String {
        syntax::format(program)
    }

    fn show_statement(_: &Input, expression: &Expression) -> String {
        expression.to_string()
    }

    fn primitives(expression: &Expression) -> Vec<&'static str> {
        expression.ids().into_iter().filter_map(syntax::operation_name).collect()
    }

    fn pack_inputs(inputs: &[Input], bytes: &mut [u8]) {
        bytes.fill(0);
        for (input, row) in inputs.iter().zip(bytes.chunks_mut(LONGEST_INPUT)) {
            row[..input.text.len()].copy_from_slice(&input.text);
        }
    }

    fn unpack_inputs(bytes: &[u8]) -> Option<Vec<Input>> {
        let rows = (bytes.len() == Self::INPUT_BYTES).then(|| bytes.chunks(LONGEST_INPUT))?;
        rows.map(|row| Text::new(unpadded(row)).map(Input::from)).collect()
    }

    /// Writes each id's low byte. Only positions go past 255, and they start above what wraps.
    fn pack_statement(expression: &Expression, bytes: &mut [u8]) {
        bytes.fill(0);
        bytes.iter_mut().zip(expression.ids()).for_each(|(byte, id)| *byte = id as u8);
    }

    fn unpack_statement(bytes: &[u8]) -> Option<Expression> {
        let mut bytes = bytes.iter().map(|&byte| Token::from(byte));
        let read = Expression::read(|place| {
            let low = bytes.next().ok_or(())?;
            let wraps = place == ids::Place::Position && low < ids::FIRST_INTEGER;
            Some(low + if wraps { 256 } else { 0 }).filter(|&id| place.accepts(id)).ok_or(())
        });
        read.ok().filter(|_| bytes.all(|byte| byte == 0))
    }
}

fn unpadded(row: &[u8]) -> &[u8] {
    &row[..row.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

const FIRST_VALUE: Token = EOS + 1;

impl Tokens for RobustFill {
    const VALUE_VOCABULARY: usize = Self::SEPARATOR as usize + 1;
    const STATEMENT_VOCABULARY: usize = ids::VOCABULARY as usize;
    const SEPARATOR: Token = FIRST_VALUE + CHARACTERS.len() as Token;

    fn state_tokens(input: &Input) -> Vec<Token> {
        Self::value_tokens(&input.text)
    }

    fn value_tokens(value: &Text) -> Vec<Token> {
        value.iter().map(|&c| FIRST_VALUE + text::rank(c)).collect()
    }

    fn statement_tokens(_: &Input, expression: &Expression) -> Vec<Token> {
        expression.ids()
    }

    fn value_from_tokens(tokens: &[Token]) -> Option<Text> {
        let character =
            |token: &Token| CHARACTERS.get(usize::from(token.checked_sub(FIRST_VALUE)?)).copied();
        tokens.iter().map(character).collect::<Option<_>>().map(Text)
    }

    fn statement_from_tokens(_: &Input, tokens: &[Token]) -> Option<Expression> {
        Expression::from_ids(tokens)
    }
}
