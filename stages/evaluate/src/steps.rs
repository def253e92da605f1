//! Decomposition and synthesis accuracy: single steps, each taken after the true steps before it.

use sad_domain::{Domain, Record, Task, evaluate};
use sad_models::targets;
use sad_results::{Run, StepResult};
use sad_search::{Goal, Prompt, Solver};

pub(crate) struct Step<D: Domain> {
    index: usize,
    step: usize,
    last: bool,
    record: Record<D>,
}

/// The steps of the first tasks, at least `least` of them if there are that many. A task is never
/// cut short, which would leave out more last steps than others.
pub(crate) fn first_steps<D: Domain>(tasks: &[(u64, Task<D>)], least: usize) -> Vec<Step<D>> {
    let mut steps = Vec::new();
    for (index, task) in tasks {
        if steps.len() >= least {
            break;
        }
        let step = |(step, record)| Step {
            index: *index as usize,
            step,
            last: step + 1 == task.program.len(),
            record,
        };
        steps.extend(task.records().enumerate().map(step));
    }
    steps
}

pub(crate) fn score<D: Domain>(
    solver: &Solver<D>,
    steps: &[Step<D>],
    run: &Run,
) -> Vec<StepResult> {
    let records: Vec<_> = steps.iter().map(|step| &step.record).collect();
    let beams = solver.decompose(&prompts(
        &records,
        records.iter().map(|record| Some(Goal::Values(targets(&record.examples)))),
    ));
    // As in training, the synthesizer gets the first choice even if it is ill-formed.
    let first: Vec<_> =
        beams.iter().map(|beam| beam.first().map(|written| written.item.clone())).collect();
    let synthesized = synthesize(solver, &records, first.iter().cloned());
    // Where the first choice is the truth, the answer is already known.
    let is_first =
        |at: usize| first[at].as_ref().and_then(Goal::values) == Some(&records[at].subgoal);
    let others = (0..steps.len())
        .map(|at| (!is_first(at)).then(|| Goal::Values(records[at].subgoal.clone())));
    let from_truth = synthesize(solver, &records, others);

    let result = |(at, Step { index, step, last, record }): (usize, &Step<D>)| StepResult {
        run: run.clone(),
        index: *index,
        step: *step,
        last: *last,
        decomposed: beams[at].iter().any(|written| written.item.values() == Some(&record.subgoal)),
        decomposed_first: is_first(at),
        copied: first[at] == Some(Goal::Values(targets(&record.examples))),
        synthesized: synthesized[at],
        synthesized_from_truth: if is_first(at) { synthesized[at] } else { from_truth[at] },
    };
    steps.iter().enumerate().map(result).collect()
}

/// For each record with a goal, whether a statement in the beam gives the true subgoal.
fn synthesize<D: Domain>(
    solver: &Solver<D>,
    records: &[&Record<D>],
    goals: impl Iterator<Item = Option<Goal<D>>>,
) -> Vec<bool> {
    let beams = solver.synthesizer.statements(&prompts(records, goals), solver.width);
    let hits = beams.into_iter().zip(records).map(|(beam, record)| {
        let mut results =
            beam.into_iter().filter_map(|written| evaluate(&record.examples, &written.item?));
        results.any(|values| values == record.subgoal)
    });
    hits.collect()
}

fn prompts<'a, D: Domain>(
    records: &[&'a Record<D>],
    goals: impl Iterator<Item = Option<Goal<D>>>,
) -> Vec<Vec<Prompt<'a, D>>> {
    let prompt =
        |record: &'a Record<D>, goal| Prompt { examples: &record.examples, goal, score: 0.0 };
    records
        .iter()
        .zip(goals)
        .map(|(record, goal)| goal.map(|goal| prompt(record, goal)).into_iter().collect())
        .collect()
}
