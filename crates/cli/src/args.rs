//! The command line. Its doc comments are `--help`, and the source of docs/commands.md.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use repro_runner::pipeline::{SbatchFlag, Settings};
use repro_runner::run::{self, slurm};

/// Runs the jobs of pipeline.yaml whose inputs changed, and traces each result to what made it.
#[derive(Parser)]
#[command(
    name = "repro",
    version,
    after_help = "Exit status: 0 fine; 1 a job failed, or an audit found a mismatch; \
                  2 bad usage or a bad pipeline; 128 + N stopped by signal N."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Act as if started in this directory
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    /// Trace what repro hashes, asks and starts
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write a new project: the paper's study, or a small generic one
    Init(Init),
    /// Build targets and what they need
    Run(Run),
    /// Say which jobs would run, why, and for how long
    Status(Status),
    /// Print the graph as Mermaid or DOT
    Graph(Graph),
    /// Print a job's log, whether it is running, failed or cached
    Logs(Logs),
    /// Declare an edit harmless, and keep the results from before it
    Keep(Keep),
    /// Compare params and results between profiles or git revisions
    Diff(Diff),
    /// Check the chain from claims through tables and results to data and code
    Audit(Audit),
    /// Write one archive that can be audited on its own
    Export(Export),
    /// Send the results that the lock files name to a shared cache
    Push(Push),
    /// Bring a profile's results from a shared cache, and execute nothing
    Pull(Pull),
    /// Delete the stored results that no lock file names, on disk or at any git branch or tag
    Gc(Gc),
    /// What `--executor slurm` starts on a node
    #[command(hide = true)]
    BatchJob { job_directory: PathBuf, name: String },
    /// Print the JSON Schema of pipeline.yaml
    Schema,
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Init {
    /// Where to write it; no file is ever replaced
    #[arg(value_name = "DIR", default_value = ".")]
    pub project: PathBuf,
    /// Write a two-stage example in place of the paper's study
    #[arg(long)]
    pub minimal: bool,
}

#[derive(Args)]
pub struct Params {
    /// Use this profile [default: the pipeline's `default_profile`]
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Override a param, as in --set train.lr=1e-3; may be repeated
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
}

impl Params {
    pub fn settings(&self) -> Settings {
        Settings { profile: self.profile.clone(), overrides: self.set.clone() }
    }
}

#[derive(Args)]
pub struct Selection {
    /// `all` (the default), STAGE, STAGE@axis=value,… or the path of an output
    #[arg(value_name = "TARGET")]
    pub targets: Vec<String>,
    #[command(flatten)]
    pub params: Params,
}

#[derive(Args)]
pub struct Budget {
    /// The cores that jobs may use together [default: all]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: Option<u32>,
}

impl Budget {
    pub fn cpus(&self) -> u32 {
        self.jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, |n| n.get() as u32))
    }
}

#[derive(Args)]
pub struct Sharing {
    /// Take results from this shared cache; '' for none [default: $REPRO_REMOTE, or the pipeline's]
    #[arg(long, value_name = "URL")]
    pub remote: Option<String>,
    /// Do not contact the shared cache; results that were seen there still count
    #[arg(long)]
    pub offline: bool,
}

#[derive(Args)]
pub struct Cluster {
    /// Where jobs execute, unless they have `resources: {local: true}`
    #[arg(long, value_enum, default_value_t = Executor::Local)]
    executor: Executor,
    /// For Slurm: give every sbatch this argument, as in --sbatch=--account=lab; may be repeated
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    sbatch: Vec<SbatchFlag>,
    /// For Slurm: the most jobs to have queued or running at once
    #[arg(long, value_name = "N", default_value_t = slurm::Options::default().most_jobs as u16,
          value_parser = clap::value_parser!(u16).range(1..=500))]
    max_submitted: u16,
    /// For Slurm: how often to ask for the state of the jobs
    #[arg(long, value_name = "TIME", default_value_t = slurm::Options::default().poll.into())]
    poll: humantime::Duration,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Executor {
    Local,
    Slurm,
}

#[derive(Args)]
pub struct Format {
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub budget: Budget,
    /// List every job that would run, with its cause, and change nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Execute the targets from scratch even if they have a result; their inputs only if needed
    #[arg(short, long)]
    pub force: bool,
    /// After a failure, go on with the jobs that do not depend on it
    #[arg(short, long)]
    pub keep_going: bool,
    /// How long an interrupted or timed-out job has to checkpoint before it is killed
    #[arg(long, value_name = "TIME", default_value_t = DEFAULT_GRACE.into())]
    pub grace: humantime::Duration,
    /// Print only failures, warnings and the last line
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub sharing: Sharing,
    #[command(flatten)]
    pub cluster: Cluster,
    #[command(flatten)]
    pub format: Format,
}

