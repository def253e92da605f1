//! Random graphs under random edits, against a model that knows nothing of hashes or files.
//!
//! After every edit, the outputs must be what a clean run gives, and the jobs that executed must
//! be exactly those whose command and inputs have never occurred together before.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::*;

const SOURCES: usize = 3;

struct Node {
    /// Earlier nodes, which may have been switched off.
    needs: BTreeSet<usize>,
    source: usize,
    salt: u8,
    /// Keeps only the last line of its input, so that changes often stop here.
    lossy: bool,
    directory: bool,
    enabled: bool,
}

struct Model {
    nodes: Vec<Node>,
    sources: [u8; SOURCES],
}

impl Model {
    fn out(&self, id: usize) -> String {
        format!("out/{id}")
    }

    fn file(&self, id: usize) -> String {
        self.out(id) + if self.nodes[id].directory { "/value" } else { "" }
    }

    fn enabled(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.enabled)
    }

    fn inputs(&self, node: &Node) -> Vec<String> {
        let made = node.needs.iter().filter(|&&need| self.nodes[need].enabled);
        [format!("src/{}", node.source)].into_iter().chain(made.map(|&id| self.file(id))).collect()
    }

    fn stage(&self, id: usize, node: &Node) -> String {
        let (inputs, out, file) = (self.inputs(node), self.out(id), self.file(id));
        let make = if node.directory { format!("mkdir {out}; ") } else { String::new() };
        let filter = if node.lossy { "tail -1" } else { "sort -u" };
        let run = format!(
            "mark n{id}; {make}(echo s{}; cat {}) | {filter} > {file}",
            node.salt,
            inputs.join(" ")
        );
        format!("  n{id}: {{run: '{run}', deps: {inputs:?}, outs: [{out}]}}\n")
    }

    fn write(&self, project: &Project) {
        let stages: Vec<_> = self.enabled().map(|(id, node)| self.stage(id, node)).collect();
        project.write(
            "pipeline.yaml",
            format!("stages:\n{}", stages.into_iter().rev().collect::<String>()),
        );
        for (index, value) in self.sources.iter().enumerate() {
            project.write(&format!("src/{index}"), format!("{value}\n"));
        }
    }

    /// Every file's text, and the jobs that are new to `seen`.
    fn evaluate(&self, seen: &mut HashSet<String>) -> (BTreeMap<String, String>, Vec<String>) {
        let sources = self.sources.iter().enumerate();
        let mut files: BTreeMap<_, _> =
            sources.map(|(i, value)| (format!("src/{i}"), format!("{value}\n"))).collect();
        let mut new = Vec::new();
        for (id, node) in self.enabled() {
            let inputs: Vec<&str> =
                self.inputs(node).iter().map(|path| files[path].as_str()).collect();
            if seen.insert(format!("{}{inputs:?}", self.stage(id, node))) {
                new.push(format!("n{id}"));
            }
            let all = format!("s{}\n{}", node.salt, inputs.concat());
            let lines: BTreeSet<&str> =
                all.lines().rev().take(if node.lossy { 1 } else { usize::MAX }).collect();
            files.insert(self.file(id), lines.iter().map(|line| format!("{line}\n")).collect());
        }
        new.sort();
        files.retain(|path, _| path.starts_with("out/"));
        (files, new)
    }

    fn edit(&mut self, random: &mut ChaCha8Rng, project: &Project) {
        let id = random.random_range(1..self.nodes.len());
        let (file, node) = (self.file(id), &mut self.nodes[id]);
        match random.random_range(0..9) {
            0 | 1 => self.sources[random.random_range(0..SOURCES)] = random.random_range(0..3),
            2 => node.salt = random.random_range(0..3),
            3 => node.enabled ^= true,
            4 => node.directory ^= true,
            5 => node.needs = &node.needs ^ &BTreeSet::from([random.random_range(0..id)]),
            6 if project.has(&file) => project.remove(&file),
            7 if project.path(&file).is_file() => project.write(&file, "edited by hand\n"),
            _ => node.lossy ^= true,
        }
    }
}

fn outputs(project: &Project) -> BTreeMap<String, String> {
    let name =
        |file: std::path::PathBuf| file.strip_prefix(&project.root).unwrap().display().to_string();
    project
        .files("out")
        .into_iter()
        .map(name)
        .map(|name| (name.clone(), project.read(&name)))
        .collect()
}

/// `REPRO_TEST_GRAPHS` sets how many graphs are tried.
#[test]
fn an_incremental_run_equals_a_clean_one_and_runs_no_job_needlessly() {
    for seed in 0..std::env::var("REPRO_TEST_GRAPHS").map_or(4, |count| count.parse().unwrap()) {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let node = |id: usize| Node {
            needs: (0..id).filter(|_| random.random_bool(0.3)).collect(),
            source: random.random_range(0..SOURCES),
            salt: 0,
            lossy: random.random_bool(0.4),
            directory: random.random_bool(0.3),
            enabled: true,
        };
        let mut model = Model { nodes: (0..9).map(node).collect(), sources: [0; SOURCES] };
        let (project, mut seen) = (Project::new(""), HashSet::new());
        for round in 0..15 {
            model.write(&project);
            let (expected, new) = model.evaluate(&mut seen);
            for state in project.states() {
                let (job, state) = state.split_once(": ").unwrap();
                let promised = matches!(state, "fresh" | "restorable");
                assert!(!(promised && new.iter().any(|new| new == job)), "{job} is not {state}");
            }
            project.run(&format!("-j{}", random.random_range(1..4)));
            let mut marks = project.marks();
            marks.sort();
            assert_eq!(marks, new, "seed {seed}, round {round}");
            assert_eq!(outputs(&project), expected, "seed {seed}, round {round}");
            if round == 14 {
                break;
            }
            (0..random.random_range(1..3)).for_each(|_| model.edit(&mut random, &project));
        }
        project.repro("audit").exits(0);
        let clean = Project::new("");
        model.write(&clean);
        clean.run("");
        assert_eq!(clean.read("locks/default.lock"), project.read("locks/default.lock"));
    }
}
