//! The enumerator against counts made with ExeDec's interpreter.

use sad_lists::State;
use sad_lists_symbolic::{Counts, count, count_scalar};

fn cases(lines: &str) -> Vec<(Vec<State>, Counts)> {
    let case = |line| {
        let json: serde_json::Value = serde_json::from_str(line).unwrap();
        let inputs = json["inputs"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
        let counts = |name: &str| serde_json::from_value(json[name].clone()).unwrap();
        let counts = Counts { all: counts("all"), distinct: counts("distinct") };
        (crate::states(&inputs.collect::<Vec<_>>()), counts)
    };
    lines.lines().map(case).collect()
}

fn check(lines: &str) {
    let cases = cases(lines);
    assert_eq!(cases.len(), 5);
    for (inputs, expected) in cases {
        assert_eq!(count(&inputs, 4), expected);
        assert_eq!(count_scalar(&inputs, 3), count(&inputs, 3));
    }
}

#[test]
fn counts_agree_with_the_fixture() {
    check(include_str!("counts.jsonl"));
}

#[test]
#[ignore = "reads the reference data"]
fn reference_counts_agree() {
    let data = std::env::var("SAD_REFERENCE_DATA").expect("SAD_REFERENCE_DATA");
    check(&std::fs::read_to_string(data + "/conformance/deepcoder-search.jsonl").unwrap());
}

#[test]
fn repeated_examples_add_no_columns_and_leave_none_distinct() {
    let (inputs, expected) = cases(include_str!("counts.jsonl")).remove(0);
    let counts = count(&inputs.repeat(3), 3);
    assert_eq!(counts, Counts { all: expected.all[..3].to_vec(), distinct: vec![0; 3] });
}
