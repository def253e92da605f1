//! What training left behind: each model's summary and curve.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::files::{read_csv, read_json};
use crate::names::Name;
use crate::seeds::PerSeed;

/// By domain, then model.
pub struct Models(pub BTreeMap<Name, BTreeMap<Name, Trainings>>);

/// One model's trainings in one domain, by seed.
#[derive(Default)]
pub struct Trainings(pub BTreeMap<u64, Training>);

pub struct Training {
    pub summary: Summary,
    /// By the step at which each window ends.
    pub curve: BTreeMap<u64, Window>,
}

#[derive(Deserialize)]
pub struct Summary {
    domain: String,
    model: String,
    seed: u64,
    role: String,
    pub architecture: String,
    pub parameters: f64,
    pub steps: f64,
    pub records: f64,
    pub operations: f64,
}

/// Means over a window of training steps.
#[derive(Deserialize)]
pub struct Window {
    step: u64,
    accuracy: Option<f64>,
    synthesizer_accuracy: Option<f64>,
    synthesizer_loss: Option<f64>,
}

pub type Quantity = fn(&Window) -> Option<f64>;

impl Window {
    /// The trained model's token accuracy, in percent.
    pub fn accuracy(&self) -> Option<f64> {
        self.accuracy.map(|fraction| 100.0 * fraction)
    }

    /// The frozen synthesizer's token accuracy, in percent.
    pub fn synthesis(&self) -> Option<f64> {
        self.synthesizer_accuracy.map(|fraction| 100.0 * fraction)
    }

    pub fn synthesis_loss(&self) -> Option<f64> {
        self.synthesizer_loss
    }
}

impl Models {
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let mut models: BTreeMap<Name, BTreeMap<Name, Trainings>> = BTreeMap::new();
        for folder in folders {
            let summary: Summary = read_json(&folder.join("summary.json"))?;
            let path = folder.join("curve.csv");
            let mut curve = BTreeMap::new();
            for window in read_csv::<Window>(&path)? {
                let values =
                    [window.accuracy, window.synthesizer_accuracy, window.synthesizer_loss];
                let (file, step) = (path.display(), window.step);
                let finite = values.into_iter().flatten().all(f64::is_finite);
                ensure!(finite, "{file}: step {step} has a value that is not finite");
                ensure!(curve.insert(step, window).is_none(), "{file}: step {step} appears twice");
            }
            let Summary { domain, model, seed, .. } = &summary;
            let what = format!("`{model}` on {domain} with seed {seed}");
            let trainings = models.entry(Name::new(domain)).or_default().entry(Name::new(model));
            let first =
                trainings.or_default().0.insert(*seed, Training { summary, curve }).is_none();
            ensure!(first, "{}: a second training of {what}", folder.display());
        }
        Ok(Self(models))
    }

    /// Each domain with each of its models.
    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Name, &Trainings)> {
        self.0.iter().flat_map(|(domain, all)| all.iter().map(move |(model, t)| (domain, model, t)))
    }
}

impl Trainings {
    pub fn is_decomposer(&self) -> bool {
        self.0.values().all(|training| training.summary.role == "decomposer")
    }

    pub fn measure(&self, measure: impl Fn(&Training) -> Option<f64>) -> PerSeed {
        PerSeed::new(self.0.iter().map(|(&seed, training)| (seed, measure(training))))
    }

    pub fn steps(&self) -> BTreeSet<u64> {
        self.0.values().flat_map(|training| training.curve.keys().copied()).collect()
    }

    pub fn at(&self, step: u64, quantity: Quantity) -> PerSeed {
        self.measure(|training| training.curve.get(&step).and_then(quantity))
    }
}
