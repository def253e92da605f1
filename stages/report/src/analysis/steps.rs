//! What methods do on single steps: the accuracy paradox and the controls that explain it.

use sad_tables::{Cell, Kind, Table};

use super::{DOMAIN, METHOD, PERCENT, SCORING, SEEDS, SPLIT};
use crate::names::{BLIND, Name, SAD, SYNTHESIZER, Scoring};
use crate::seeds::share;
use crate::study::{Domain, Runs, StepFlag, Study};

pub const DECOMPOSITION: (&str, StepFlag) = ("decomposition", |step| step.decomposed);
pub const SYNTHESIS: (&str, StepFlag) = ("synthesis", |step| step.synthesized);

/// Each domain, method and split that has results for single steps.
fn rows(study: &Study) -> impl Iterator<Item = (&Domain, &Name, &Runs, &Name)> {
    let methods = study.methods().filter(|(.., runs)| runs.has_steps());
    methods.flat_map(|(d, method, runs)| d.splits.iter().map(move |split| (d, method, runs, split)))
}

fn accuracies(runs: &Runs, split: &Name) -> [Cell; 2] {
    [DECOMPOSITION, SYNTHESIS].map(|(_, flag)| runs.steps(split, |_| true, flag).spread())
}

pub fn paradox(study: &Study) -> Table {
    let mut table = Table::new(
        "paradox",
        "Decomposition and synthesis accuracy",
        "Steps of ground-truth programs, in % (mean ± sample SD over seeds). Decomposition: the \
         true subgoal is anywhere in the decomposer's beam. Synthesis: given the decomposer's \
         first choice, a statement in the synthesizer's beam gives the true subgoal.",
        vec![
            DOMAIN,
            METHOD,
            SPLIT,
            PERCENT.column("decomposition", "Decomposition"),
            PERCENT.column("synthesis", "Synthesis"),
        ],
    )
    .across(&["split"]);
    for (domain, method, runs, split) in rows(study) {
        let keys = [domain.name.cell(), method.cell(), split.long_cell()];
        table.push(keys.into_iter().chain(accuracies(runs, split)));
    }
    table
}

/// Whether SAD is more than the synthesizer alone, in one short table for the report's front.
pub fn copying(study: &Study) -> Table {
    let (mean, lead) = (Kind::Number(1), Kind::Interval(1));
    let mut table = Table::new(
        "copying",
        "Copying the target, and the synthesizer alone",
        "Means over seeds. Copies: the steps before the last where the first-choice subgoal is the \
         target, in %. SAD, Blind, Alone: task accuracy under visible-only scoring, in %. Lead: SAD's task \
         accuracy minus Alone's, in points, with its 95% interval. Blind is solver-blind, and \
         Alone the synthesizer alone.",
        vec![
            DOMAIN,
            SPLIT,
            mean.column("sad_copies", "SAD copies"),
            mean.column("blind_copies", "Blind copies"),
            mean.column("sad_solves", "SAD"),
            mean.column("blind_solves", "Blind"),
            mean.column("alone_solves", "Alone"),
            lead.column("lead_visible", "Lead, visible"),
            lead.column("lead_hidden", "Lead, hidden"),
        ],
    );
    let absent = Runs::default();
    for (domain, split) in study.splits() {
        let [sad, blind, alone] =
            [SAD, BLIND, SYNTHESIZER].map(|method| domain.runs(method).unwrap_or(&absent));
        let copies = [sad, blind].map(|runs| runs.steps(split, |s| !s.last, |s| s.copied));
        let solves = [sad, blind, alone].map(|runs| runs.accuracy(split, Scoring::Visible));
        let means = copies.iter().chain(&solves).map(|values| Cell::number(values.mean()));
        let leads = Scoring::BOTH.map(|s| sad.accuracy(split, s).minus(&alone.accuracy(split, s)));
        leads.iter().for_each(|lead| table.note(lead.caveat()));
        let keys = [domain.name.cell(), split.cell()].into_iter();
        table.push(keys.chain(means).chain(leads.map(|lead| lead.interval())));
    }
    table
}

