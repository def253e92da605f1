//! Seeded, made-up results with known effects. Nothing here was measured.
//!
//! In the list domains SAD leads solver-blind and ExeDec leads SAD, and the beam oracle adds much.
//! On RobustFill, SAD and solver-blind are alike.

use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use sad_results::*;
use serde_json::json;

use crate::project::Project;

pub const DOMAINS: [&str; 3] = ["deepcoder", "lambdabeam", "robustfill"];
/// Each method, and its chance of getting one step right.
pub const METHODS: [(&str, f64); 11] = [
    ("sad", 0.78),
    ("solver-blind", 0.62),
    ("exedec", 0.93),
    ("synthesizer", 0.78),
    ("sad-subgoal", 0.7),
    ("no-sup", 0.4),
    ("gt-oracle", 0.74),
    ("sad-beam-oracle", 0.95),
    ("solver-blind-beam-oracle", 0.66),
    ("random", 0.2),
    ("enumerate", 0.55),
];
/// Markup of every format that text passes through.
pub const AWKWARD: &str = r#"=$x$ #panic() <b>&%{}[]"'@ |\"#;
const PRIMITIVES: &str = "Head Last Take Drop Access Minimum Maximum Reverse Sort Sum Map Filter \
    Count ZipWith Scanl1 If Add Subtract Multiply IntDivide Square Min Max Greater Less (+1) (%2==0)";

pub struct Plan<'a> {
    pub domains: &'a [&'a str],
    pub methods: &'a [(&'a str, f64)],
    pub seeds: &'a [u64],
    pub tasks: usize,
    pub windows: u64,
}

impl Plan<'_> {
    pub fn project(&self) -> Project {
        let (mut project, rng) = (Project::new(), &mut ChaCha8Rng::seed_from_u64(1));
        for &domain in self.domains {
            let sets =
                ["in-distribution", "length-generalisation"].map(|s| self.test_set(domain, s, rng));
            for set in &sets {
                let folder = format!("tests/{domain}/{}", set.split);
                project.write(&format!("{folder}/{DESCRIPTION_FILE}"), &json!(set).to_string());
                project.inputs[1].push(project.path(&folder));
            }
            for &(method, chance) in self.methods {
                let alike = domain == "robustfill" && ["sad", "solver-blind"].contains(&method);
                let chance = if alike && chance > 0.0 { 0.97 } else { chance };
                for &seed in if method == "enumerate" { &[0] } else { self.seeds } {
                    evaluate(&mut project, &sets, method, seed, chance, rng);
                }
            }
            for model in ["joint", "subgoal", "solver-blind", "sad", "no-sup", "sad-subgoal"] {
                self.seeds
                    .iter()
                    .for_each(|&seed| self.train(&mut project, domain, model, seed, rng));
            }
        }
        project
    }

    fn test_set(&self, domain: &str, split: &str, rng: &mut impl Rng) -> Description {
        let (trained, longer) = if domain == "robustfill" { (6, 4) } else { (4, 1) };
        let tasks = (0..self.tasks).map(|i| {
            let length =
                if split == "in-distribution" { 1 + i % trained } else { trained + 1 + i % longer };
            let inputs = values(domain, rng).iter().map(|value| format!("x0 = {value}")).collect();
            ShownTask {
                inputs,
                outputs: values(domain, rng),
                program: program(domain, length, rng),
            }
        });
        let grammar =
            "Program   := Statement+\nStatement := Head l | Map f l\n           | Take n l".into();
        Description { domain: domain.into(), split: split.into(), grammar, tasks: tasks.collect() }
    }

    fn train(
        &self,
        project: &mut Project,
        domain: &str,
        model: &str,
        seed: u64,
        rng: &mut impl Rng,
    ) {
        let rewarded = model.contains("sad") || model == "no-sup";
        let mut curve = "step,loss,supervised_loss,accuracy,entropy,synthesizer_loss,\
                         synthesizer_accuracy,validation_loss,validation_accuracy\n"
            .to_string();
        for window in 1..=self.windows {
            let progress = window as f64 / (window as f64 + 2.0) + rng.random_range(-0.02..0.02);
            let accuracy =
                progress * if model == "no-sup" { 0.06 } else { 0.7 + 0.01 * model.len() as f64 };
            let synthesizer = match rewarded {
                true => format!("{},{}", 2.0 - progress, 0.3 + 0.15 * progress + 0.3 * accuracy),
                false => ",".into(),
            };
            curve += &format!("{},1,1,{accuracy},1,{synthesizer},,\n", 2000 * window);
        }
        let summary = json!({
            "domain": domain, "model": model, "seed": seed, "architecture": "compact",
            "role": if ["joint", "subgoal"].contains(&model) { "synthesizer" } else { "decomposer" },
            "parameters": 175_000, "steps": 2000 * self.windows, "records": 1_000_000,
            "operations": if rewarded { 5e12 } else { 4e12 },
        });
        let folder = format!("models/{domain}/{model}/{seed}");
        project.write(&format!("{folder}/curve.csv"), &curve);
        project.write(&format!("{folder}/summary.json"), &summary.to_string());
        project.inputs[2].push(project.path(&folder));
    }
}

