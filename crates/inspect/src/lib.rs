//! `sad exec` and `sad enumerate`. Each writes one line of JSON for each task, in the file's order.

use std::io::Write;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use sad_domain::Domain;
use sad_lists::DeepCoder;
use sad_lists_symbolic::{Counts, LONGEST, count};
use sad_taskfile::{Call, read_calls, read_inputs};
use serde_json::json;

// Every output is kept in memory, so a count past two steps takes only small tasks.
const MOST_EXAMPLES: usize = 16;
/// The inputs and the steps together.
const MOST_VARIABLES: usize = 7;

/// Runs each task's program on its inputs. An output is `null` where the program fails.
pub fn exec<D: Domain>(path: &Path, out: &mut impl Write) -> Result<()> {
    for call in read_calls::<D>(path)? {
        let (index, Call { inputs, program }) = call?;
        let output = |input| D::run(input, &program).map(|value| value.to_string());
        let outputs = json!(inputs.iter().map(output).collect::<Vec<_>>());
        writeln!(out, r#"{{"index":{index},"outputs":{outputs}}}"#)?;
    }
    Ok(out.flush()?)
}

/// Counts the outputs that DeepCoder programs give on each task's inputs, by shortest length.
/// Tasks run side by side on all cores.
pub fn enumerate(path: &Path, max_length: usize, out: &mut impl Write) -> Result<()> {
    ensure!(
        (1..=LONGEST).contains(&max_length),
        "--max-length is {max_length}; it must be from 1 to {LONGEST}"
    );
    let tasks = read_inputs::<DeepCoder>(path)?;
    for (index, inputs) in &tasks {
        let (examples, variables) = (inputs.len(), inputs[0].values().len() + max_length);
        ensure!(
            max_length <= 2 || examples <= MOST_EXAMPLES && variables <= MOST_VARIABLES,
            "{}: task {index} has {examples} examples, and its inputs and --max-length add up to \
             {variables}; past length 2 the limits are {MOST_EXAMPLES} and {MOST_VARIABLES}",
            path.display()
        );
    }
    // Several tasks for each thread even out their costs, and lines still come as work goes on.
    for tasks in tasks.chunks(8 * rayon::current_num_threads()) {
        let counts = tasks.par_iter().with_max_len(1).map(|(_, inputs)| count(inputs, max_length));
        for ((index, _), Counts { all, distinct }) in tasks.iter().zip(counts.collect::<Vec<_>>()) {
            let (all, distinct) = (json!(all), json!(distinct));
            writeln!(out, r#"{{"index":{index},"all":{all},"distinct":{distinct}}}"#)?;
        }
        out.flush()?;
    }
    Ok(())
}
