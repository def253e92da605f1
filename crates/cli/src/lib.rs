//! The `repro` command: parses arguments, calls the runner, and renders what comes back.
//!
//! Reports go to stdout and progress to stderr. Errors are printed here and nowhere else.

mod args;
mod graph;
mod output;
mod progress;
mod status;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use repro_runner::{Error, ErrorKind, Project, Result, find_root, keep, list, logs, plan, run};

use crate::args::{Cli, Command, Params};
use crate::output::{count, either};
use crate::progress::Progress;
use crate::status::Detail;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;

pub fn main() -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose {
        let trace = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        trace.with_writer(std::io::stderr).log_internal_errors(false).init();
    }
    ExitCode::from(dispatch(&cli).unwrap_or_else(|error| {
        output::error(&error);
        if error.kind == ErrorKind::Invalid { BAD_USAGE } else { FAILED }
    }))
}

/// Where the command was given.
struct Context {
    here: PathBuf,
    verbose: bool,
}

/// Returns the exit status.
fn dispatch(cli: &Cli) -> Result<u8> {
    let here = cli.directory.clone().unwrap_or_else(|| ".".into());
    let here = (here.canonicalize())
        .map_err(|error| Error::invalid(format!("cannot enter {}: {error}", here.display())))?;
    let context = Context { here, verbose: cli.verbose };
    match &cli.command {
        Command::Run(args) => context.run(args),
        Command::Status(args) => context.status(args),
        Command::Graph(args) => context.graph(args),
        Command::Logs(args) => context.logs(args),
        Command::Keep(args) => context.keep(args),
    }
}

impl Context {
    fn root(&self) -> Result<PathBuf> {
        find_root(&self.here)
    }

    /// The project and the jobs that the targets name. The project is never freed: the process
    /// is about to end, and taking a large graph apart would cost more than a no-op run's hashing.
    fn open(
        &self,
        params: &Params,
        targets: &[String],
    ) -> Result<(&'static mut Project, Vec<usize>)> {
        let project = Box::leak(Box::new(Project::open(&self.root()?, &params.settings())?));
        let jobs = project.select(targets, &self.here)?;
        Ok((project, jobs))
    }

    fn run(&self, args: &args::Run) -> Result<u8> {
        let started = Instant::now();
        let (project, jobs) = self.open(&args.selection.params, &args.selection.targets)?;
        let (cpus, force) = (args.budget.cpus(), args.force);
        if args.dry_run {
            let status = plan::status(project, &jobs, force, cpus)?;
            either(args.format.json, &status, |status| status::render(status, Detail::Pending));
            return Ok(0);
        }
        let options = run::Options { cpus, force, keep_going: args.keep_going, grace: args.grace };
        let report = run::run(project, &jobs, &options, &Progress::new(args.quiet, self.verbose))?;
        output::note(&progress::summary(&report, started.elapsed()));
        if args.format.json {
            output::json(&report);
        }
        Ok(match report.interrupted {
            Some(signal) => 128 + signal as u8,
            None if report.failed.is_empty() => 0,
            None => FAILED,
        })
    }

    fn status(&self, args: &args::Status) -> Result<u8> {
        let (project, jobs) = self.open(&args.selection.params, &args.selection.targets)?;
        let status = plan::status(project, &jobs, false, args.budget.cpus())?;
        let detail = if args.all { Detail::All } else { Detail::Grouped };
        either(args.format.json, &status, |status| status::render(status, detail));
        Ok(0)
    }

    fn graph(&self, args: &args::Graph) -> Result<u8> {
        let (project, jobs) = self.open(&args.selection.params, &args.selection.targets)?;
        let nodes = graph::nodes(&project.pipeline, &jobs, args.jobs);
        either(args.json, &nodes, |nodes| graph::render(nodes, args.format));
        Ok(0)
    }

    fn logs(&self, args: &args::Logs) -> Result<u8> {
        let (project, jobs) = self.open(&args.params, std::slice::from_ref(&args.job))?;
        let mut status = 0;
        for (&id, log) in jobs.iter().zip(logs::logs(project, &jobs)?) {
            let name = &project.pipeline.jobs[id].name;
            if jobs.len() > 1 {
                output::report(&format!("==> {name} <=="));
            }
            let print = |path: PathBuf| {
                let mut file = std::fs::File::open(path).map_err(|error| {
                    Error::failed(format!("cannot read the log of {name}: {error}"))
                })?;
                let _ = std::io::copy(&mut file, &mut std::io::stdout());
                Ok(())
            };
            match log.and_then(|log| log.map(print).transpose()) {
                Ok(Some(())) => {}
                Ok(None) => output::note(&format!("{name} printed nothing")),
                Err(error) => {
                    output::error(&error);
                    status = FAILED;
                }
            }
        }
        Ok(status)
    }

    fn keep(&self, args: &args::Keep) -> Result<u8> {
        let (project, jobs) = self.open(&args.params, &args.targets)?;
        either(args.format.json, &keep::keep(project, &jobs, &args.why)?, |kept| {
            let line =
                |kept: &keep::Kept| format!("  {}  ({})\n", kept.job, list(&kept.changes, 3));
            match kept.len() {
                0 => "nothing to keep: no target has an outdated result".into(),
                jobs => format!(
                    "kept {}\n{}",
                    count(jobs, "job"),
                    String::from_iter(kept.iter().map(line))
                ),
            }
        });
        Ok(0)
    }
}
