//! Every evaluation's results, arranged by domain, method, seed and split.
//!
//! All runs of one domain and split hold the same tasks in the same order, which is what lets
//! analyses pair them by position.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use sad_results::{Run, STEPS_FILE, ShownStep, StepResult, TASKS_FILE, TaskResult};
use serde::de::DeserializeOwned;

use crate::names::{BLIND, Name, SAD, Scoring};
use crate::seeds::{PerSeed, share};

pub struct Study {
    pub domains: Vec<Domain>,
}

pub struct Domain {
    pub name: Name,
    pub splits: BTreeSet<Name>,
    pub methods: BTreeMap<Name, Runs>,
}

/// One method's evaluations in one domain, by seed and split.
#[derive(Default)]
pub struct Runs(pub BTreeMap<u64, BTreeMap<Name, Evaluation>>);

#[derive(Default)]
pub struct Evaluation {
    /// In order of index.
    pub tasks: Vec<Task>,
    pub steps: Vec<StepResult>,
}

pub struct Task {
    pub index: usize,
    pub length: usize,
    visible: bool,
    hidden: bool,
    pub reachable: Vec<bool>,
    /// Programs and subgoals are most of the bytes, so only SAD and solver-blind keep theirs.
    pub detail: Option<Box<TaskResult>>,
}

/// What two methods did on the same task with the same seed.
pub struct Pair<'a> {
    pub seed: u64,
    pub split: &'a Name,
    pub ours: &'a Task,
    pub theirs: &'a Task,
}

impl Task {
    pub fn solved(&self, scoring: Scoring) -> bool {
        self.visible && (scoring == Scoring::Visible || self.hidden)
    }

    /// The returned program, if there is one and it was kept.
    pub fn program(&self) -> &[ShownStep] {
        self.detail.as_ref().and_then(|detail| detail.program.as_deref()).unwrap_or_default()
    }
}

impl Study {
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let read: Vec<_> = folders.par_iter().map(|folder| read_folder(folder)).collect();
        let mut domains: BTreeMap<Name, Domain> = BTreeMap::new();
        let mut origins = BTreeMap::new();
        let mut test_sets = BTreeMap::new();
        for (folder, evaluations) in folders.iter().zip(read) {
            for (run, evaluation) in evaluations? {
                let (here, what) = (folder.display(), describe(&run));
                if let Some(first) = origins.insert(run.clone(), folder) {
                    bail!("{} and {here} both hold {what}", first.display());
                }
                let tasks: Vec<_> = evaluation.tasks.iter().map(|t| (t.index, t.length)).collect();
                let (first, known) = test_sets
                    .entry((run.domain.clone(), run.split.clone()))
                    .or_insert_with(|| (folder, tasks.clone()));
                ensure!(
                    *known == tasks,
                    "{here}: {what} has other tasks than {} ({} against {}); \
                     evaluate both on the same test set",
                    first.display(),
                    tasks.len(),
                    known.len()
                );
                let (name, split) = (Name::new(&run.domain), Name::new(&run.split));
                let (splits, methods) = Default::default();
                let domain =
                    domains.entry(name.clone()).or_insert(Domain { name, splits, methods });
                domain.splits.insert(split.clone());
                let runs = domain.methods.entry(Name::new(&run.method)).or_default();
                runs.0.entry(run.seed).or_default().insert(split, evaluation);
            }
        }
        Ok(Self { domains: domains.into_values().collect() })
    }

    pub fn domain(&self, id: &str) -> Option<&Domain> {
        self.domains.iter().find(|domain| domain.name.id() == id)
    }

    /// Each domain with each of its splits.
    pub fn splits(&self) -> impl Iterator<Item = (&Domain, &Name)> {
        self.domains.iter().flat_map(|domain| domain.splits.iter().map(move |s| (domain, s)))
    }

    /// Each domain with each of its methods.
    pub fn methods(&self) -> impl Iterator<Item = (&Domain, &Name, &Runs)> {
        self.domains.iter().flat_map(|d| d.methods.iter().map(move |(name, runs)| (d, name, runs)))
    }
}

impl Domain {
    pub fn runs(&self, method: &str) -> Option<&Runs> {
        self.methods.get(&Name::new(method))
    }

    /// The lengths of the ground-truth programs, over all splits.
    pub fn lengths(&self) -> BTreeSet<usize> {
        let seeds = self.methods.values().flat_map(|runs| runs.0.values());
        seeds.flat_map(BTreeMap::values).flat_map(|e| &e.tasks).map(|task| task.length).collect()
    }

