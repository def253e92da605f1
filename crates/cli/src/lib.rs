//! The `repro` command: parses arguments, calls the runner, and renders what comes back.
//!
//! Reports go to stdout and progress to stderr. Errors are printed here and nowhere else.

mod args;
mod chain;
mod graph;
mod init;
mod output;
mod progress;
#[cfg(test)]
mod reference;
mod status;
mod upkeep;
mod verdict;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::{CommandFactory, Parser};
use repro_runner::{Error, ErrorKind, Project, Result, find_root};
use repro_runner::{audit, diff, gc, keep, logs, plan, run};

use crate::args::{Cli, Command, Params};
pub use crate::init::Templates;
use crate::output::either;
use crate::progress::Progress;
use crate::status::Detail;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;

pub fn main(templates: &Templates) -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose {
        let trace = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        trace.with_writer(std::io::stderr).log_internal_errors(false).init();
    }
    ExitCode::from(dispatch(&cli, templates).unwrap_or_else(|error| {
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
fn dispatch(cli: &Cli, templates: &Templates) -> Result<u8> {
    let here = cli.directory.clone().unwrap_or_else(|| ".".into());
    let here = (here.canonicalize())
        .map_err(|error| Error::invalid(format!("cannot enter {}: {error}", here.display())))?;
    let context = Context { here, verbose: cli.verbose };
    match &cli.command {
        Command::Init(args) => context.init(args, templates),
        Command::Run(args) => context.run(args),
        Command::Status(args) => context.status(args),
        Command::Graph(args) => context.graph(args),
        Command::Logs(args) => context.logs(args),
        Command::Keep(args) => context.keep(args),
        Command::Diff(args) => context.diff(args),
        Command::Audit(args) => context.audit(args),
        Command::Export(args) => context.export(args),
        Command::Gc(args) => context.gc(args),
        Command::Schema => {
            output::report(init::SCHEMA);
            Ok(0)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "repro", &mut script);
            output::report(&String::from_utf8_lossy(&script));
            Ok(0)
        }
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

    fn init(&self, args: &args::Init, templates: &Templates) -> Result<u8> {
        let (template, next) = match args.minimal {
            true => (templates.minimal, "repro run"),
            false => (templates.paper, "repro run all --profile smoke"),
        };
        let directory = PathBuf::from_iter(self.here.join(&args.project).components());
        init::init(&directory, template)?;
        output::note(&format!("wrote a project in {}; try `{next}` there", directory.display()));
        Ok(0)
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
        let options = run::Options { cpus, force, keep_going: args.keep_going, grace: *args.grace };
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
            upkeep::kept(kept)
        });
        Ok(0)
    }

    fn diff(&self, args: &args::Diff) -> Result<u8> {
        let diff = diff::diff(&self.root()?, &args.old, args.new.as_deref(), args.profile.clone())?;
        either(args.format.json, &diff, |diff| upkeep::diff(diff, args.all));
        Ok(0)
    }

    fn audit(&self, args: &args::Audit) -> Result<u8> {
        let first = args.targets.first().map(|first| self.here.join(first));
        let (bundle, targets) = match (&args.bundle, first.filter(|file| audit::is_bundle(file))) {
            (Some(bundle), _) => (Some(self.here.join(bundle)), &args.targets[..]),
            (None, Some(bundle)) => (Some(bundle), &args.targets[1..]),
            (None, None) => (None, &args.targets[..]),
        };
        let report = match bundle {
            Some(_) if args.rerun => {
                return Err(Error::invalid("repro runs nothing from a bundle")
                    .hint("if you trust its commands, unpack it with tar and use --rerun there"));
            }
            Some(bundle) => audit::audit_bundle(&bundle, targets)?,
            None => {
                let mut project = Project::open_as_locked(&self.root()?, args.profile.clone())?;
                let (cpus, grace) = (args.budget.cpus(), args::DEFAULT_GRACE);
                let run = run::Options { cpus, force: true, keep_going: true, grace };
                let progress = args.rerun.then(|| Progress::new(false, self.verbose));
                let rerun =
                    progress.as_ref().map(|progress| (&run, progress as &dyn run::Observer));
                let options = audit::Options { targets, ask_programs: !args.intact, rerun };
                audit::audit(&mut project, &self.here, &options)?
            }
        };
        let style = verdict::Style { chains: !targets.is_empty(), all: args.all };
        either(args.format.json, &report, |report| verdict::render(report, style));
        let passed = report.problems.is_empty() && (args.intact || report.current != Some(false));
        Ok(if passed { 0 } else { FAILED })
    }

    fn export(&self, args: &args::Export) -> Result<u8> {
        let mut project = Project::open_as_locked(&self.root()?, args.profile.clone())?;
        let usual = format!("repro-{}.tar", project.pipeline.profile);
        let file = self.here.join(args.file.clone().unwrap_or(usual.into()));
        let max_bytes = args.max_size.map(|mib| u64::from(mib) << 20);
        either(args.format.json, &audit::export(&mut project, &file, max_bytes)?, upkeep::export);
        Ok(0)
    }

    fn gc(&self, args: &args::Gc) -> Result<u8> {
        let collection = gc::collect(&self.root()?, args.dry_run, args.checkpoints)?;
        either(args.format.json, &collection, upkeep::collection);
        Ok(0)
    }
}
