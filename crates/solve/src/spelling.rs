//! How people type and read each domain's values. The domains' own parsers have the last word.

use anyhow::{Context, Result, bail, ensure};
use sad_domain::{Domain, Example};
use sad_lists::{Lists, MAX_VARIABLES, State, Type, Value};
use sad_robustfill::{Input, RobustFill, Text};

use crate::examples::unquoted;

pub trait Spelling: Domain {
    /// The label of a last row that shows the outputs, where the last step does not.
    const OUTPUT_ROW: Option<&'static str>;

    /// Reads the two sides of an arrow, both trimmed.
    fn read_example(input: &str, output: &str) -> Result<Example<Self>>;

    /// Fails if no one program gives outputs like both of these.
    fn compare_outputs(_first: &Self::Value, _other: &Self::Value) -> Result<()> {
        Ok(())
    }

    /// Each input's label, and its value as task files spell it.
    fn inputs(state: &Self::State) -> Vec<(String, String)>;

    /// A value for a table, from its spelling in task files.
    fn show(value: &str) -> String {
        value.into()
    }
}

impl<const LAMBDA_BEAM: bool> Spelling for Lists<LAMBDA_BEAM> {
    const OUTPUT_ROW: Option<&'static str> = None;

    fn read_example(input: &str, output: &str) -> Result<Example<Self>> {
        let is_wordy = |side: &str| side.contains(|c: char| c.is_alphabetic() && c != 'x');
        // Papers and word processors use the minus sign.
        let (input, output) = (input.replace('−', "-"), output.replace('−', "-"));
        let read = || {
            let state = list_inputs(&input).context("the input")?;
            ensure!(
                LAMBDA_BEAM || state.values().iter().any(|value| value.ty() == Type::List),
                "no input is a list, and every DeepCoder operation takes one\n\
                 hint: for arithmetic, add `--domain lambdabeam`"
            );
            ensure!(!output.is_empty(), "the output is missing");
            Ok(Example { state, target: output.parse().context("the output")? })
        };
        match read() {
            Err(error) if is_wordy(&input) || is_wordy(&output) => {
                bail!("{error:#}\nhint: for strings, add `--domain robustfill`")
            }
            read => read,
        }
    }

    fn compare_outputs(first: &Value, other: &Value) -> Result<()> {
        let (first, other) = (first.ty(), other.ty());
        ensure!(first == other, "the output has type {other}, but example 1's has type {first}");
        Ok(())
    }

    fn inputs(state: &State) -> Vec<(String, String)> {
        let input = |(name, value): (&u8, &Value)| (format!("x{name} = INPUT"), value.to_string());
        state.names().iter().zip(state.values()).map(input).collect()
    }
}

/// Bare values, as in `2, [5, 6]` or `(2 [5 6])`, or named ones as in task files.
fn list_inputs(text: &str) -> Result<State> {
    let text = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    if text.contains('=') {
        return Ok(text.parse()?);
    }
    let mut in_list = false;
    let words = text.split(|c: char| {
        in_list = c == '[' || in_list && c != ']';
        !in_list && (c.is_whitespace() || ",;|".contains(c))
    });
    let values = words.filter(|word| !word.is_empty()).map(str::parse);
    let values = values.collect::<Result<Vec<Value>, _>>()?;
    // One variable must be left for the result.
    let (count, most) = (values.len(), MAX_VARIABLES - 1);
    let state = State::new(&values).filter(|_| count <= most);
    state.with_context(|| format!("it has {count} values; a program takes 1 to {most}"))
}

impl Spelling for RobustFill {
    const OUTPUT_ROW: Option<&'static str> = Some("output");

    fn read_example(input: &str, output: &str) -> Result<Example<Self>> {
        let text = |side: &str, name: &str| {
            ensure!(!side.is_empty(), "the {name} is missing; an empty string is \"\"");
            let text = unquoted(side).unwrap_or_else(|| side.into());
            text.parse::<Text>().with_context(|| format!("the {name}"))
        };
        Ok(Example { state: text(input, "input")?.into(), target: text(output, "output")? })
    }

    fn inputs(input: &Input) -> Vec<(String, String)> {
        vec![("input".into(), input.to_string())]
    }

    fn show(value: &str) -> String {
        serde_json::Value::from(value).to_string()
    }
}
