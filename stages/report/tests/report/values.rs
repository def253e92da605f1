//! Tables from results small enough to work out on paper.

use sad_results::*;
use serde_json::json;

use crate::project::{Project, TABLE_STAGES};

fn run(method: &str, seed: u64) -> Run {
    Run { domain: "deepcoder".into(), split: "in-distribution".into(), method: method.into(), seed }
}

fn program(primitives: &[&str]) -> Vec<ShownStep> {
    let step = |p: &&str| ShownStep {
        statement: p.to_string(),
        primitives: vec![p.to_string()],
        values: vec![],
    };
    primitives.iter().map(step).collect()
}

/// A letter for each task: `h` passes the hidden pair, `v` only the visible ones, `.` neither.
/// Task i has i + 1 steps of Sort as its ground truth, and every solution is Sort then Map.
pub fn tasks(method: &str, seed: u64, outcomes: &str) -> Vec<TaskResult> {
    let tasks = outcomes.chars().enumerate().map(|(index, outcome)| TaskResult {
        run: run(method, seed),
        index,
        length: index + 1,
        program: (outcome != '.').then(|| program(&["Sort", "Map"])),
        visible: outcome != '.',
        hidden: outcome == 'h',
        subgoals: vec![vec![format!("goal {index}")], vec![]],
        reachable: vec![index != 2, true],
    });
    tasks.collect()
}

pub fn project(runs: &[(&str, u64, &str)]) -> Project {
    let mut project = Project::new();
    for &(method, seed, outcomes) in runs {
        // Copies the target on all but task 3, and is right just where that is the true subgoal.
        let steps = (0..4).flat_map(|index| (0..=index).map(move |step| (index, step)));
        let steps = steps.map(|(index, step)| StepResult {
            run: run(method, seed),
            index,
            step,
            last: step == index,
            decomposed: step == index,
            decomposed_first: step == index && index < 3,
            copied: index < 3,
            synthesized: step == 0 || step == index,
            synthesized_from_truth: true,
        });
        project.add_results(&tasks(method, seed, outcomes), &steps.collect::<Vec<_>>());
    }
    let shown =
        |length| json!({"inputs": [], "outputs": [], "program": program(&vec!["Sort"; length])});
    let tasks: Vec<_> = (1..=4).map(shown).collect();
    let set =
        json!({"domain": "deepcoder", "split": "in-distribution", "grammar": "", "tasks": tasks});
    project.write(&format!("tests/{DESCRIPTION_FILE}"), &set.to_string());
    project.inputs[1].push(project.path("tests"));
    project
}

/// Checks a table's column in the rows that have the keys.
#[track_caller]
fn check(project: &Project, cases: &[(&str, &str, &str, &str)]) {
    for &(table, keys, column, expected) in cases {
        let found = project.column(table, &keys.split(' ').collect::<Vec<_>>(), column);
        assert_eq!(found.join(" "), expected, "{table}: {column} of {keys}");
    }
}

#[test]
fn tests_pair_by_seed() {
    let project = project(&[
        ("sad", 1, "hhv."),
        ("sad", 2, "hhhh"),
        ("sad", 3, "hv.."),
        ("sad", 4, "...."),
        ("solver-blind", 3, "hh.."),
        ("solver-blind", 2, "h..."),
        ("solver-blind", 1, "h..."),
        ("enumerate", 0, "h..."),
    ]);
    project.build(&["t-tests"]);
    check(
        &project,
        &[
            ("t-tests/task-accuracy", "sad", "accuracy", "56.25 43.75"),
            ("t-tests/task-accuracy", "enumerate visible", "accuracy_sd", ""),
            ("t-tests/t-tests", "visible", "seeds", "3"),
            ("t-tests/t-tests", "visible", "method_mean", "75"),
            ("t-tests/t-tests", "visible", "relative_gain", "125"),
            // SciPy 1.17.1: `ttest_rel([75, 100, 50], [25, 25, 50])`.
            ("t-tests/t-tests", "visible", "t", "1.88982237"),
            ("t-tests/t-tests", "visible", "p", "0.199359231"),
            ("t-tests/t-tests", "visible", "difference_low", "-53.1979092"),
            ("t-tests/control-tests", "enumerate", "difference", "31.25 18.75"),
            ("t-tests/control-tests", "enumerate", "seeds", "4 4"),
        ],
    );
}

