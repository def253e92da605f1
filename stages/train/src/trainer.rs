//! The training loop.
//!
//! A step's batch, dropout and samples depend only on the seed and the step's number, so a run
//! that resumes from a checkpoint ends, on a CPU, with the same bytes as an unbroken one.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rand::Rng;
use sad_dataset::Dataset;
use sad_domain::{Domain, Role, stream};
use sad_models::checkpoint::{self, Checkpoint};
use sad_models::{Model, Network, expected_tokens, take_operations};
use sad_progress::Progress;
use serde::{Deserialize, Serialize};
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::curve::{Curve, Measures};
use crate::optimiser::Optimiser;
use crate::supervised::Forced;
use crate::{Args, Batch, Lesson, Reward};

struct Trainer<D, N> {
    model: Model<D, N>,
    optimiser: Optimiser,
    /// The frozen synthesizer, under the SAD loss.
    critic: Option<(N, Reward)>,
    state: State,
}

/// What a checkpoint holds besides tensors.
#[derive(Serialize, Deserialize)]
struct State {
    /// The settings. Only a run with the same ones may resume.
    recipe: serde_json::Value,
    step: u64,
    operations: f64,
    curve: Curve,
}

pub(crate) fn train<D: Domain, N: Network<D>>(
    args: &Args,
    lesson: Lesson,
    reward: Option<(&Path, Reward)>,
) -> Result<()> {
    let Args { seed, ref training, .. } = *args;
    let (steps, size) = (training.steps.get(), training.batch.get() as u64);
    let (data, validation) = (open::<D>(&args.data)?, open::<D>(&args.validation)?);
    let mut trainer = Trainer::<D, N>::new(args, lesson, reward, &data)?;
    sad_dataset::create_empty_folder(&args.out)?;
    let mut checkpoints =
        args.checkpoints.as_deref().map(|folder| Checkpoints::new(folder, args)).transpose()?;
    if let Some(folder) =
        args.checkpoints.as_deref().filter(|folder| folder.join(checkpoint::FILE).exists())
    {
        trainer.resume(folder)?;
    }
    let scored = training.validation_records.get().min(validation.len());
    let validation = (0..scored.div_ceil(size))
        .map(|batch| {
            Batch::read(&validation, 0, batch * size..scored.min((batch + 1) * size), lesson)
        })
        .collect::<Result<Vec<_>>>()?;

    let remaining = trainer.state.step + 1..=steps;
    let mut progress = Progress::new(steps);
    std::thread::scope(|scope| {
        let (sender, batches) = std::sync::mpsc::sync_channel(2);
        let read = |step: u64| Batch::read(&data, seed, (step - 1) * size..step * size, lesson);
        let ahead = remaining.clone().map(read);
        scope.spawn(move || ahead.into_iter().try_for_each(|batch| sender.send(batch)).ok());
        for (step, batch) in remaining.zip(batches) {
            trainer.step(&batch?, seed, step)?;
            if step.is_multiple_of(training.window.get()) || step == steps {
                let scores = trainer.validate(&validation);
                eprintln!("{}", trainer.state.curve.close_window(step, scores)?);
            }
            progress.set(step);
            if let Some(checkpoints) = &mut checkpoints {
                checkpoints.keep(&mut trainer)?;
            }
        }
        anyhow::Ok(())
    })?;

    trainer.save(&args.out)?;
    trainer.state.curve.write(&args.out.join("curve.csv"))?;
    let summary = json!({
        "domain": D::NAME,
        "model": args.name,
        "role": trainer.model.role,
        "seed": seed,
        "architecture": args.model.architecture,
        "parameters": trainer.model.weights.numel(),
        "steps": steps,
        "records": steps * size,
        "operations": trainer.state.operations,
    });
    Ok(std::fs::write(args.out.join("summary.json"), format!("{summary:#}\n"))?)
}

fn open<D: Domain>(folder: &Path) -> Result<Dataset<D>> {
    let data = Dataset::open(folder)?;
    ensure!(!data.is_empty(), "{} holds no records", folder.display());
    Ok(data)
}

impl<D: Domain, N: Network<D>> Trainer<D, N> {
    fn new(
        args: &Args,
        lesson: Lesson,
        reward: Option<(&Path, Reward)>,
        data: &Dataset<D>,
    ) -> Result<Self> {
        let settings = args.training.optimiser;
        settings.check()?;
        let backend = args.runtime.start()?;
        let mut model = Model::<D, N>::new(args.model.clone(), lesson.role(), backend)?;
        model.initialise(args.seed);
        let mut critic_hash = None;
        let load = |(folder, reward): (&Path, Reward)| {
            let checkpoint = Checkpoint::open(folder)?;
            ensure!(
                checkpoint.header.model.architecture == args.model.architecture,
                "the synthesizer in {} has another architecture, so it cannot read this decomposer's samples",
                folder.display()
            );
            critic_hash = Some(blake3::hash(checkpoint.bytes()).to_string());
            Ok((checkpoint.model::<D, N>(Role::Synthesizer, backend)?.frozen(), reward))
        };
        let critic = reward.map(load).transpose()?;
        // Enough of the data to tell it from another set of the same size.
        let sample = serde_json::to_vec(&Batch::<D, N>::read(data, 0, 0..256, lesson)?.labels)?;
        let recipe = json!({
            "seed": args.seed,
            "lesson": lesson,
            "data": {"records": data.len(), "sample": blake3::hash(&sample).to_string()},
            "synthesizer": critic_hash,
            "model": args.model,
            "training": args.training,
            "runtime": args.runtime,
            "reward": reward.map(|(_, reward)| reward),
        });
        Ok(Self {
            optimiser: Optimiser {
                settings,
                steps: args.training.steps.get(),
                first_moment: model.weights.zeros_like(),
                second_moment: model.weights.zeros_like(),
            },
            model,
            critic,
            state: State { recipe, step: 0, operations: 0.0, curve: Curve::default() },
        })
    }

