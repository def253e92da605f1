//! Generated programs are minimal, well spread and drawn without bias.

use std::collections::{BTreeMap, BTreeSet};

use sad_domain::{Domain, stream};
use sad_lists::{DeepCoder, Lambda, Lists, Operand, Operation, State, Statement, Value};
use sad_lists_symbolic::{DeepCoderSearch, LambdaBeamSearch, ListSearch, count};
use sad_symbolic::{Sampling, Symbolic};

fn inputs() -> Vec<State> {
    crate::states(&["x0 = [ 4 0 3 ]", "x0 = [ 1 2 ]", "x0 = [ 3 3 0 1 4 ]", "x0 = [ 2 ]"])
}

fn sample<const B: bool>(
    inputs: &[State],
    lengths: [usize; 2],
    per_search: usize,
    thinning: f64,
    seed: u64,
) -> Vec<Vec<Statement>> {
    let sampling = Sampling { lengths, per_search, thinning };
    ListSearch::<B>::programs(inputs, &sampling, &mut stream(seed, "sample", 0))
}

fn outputs<const B: bool>(inputs: &[State], program: &[Statement]) -> Vec<Value> {
    inputs.iter().map(|input| Lists::<B>::run(input, program).unwrap()).collect()
}

/// Checks what every generated program promises, and returns the lengths.
fn check<const B: bool>(inputs: &[State], programs: &[Vec<Statement>]) -> Vec<usize> {
    let mut seen = BTreeSet::new();
    for program in programs {
        let outputs = outputs::<B>(inputs, program);
        assert_eq!(outputs.iter().collect::<BTreeSet<_>>().len(), inputs.len());
        assert!(seen.insert(outputs));
        let reads: Vec<_> = program.iter().flat_map(Statement::reads).map(|read| read.0).collect();
        let first_result = inputs[0].values().len();
        assert!((0..program.len() - 1).all(|step| reads.contains(&(first_result + step))));
    }
    programs.iter().map(Vec::len).collect()
}

#[test]
fn ten_tasks_spread_as_two_two_three_three() {
    for seed in 0..4 {
        let inputs = DeepCoderSearch::draw_inputs(&mut stream(seed, "inputs", 0));
        let expected = [1, 1, 2, 2, 3, 3, 3, 4, 4, 4];
        assert_eq!(
            check::<false>(&inputs, &sample::<false>(&inputs, [1, 4], 10, 0.0, seed)),
            expected
        );
        assert_eq!(
            check::<true>(&inputs, &sample::<true>(&inputs, [1, 4], 10, 0.9, seed)),
            expected
        );
    }
}

#[test]
fn no_shorter_program_gives_the_same_outputs() {
    for (lengths, thinning) in [([1, 4], 0.0), ([5, 5], 0.9)] {
        let programs = sample::<false>(&inputs(), lengths, 12, thinning, 0);
        assert_eq!(check::<false>(&inputs(), &programs).len(), 12);
        for program in programs {
            let examples =
                crate::solve::examples(&inputs(), &outputs::<false>(&inputs(), &program));
            // The budget covers every program of up to four steps, and some of five.
            let shortest = DeepCoderSearch::solve(&examples, 4_000_000).map_or(5, |p| p.len());
            assert_eq!(shortest, program.len());
        }
    }
}

#[test]
fn the_supply_is_exactly_what_the_enumerator_counts() {
    for (length, supply) in (1..).zip(count(&inputs(), 3).distinct) {
        let take = |wanted| sample::<false>(&inputs(), [length; 2], wanted, 0.0, 0).len();
        assert_eq!((take(supply as usize), take(supply as usize + 1)), (supply as usize, 0));
    }
}

#[test]
fn longer_programs_make_up_for_scarce_short_ones() {
    let programs = sample::<false>(&inputs(), [1, 4], 1000, 0.0, 0);
    let of_length = |length| programs.iter().filter(|program| program.len() == length).count();
    assert_eq!([1, 2, 3, 4].map(of_length), [22, 310, 334, 334]);
}

#[test]
fn every_eligible_output_is_equally_likely() {
    let mut draws = BTreeMap::new();
    for program in (0..1000).flat_map(|seed| sample::<false>(&inputs(), [2, 2], 31, 0.0, seed)) {
        *draws.entry(outputs::<false>(&inputs(), &program)).or_insert(0.0) += 1.0;
    }
    assert_eq!(draws.len(), 310);
    // Each count is binomial with mean 100 and variance 90, so the sum is about 310 ± 25.
    let chi_square: f64 = draws.values().map(|n: &f64| (n - 100.0).powi(2) / 90.0).sum();
    assert!((235.0..385.0).contains(&chi_square), "{chi_square}");
}

#[test]
fn operations_that_give_the_same_output_are_equally_likely() {
    // `Map (*2) x0` and `ZipWith (+) x0 x0` always agree.
    let is_doubling = |s: &Statement| s.lambda() == Some(Lambda::TimesTwo);
    let programs = (0..400).flat_map(|seed| sample::<false>(&inputs(), [1, 1], 22, 0.0, seed));
    let maps = programs.filter(|program| is_doubling(&program[0])).count();
    assert!((170..230).contains(&maps), "{maps}");
}

#[test]
fn lambda_beam_takes_an_int_variable_as_operand_half_the_time() {
    let inputs = ["[ 9 1 ] | x1 = 2", "[ 7 ] | x1 = 3", "[ 8 3 ] | x1 = 1", "[ 1 6 ] | x1 = 4"];
    let inputs: Vec<State> = inputs.map(|rest| format!("x0 = {rest}").parse().unwrap()).into();
    let products = (0..2000)
        .flat_map(|seed| sample::<true>(&inputs, [1, 1], 10, 0.0, seed))
        .filter(|p| (p[0].operation(), p[0].lambda()) == (Operation::Map, Some(Lambda::Multiply)));
    let (variables, literals): (Vec<_>, Vec<_>) =
        products.partition(|p| p[0].operand() == Some(Operand::Variable(1)));
    // Literals lose a little: 0, 1 and 2 give outputs that are ineligible or have other spellings.
    let share = variables.len() as f64 / (variables.len() + literals.len()) as f64;
    assert!((0.45..0.65).contains(&share), "{share}");
}

#[test]
fn lengths_past_the_limit_give_nothing() {
    assert!(sample::<false>(&inputs(), [1, 6], 10, 0.0, 0).is_empty());
}

#[test]
fn drawn_inputs_differ_belong_together_and_share_their_shuffled_names() {
    let random = &mut stream(0, "inputs", 0);
    let mut first_names = BTreeSet::new();
    for _ in 0..200 {
        let drawn = LambdaBeamSearch::draw_inputs(random);
        assert_eq!(drawn.iter().map(State::values).collect::<BTreeSet<_>>().len(), 4);
        let mut inputs = drawn.clone();
        LambdaBeamSearch::shuffle_names(&mut inputs, random);
        first_names.insert(inputs[0].names()[0]);
        DeepCoder::normalise(&mut inputs).unwrap();
        assert_eq!(inputs, drawn);
    }
    assert_eq!(first_names.len(), 10);
}
