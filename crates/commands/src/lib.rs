//! The command line of `sad`. This crate only hands each command to its own, and is in no
//! fingerprint, so it must hold no setting that affects a result.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
use sad_domain::Tokens;
use sad_lists_symbolic::{DeepCoderSearch, LambdaBeamSearch};
use sad_models::HasCompact;
use sad_robustfill_symbolic::RobustFillSearch;
use sad_solve::{Spelling, Unsolved};
use sad_symbolic::Symbolic;

/// What the build script found.
pub struct Build {
    /// Lines of `STAGE [DOMAIN] FINGERPRINT`.
    pub fingerprints: &'static str,
    pub rustc: &'static str,
    pub libtorch: &'static str,
}

/// Solver-aware decompositions for programming by example
#[derive(Parser)]
#[command(name = "sad", version)]
enum Command {
    #[command(flatten)]
    OnDomain(Box<DomainCommand>),
    /// Count the values that DeepCoder programs of each length give on each line's inputs
    Enumerate {
        #[arg(long, value_parser = ["deepcoder"])]
        domain: String,
        #[arg(long, value_name = "N")]
        max_length: usize,
        /// JSON Lines, each with `inputs`
        file: PathBuf,
    },
    #[command(flatten)]
    Report(sad_report::Command),
    /// Print the hash of the code that a stage runs
    Fingerprint {
        #[arg(value_parser = ["generate", "train", "evaluate", "report"])]
        stage: String,
        /// Needed for every stage but `report`
        domain: Option<String>,
    },
    /// Say which libtorch and devices are found, and why CUDA is missing if it is
    Doctor(sad_doctor::Args),
    /// Print a script that completes `sad`'s commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
enum DomainCommand {
    /// Find a program for a few examples, or for each task in a file
    #[command(mut_arg("domain", |domain| domain.required(false).default_value("deepcoder")))]
    Solve(On<sad_solve::Args>),
    /// Run each line's program on its inputs
    Exec(On<ExecArgs>),
    /// Generate a training, validation or test set
    Generate(On<sad_generate::Args>),
    /// Train a synthesizer
    TrainSynth(On<sad_train::SynthesizerArgs>),
    /// Train a decomposer
    TrainDecomp(On<sad_train::DecomposerArgs>),
    /// Run one method on test sets
    Evaluate(On<sad_evaluate::Args>),
}

#[derive(clap::Args)]
struct On<A: clap::Args> {
    /// The language of the programs
    #[arg(long)]
    domain: Domain,
    #[command(flatten)]
    args: A,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "lower")]
enum Domain {
    DeepCoder,
    LambdaBeam,
    RobustFill,
}

#[derive(clap::Args)]
struct ExecArgs {
    /// JSON Lines, each with `inputs` and `program`
    file: PathBuf,
}

pub fn main(build: &Build) -> ExitCode {
    let command = Command::parse();
    let failure = command.failure_status();
    match command.run(build, &mut std::io::stdout().lock()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|e: &std::io::Error| e.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(if error.is::<Unsolved>() { 1 } else { failure })
        }
    }
}

impl Command {
    /// As for `repro`: 1 is a job or a check that failed, and 2 is bad usage or bad input.
    fn failure_status(&self) -> u8 {
        match self {
            Self::OnDomain(command) => match **command {
                DomainCommand::Solve(_) | DomainCommand::Exec(_) => 2,
                _ => 1,
            },
            Self::Report(_) | Self::Doctor(_) => 1,
            Self::Enumerate { .. } | Self::Fingerprint { .. } | Self::Completions { .. } => 2,
        }
    }

    fn run(self, build: &Build, out: &mut impl Write) -> Result<()> {
        // Not only for `fingerprint`: the runner remembers its answer for as long as the program's
        // bytes last. The doctor checks too, once it has said what it found.
        if !matches!(self, Self::Doctor(_)) {
            sad_doctor::check_libtorch(build.libtorch)?;
        }
        match self {
            Self::OnDomain(command) => match command.domain() {
                Domain::DeepCoder => command.run::<DeepCoderSearch>(out),
                Domain::LambdaBeam => command.run::<LambdaBeamSearch>(out),
                Domain::RobustFill => command.run::<RobustFillSearch>(out),
            },
            Self::Enumerate { max_length, file, .. } => {
                sad_inspect::enumerate(&file, max_length, out)
            }
            Self::Report(command) => command.run(),
            Self::Fingerprint { stage, domain } => fingerprint(build, stage, domain, out),
            Self::Doctor(args) => sad_doctor::run(&args, build.rustc, build.libtorch, out),
            Self::Completions { shell } => {
                // The generator panics where a write fails.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "sad", &mut script);
                Ok(out.write_all(&script)?)
            }
        }
    }
}

impl DomainCommand {
    fn domain(&self) -> Domain {
        match *self {
            Self::Solve(On { domain, .. })
            | Self::Exec(On { domain, .. })
            | Self::Generate(On { domain, .. })
            | Self::TrainSynth(On { domain, .. })
            | Self::TrainDecomp(On { domain, .. })
            | Self::Evaluate(On { domain, .. }) => domain,
        }
    }

    fn run<S: Symbolic<Domain: Tokens + HasCompact + Spelling>>(
        &self,
        out: &mut impl Write,
    ) -> Result<()> {
        match self {
            Self::Solve(on) => sad_solve::run::<S>(&on.args, out),
            Self::Exec(on) => sad_inspect::exec::<S::Domain>(&on.args.file, out),
            Self::Generate(on) => sad_generate::run::<S>(&on.args),
            Self::TrainSynth(on) => sad_train::synthesizer::<S::Domain>(&on.args),
            Self::TrainDecomp(on) => sad_train::decomposer::<S::Domain>(&on.args),
            Self::Evaluate(on) => sad_evaluate::run::<S>(&on.args),
        }
    }
}

/// The toolchain goes to stderr, where the runner records it without putting it in a key.
fn fingerprint(
    build: &Build,
    stage: String,
    domain: Option<String>,
    out: &mut impl Write,
) -> Result<()> {
    let wanted = [stage].into_iter().chain(domain).collect::<Vec<_>>().join(" ");
    let mut rows = build.fingerprints.lines().filter_map(|row| row.rsplit_once(' '));
    let (_, fingerprint) = rows.find(|(name, _)| *name == wanted).with_context(|| {
        format!("nothing is called `{wanted}`; every stage but `report` takes deepcoder, lambdabeam or robustfill")
    })?;
    eprintln!("{}, libtorch {}", build.rustc, build.libtorch);
    Ok(writeln!(out, "{fingerprint}")?)
}
