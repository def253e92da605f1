//! `sad`: the stages of the study. This file only hands each command to its crate, and is in no
//! fingerprint, so it must hold no setting that affects a result.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Parser, Subcommand, ValueEnum};
use sad_domain::{Cells, Tokens};
use sad_lists_symbolic::{DeepCoderSearch, LambdaBeamSearch};
use sad_robustfill_symbolic::RobustFillSearch;
use sad_symbolic::Symbolic;

/// Solver-aware decompositions for programming by example
#[derive(Parser)]
#[command(version)]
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
}

#[derive(Subcommand)]
enum DomainCommand {
    /// Find a program for each task in a file
    Solve(On<sad_evaluate::SolveArgs>),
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

fn main() -> ExitCode {
    let out = &mut std::io::stdout().lock();
    let command = Command::parse();
    let is_stage = match &command {
        Command::OnDomain(command) => {
            !matches!(**command, DomainCommand::Solve(_) | DomainCommand::Exec(_))
        }
        Command::Report(_) => true,
        Command::Enumerate { .. } | Command::Fingerprint { .. } => false,
    };
    let result = match command {
        Command::OnDomain(command) => match command.domain() {
            Domain::DeepCoder => command.run::<DeepCoderSearch>(out),
            Domain::LambdaBeam => command.run::<LambdaBeamSearch>(out),
            Domain::RobustFill => command.run::<RobustFillSearch>(out),
        },
        Command::Enumerate { max_length, file, .. } => {
            sad_inspect::enumerate(&file, max_length, out)
        }
        Command::Report(command) => command.run(),
        Command::Fingerprint { stage, domain } => fingerprint(stage, domain, out),
    };
    match result {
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
            // As for `repro`: 1 is a job that failed, and 2 is bad usage or bad input.
            ExitCode::from(if is_stage { 1 } else { 2 })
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

    fn run<S: Symbolic<Domain: Tokens + Cells>>(&self, out: &mut impl Write) -> Result<()> {
        match self {
            Self::Solve(on) => sad_evaluate::solve::<S>(&on.args, out),
            Self::Exec(on) => sad_inspect::exec::<S::Domain>(&on.args.file, out),
            Self::Generate(on) => sad_generate::run::<S>(&on.args),
            Self::TrainSynth(on) => sad_train::synthesizer::<S::Domain>(&on.args),
            Self::TrainDecomp(on) => sad_train::decomposer::<S::Domain>(&on.args),
            Self::Evaluate(on) => sad_evaluate::run::<S>(&on.args),
        }
    }
}

/// The toolchain goes to stderr, where the runner records it without putting it in a key.
fn fingerprint(stage: String, domain: Option<String>, out: &mut impl Write) -> Result<()> {
    let wanted = [stage].into_iter().chain(domain).collect::<Vec<_>>().join(" ");
    let mut rows = include_str!(concat!(env!("OUT_DIR"), "/fingerprints.txt"))
        .lines()
        .filter_map(|row| row.rsplit_once(' '));
    let (_, fingerprint) = rows.find(|(name, _)| *name == wanted).with_context(|| {
        format!("nothing is called `{wanted}`; every stage but `report` takes deepcoder, lambdabeam or robustfill")
    })?;
    eprintln!("{}", env!("SAD_TOOLCHAIN"));
    Ok(writeln!(out, "{fingerprint}")?)
}
