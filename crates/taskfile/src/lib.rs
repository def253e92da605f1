//! Task files: JSON Lines of `{"index", "inputs", "outputs", "program"}`, as ExeDec writes them,
//! with an optional `"hidden": {"input", "output"}`.
//!
//! Each reader looks only at the fields that it needs, gives the inputs the names that models
//! expect, and pairs what it read with the line's index.

mod lines;
mod show;

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sad_domain::{Domain, Example, Task, satisfies};
use serde::{Deserialize, Serialize};

use lines::Fields;
pub use lines::MAX_LINE_BYTES;
pub use show::{show_program, show_task};

/// The most examples in one task.
pub const MAX_EXAMPLES: usize = 1000;

/// A program and the inputs to run it on.
pub struct Call<D: Domain> {
    pub inputs: Vec<D::State>,
    pub program: Vec<D::Statement>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an object with an input and an output")]
struct Hidden {
    input: String,
    output: String,
}

/// Reads whole tasks, and checks that each program gives its task's outputs.
pub fn read_tasks<D: Domain>(path: &Path) -> Result<Vec<(u64, Task<D>)>> {
    lines::read(path, task)?.collect()
}

/// Reads `inputs` and `outputs` alone.
pub fn read_examples<D: Domain>(path: &Path) -> Result<Vec<(u64, Vec<Example<D>>)>> {
    lines::read(path, examples)?.collect()
}

/// Reads `inputs` alone.
pub fn read_inputs<D: Domain>(path: &Path) -> Result<Vec<(u64, Vec<D::State>)>> {
    lines::read(path, inputs::<D>)?.collect()
}

/// Reads `inputs` and `program`, one line at a time.
pub fn read_calls<D: Domain>(path: &Path) -> Result<impl Iterator<Item = Result<(u64, Call<D>)>>> {
    lines::read(path, |fields| {
        let inputs = inputs::<D>(fields)?;
        Ok(Call { program: program::<D>(fields, &inputs[0])?, inputs })
    })
}

/// Writes one line.
pub fn write_task<D: Domain>(out: &mut impl Write, index: u64, task: &Task<D>) -> io::Result<()> {
    #[derive(Serialize)]
    struct Line {
        index: u64,
        inputs: Vec<String>,
        outputs: Vec<String>,
        program: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        hidden: Option<Hidden>,
    }
    let (inputs, outputs) = show::show_examples(&task.examples);
    let program = D::format_program(&task.examples[0].state, &task.program);
    let hidden = task.hidden.as_ref().map(|example| Hidden {
        input: example.state.to_string(),
        output: example.target.to_string(),
    });
    serde_json::to_writer(&mut *out, &Line { index, inputs, outputs, program, hidden })?;
    writeln!(out)
}

fn task<D: Domain>(fields: &Fields) -> Result<Task<D>> {
    let examples = examples::<D>(fields)?;
    let hidden = fields.optional("hidden")?.map(|pair| hidden::<D>(fields, &pair)).transpose()?;
    let program = program::<D>(fields, &examples[0].state)?;
    for example in examples.iter().chain(&hidden) {
        let Example { state, target } = example;
        ensure!(satisfies(example, &program), "`program` does not give `{target}` on `{state}`");
    }
    Ok(Task { examples, hidden, program })
}

fn examples<D: Domain>(fields: &Fields) -> Result<Vec<Example<D>>> {
    let (inputs, outputs) = (inputs::<D>(fields)?, fields.parsed::<D::Value>("outputs")?);
    let counts = (inputs.len(), outputs.len());
    ensure!(counts.0 == counts.1, "there are {} inputs but {} outputs", counts.0, counts.1);
    Ok(inputs.into_iter().zip(outputs).map(|(state, target)| Example { state, target }).collect())
}

fn inputs<D: Domain>(fields: &Fields) -> Result<Vec<D::State>> {
    let mut inputs = fields.parsed("inputs")?;
    let count = inputs.len();
    ensure!(
        (1..=MAX_EXAMPLES).contains(&count),
        "`inputs` has {count} examples; a task takes 1 to {MAX_EXAMPLES}"
    );
    D::normalise(&mut inputs).context("`inputs`")?;
    Ok(inputs)
}

fn hidden<D: Domain>(fields: &Fields, pair: &Hidden) -> Result<Example<D>> {
    // It is compared with the visible inputs as they were written, before they got new names.
    let mut inputs = fields.parsed("inputs")?;
    inputs.push(pair.input.parse().context("`hidden.input`")?);
    D::normalise(&mut inputs).context("`hidden.input`")?;
    let state = inputs.pop().expect("it was just pushed");
    Ok(Example { state, target: pair.output.parse().context("`hidden.output`")? })
}

fn program<D: Domain>(fields: &Fields, input: &D::State) -> Result<Vec<D::Statement>> {
    D::parse_program(input, &fields.required::<String>("program")?).context("`program`")
}
