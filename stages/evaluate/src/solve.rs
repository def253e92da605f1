//! `sad solve`: programs for a file of tasks, from the models that a profile built.

use std::collections::BTreeMap;
use std::io::Write;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result, bail};
use sad_domain::{Cells, Domain, Tokens};
use sad_models::DeviceName;
use sad_symbolic::Symbolic;
use sad_taskfile::read_examples;

use crate::method::{Method, Problem, Searcher};

const ENUMERATE: &str = "enumerate";
/// By default. Each thread holds a copy of the models: about 1 GB for the paper's.
const MOST_THREADS: usize = 8;

#[derive(Debug, clap::Args)]
pub struct SolveArgs {
    /// sad, solver-blind, exedec, synthesizer, no-sup or sad-subgoal; or enumerate, which needs no models
    #[arg(long)]
    method: String,
    /// The profile whose models to use; they are those of its first seed
    #[arg(long, default_value = "quick")]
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
    file: PathBuf,
}

/// Prints a line for each task, in order, as soon as its batch is done.
pub fn solve<S: Symbolic<Domain: Tokens + Cells>>(
    args: &SolveArgs,
    out: &mut impl Write,
) -> Result<()> {
    let tasks = read_examples::<S::Domain>(&args.file)?;
    let method = find_method(args, S::Domain::NAME)?;
    let problem = |(index, mut examples): (u64, Vec<_>)| {
        // The models read a fixed number of examples, so too few are repeated.
        for repeated in 0..S::Domain::VISIBLE.saturating_sub(examples.len()) {
            examples.extend_from_within(repeated..=repeated);
        }
        Problem { index, examples, truth: Vec::new() }
    };
    let problems: Vec<Problem<S>> = tasks.into_iter().map(problem).collect();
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

/// The pipeline's `solver` stage writes a file for each method.
fn find_method(args: &SolveArgs, domain: &str) -> Result<Method> {
    let SolveArgs { method, profile, budget, .. } = args;
    if method == ENUMERATE {
        return Ok(Method::Enumerate { budget: *budget });
    }
    // Like `repro`, this works from any folder of the project.
    let here = std::env::current_dir()?;
    let root =
        here.ancestors().find(|folder| folder.join("pipeline.yaml").exists()).unwrap_or(&here);
    let folder = root.join("artifacts").join(profile).join(domain).join("solvers");
    let read = |entry: std::io::Result<std::fs::DirEntry>| {
        let path = entry.ok()?.path();
        Some((path.file_stem()?.to_str()?.to_owned(), path))
    };
    let built: BTreeMap<_, _> = folder.read_dir().into_iter().flatten().filter_map(read).collect();
    let Some(path) = built.get(method) else {
        if built.is_empty() {
            bail!(
                "the profile `{profile}` has no models for {domain} yet; run `./repro run all --profile {profile}`"
            );
        }
        let names: Vec<_> = built.keys().map(String::as_str).chain([ENUMERATE]).collect();
        bail!(
            "the profile `{profile}` has built no method `{method}` for {domain}; there are: {}",
            names.join(", ")
        );
    };
    let read = || anyhow::Ok(serde_json::from_slice::<Method>(&std::fs::read(path)?)?);
    let mut method = read().with_context(|| format!("cannot read {}", path.display()))?;
    if let Method::Models { decomposer, synthesizer, runtime, .. } = &mut method {
        runtime.device = args.device;
        // The threads go to batches of tasks, not to libtorch.
        runtime.threads = NonZeroU16::MIN;
        decomposer.iter_mut().chain([synthesizer]).for_each(|folder| *folder = root.join(&folder));
    }
    Ok(method)
}