    fn step(&mut self, batch: &Batch<D, N>, seed: u64, step: u64) -> Result<()> {
        let backend = self.model.backend;
        let mut random = stream(seed, "step", step);
        // Dropout draws from libtorch's generators, whose state cannot be saved. This seeds the
        // GPUs' too.
        tch::manual_seed(random.random_range(0..i64::MAX));
        take_operations();

        let (network, weights) = self.model.trainable();
        let (loss, measures) = match &self.critic {
            Some((synthesizer, reward)) => {
                let sad = reward.loss(&network, synthesizer, batch, &mut random, backend);
                (sad.loss, sad.measures)
            }
            None => {
                let forced = Forced::new(
                    &network,
                    &batch.inputs,
                    &network.encode(&batch.inputs),
                    &batch.labels,
                    backend,
                );
                let (loss, accuracy) = (forced.loss(), forced.accuracy());
                let measures = Measures {
                    loss: loss.detach(),
                    supervised_loss: loss.detach(),
                    accuracy,
                    reward: None,
                };
                (loss, measures)
            }
        };
        loss.backward();
        self.optimiser.step(&mut self.model, weights.grad(), step);

        self.state.step = step;
        self.state.operations += take_operations();
        self.state.curve.push(step, measures)
    }

    /// The supervised loss and the accuracy, per token.
    fn validate(&self, batches: &[Batch<D, N>]) -> [f64; 2] {
        let network = self.model.frozen();
        let (mut loss, mut hits, mut tokens) = (0.0, 0.0, 0.0);
        for Batch { inputs, labels, .. } in batches {
            let forced =
                Forced::new(&network, inputs, &network.encode(inputs), labels, self.model.backend);
            let count = expected_tokens(labels).len() as f64;
            loss += count * forced.loss().double_value(&[]);
            hits += count * forced.accuracy().double_value(&[]);
            tokens += count;
        }
        [loss / tokens, hits / tokens]
    }

    fn save(&mut self, folder: &Path) -> Result<()> {
        self.state.curve.settle()?;
        let Optimiser { first_moment, second_moment, .. } = &self.optimiser;
        let moments = [(FIRST_MOMENT, first_moment), (SECOND_MOMENT, second_moment)];
        checkpoint::save(folder, &self.model, &moments, serde_json::to_value(&self.state)?)
    }

    fn resume(&mut self, folder: &Path) -> Result<()> {
        let checkpoint = Checkpoint::open(folder)?;
        let state: State = serde_json::from_value(checkpoint.header.training.clone())
            .with_context(|| {
                format!("the checkpoint in {} has no training state", folder.display())
            })?;
        ensure!(
            state.recipe == self.state.recipe,
            "the checkpoint in {} was made with other settings or inputs; give `--checkpoints` another folder",
            folder.display()
        );
        self.model = checkpoint.model(self.model.role, self.model.backend)?;
        self.optimiser.first_moment = checkpoint.group(&self.model, FIRST_MOMENT)?;
        self.optimiser.second_moment = checkpoint.group(&self.model, SECOND_MOMENT)?;
        eprintln!("resuming after step {}", state.step);
        self.state = state;
        Ok(())
    }
}

const FIRST_MOMENT: &str = "first_moment";
const SECOND_MOMENT: &str = "second_moment";

/// Saves the trainer from time to time, and when the process is told to stop.
struct Checkpoints<'a> {
    folder: &'a Path,
    interval: Duration,
    last: Instant,
    interrupted: Arc<AtomicBool>,
}

impl<'a> Checkpoints<'a> {
    fn new(folder: &'a Path, args: &Args) -> Result<Self> {
        let interrupted = Arc::default();
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        Ok(Self {
            folder,
            interval: Duration::from_secs(args.checkpoint_every),
            last: Instant::now(),
            interrupted,
        })
    }

    fn keep<D: Domain, N: Network<D>>(&mut self, trainer: &mut Trainer<D, N>) -> Result<()> {
        let interrupted = self.interrupted.load(Ordering::Relaxed);
        if interrupted || self.last.elapsed() >= self.interval {
            trainer.save(self.folder)?;
            self.last = Instant::now();
        }
        if interrupted {
            bail!(
                "interrupted after step {}; the same command resumes from there",
                trainer.state.step
            );
        }
        Ok(())
    }
}
