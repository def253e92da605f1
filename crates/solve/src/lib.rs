//! `sad solve`: programs for a user's tasks, from the models that a profile built.
//!
//! This crate is in no fingerprint, so an edit here reruns no evaluation.

mod examples;
mod method;
mod spelling;
mod table;

use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::Result;
use sad_domain::{Domain, Example, Tokens};
use sad_evaluate::{Method, Problem, Searcher};
use sad_models::{DeviceName, HasCompact};
use sad_symbolic::Symbolic;
use sad_taskfile::read_examples;

pub use spelling::Spelling;

/// By default. Each thread holds a copy of the models: about 1 GB for the paper's.
const MOST_THREADS: usize = 8;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(group = clap::ArgGroup::new("tasks").required(true))]
pub struct Args {
    /// One example of a task, such as '[3,1,2] -> [2,4,6]' or '2, [5,6,7] -> [5,6]'; repeat it for more
    #[arg(
        short,
        long,
        value_name = "INPUT -> OUTPUT",
        group = "tasks",
        allow_hyphen_values = true
    )]
    example: Vec<String>,
    /// sad, solver-blind, exedec, synthesizer, no-sup or sad-subgoal; or enumerate, which needs no models
    #[arg(long, default_value = "sad")]
    method: String,
    /// The profile whose models to use; they are those of its first seed
    #[arg(short, long, default_value = "quick")]
    profile: String,
    /// cpu or cuda, wherever the models were trained
    #[arg(long, default_value = "cpu", value_parser = |name: &str| serde_json::from_value::<DeviceName>(name.into()))]
    device: DeviceName,
    /// For `enumerate`: the most statements to evaluate for each task
    #[arg(long, value_name = "N", default_value_t = 1_000_000)]
    budget: u64,
    /// Threads to search with [default: one for each core, up to 8; 1 on a GPU]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// JSON Lines, each with `inputs` and `outputs`
    #[arg(group = "tasks")]
    file: Option<PathBuf>,
}

/// The examples were fine, and the search found no program for them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unsolved(String);

pub fn run<S: Symbolic<Domain: Tokens + HasCompact + Spelling>>(
    args: &Args,
    out: &mut impl Write,
) -> Result<()> {
    let Some(file) = &args.file else {
        return solve_examples::<S>(args, out);
    };
    let tasks = read_examples::<S::Domain>(file)?;
    let problems: Vec<_> = tasks.into_iter().map(|(index, task)| problem(index, task)).collect();
    solve_all::<S>(args, &problems, out)
}

/// Prints the program as a table of its steps' values.
fn solve_examples<S: Symbolic<Domain: Tokens + HasCompact + Spelling>>(
    args: &Args,
    out: &mut impl Write,
) -> Result<()> {
    let examples = examples::read::<S::Domain>(&args.example)?;
    let method = method::find(args, S::Domain::NAME)?;
    let problems = [problem(0, examples.clone())];
    let Some(program) = Searcher::<S>::new(&method, 0)?.solve(&problems, |_, _, _| {}).remove(0)
    else {
        let Args { method: name, profile, .. } = args;
        let failure = match method {
            Method::Enumerate { budget } => format!(
                "within {budget} statements. There may be none, or a greater `--budget` may find one"
            ),
            _ => format!(
                "with the `{name}` models of the profile `{profile}`. `--method enumerate` may find one"
            ),
        };
        return Err(Unsolved(format!("found no {} program {failure}", S::Domain::NAME)).into());
    };
    Ok(out.write_all(table::steps(&examples, &program).as_bytes())?)
}

/// Prints a line for each task, in order, as soon as its batch is done.
fn solve_all<S: Symbolic<Domain: Tokens + HasCompact>>(
    args: &Args,
    problems: &[Problem<S>],
    out: &mut impl Write,
) -> Result<()> {
    let method = method::find(args, S::Domain::NAME)?;
    let batches: Vec<_> = problems.chunks(method.batch()).collect();
    let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let by_default = || if args.device == DeviceName::Cuda { 1 } else { cores() };
    let threads = args.jobs.map_or_else(by_default, usize::from).min(batches.len());

    // Threads take the batches in turn, so the answers do not depend on how many there are. Each
    // loads its own models, because tensors cannot be shared.
    let work = |first: usize, sender: &SyncSender<_>| {
        let searcher = Searcher::<S>::new(&method, 0)?;
        let mut own = batches.iter().skip(first).step_by(threads);
        let _ = own.try_for_each(|batch| sender.send(Ok(searcher.solve(batch, |_, _, _| {}))));
        Ok(())
    };
    std::thread::scope(|scope| {
        let start = |first| {
            let (sender, receiver) = sync_channel::<Result<_>>(16);
            scope.spawn(move || work(first, &sender).map_err(|error| sender.send(Err(error)).ok()));
            receiver
        };
        let receivers: Vec<_> = (0..threads).map(start).collect();
        for (batch, receiver) in batches.iter().zip(receivers.iter().cycle()) {
            for (Problem { index, examples, .. }, program) in batch.iter().zip(receiver.recv()??) {
                let program =
                    program.map(|steps| S::Domain::format_program(&examples[0].state, &steps));
                writeln!(out, "{}", serde_json::json!({"index": index, "program": program}))?;
            }
        }
        Ok(())
    })
}

/// The models read a fixed number of examples, so too few are repeated.
fn problem<S: Symbolic>(index: u64, mut examples: Vec<Example<S::Domain>>) -> Problem<S> {
    for repeated in 0..S::Domain::VISIBLE.saturating_sub(examples.len()) {
        examples.extend_from_within(repeated..=repeated);
    }
    Problem { index, examples, truth: Vec::new() }
}
