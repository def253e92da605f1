//! The training stages. One loop trains every model, of either architecture, on any domain.

mod batches;
mod curve;
mod optimiser;
mod reward;
mod rollout;
mod supervised;
mod trainer;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;

use anyhow::Result;
use sad_domain::Tokens;
use sad_models::{Architecture, Compact, Config, HasCompact, Paper, Runtime};
use serde::{Deserialize, Serialize};

pub use batches::{Batch, Lesson};
pub use reward::{Reward, SadLoss};

/// What `train-synth` and `train-decomp` share.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The model's name in tables
    #[arg(long)]
    name: String,
    /// Fixes the starting weights, the order of the data, dropout and sampling
    #[arg(long)]
    seed: u64,
    /// The training set's folder
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// The validation set's folder; it feeds the curves and nothing else
    #[arg(long, value_name = "DIR")]
    validation: PathBuf,
    /// The architecture and its sizes
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Config>(text))]
    model: Config,
    /// Steps, batch and optimiser
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Training>(text))]
    training: Training,
    /// Device, precision and threads
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<Runtime>(text))]
    runtime: Runtime,
    /// The folder for the checkpoint, the curve and the summary; it must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Where to keep checkpoints while training, and to resume from
    #[arg(long, value_name = "DIR", env = "REPRO_CHECKPOINT_DIR")]
    checkpoints: Option<PathBuf>,
    /// Time between those checkpoints. An interrupt writes one too
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    checkpoint_every: u64,
}

#[derive(Debug, clap::Args)]
pub struct SynthesizerArgs {
    #[command(flatten)]
    shared: Args,
    /// What the synthesizer is given besides the state
    #[arg(long)]
    goal: Goal,
}

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum Goal {
    /// The task's output: the joint synthesizer
    Target,
    /// The next statement's result
    Subgoal,
}

#[derive(Debug, clap::Args)]
pub struct DecomposerArgs {
    #[command(flatten)]
    shared: Args,
    /// The folder of the frozen synthesizer whose loss is the reward; without it, training is solver-blind
    #[arg(long, value_name = "DIR", requires = "reward")]
    synthesizer: Option<PathBuf>,
    /// The terms of the SAD loss
    #[arg(long, value_name = "JSON", requires = "synthesizer")]
    #[arg(value_parser = |text: &str| serde_json::from_str::<Reward>(text))]
    reward: Option<Reward>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Training {
    steps: NonZeroU64,
    batch: NonZeroUsize,
    /// Steps that each row of the curve averages over.
    window: NonZeroU64,
    /// Validation records scored for each row of the curve.
    validation_records: NonZeroU64,
    optimiser: optimiser::Settings,
}

pub fn synthesizer<D: Tokens + HasCompact>(args: &SynthesizerArgs) -> Result<()> {
    let lesson = match args.goal {
        Goal::Target => Lesson::StatementFromTarget,
        Goal::Subgoal => Lesson::StatementFromSubgoal,
    };
    train::<D>(&args.shared, lesson, None)
}

pub fn decomposer<D: Tokens + HasCompact>(args: &DecomposerArgs) -> Result<()> {
    train::<D>(&args.shared, Lesson::Subgoal, args.synthesizer.as_deref().zip(args.reward))
}

fn train<D: Tokens + HasCompact>(
    args: &Args,
    lesson: Lesson,
    reward: Option<(&std::path::Path, Reward)>,
) -> Result<()> {
    match args.model.architecture {
        Architecture::Paper => trainer::train::<D, Paper<D>>(args, lesson, reward),
        Architecture::Compact => trainer::train::<D, Compact<D>>(args, lesson, reward),
    }
}
