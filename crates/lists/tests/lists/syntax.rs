//! What is accepted, and what the refusals say.

use sad_domain::{Domain, Example};
use sad_lists::{DeepCoder, LambdaBeam, State, Value};

fn state(text: &str) -> State {
    text.parse().unwrap()
}

#[test]
fn spacing_and_commas_do_not_matter() {
    for text in ["x0=[3,-1]|x1=2", " x0 = [3 -1] |\tx1 = +2 ", "x0 = [3, -1] | x1 = 2"] {
        assert_eq!(state(text).to_string(), "x0 = [ 3 -1 ] | x1 = 2");
    }
}

#[test]
fn bad_states_name_the_cause() {
    for (text, cause) in [
        ("", "expected `NAME = ...`"),
        ("y = 1", "`y` is not a name"),
        ("x0 = 1 | x0 = 2", "`x0` is bound twice"),
        ("x0 = 51", "`51` is not an integer from -50 to 50"),
        ("x0 = [ 1 -128 ]", "`-128` is not an integer"),
        ("x0 = [ 1.5 ]", "`1.5` is not an integer"),
        ("x0 = [ 1 2", "does not end with `]`"),
        ("x0 = [ 1 2 3 4 5 6 ]", "6 elements; the limit is 5"),
    ] {
        let error = text.parse::<State>().unwrap_err().0;
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn bad_programs_name_the_cause() {
    fn check<D: Domain<State = State>>(rest: &str, cause: &str) {
        let text = format!("x0 = INPUT | x1 = INPUT{rest}");
        let error = D::parse_program(&state("x0 = [ 1 ] | x1 = 2"), &text).unwrap_err().0;
        assert!(error.contains(cause), "{text}: {error}");
    }
    check::<DeepCoder>("", "no statement");
    check::<DeepCoder>(" | x2 = INPUT | x3 = Sum x0", "3 INPUT lines");
    check::<DeepCoder>(" | x2 = Filter (+1) x0", "Filter takes one of (>0)");
    check::<DeepCoder>(" | x2 = Add x1 x1", "`Add` is not an operation of deepcoder");
    check::<DeepCoder>(" | x2 = Sum x1", "`x1` has type int, not list");
    check::<DeepCoder>(" | x2 = Sum x2", "`x2` is not an earlier variable");
    check::<DeepCoder>(" | x2 = Sum x0 x0", "one argument too many");
    check::<DeepCoder>(" | x2 = Take x1", "an argument is missing");
    check::<LambdaBeam>(" | x2 = Take 2 x0", "`2` is not an earlier variable");
    check::<LambdaBeam>(" | x2 = Map Add 6 x0", "literal from -5 to 5");
    check::<LambdaBeam>(" | x2 = ZipWith Square x0 x0", "not `Square`");
}

#[test]
fn normalising_renames_inputs_that_agree() {
    let mut inputs = [state("x7 = 1 | x0 = [ ]"), state("x7 = 2 | x0 = [ 3 ]")];
    assert_eq!(inputs[0].names()[..4], [7, 0, 1, 2]);
    DeepCoder::normalise(&mut inputs).unwrap();
    assert_eq!(inputs[1], state("x0 = 2 | x1 = [ 3 ]"));
    for other in ["x0 = [ ] | x1 = 2", "x0 = 1", "x1 = 1 | x0 = 2"] {
        assert!(DeepCoder::normalise(&mut [state("x0 = 1 | x1 = 2"), state(other)]).is_err());
    }
}

#[test]
fn a_solution_takes_one_to_nine_steps() {
    let mut example = Example::<DeepCoder> { state: state("x0 = 1"), target: Value::Int(1) };
    assert!(!DeepCoder::is_solved(&example));
    for _ in 0..DeepCoder::max_steps(&example.state) {
        example = DeepCoder::advance(&example, &Value::Int(1)).unwrap();
        assert!(DeepCoder::is_solved(&example));
    }
    assert_eq!(DeepCoder::advance(&example, &Value::Int(1)), None);
}

#[test]
fn foreign_bytes_do_not_unpack() {
    for byte in [0, 0x80, 0xff] {
        assert_eq!(DeepCoder::unpack_inputs(&[byte; DeepCoder::INPUT_BYTES]), None);
        assert_eq!(DeepCoder::unpack_statement(&[byte; DeepCoder::STATEMENT_BYTES]), None);
    }
}
