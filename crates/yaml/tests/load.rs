//! What the loader accepts and how it refuses the rest.

use std::collections::BTreeMap;

use repro_yaml::{MAX_BYTES, from_str};
use serde::de::IgnoredAny;

type Tables = BTreeMap<String, BTreeMap<String, f64>>;

#[test]
fn a_bom_and_crlf_change_nothing() {
    let clean = "a: |\n  one\n  two\nb: no\n";
    let parse = |text: &str| from_str::<BTreeMap<String, String>>(text).unwrap();
    assert_eq!(parse(&format!("\u{feff}{}", clean.replace('\n', "\r\n"))), parse(clean));
    assert_eq!(parse(clean)["b"], "no");
}

#[test]
fn merges_chain_and_local_keys_win() {
    let text = "a: &a {x: 1, y: 2e-4}\nb: &b {x: 3, <<: *a}\nc: {<<: [*b, *a], y: 5}\n";
    let tables: Tables = from_str(text).unwrap();
    assert_eq!([tables["b"]["x"], tables["b"]["y"]], [3.0, 2e-4]);
    assert_eq!([tables["c"]["x"], tables["c"]["y"]], [3.0, 5.0]);
}

#[test]
fn errors_name_the_line_and_the_key() {
    let cases = [
        ("a:\n  x: 1\n  x: 2\n", "line 3: a: duplicate key `x`"),
        ("a:\n  x: 1\n\n  y: [2]\n", "line 4: a.y: invalid type: sequence"),
        ("a:\n  x: 1\n y: 2\n", "line 3: did not find expected key"),
        ("a:\n  <<: 1\n", "line 2: a: `<<` takes a map"),
    ];
    for (text, expected) in cases {
        let error = from_str::<Tables>(text).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut laughs = String::from("a0: &a0 [x, x, x, x, x, x, x, x, x]\n");
    for n in 1..12 {
        laughs += &format!("a{n}: &a{n} [{}]\n", format!("*a{}, ", n - 1).repeat(9));
    }
    let wide = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(1000));
    let cases = [
        (laughs, "aliases"),
        (wide, "aliases"),
        ("[\"]\", ".repeat(200_000), "nested deeper"),
        ("- ".repeat(100), "nested deeper"),
        ("#".repeat(MAX_BYTES + 1), "larger than"),
    ];
    for (text, expected) in cases {
        let error = from_str::<IgnoredAny>(&text).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
