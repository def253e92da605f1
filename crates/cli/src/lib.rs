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
use repro_runner::{audit, diff, gc, keep, logs, plan, push, run};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::args::{Cli, Command, Params, Sharing};
pub use crate::init::Templates;
use crate::output::either;
use crate::progress::Progress;
use crate::status::Detail;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;

pub fn main(templates: &Templates) -> ExitCode {
    let cli = Cli::parse();
    if cli.verbose {
        // The HTTP libraries' traces can hold credentials.
        let own =
            tracing_subscriber::filter::filter_fn(|event| event.target().starts_with("repro"));
        let trace = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG);
        trace.with_writer(std::io::stderr).log_internal_errors(false).finish().with(own).init();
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
        Command::Push(args) => context.push(args),
        Command::Pull(args) => context.pull(args),
        Command::Gc(args) => context.gc(args),
        Command::BatchJob { job_directory, name } => {
            Ok(exit_status(None, run::slurm::serve(job_directory, name)?))
        }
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

fn exit_status(interrupted: Option<i32>, succeeded: bool) -> u8 {
    match interrupted {
        Some(signal) => 128 + signal as u8,
        None if succeeded => 0,
        None => FAILED,
    }
}

/// Says which jobs Slurm has from a run that did not see them end.
fn mention_submitted(project: &Project, what_then: &str) -> Result<()> {
    let submitted = run::slurm::submitted(project)?.into_iter();
    let jobs: Vec<_> =
        submitted.filter_map(|one| Some(format!("{} (job {})", one.job, one.id?))).collect();
    if !jobs.is_empty() {
        output::note(&format!(
            "note: left with Slurm: {}; {what_then}",
            repro_runner::list(&jobs, 5)
        ));
    }
    Ok(())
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

    /// The same, with the remote. A target other than `all` is downloaded if it has to be.
    fn open_shared(
        &self,
        params: &Params,
        targets: &[String],
        sharing: &Sharing,
    ) -> Result<(&'static mut Project, Vec<usize>)> {
        let (project, jobs) = self.open(params, targets)?;
        let named: Vec<_> = targets.iter().filter(|target| *target != "all").cloned().collect();
        let named =
            if named.is_empty() { Vec::new() } else { project.select(&named, &self.here)? };
        self.connect(project, sharing.remote.as_deref(), sharing.offline, &named)?;
        Ok((project, jobs))
    }

    fn connect(
        &self,
        project: &mut Project,
        url: Option<&str>,
        offline: bool,
        named: &[usize],
    ) -> Result<()> {
        let variable = std::env::var("REPRO_REMOTE").ok();
        project.connect(url.or(variable.as_deref()), &self.here, offline, named)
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
        let args::Selection { params, targets } = &args.selection;
        let (project, jobs) = self.open_shared(params, targets, &args.sharing)?;
        let options = args.options();
        if args.dry_run {
            let status = plan::status(project, &jobs, options.force, options.parallel_cpus())?;
            either(args.format.json, &status, |status| status::render(status, Detail::Pending));
            return Ok(0);
        }
        let report = run::run(project, &jobs, &options, &Progress::new(args.quiet, self.verbose))?;
        mention_submitted(
            project,
            "a run that needs one reattaches to it, and `scancel` stops it",
        )?;
        Ok(progress::conclude(&report, started, args.format.json))
    }

    fn push(&self, args: &args::Push) -> Result<u8> {
        let args::Transfer { url, quiet, format } = &args.transfer;
        let mut project = Project::open_as_locked(&self.root()?, args.profile.clone())?;
        self.connect(&mut project, url.as_deref(), false, &[])?;
        let progress = Progress::new(*quiet, self.verbose);
        let pushed = push::push(&project, args.profile.is_none(), args.verify, &progress)?;
        drop(progress);
        either(format.json, &pushed, upkeep::pushed);
        Ok(exit_status(pushed.interrupted, pushed.failed.is_empty()))
    }

    fn pull(&self, args: &args::Pull) -> Result<u8> {
        let started = Instant::now();
        let args::Transfer { url, quiet, format } = &args.transfer;
        let mut project = Project::open_as_locked(&self.root()?, args.profile.clone())?;
        let jobs = project.select(&args.only, &self.here)?;
        self.connect(&mut project, url.as_deref(), false, &jobs)?;
        let report = run::pull(
            &mut project,
            &jobs,
            &args::plain_options(1),
            &Progress::new(*quiet, self.verbose),
        )?;
        if !report.not_run.is_empty() && report.interrupted.is_none() {
            let (profile, jobs) =
                (&project.pipeline.profile, repro_runner::list(&report.not_run, 5));
            output::note(&format!(
                "note: in the profile `{profile}`, the remote has no result for {jobs}"
            ));
        }
        let status = progress::conclude(&report, started, format.json);
        // Part of a profile is a fair thing to pull; nothing, or not what was named, is not.
        let is_short =
            report.not_run.len() >= if args.only.is_empty() { jobs.len().max(1) } else { 1 };
        Ok(if status == 0 && is_short { FAILED } else { status })
    }

    fn status(&self, args: &args::Status) -> Result<u8> {
        let args::Selection { params, targets } = &args.selection;
        let (project, jobs) = self.open_shared(params, targets, &args.sharing)?;
        let status = plan::status(project, &jobs, false, args.budget.cpus())?;
        let detail = if args.all { Detail::All } else { Detail::Grouped };
        either(args.format.json, &status, |status| status::render(status, detail));
        mention_submitted(project, "`repro run` reattaches to those that it needs")?;
        Ok(0)
    }

    fn graph(&self, args: &args::Graph) -> Result<u8> {
        let (project, jobs) = self.open(&args.selection.params, &args.selection.targets)?;
        let nodes = graph::nodes(&project.pipeline, &jobs, args.jobs);
        either(args.json, &nodes, |nodes| graph::render(nodes, args.format));
        Ok(0)
    }

    fn logs(&self, args: &args::Logs) -> Result<u8> {
        let (project, jobs) =
            self.open_shared(&args.params, std::slice::from_ref(&args.job), &args.sharing)?;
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
        let (project, jobs) = self.open_shared(&args.params, &args.targets, &args.sharing)?;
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
                if args.rerun {
                    self.connect(&mut project, None, false, &[])?;
                }
                let run = args::plain_options(args.budget.cpus());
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
