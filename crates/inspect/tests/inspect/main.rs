//! What the two commands print.

use std::path::Path;

use sad_inspect::{enumerate, exec};
use sad_lists::DeepCoder;

fn printed(
    text: &str,
    command: impl Fn(&Path, &mut Vec<u8>) -> anyhow::Result<()>,
) -> anyhow::Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, text)?;
    let mut out = Vec::new();
    command(file.path(), &mut out)?;
    Ok(String::from_utf8(out)?)
}

#[test]
fn exec_prints_null_where_a_program_fails() {
    let text = r#"{"index":7,"inputs":["x0 = [4, 1]","x0 = []"],"program":"x0=INPUT|x1=Head x0"}"#;
    let out = printed(text, exec::<DeepCoder>).unwrap();
    assert_eq!(out, "{\"index\":7,\"outputs\":[\"4\",null]}\n");
}

#[test]
fn enumerate_prints_counts_by_length() {
    let text = r#"{"inputs": ["x0 = [ 5 8 1 ]", "x0 = [ 2 ]", "x0 = [ 5 2 ]"]}"#;
    let out = printed(text, |path, out| enumerate(path, 2, out)).unwrap();
    assert_eq!(out, "{\"index\":0,\"all\":[27,274],\"distinct\":[21,235]}\n");
    let error = printed(text, |path, out| enumerate(path, 6, out)).unwrap_err();
    assert_eq!(error.to_string(), "--max-length is 6; it must be from 1 to 5");
}

#[test]
fn enumerate_refuses_a_count_that_would_not_fit_in_memory() {
    let text = r#"{"inputs": ["x0 = [ 5 8 1 ] | x1 = [ 2 ] | x2 = [ 5 2 ]"]}"#;
    let error = printed(text, |path, out| enumerate(path, 5, out)).unwrap_err();
    assert!(error.to_string().ends_with("add up to 8; past length 2 the limits are 16 and 7"));
}
