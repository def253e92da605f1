//! `sad evaluate`: one method on the test sets, with a row for each task and for each step.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sad_domain::{Domain, Task, Tokens, satisfies};
use sad_models::HasCompact;
use sad_progress::Progress;
use sad_results::{
    DESCRIPTION_FILE, Description, Run, STEPS_FILE, TASKS_FILE, TEST_FILE, TaskResult,
};
use sad_symbolic::Symbolic;
use sad_taskfile::{read_tasks, show_program};
use serde::Serialize;

use crate::method::{Method, Problem, Searcher};
use crate::steps;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The method's name in tables
    #[arg(long)]
    name: String,
    /// The seed of the models, or of the random statements
    #[arg(long)]
    seed: u64,
    /// The models or yardstick, and the search's settings
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Method>(text))]
    method: Method,
    /// The folders of the test sets
    #[arg(long, value_name = "DIR", num_args = 1.., required = true)]
    tests: Vec<PathBuf>,
    /// Steps of each test set on which to measure decomposition and synthesis accuracy
    #[arg(long, value_name = "N")]
    steps: usize,
    /// The folder for the results; it must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run<S: Symbolic<Domain: Tokens + HasCompact>>(args: &Args) -> Result<()> {
    let tests = args
        .tests
        .iter()
        .map(|folder| read_tests::<S::Domain>(folder, args))
        .collect::<Result<Vec<_>>>()?;
    let searcher = Searcher::<S>::new(&args.method, args.seed)?;
    sad_dataset::create_empty_folder(&args.out)?;
    let create = |name| File::create(args.out.join(name)).map(BufWriter::new);
    let (mut task_rows, mut step_rows) = (create(TASKS_FILE)?, create(STEPS_FILE)?);

    let mut progress = Progress::new(tests.iter().map(|set| set.tasks.len() as u64).sum());
    let mut done = 0;
    for TestSet { run, tasks } in &tests {
        let mut solved = 0;
        for batch in tasks.chunks(args.method.batch()) {
            let results = attempt(&searcher, batch, run);
            solved += results.iter().filter(|result| result.visible).count();
            write_rows(&mut task_rows, &results)?;
            done += batch.len() as u64;
            progress.set(done);
        }
        eprintln!(
            "{}: {solved} of {} tasks solved on the visible examples",
            run.split,
            tasks.len()
        );
        if let Searcher::Models { solver, oracle: None } = &searcher {
            for batch in steps::first_steps(tasks, args.steps).chunks(args.method.batch()) {
                write_rows(&mut step_rows, &steps::score(solver, batch, run))?;
            }
        }
    }
    task_rows.flush()?;
    Ok(step_rows.flush()?)
}

struct TestSet<D: Domain> {
    run: Run,
    tasks: Vec<(u64, Task<D>)>,
}

fn read_tests<D: Domain>(folder: &Path, args: &Args) -> Result<TestSet<D>> {
    let path = folder.join(DESCRIPTION_FILE);
    let describe = || anyhow::Ok(serde_json::from_slice::<Description>(&std::fs::read(&path)?)?);
    let Description { domain, split, .. } =
        describe().with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(domain == D::NAME, "{} is a test set for {domain}, not {}", folder.display(), D::NAME);
    let path = folder.join(TEST_FILE);
    let tasks = read_tasks::<D>(&path)?;
    for (index, task) in &tasks {
        ensure!(
            task.examples.len() == D::VISIBLE && task.hidden.is_some(),
            "{}: task {index} must have {} examples and a hidden pair",
            path.display(),
            D::VISIBLE
        );
    }
    Ok(TestSet { run: Run { domain, split, method: args.name.clone(), seed: args.seed }, tasks })
}

fn attempt<S: Symbolic<Domain: Tokens + HasCompact>>(
    searcher: &Searcher<S>,
    tasks: &[(u64, Task<S::Domain>)],
    run: &Run,
) -> Vec<TaskResult> {
    let problem = |(index, task): &(u64, Task<S::Domain>)| Problem {
        index: *index,
        examples: task.examples.clone(),
        truth: task.records().map(|record| record.subgoal).collect(),
    };
    let mut traces = vec![(Vec::new(), Vec::new()); tasks.len()];
    let has_decomposer =
        matches!(searcher, Searcher::Models { solver, .. } if solver.decomposer.is_some());
    let programs = searcher.solve(
        &tasks.iter().map(problem).collect::<Vec<_>>(),
        |task, examples, subgoal| {
            if has_decomposer {
                traces[task].0.push(subgoal.iter().map(ToString::to_string).collect());
                traces[task].1.push(S::is_reachable(examples, subgoal));
            }
        },
    );
    (tasks.iter().zip(programs).zip(traces))
        .map(|(((index, task), program), (subgoals, reachable))| {
            // Scored by running the program afresh, not on the search's word.
            let passes =
                |example| program.as_ref().is_some_and(|program| satisfies(example, program));
            let visible = task.examples.iter().all(passes);
            TaskResult {
                run: run.clone(),
                index: *index as usize,
                length: task.program.len(),
                visible,
                hidden: visible && task.hidden.iter().all(passes),
                program: program.as_ref().map(|program| show_program(&task.examples, program)),
                subgoals,
                reachable,
            }
        })
        .collect()
}

fn write_rows(file: &mut impl Write, rows: &[impl Serialize]) -> Result<()> {
    for row in rows {
        serde_json::to_writer(&mut *file, row)?;
        writeln!(file)?;
    }
    Ok(())
}
