//! Task accuracy, and how much evidence stands behind it.

use std::collections::BTreeSet;

use sad_tables::{Cell, Kind, Table};

use super::{COUNT, DOMAIN, METHOD, PERCENT, SCORING, SEEDS, SPLIT};
use crate::names::{ENUMERATE, Scoring};
use crate::study::Study;

pub fn extent(study: &Study) -> Table {
    let mut table = Table::new(
        "extent",
        "What was evaluated",
        "Every method and seed gets the same test tasks. Steps are those of their ground-truth \
         programs, on which decomposition and synthesis accuracy are measured.",
        vec![
            DOMAIN,
            SPLIT,
            COUNT.column("tasks", "Tasks"),
            COUNT.column("shortest", "Shortest"),
            COUNT.column("longest", "Longest"),
            COUNT.column("steps", "Steps"),
            COUNT.column("methods", "Methods"),
            COUNT.column("seeds", "Seeds"),
        ],
    );
    for (domain, split) in study.splits() {
        let (mut methods, mut seeds, mut steps) = (BTreeSet::new(), BTreeSet::<&u64>::new(), 0);
        let mut tasks = &[][..];
        for (method, runs) in &domain.methods {
            for (seed, run) in runs.0.iter().filter_map(|(seed, all)| Some((seed, all.get(split)?)))
            {
                methods.insert(method);
                seeds.extend((method.id() != ENUMERATE).then_some(seed));
                (tasks, steps) = (&run.tasks, steps.max(run.steps.len()));
            }
        }
        let lengths = || tasks.iter().map(|task| task.length);
        let (shortest, longest) = (lengths().min().unwrap_or(0), lengths().max().unwrap_or(0));
        let counts = [tasks.len(), shortest, longest, steps, methods.len(), seeds.len()];
        table.push(
            [domain.name.cell(), split.long_cell()].into_iter().chain(counts.map(Cell::count)),
        );
    }
    table
}

pub fn means(study: &Study) -> Table {
    let mut table = Table::new(
        "task-accuracy",
        "Task accuracy",
        "Test tasks solved, in % (mean ± sample SD over seeds). Symbolic search is deterministic, \
         so it runs once and has no SD.",
        vec![DOMAIN, METHOD, SPLIT, SCORING, PERCENT.column("accuracy", "Accuracy"), SEEDS],
    )
    .across(&["split", "scoring"]);
    for (domain, method, runs) in study.methods() {
        for (split, scoring) in domain.splits.iter().flat_map(|s| Scoring::BOTH.map(|c| (s, c))) {
            let accuracy = runs.accuracy(split, scoring);
            let keys = [domain.name.cell(), method.cell(), split.long_cell(), scoring.long_cell()];
            table.push(keys.into_iter().chain([accuracy.spread(), Cell::count(accuracy.seeds())]));
        }
    }
    table
}

pub fn by_seed(study: &Study) -> Table {
    let mut table = Table::new(
        "task-accuracy-by-seed",
        "Task accuracy by seed",
        "Test tasks solved, in %.",
        vec![
            DOMAIN,
            METHOD,
            Kind::Label.column("seed", "Seed"),
            SPLIT,
            SCORING,
            Kind::Number(1).column("accuracy", "Accuracy"),
        ],
    )
    .across(&["split", "scoring"]);
    for (domain, method, runs) in study.methods() {
        for (split, scoring) in domain.splits.iter().flat_map(|s| Scoring::BOTH.map(|c| (s, c))) {
            for (seed, accuracy) in runs.accuracy(split, scoring).iter() {
                table.push([
                    domain.name.cell(),
                    method.cell(),
                    Cell::text(seed),
                    split.long_cell(),
                    scoring.long_cell(),
                    Cell::number(accuracy),
                ]);
            }
        }
    }
    table
}