    /// The tasks that both methods tried, in order of seed, split and index.
    pub fn pairs(&self, ours: &str, theirs: &str) -> Vec<Pair<'_>> {
        let (Some(ours), Some(theirs)) = (self.runs(ours), self.runs(theirs)) else {
            return vec![];
        };
        let mut pairs = Vec::new();
        for (&seed, splits) in &ours.0 {
            for (split, evaluation) in splits {
                let other = theirs.0.get(&seed).and_then(|splits| splits.get(split));
                let tasks = evaluation.tasks.iter().zip(other.into_iter().flat_map(|e| &e.tasks));
                pairs.extend(tasks.map(|(ours, theirs)| Pair { seed, split, ours, theirs }));
            }
        }
        pairs
    }
}

impl Runs {
    pub fn measure(&self, split: &Name, measure: impl Fn(&Evaluation) -> Option<f64>) -> PerSeed {
        PerSeed::new(self.0.iter().map(|(&seed, all)| (seed, all.get(split).and_then(&measure))))
    }

    pub fn accuracy(&self, split: &Name, scoring: Scoring) -> PerSeed {
        self.measure(split, |run| share(run.tasks.iter().map(|task| task.solved(scoring))))
    }

    /// Task accuracy at one ground-truth length, with the splits pooled.
    pub fn accuracy_at(&self, length: usize, scoring: Scoring) -> PerSeed {
        PerSeed::new(self.0.iter().map(|(&seed, splits)| {
            let tasks = splits.values().flat_map(|run| &run.tasks).filter(|t| t.length == length);
            (seed, share(tasks.map(|task| task.solved(scoring))))
        }))
    }

    /// The percentage of the steps in `among` that have `flag`.
    pub fn steps(&self, split: &Name, among: StepFlag, flag: StepFlag) -> PerSeed {
        self.measure(split, |run| share(run.steps.iter().filter(|step| among(step)).map(flag)))
    }

    pub fn has_steps(&self) -> bool {
        self.0.values().flat_map(BTreeMap::values).any(|run| !run.steps.is_empty())
    }
}

pub type StepFlag = fn(&StepResult) -> bool;

fn describe(run: &Run) -> String {
    format!("`{}` on {} {} with seed {}", run.method, run.domain, run.split, run.seed)
}

fn read_folder(folder: &Path) -> Result<BTreeMap<Run, Evaluation>> {
    let mut evaluations: BTreeMap<Run, Evaluation> = BTreeMap::new();
    read_lines(&folder.join(TASKS_FILE), |mut row: TaskResult| {
        ensure!(row.visible || !row.hidden, "`hidden` is true but `visible` is not");
        ensure!(row.program.is_some() || !row.visible, "`visible` is true without a program");
        let tasks = &mut evaluations.entry(row.run.clone()).or_default().tasks;
        let TaskResult { index, length, visible, hidden, .. } = row;
        let reachable = std::mem::take(&mut row.reachable);
        let detail = [SAD, BLIND].contains(&row.run.method.as_str()).then(|| Box::new(row));
        tasks.push(Task { index, length, visible, hidden, reachable, detail });
        Ok(())
    })?;
    read_lines(&folder.join(STEPS_FILE), |row: StepResult| {
        let missing = || format!("{TASKS_FILE} has no task of {}", describe(&row.run));
        evaluations.get_mut(&row.run).with_context(missing)?.steps.push(row);
        Ok(())
    })?;
    for (run, Evaluation { tasks, steps }) in &mut evaluations {
        tasks.sort_by_key(|task| task.index);
        steps.sort_by_key(|step| (step.index, step.step));
        let task = tasks.windows(2).find(|t| t[0].index == t[1].index).map(|t| t[0].index);
        let step = steps.windows(2).find(|s| (s[0].index, s[0].step) == (s[1].index, s[1].step));
        if let Some(index) = task.or(step.map(|s| s[0].index)) {
            bail!("{}: task {index} appears twice in {}", folder.display(), describe(run));
        }
    }
    Ok(evaluations)
}

fn read_lines<T: DeserializeOwned>(
    path: &Path,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    for (number, line) in (1..).zip(BufReader::new(file).lines()) {
        let read = || match line?.trim() {
            "" => Ok(()),
            line => take(serde_json::from_str(line)?),
        };
        read().with_context(|| format!("{}, line {number}", path.display()))?;
    }
    Ok(())
}
