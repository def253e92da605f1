//! Input that would give a wrong number is refused, with its place and cause.

use crate::project::json_lines;
use crate::values::{project, tasks};

#[track_caller]
fn assert_says(error: String, expected: &str) {
    assert!(error.contains(expected), "{error}");
}

#[test]
fn results_must_be_whole_and_comparable() {
    let sad = ("sad", 1, "hh..");
    assert_says(project(&[sad, sad]).error("t-tests"), "results/0 and results/1 both hold `sad`");
    let fewer = project(&[sad, ("exedec", 1, "hh.")]);
    assert_says(fewer.error("t-tests"), "has other tasks than results/0 (3 against 4)");
    assert_says(
        project(&[("sad", 1, "hh...")]).error("tables"),
        "no folder in --tests has the deepcoder",
    );

    let (project, rows) = (project(&[sad]), json_lines(&tasks("sad", 1, "hh..")));
    project.write("results/0/tasks.jsonl", &rows[..rows.len() - 9]);
    assert_says(project.error("t-tests"), "results/0/tasks.jsonl, line 4: EOF");
    project.write("results/0/tasks.jsonl", &rows.repeat(2));
    assert_says(project.error("t-tests"), "results/0: task 0 appears twice");
}

#[test]
fn tables_from_another_run_are_refused() {
    let mut project = project(&[("sad", 1, "hh.."), ("solver-blind", 1, "h...")]);
    project.build(&["t-tests"]);
    project.overrides.push("a=1".into());
    assert_says(project.error("claims"), "t-tests.csv was built with overrides ``, not `a=1`");
    assert_says(project.error("report"), "paper/quick/t-tests is from another run");
}

#[test]
fn a_claim_reads_only_its_evidence() {
    let mut project = project(&[("sad", 1, "hh.."), ("exedec", 1, "h...")]);
    project.build(&["t-tests"]);
    project.claims = project.path("claims.yaml");
    for (measure, expected) in [
        ("column: seeds, cases: [{}]", "claim X, `A`: `seeds` is not in the evidence"),
        ("column: accuracy, cases: [{}]", "selects 2 rows, not one"),
        ("column: accuracy, cases: [{metod: sad}]", "no column `metod`"),
        (
            "column: accuracy, cases: [{}], tests: [{of: interval, above: 0}]",
            "needs `accuracy_low`",
        ),
        ("column: accuracy, cases: [{}], tests: [{within: 1}]", "needs a `published` number"),
        ("column: accuracy, cases: [{}], tests: [{scale: paper}]", "a test needs `above`"),
        ("column: accuracy, cases: [{}], tests: [{over: 1}]", "unknown field `over`"),
    ] {
        let evidence = "{file: paper/quick/t-tests/task-accuracy.csv, row: {}, column: accuracy}";
        let claim =
            format!("id: X, text: T, evidence: [{evidence}], measures: [{{what: A, {measure}}}]");
        project.write("claims.yaml", &format!("[{{{claim}}}]"));
        assert_says(project.error("claims"), expected);
    }
}
