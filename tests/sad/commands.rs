//! The commands that people run by hand on task files.

use tempfile::TempDir;

use crate::common::{refusal, sad, succeed};

const SORTED: &str = r#"{"index": 4, "inputs": ["x0 = [ 3 1 2 ]", "x0 = [ 9 4 ]"], "outputs": ["[ 1 2 3 ]", "[ 4 9 ]"]"#;

fn with_tasks(text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tasks.jsonl"), text).unwrap();
    folder
}

fn output(words: &str, tasks: &str) -> String {
    succeed(sad(with_tasks(tasks).path(), words).arg("tasks.jsonl"))
}

#[test]
fn exec_prints_null_where_a_program_fails() {
    let task = r#"{"index": 0, "inputs": ["x0 = [ 3 ]", "x0 = [ ]"], "program": "x0 = INPUT | x1 = Head x0"}"#;
    assert_eq!(output("exec --domain deepcoder", task), "{\"index\":0,\"outputs\":[\"3\",null]}\n");
}

#[test]
fn enumerate_counts_the_values_of_each_length() {
    // The counts are those of ExeDec's enumerator.
    let task = r#"{"index": 0, "inputs": ["x0 = [ 5 8 1 ]", "x0 = [ 2 ]", "x0 = [ 5 2 ]"]}"#;
    let counts = output("enumerate --domain deepcoder --max-length 2", task);
    assert_eq!(counts, "{\"index\":0,\"all\":[27,274],\"distinct\":[21,235]}\n");
}

#[test]
fn solving_by_enumeration_needs_no_models_and_never_reads_the_program() {
    let tasks = format!("{SORTED}, \"program\": 7}}\n");
    for domain in ["deepcoder", "lambdabeam"] {
        let solved = output(&format!("solve --domain {domain} --method enumerate"), &tasks);
        assert_eq!(solved, "{\"index\":4,\"program\":\"x0 = INPUT | x1 = Sort x0\"}\n");
    }
    let unsolved = output("solve --domain deepcoder --method enumerate --budget 1", &tasks);
    assert_eq!(unsolved, "{\"index\":4,\"program\":null}\n");

    let strings = r#"{"index": 0, "inputs": ["ab cd", "x yz"], "outputs": ["AB CD", "X YZ"]}"#;
    // Ids 8 and 111 are ToCase and ALL_CAPS.
    assert_eq!(
        output("solve --domain robustfill --method enumerate", strings),
        "{\"index\":0,\"program\":\"8 111\"}\n"
    );
}

#[test]
fn mistakes_are_named() {
    let good = format!("{SORTED}}}\n");
    let bad = format!("{good}{}\n", good.replace("4,", "5,").replace("9 4", "99 4"));
    for (words, tasks, cause) in [
        ("solve --domain deepcoder --method enumerate", &bad, "tasks.jsonl:2"),
        (
            "solve --domain deepcoder --method enumerate",
            &bad,
            "`99` is not an integer from -50 to 50",
        ),
        ("solve --domain deepcoder --method sad", &good, "run `./repro run all --profile quick`"),
        ("exec --domain deepcoder", &good, "program"),
        ("exec --domain lists", &good, "deepcoder, lambdabeam, robustfill"),
    ] {
        let message = refusal(sad(with_tasks(tasks).path(), words).arg("tasks.jsonl"));
        assert!(message.contains(cause), "{message}");
    }
}
