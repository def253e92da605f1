//! Tasks and programs spelled for people, so that the report needs no interpreter.

use sad_domain::{Domain, Example, Task};
use sad_results::{ShownStep, ShownTask};

pub fn show_task<D: Domain>(task: &Task<D>) -> ShownTask {
    let (inputs, outputs) = show_examples(&task.examples);
    ShownTask { inputs, outputs, program: show_program(&task.examples, &task.program) }
}

/// Each statement with its results. It ends early if the program does not fit the examples.
pub fn show_program<D: Domain>(
    examples: &[Example<D>],
    program: &[D::Statement],
) -> Vec<ShownStep> {
    let task = Task { examples: examples.to_vec(), hidden: None, program: program.to_vec() };
    let steps = task.records().map(|record| ShownStep {
        statement: D::show_statement(&record.examples[0].state, &record.statement),
        primitives: D::primitives(&record.statement).into_iter().map(String::from).collect(),
        values: record.subgoal.iter().map(ToString::to_string).collect(),
    });
    steps.collect()
}

/// The inputs and the outputs.
pub(crate) fn show_examples<D: Domain>(examples: &[Example<D>]) -> (Vec<String>, Vec<String>) {
    examples.iter().map(|example| (example.state.to_string(), example.target.to_string())).unzip()
}
