//! The training commands: they learn, resume to the same bytes, and refuse what cannot work.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::common::{refusal, sad, succeed, tiny};

fn generate(folder: &Path, part: &str, records: u64, sampling: Value) {
    let config = json!({"records": records, "sampling": sampling});
    let words = format!(
        "generate --domain deepcoder --seed 1 --part {part} --config {config} --out {part}"
    );
    succeed(&mut sad(folder, &words));
}

fn with_data() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (part, records) in [("train", 3000), ("validation", 200)] {
        generate(folder.path(), part, records, json!({"lengths": [1, 2], "per_search": 20}));
    }
    folder
}

struct Recipe {
    model: Value,
    training: Value,
    runtime: Value,
}

impl Recipe {
    fn new(architecture: &str, steps: u64) -> Self {
        let optimiser = json!({
            "rate": 8e-3, "muon_rate": (architecture == "compact").then_some(6e-3), "schedule": "linear-decay", "warmup": 5,
            "betas": [0.9, 0.98], "epsilon": 1e-9, "weight_decay": 0.01, "clip": 1,
        });
        Self {
            model: tiny(architecture),
            training: json!({"steps": steps, "batch": 16, "window": 7, "validation_records": 100, "optimiser": optimiser}),
            runtime: json!({"device": "cpu", "precision": "f32", "threads": 1}),
        }
    }

    fn command(&self, folder: &Path, stage: &str, out: &str) -> Command {
        let Self { model, training, runtime } = self;
        let shared =
            format!("--model {model} --training {training} --runtime {runtime} --out {out}");
        sad(
            folder,
            &format!(
                "{stage} --domain deepcoder --name test --seed 10 --data train --validation validation {shared}"
            ),
        )
    }
}

const JOINT: &str = "train-synth --goal target";

fn sad_stage(sampling: &str) -> String {
    let reward = json!({"supervised": true, "entropy_weight": 0.01, "centre_advantage": false, "sampling": sampling});
    format!("train-decomp --synthesizer joint --reward {reward}")
}

fn outputs(folder: &Path) -> [Vec<u8>; 3] {
    ["model.safetensors", "curve.csv", "summary.json"]
        .map(|name| std::fs::read(folder.join(name)).unwrap())
}

/// The first and last value in a column of the curve.
fn ends(folder: &Path, column: &str) -> [f64; 2] {
    let mut reader = csv::Reader::from_path(folder.join("curve.csv")).unwrap();
    let at = reader.headers().unwrap().iter().position(|name| name == column).unwrap();
    let values: Vec<f64> = reader.records().map(|row| row.unwrap()[at].parse().unwrap()).collect();
    [values[0], values[values.len() - 1]]
}

#[test]
fn every_objective_lowers_the_validation_loss() {
    for (architecture, precision) in [("compact", "f32"), ("paper", "f32"), ("compact", "bf16")] {
        let folder = with_data();
        let mut recipe = Recipe::new(architecture, 70);
        recipe.runtime["precision"] = precision.into();
        let stages = [
            JOINT.to_owned(),
            "train-decomp".to_owned(),
            sad_stage("teacher-forced"),
            sad_stage("autoregressive"),
        ];
        for (stage, out) in stages.iter().zip(["joint", "blind", "sad", "autoregressive"]) {
            succeed(&mut recipe.command(folder.path(), stage, out));
            let [first, last] = ends(&folder.path().join(out), "validation_loss");
            assert!(last < 0.9 * first, "{architecture} {precision} {out}: {first} to {last}");
        }
    }
}

#[test]
fn an_interrupted_or_killed_training_resumes_to_the_same_bytes() {
    for (architecture, signal, every) in [("paper", "-TERM", "300"), ("compact", "-KILL", "0")] {
        let folder = with_data();
        let mut recipe = Recipe::new(architecture, 100);
        recipe.model["dropout"] = 0.1.into();
        succeed(&mut recipe.command(folder.path(), JOINT, "joint"));
        let stage = sad_stage("teacher-forced");
        succeed(&mut recipe.command(folder.path(), &stage, "unbroken"));

        let resumable = |recipe: &Recipe| {
            let mut command = recipe.command(folder.path(), &stage, "resumed");
            command.args(["--checkpoints", architecture, "--checkpoint-every", every]);
            command
        };
        let mut child = resumable(&recipe).stderr(Stdio::piped()).spawn().unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(log.next().unwrap().unwrap().starts_with("step 7"));
        succeed(Command::new("kill").args([signal, &child.id().to_string()]));
        assert!(!child.wait().unwrap().success());

        let log = String::from_utf8(resumable(&recipe).output().unwrap().stderr).unwrap();
        assert!(log.starts_with("resuming after step"), "{log}");
        assert!(
            outputs(&folder.path().join("resumed")) == outputs(&folder.path().join("unbroken")),
            "{architecture}"
        );

        // Another synthesizer makes it another training.
        for stale in ["joint", "resumed"] {
            std::fs::remove_dir_all(folder.path().join(stale)).unwrap();
        }
        succeed(&mut Recipe::new(architecture, 1).command(folder.path(), JOINT, "joint"));
        assert!(refusal(&mut resumable(&recipe)).contains("made with other settings"));
    }
}

#[test]
fn what_cannot_work_is_refused_with_its_cause() {
    let folder = with_data();
    type Edit = fn(&mut Recipe);
    let cases: [(Edit, &str); 6] = [
        (|recipe| recipe.training["optimiser"]["rate"] = 1e30.into(), " at step 2;"),
        (|recipe| recipe.training["optimiser"]["rate"] = (-1).into(), "must be positive"),
        (|recipe| recipe.training["stpes"] = 1.into(), "unknown field `stpes`"),
        (|recipe| recipe.model["heads"] = 3.into(), "multiple of `heads`"),
        (|recipe| recipe.model["lengths"] = Value::Null, "needs `lengths`"),
        (|recipe| recipe.runtime["device"] = "cuda".into(), "CUDA is not available"),
    ];
    for (edit, cause) in cases {
        let mut recipe = Recipe::new("paper", 20);
        edit(&mut recipe);
        let message =
            refusal(recipe.command(folder.path(), JOINT, "out").env("CUDA_VISIBLE_DEVICES", ""));
        assert!(message.contains(cause), "{message}");
        assert!(!folder.path().join("out/model.safetensors").exists());
    }
    let recipe = Recipe::new("compact", 200);
    assert!(refusal(&mut recipe.command(folder.path(), JOINT, "train")).contains("empty"));
}

#[test]
fn memory_stays_flat_over_thousands_of_steps() {
    let folder = with_data();
    let mut recipe = Recipe::new("compact", 100_000);
    recipe.training["window"] = 100.into();
    recipe.training["batch"] = 4.into();
    let mut child =
        recipe.command(folder.path(), JOINT, "out").stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut kilobytes_after = |windows: usize| {
        log.nth(windows - 1).unwrap().unwrap();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let line = status.lines().find(|line| line.starts_with("RssAnon")).unwrap();
        line.split_whitespace().nth(1).unwrap().parse::<u64>().unwrap()
    };
    let (early, late) = (kilobytes_after(2), kilobytes_after(20));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(late < early + 4000, "{early} kB, then {late} kB");
}
