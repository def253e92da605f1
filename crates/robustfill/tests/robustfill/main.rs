//! The interpreter against reference results, and the spellings against each other.

use std::path::PathBuf;

use sad_domain::{Domain, Tokens};
use sad_robustfill::{Input, RobustFill, Text};

/// Checks every line of a task file, and gives their number.
fn check_tasks(lines: &str) -> usize {
    for line in lines.lines() {
        let task: serde_json::Value = serde_json::from_str(line).unwrap();
        let strings = |key: &str| task[key].as_array().unwrap().iter().map(|s| s.as_str().unwrap());
        let inputs: Vec<Input> = strings("inputs").map(|s| s.parse().unwrap()).collect();
        let (input, ids) = (&inputs[0], task["program"].as_str().unwrap());
        let program = RobustFill::parse_program(input, ids).unwrap();
        for (input, output) in inputs.iter().zip(strings("outputs")) {
            let result = RobustFill::run(input, &program).unwrap();
            assert_eq!(result.to_string(), output, "{line}");
            let tokens = RobustFill::value_tokens(&result);
            assert_eq!(RobustFill::value_from_tokens(&tokens), Some(result));
        }
        assert_eq!(RobustFill::format_program(input, &program), ids);
        for &step in &program {
            assert_eq!(RobustFill::parse_program(input, &step.to_string()), Ok(vec![step]));
            let tokens = RobustFill::statement_tokens(input, &step);
            assert_eq!(RobustFill::statement_from_tokens(input, &tokens), Some(step));
            assert_eq!(RobustFill::statement_from_tokens(input, &tokens[1..]), None);
            let mut bytes = [0xff; RobustFill::STATEMENT_BYTES];
            RobustFill::pack_statement(&step, &mut bytes);
            assert_eq!(RobustFill::unpack_statement(&bytes), Some(step));
        }
    }
    lines.lines().count()
}

/// The fixture's outputs come from ExeDec's interpreter.
#[test]
fn agrees_with_a_sample_of_reference_results() {
    assert_eq!(check_tasks(include_str!("conformance.jsonl")), 100);
}

#[test]
#[ignore = "reads the reference data"]
fn reference_results_all_agree() {
    let data = PathBuf::from(std::env::var_os("SAD_REFERENCE_DATA").expect("SAD_REFERENCE_DATA"));
    let files = data.join("exedec/robustfill").read_dir().unwrap().map(|file| file.unwrap().path());
    for file in files.chain([data.join("conformance/robustfill.jsonl")]) {
        assert!(check_tasks(&std::fs::read_to_string(file).unwrap()) >= 500);
    }
}

fn run(program: &str, input: &str) -> Result<String, String> {
    let input: Input = input.parse().map_err(|error| format!("{error}"))?;
    let program = RobustFill::parse_program(&input, program).map_err(|error| error.to_string())?;
    Ok(RobustFill::run(&input, &program).unwrap().to_string())
}

#[test]
fn keeps_the_oddities() {
    for (program, input, output) in [
        ("SubStr(2, 2)", "abc", ""),
        ("SubStr(-4, 3)", "abc", "c"),
        ("GetSpan(WORD, 1, START, WORD, 5, END)", "ab cd ef", "ab"),
        ("Remove(NUMBER, 2)", "12 1", "2 1"),
        (r#"SubstituteAll(DIGIT, "2")"#, "1 2 3", "2 2 2"),
        ("ToCase(PROPER)", " Ab", " ab"),
        ("GetFirst(WORD, -1)", "a b c", "ab"),
        (" Const( \"\\\"\" )|\tTrim ( )\r\n", " a ", "\"a"),
        (r#"Const("k") | Compose(ToCase(ALL_CAPS), GetToken(CHAR, -4))"#, "abcde", "kB"),
        ("4 29|3 8 111 7 109 211", "", "k"),
    ] {
        assert_eq!(run(program, input).as_deref(), Ok(output), "{program}");
    }
}

#[test]
fn errors_name_the_place_and_cause() {
    for (program, input, message) in [
        ("10", "a-b", "character 2 is '-'"),
        ("10", "né", "character 2 is 'é'"),
        ("10|", "", "expression 2: expected an operation, found nothing"),
        ("7 102 215", "", "expected the id of an index"),
        ("10 10", "", "unexpected `10` after Trim()"),
        ("3 5 216 217 10", "", "expected the id of a modification, found `5`"),
        ("Compose(Trim(), Const(\"a\"))", "", "found `Const`"),
        ("GetAll WORD", "", "write GetAll(WORD)"),
        ("Const(\"a)", "", "bad JSON string"),
        ("Const(é)", "", "found `é`"),
    ] {
        let error = run(program, input).unwrap_err();
        assert!(error.contains(message), "{program}: {error}");
    }
}

#[test]
fn packing_keeps_every_position_and_refuses_other_bytes() {
    let inputs = ["", "a", " b ", "01234567890123456789"].map(|s| s.parse::<Input>().unwrap());
    let mut bytes = [0xff; RobustFill::INPUT_BYTES];
    RobustFill::pack_inputs(&inputs, &mut bytes);
    assert_eq!(RobustFill::unpack_inputs(&bytes).unwrap(), inputs);
    bytes[1] = b'a';
    assert_eq!(RobustFill::unpack_inputs(&bytes), None);
    assert_eq!(Text::new(b"|"), None);
    for k in -100..=100 {
        let step = sad_robustfill::Operation::SubStr(k, k).into();
        let mut bytes = [0; RobustFill::STATEMENT_BYTES];
        RobustFill::pack_statement(&step, &mut bytes);
        assert_eq!(RobustFill::unpack_statement(&bytes), Some(step));
        bytes[11] = 1;
        assert_eq!(RobustFill::unpack_statement(&bytes), None);
    }
}