#[test]
fn analyses_count_what_they_say() {
    let project =
        project(&[("sad", 1, "hhvh"), ("solver-blind", 1, "hh.."), ("gt-oracle", 1, "hv..")]);
    project.build(&TABLE_STAGES);
    check(
        &project,
        &[
            ("tables/paradox", "sad", "decomposition", "40"),
            ("tables/paradox", "sad", "synthesis", "70"),
            ("tables/all-steps", "sad", "decomposition_top1", "30"),
            ("tables/other-steps", "sad", "copy_rate", "50"),
            ("tables/copying", "deepcoder", "sad_copies", "50"),
            ("tables/copying", "deepcoder", "blind_solves", "50"),
            ("tables/copying", "deepcoder", "lead_visible", ""),
            ("tables/last-steps", "sad", "copy_rate", "75"),
            ("tables/unreachable-subgoals", "solver-blind", "unreachable", "25 25"),
            ("tables/unreachable-subgoals", "sad", "unreachable", " 50"),
            ("tables/accuracy-by-length", "sad hidden", "accuracy", "100 100 0 100"),
            ("tables/gap-trend", "deepcoder", "slope", "40 30"),
            ("tables/overlap", "deepcoder", "sad_only", "2 2"),
            ("tables/overlap", "deepcoder", "neither", "0 1"),
            ("tables/sad-only", "deepcoder", "shorter", "100 50"),
            ("tables/sad-only", "deepcoder", "same_length", "0 50"),
            ("tables/primitives", "visible", "excess", "2 -5"),
            ("tables/failure-cases", "deepcoder", "unreachable", "1 0"),
            ("tables/failure-cases", "deepcoder", "shorter", "2 1"),
            ("tables/worked-unreachable", "(unreachable)", "values", "goal 2 goal 2"),
            ("tables/failure-cases", "deepcoder", "sad_unreachable_too", "1 0"),
            ("tables/published", "sad task in-distribution", "published", "74"),
            ("tables/published", "sad task in-distribution", "ours_hidden", "75"),
        ],
    );
    assert!(
        project.read("tables/worked-shorter.md").contains("task 3, seed 1. SAD's program passes")
    );
}

#[test]
fn training_tables_read_curves_and_summaries() {
    let mut project = project(&[]);
    for (model, operations) in [("sad", 5e12), ("solver-blind", 4e12)] {
        let summary = json!({"domain": "deepcoder", "model": model, "seed": 1, "architecture": "paper",
            "role": "decomposer", "parameters": 1, "steps": 60000, "records": 1, "operations": operations});
        project.write(&format!("{model}/summary.json"), &summary.to_string());
        let curve = "step,accuracy,synthesizer_loss,synthesizer_accuracy\n\
                     40000,0.1,2,0.5\n50000,0.8,3,0.1\n60000,0.7,1.5,0.75\n";
        project.write(&format!("{model}/curve.csv"), curve);
        project.inputs[2].push(project.path(model));
    }
    project.build(&TABLE_STAGES);
    check(
        &project,
        &[
            ("ablation/training", "sad", "lowest_from_50k", "70"),
            ("ablation/training", "sad", "highest_from_50k", "80"),
            ("ablation/training", "sad", "synthesis_change", "25"),
            ("ablation/training", "sad", "loss_change", "-0.5"),
            ("tables/training-cost", "deepcoder", "overhead", "25 0"),
        ],
    );
}

#[test]
fn scorings_that_disagree_leave_a_claim_open() {
    let mut project = project(&[("sad", 1, "vvv.")]);
    let claims = "\u{feff}- id: half\r\n  text: More than half.\r\n\r\n  evidence:\r\n\
        \x20 - file: paper/${{ profile }}/t-tests/task-accuracy.csv\r\n\
        \x20   row: {method: sad, seeds: 1}\r\n    column: accuracy\r\n\
        \x20 measures: [{what: A, column: accuracy, cases: [{seeds: 1}], tests: [{above: 50}]}]\r\n";
    project.write("claims.yaml", claims);
    project.claims = project.path("claims.yaml");
    project.build(&["t-tests", "claims"]);
    check(
        &project,
        &[
            ("claims/verdicts", "half", "verdict", "inconclusive"),
            ("claims/verdicts", "half", "remark", "Visible only: holds. Hidden pair: fails."),
        ],
    );
}

#[test]
fn a_missed_precondition_leaves_only_its_own_cases_open() {
    let mut project = project(&[("sad", 1, "hhh."), ("exedec", 1, "v...")]);
    project.claims = project.path("claims.yaml");
    project.build(&["t-tests"]);
    let judge = |floor: u32, bound: u32, outcomes: &str, remark: &str| {
        let cases = "column: accuracy, cases: [{method: sad}, {method: exedec}]";
        let claims = format!(
            "- {{id: C, text: T, measures: [{{what: A, {cases}, tests: [{{above: {bound}}}]}}, \
             {{what: B, {cases}, tests: [{{above: {floor}}}], precondition_by: [method]}}], \
             evidence: [{{file: paper/quick/t-tests/task-accuracy.csv, row: {{}}, column: accuracy}}]}}"
        );
        project.write("claims.yaml", &claims);
        project.build(&["claims"]);
        let values = ("claims/claim-values", "A", "outcome", outcomes);
        check(&project, &[values, ("claims/verdicts", "C", "remark", remark)]);
    };
    judge(30, 50, "holds holds inconclusive inconclusive", "A precondition is not met.");
    judge(30, 90, "fails fails inconclusive inconclusive", "");
    let split = "Visible only: fails. Hidden pair: inconclusive.";
    judge(5, 50, "holds holds fails inconclusive", split);
}
