//! Solving, reachability and random statements.

use sad_domain::{Domain, Example, evaluate, satisfies, stream};
use sad_lists::{DeepCoder, LambdaBeam, Lists, State, Value};
use sad_lists_symbolic::{DeepCoderSearch, LambdaBeamSearch, ListSearch};
use sad_symbolic::Symbolic;

const INPUTS: [&str; 6] = [
    "x0 = [ 3 -1 4 ] | x1 = 2",
    "x0 = [ 2 7 1 -8 ] | x1 = 1",
    "x0 = [ 5 0 ] | x1 = 3",
    "x0 = [ -6 4 4 1 2 ] | x1 = 4",
    "x0 = [ 1 -3 6 ] | x1 = 0",
    "x0 = [ 4 2 -5 3 ] | x1 = 5",
];

pub fn examples<const B: bool>(inputs: &[State], outputs: &[Value]) -> Vec<Example<Lists<B>>> {
    inputs.iter().zip(outputs).map(|(&state, &target)| Example { state, target }).collect()
}

fn task<const B: bool>(count: usize, steps: &str) -> Vec<Example<Lists<B>>> {
    let inputs = crate::states(&INPUTS[..count]);
    let text = format!("x0 = INPUT | x1 = INPUT | {steps}");
    let program = Lists::<B>::parse_program(&inputs[0], &text).unwrap();
    let run = |input| Lists::<B>::run(input, &program).unwrap();
    examples(&inputs, &inputs.iter().map(run).collect::<Vec<_>>())
}

fn solved_length<const B: bool>(examples: &[Example<Lists<B>>], budget: u64) -> Option<usize> {
    let program = ListSearch::<B>::solve(examples, budget)?;
    assert!(examples.iter().all(|example| satisfies(example, &program)));
    Some(program.len())
}

#[test]
fn any_number_of_examples_is_solved_within_the_budget() {
    let steps = "x2 = Sort x0 | x3 = Map (*3) x2 | x4 = Drop x1 x3";
    for count in 1..=INPUTS.len() {
        assert!(solved_length(&task::<false>(count, steps), 1_000_000).unwrap() <= 3);
    }
    assert_eq!(solved_length(&task::<false>(6, steps), 1000), None);
}

#[test]
fn an_output_that_is_an_input_still_takes_a_step() {
    assert_eq!(
        solved_length(&task::<false>(3, "x2 = Reverse x0 | x3 = Reverse x2"), 1000),
        Some(1)
    );
}

#[test]
fn lambda_beam_is_solved_with_forms_that_are_never_generated() {
    let examples = task::<true>(4, "x2 = Filter Greater -2 x0 | x3 = Map Subtract 5 x2");
    assert_eq!(solved_length(&examples, 1_000_000), Some(2));
}

#[test]
fn tasks_without_a_program_end() {
    let (ints, lists) = (crate::states(&["x0 = 1"]), crate::states(&INPUTS[..2]));
    assert_eq!(solved_length::<false>(&examples(&ints, &[Value::Int(2)]), u64::MAX), None);
    let mixed = [Value::Int(2), Value::list([2]).unwrap()];
    assert_eq!(solved_length::<true>(&examples(&lists, &mixed), u64::MAX), None);
}

#[test]
fn a_random_statement_is_well_typed_and_its_result_reachable() {
    fn check<const B: bool>(count: usize) {
        let (examples, random) = (task::<B>(count, "x2 = Sum x0"), &mut stream(0, "random", 0));
        for _ in 0..300 {
            let statement = ListSearch::<B>::random_statement(&examples, random);
            assert!(statement.fits(examples[0].state.values()));
            let subgoal = evaluate(&examples, &statement);
            assert!(subgoal.is_none_or(|values| ListSearch::<B>::is_reachable(&examples, &values)));
        }
    }
    [3, 6].into_iter().for_each(check::<false>);
    [3, 6].into_iter().for_each(check::<true>);
}

#[test]
fn what_takes_two_steps_is_not_reachable() {
    fn targets<D: Domain>(examples: &[Example<D>]) -> Vec<D::Value> {
        examples.iter().map(|example| example.target.clone()).collect()
    }
    let examples = task(3, "x2 = Sort x0 | x3 = Map (*3) x2");
    assert!(!DeepCoderSearch::is_reachable(&examples, &targets::<DeepCoder>(&examples)));
    let examples = task(3, "x2 = Map Add 5 x0 | x3 = Map Add 1 x2");
    assert!(!LambdaBeamSearch::is_reachable(&examples, &targets::<LambdaBeam>(&examples)));
}