pub fn ablation(study: &Study) -> Table {
    let mut table = Table::new(
        "ablation",
        "The L_sup ablation",
        "SAD with and without its supervised loss, among the other methods, in % (mean ± sample \
         SD over seeds). Solver-blind has the supervised loss alone.",
        vec![
            DOMAIN,
            METHOD,
            SPLIT,
            PERCENT.column("decomposition", "Decomposition"),
            PERCENT.column("synthesis", "Synthesis"),
            PERCENT.column("task_visible", "Task, visible"),
            PERCENT.column("task_hidden", "Task, hidden"),
        ],
    );
    for (domain, method, runs, split) in rows(study) {
        let keys = [domain.name.cell(), method.cell(), split.cell()];
        let tasks = Scoring::BOTH.map(|scoring| runs.accuracy(split, scoring).spread());
        table.push(keys.into_iter().chain(accuracies(runs, split)).chain(tasks));
    }
    table
}

/// Every step metric: over all steps, over those before the last, and over last steps.
pub fn details(study: &Study) -> [Table; 3] {
    let flags: [StepFlag; 5] = [
        |step| step.copied,
        DECOMPOSITION.1,
        |step| step.decomposed_first,
        SYNTHESIS.1,
        |step| step.synthesized_from_truth,
    ];
    let kinds: [(&str, &str, StepFlag); 3] = [
        ("all-steps", "Copying and accuracy on all steps", |_| true),
        ("other-steps", "Copying and accuracy on steps before the last", |step| !step.last),
        ("last-steps", "Copying and accuracy on last steps", |step| step.last),
    ];
    kinds.map(|(name, title, among)| {
        let mut table = Table::new(
            name,
            title,
            "In % (mean ± sample SD over seeds). Copies: the first-choice subgoal is the target. \
             In beam, Top-1: the true subgoal is in the decomposer's beam, or is its first \
             choice. Given truth: synthesis accuracy from the true subgoal.",
            vec![
                DOMAIN,
                METHOD,
                SPLIT,
                PERCENT.column("copy_rate", "Copies"),
                PERCENT.column("decomposition", "In beam"),
                PERCENT.column("decomposition_top1", "Top-1"),
                PERCENT.column("synthesis", "Synthesis"),
                PERCENT.column("synthesis_from_truth", "Given truth"),
                PERCENT.csv_only("share_of_steps"),
            ],
        );
        for (domain, method, runs, split) in rows(study) {
            let keys = [domain.name.cell(), method.cell(), split.cell()];
            let values = flags.map(|flag| runs.steps(split, among, flag).spread());
            let share = runs.steps(split, |_| true, among).spread();
            table.push(keys.into_iter().chain(values).chain([share]));
        }
        table
    })
}

pub fn unreachable(study: &Study) -> Table {
    let mut table = Table::new(
        "unreachable-subgoals",
        "Unreachable subgoals in failed tasks",
        "Of the best-scoring subgoals at each step of a failed search, those that no single \
         statement gives, in % (mean ± sample SD over seeds).",
        vec![
            DOMAIN,
            METHOD,
            SPLIT,
            SCORING,
            PERCENT.column("unreachable", "Unreachable"),
            PERCENT.csv_only("first_unreachable"),
            SEEDS,
        ],
    )
    .across(&["split", "scoring"]);
    for (domain, method, runs, split) in rows(study) {
        for scoring in Scoring::BOTH {
            let all = runs.measure(split, |run| {
                let failed = run.tasks.iter().filter(|task| !task.solved(scoring));
                share(failed.flat_map(|task| &task.reachable).map(|reachable| !reachable))
            });
            let first = runs.measure(split, |run| {
                let failed = run.tasks.iter().filter(|task| !task.solved(scoring));
                share(failed.filter_map(|task| task.reachable.first()).map(|reachable| !reachable))
            });
            let keys = [domain.name.cell(), method.cell(), split.long_cell(), scoring.long_cell()];
            let values = [all.spread(), first.spread(), Cell::count(all.seeds())];
            table.push(keys.into_iter().chain(values));
        }
    }
    table
}
