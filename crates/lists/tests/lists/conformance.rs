//! Agreement with the reference interpreters, and round trips of every spelling.
//!
//! The fixtures are random programs with the results of ExeDec's interpreter (DeepCoder) and of
//! the SAD authors' statement runner (LambdaBeam).

use std::path::PathBuf;

use sad_domain::{Domain, Tokens};
use sad_lists::{DeepCoder, LambdaBeam, Lists, State, Value};

/// Checks every line and returns how many there were.
fn check<const B: bool>(lines: &str) -> usize {
    for line in lines.lines() {
        let task: serde_json::Value = serde_json::from_str(line).unwrap();
        let mut inputs = Vec::new();
        for (index, input) in task["inputs"].as_array().unwrap().iter().enumerate() {
            let state: State = input.as_str().unwrap().parse().unwrap();
            assert_eq!(&state.to_string(), input);
            let text = task["program"].as_str().unwrap();
            let program = Lists::<B>::parse_program(&state, text).unwrap();
            let output = Lists::<B>::run(&state, &program).map(|value| value.to_string());
            assert_eq!(output.as_deref(), task["outputs"][index].as_str(), "{line}");
            check_round_trips::<Lists<B>>(state, &program);
            inputs.push(state);
        }
        let mut bytes = vec![0; Lists::<B>::INPUT_BYTES];
        Lists::<B>::pack_inputs(&inputs[..3], &mut bytes);
        assert_eq!(Lists::<B>::unpack_inputs(&bytes).unwrap(), inputs[..3]);
    }
    lines.lines().count()
}

fn check_round_trips<D: Tokens<State = State, Value = Value>>(
    mut state: State,
    program: &[D::Statement],
) {
    assert_eq!(D::parse_program(&state, &D::format_program(&state, program)).unwrap(), program);
    for statement in program {
        let mut bytes = vec![0; D::STATEMENT_BYTES];
        D::pack_statement(statement, &mut bytes);
        assert_eq!(D::unpack_statement(&bytes).as_ref(), Some(statement));
        let tokens = D::statement_tokens(&state, statement);
        assert_eq!(D::statement_from_tokens(&state, &tokens).as_ref(), Some(statement));
        let Some(value) = D::evaluate(&state, statement) else { return };
        assert_eq!(D::value_from_tokens(&D::value_tokens(&value)), Some(value));
        state = state.with(value).unwrap();
        assert_eq!(D::state_tokens(&state).len(), state.to_string().split(' ').count());
    }
}

#[test]
fn the_fixtures_agree() {
    assert_eq!(check::<false>(include_str!("fixtures/deepcoder.jsonl")), 100);
    assert_eq!(check::<true>(include_str!("fixtures/lambdabeam.jsonl")), 100);
}

#[test]
fn vocabularies_have_the_papers_sizes() {
    assert_eq!((DeepCoder::VALUE_VOCABULARY, LambdaBeam::VALUE_VOCABULARY), (153, 147));
    assert_eq!(DeepCoder::value_tokens(&Value::Int(50)), [152]);
    assert_eq!(DeepCoder::value_from_tokens(&[153]), None);
    assert_eq!(
        DeepCoder::state_tokens(&"x0 = 1 | x1 = 2".parse().unwrap())[3],
        DeepCoder::SEPARATOR
    );
}

#[test]
#[ignore = "reads the reference data"]
fn reference_programs_agree() {
    let data = PathBuf::from(std::env::var_os("SAD_REFERENCE_DATA").expect("SAD_REFERENCE_DATA"));
    let read = |path| std::fs::read_to_string(path).unwrap();
    assert_eq!(check::<false>(&read(data.join("conformance/deepcoder.jsonl"))), 1500);
    assert_eq!(check::<true>(&read(data.join("conformance/lambdabeam.jsonl"))), 1500);
    let splits = data.join("exedec/deepcoder").read_dir().unwrap();
    assert_eq!(splits.map(|file| check::<false>(&read(file.unwrap().path()))).sum::<usize>(), 3000);
}
