//! Task files round-trip, survive the ways people save them, and name what is wrong.

use sad_domain::Task;
use sad_lists::DeepCoder;
use sad_taskfile::{MAX_LINE_BYTES, read_examples, read_tasks, show_task, write_task};
use tempfile::NamedTempFile;

const LINE: &str = concat!(
    r#"{"index":0,"inputs":["x0 = [ 3 -1 ]","x0 = [ ]"],"outputs":["4","0"],"#,
    r#""program":"x0 = INPUT | x1 = Map (*2) x0 | x2 = Sum x1","#,
    r#""hidden":{"input":"x0 = [ 1 ]","output":"2"}}"#,
);

fn file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

fn tasks(text: &str) -> Vec<(u64, Task<DeepCoder>)> {
    read_tasks(file(text).path()).unwrap()
}

#[test]
fn a_task_is_written_as_it_was_read() {
    let mut bytes = Vec::new();
    write_task(&mut bytes, 0, &tasks(LINE)[0].1).unwrap();
    assert_eq!(String::from_utf8(bytes).unwrap(), format!("{LINE}\n"));
}

#[test]
fn other_ways_of_saving_read_the_same() {
    for text in [
        format!("\u{feff}{LINE}\r\n"),
        format!("\n \r\n{LINE}\n\n"),
        LINE.replace("[ 3 -1 ]", "[3, -1]"),
        LINE.replace(" = ", "=").replace("x0", "x7"),
        LINE.replace(r#""index":0"#, r#""note":[1]"#),
    ] {
        assert_eq!(tasks(&text), tasks(LINE), "{text}");
    }
}

#[test]
fn a_missing_index_is_the_position() {
    let bare = LINE.replace(r#""index":0,"#, "");
    let read = tasks(&format!("{}\n\n{bare}", LINE.replace(":0,", ":9,")));
    assert_eq!([read[0].0, read[1].0], [9, 1]);
}

#[test]
fn examples_are_read_without_a_look_at_the_answers() {
    let text = r#"{"inputs":["x5 = 1"],"outputs":["2"],"program":7,"hidden":"?"}"#;
    let read = read_examples::<DeepCoder>(file(text).path()).unwrap();
    assert_eq!(read[0].1[0].state.to_string(), "x0 = 1");
}

#[test]
fn a_bad_line_gets_file_line_and_cause() {
    let edit = |from, to| LINE.replace(from, to).into_bytes();
    for (bad, cause) in [
        (b"{\"inputs\"".to_vec(), "EOF while parsing an object at column 9"),
        (b"[1]".to_vec(), "one JSON object on each line"),
        (b"\xff\xfe{".to_vec(), "not UTF-8"),
        (vec![b' '; MAX_LINE_BYTES + 1], "longer than the limit"),
        (br#"{"inputs":[]}"#.to_vec(), "`inputs` has 0 examples"),
        (edit("outputs", "output"), "`outputs` is missing"),
        (edit(r#""4","#, ""), "2 inputs but 1 outputs"),
        (edit(r#""4""#, "null"), "`outputs`: invalid type: null"),
        (edit("[ ]", "[ 99 ]"), "`inputs[1]`: `99` is not an integer"),
        (edit("[ 1 ]", "1"), "`hidden.input`: `x0 = 1` does not have the same"),
        (edit("Sum", "Total"), "`program`: in `x2 = Total x1`: `Total` is not an operation"),
        (edit(r#""2""#, r#""3""#), "`program` does not give `3` on `x0 = [ 1 ]`"),
    ] {
        let file = file([LINE.as_bytes(), b"\n\n", &bad].concat());
        let error = read_tasks::<DeepCoder>(file.path()).unwrap_err().to_string();
        assert!(error.starts_with(&format!("{}:3: ", file.path().display())), "{error}");
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_shown_step_has_its_results_and_primitives() {
    let step = show_task(&tasks(LINE)[0].1).program.remove(0);
    assert_eq!(step.statement, "x1 = Map (*2) x0");
    assert_eq!(step.primitives, ["Map", "(*2)"]);
    assert_eq!(step.values, ["[ 6 -2 ]", "[ ]"]);
}

#[test]
fn a_file_without_tasks_is_refused() {
    let error = read_examples::<DeepCoder>(file("\n").path()).unwrap_err();
    assert!(error.to_string().ends_with("holds no tasks"));
}