fn values(domain: &str, rng: &mut impl Rng) -> Vec<String> {
    let mut number = || rng.random_range(-50..=50);
    match domain {
        "robustfill" => vec![AWKWARD.into(); 4],
        _ => (0..3)
            .map(|_| format!("[ {} {} {} {} ]", number(), number(), number(), number()))
            .collect(),
    }
}

fn program(domain: &str, length: usize, rng: &mut impl Rng) -> Vec<ShownStep> {
    let steps = (0..length).map(|i| {
        let primitive = PRIMITIVES.split(' ').choose(rng).unwrap();
        let statement = format!("x{} = {primitive} x{i}", i + 1);
        ShownStep { statement, primitives: vec![primitive.into()], values: values(domain, rng) }
    });
    steps.collect()
}

fn evaluate(
    project: &mut Project,
    sets: &[Description],
    method: &str,
    seed: u64,
    chance: f64,
    rng: &mut impl Rng,
) {
    let modelled = !method.contains("oracle") && !["random", "enumerate"].contains(&method);
    let (mut tasks, mut steps) = (Vec::new(), Vec::new());
    for Description { domain, split, tasks: shown, .. } in sets {
        let run = Run { domain: domain.clone(), split: split.clone(), method: method.into(), seed };
        for (index, length) in shown.iter().map(|task| task.program.len()).enumerate() {
            let visible = rng.random_bool(chance.powi(length as i32));
            let found = (length + rng.random_range(0..3)).max(2) - 1;
            let searched = if modelled { length } else { 0 };
            tasks.push(TaskResult {
                run: run.clone(),
                index,
                length,
                program: visible.then(|| program(domain, found, rng)),
                visible,
                hidden: visible && rng.random_bool(0.9),
                subgoals: (0..searched).map(|_| values(domain, rng)).collect(),
                reachable: (0..searched).map(|_| rng.random_bool(0.6)).collect(),
            });
            for step in (0..searched).filter(|_| index < 400) {
                let last = step + 1 == length;
                let copied = rng.random_bool(if ["sad", "synthesizer"].contains(&method) {
                    0.9
                } else {
                    0.2
                });
                let decomposed =
                    if copied { last && chance > 0.0 } else { rng.random_bool(chance) };
                steps.push(StepResult {
                    run: run.clone(),
                    index,
                    step,
                    last,
                    decomposed,
                    decomposed_first: decomposed && rng.random_bool(0.7),
                    copied,
                    synthesized: rng.random_bool(chance),
                    synthesized_from_truth: rng.random_bool(0.9),
                });
            }
        }
    }
    project.add_results(&tasks, &steps);
}