const DEFAULT_GRACE: Duration = Duration::from_secs(10);

/// For a run on this machine that has no flags of its own.
pub fn plain_options(cpus: u32) -> run::Options {
    let (grace, slurm) = (DEFAULT_GRACE, slurm::Options::default());
    run::Options { cpus, force: false, keep_going: true, execute: true, grace, slurm }
}

impl Run {
    pub fn options(&self) -> run::Options {
        let Cluster { executor, sbatch, max_submitted, poll } = &self.cluster;
        let slurm = slurm::Options {
            submit: *executor == Executor::Slurm,
            flags: sbatch.clone(),
            most_jobs: (*max_submitted).into(),
            poll: (**poll).clamp(Duration::from_secs(1), Duration::from_secs(3600)),
        };
        let (force, keep_going, grace) = (self.force, self.keep_going, *self.grace);
        run::Options { force, keep_going, grace, slurm, ..plain_options(self.budget.cpus()) }
    }
}

#[derive(Args)]
pub struct Transfer {
    /// A folder, or s3://BUCKET/PREFIX [default: $REPRO_REMOTE, or the pipeline's `remote`]
    pub url: Option<String>,
    /// Print only failures, warnings and the last line
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Push {
    /// Push this profile alone [default: all that have a lock file]
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Hash the files that the cache has already, and replace damaged ones
    #[arg(long)]
    pub verify: bool,
    #[command(flatten)]
    pub transfer: Transfer,
}

#[derive(Args)]
pub struct Pull {
    /// Pull this profile, with the overrides that its lock file records
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Pull only this stage, job or output; may be repeated
    #[arg(long, value_name = "TARGET")]
    pub only: Vec<String>,
    #[command(flatten)]
    pub transfer: Transfer,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub budget: Budget,
    /// List every job, where otherwise jobs with the same state and cause share a line
    #[arg(short, long)]
    pub all: bool,
    #[command(flatten)]
    pub sharing: Sharing,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Graph {
    #[command(flatten)]
    pub selection: Selection,
    /// The language to print
    #[arg(long, value_enum, default_value_t = Language::Mermaid)]
    pub format: Language,
    /// Draw one node for each job, not for each stage
    #[arg(long)]
    pub jobs: bool,
    /// Print the nodes and what each needs as JSON
    #[arg(long, conflicts_with = "format")]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Mermaid,
    Dot,
}

#[derive(Args)]
pub struct Logs {
    /// STAGE, STAGE@axis=value,… or the path of an output
    pub job: String,
    #[command(flatten)]
    pub params: Params,
    #[command(flatten)]
    pub sharing: Sharing,
}

#[derive(Args)]
pub struct Keep {
    /// STAGE, STAGE@axis=value,… or the path of an output
    #[arg(value_name = "TARGET", required = true)]
    pub targets: Vec<String>,
    /// Why the edit changes no result; every audit shows this
    #[arg(long, value_name = "TEXT")]
    pub why: String,
    #[command(flatten)]
    pub params: Params,
    #[command(flatten)]
    pub sharing: Sharing,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Diff {
    /// PROFILE, REVISION or REVISION:PROFILE
    #[arg(value_name = "A")]
    pub old: String,
    /// The same [default: the working tree]
    #[arg(value_name = "B")]
    pub new: Option<String>,
    /// The profile of a side that names none
    #[arg(short, long)]
    pub profile: Option<String>,
    /// List every job, file and cell that differs
    #[arg(short, long)]
    pub all: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Audit {
    /// A claim, the path of an output, a stage or a job, whose chain is printed [default: everything]
    #[arg(value_name = "CLAIM|PATH")]
    pub targets: Vec<String>,
    /// Audit this profile, with the overrides that its lock file records
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Judge only whether the hashes hold, and start no program
    #[arg(long)]
    pub intact: bool,
    /// Execute the jobs that made the targets again, and compare hashes; nothing is replaced
    #[arg(long)]
    pub rerun: bool,
    /// Audit an archive from `repro export`; a first target that is a bundle does the same
    #[arg(long, value_name = "FILE", conflicts_with_all = ["profile", "rerun"])]
    pub bundle: Option<PathBuf>,
    /// List every finding, where otherwise long lists are cut short
    #[arg(short, long)]
    pub all: bool,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Export {
    /// The archive to write [default: repro-PROFILE.tar]
    pub file: Option<PathBuf>,
    /// Export this profile
    #[arg(short, long)]
    pub profile: Option<String>,
    /// Leave out each source or out over this many MiB, unless a claim cites it
    #[arg(long, value_name = "MIB")]
    pub max_size: Option<u32>,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct Gc {
    /// Say what would be freed and what it took to compute, and delete nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Delete the checkpoints of unfinished jobs too
    #[arg(long)]
    pub checkpoints: bool,
    #[command(flatten)]
    pub format: Format,
}
