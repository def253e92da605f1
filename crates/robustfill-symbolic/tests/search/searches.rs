//! The generator, the solver and the reachability test.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use sad_domain::{Cells, Domain, Example, Random, Role, evaluate, satisfies, stream};
use sad_robustfill::{CHARACTERS, Expression, LONGEST_INPUT, RobustFill, Text};
use sad_robustfill_symbolic::RobustFillSearch;
use sad_symbolic::Symbolic;

use crate::{examples, odd_examples, tasks};

#[test]
fn generated_tasks_cover_the_language_and_have_no_empty_pieces() {
    let (mut lengths, mut primitives) = (BTreeSet::new(), BTreeSet::new());
    for task in tasks(300, [1, 6]) {
        assert_eq!(task.records().count(), task.program.len());
        lengths.insert(task.program.len());
        primitives.extend(task.program.iter().flat_map(RobustFill::primitives));
        for example in task.examples.iter().chain([task.hidden.as_ref().unwrap()]) {
            let input = &example.state.text;
            assert!(input.len() <= LONGEST_INPUT);
            assert!(task.program.iter().all(|step| !step.evaluate(input).is_empty()));
        }
    }
    assert_eq!(lengths, (1..=6).collect());
    assert_eq!(primitives.len(), 16);
}

#[test]
fn any_inputs_get_a_reachable_random_statement() {
    let random = &mut stream(1, "odd", 0);
    for examples in odd_examples() {
        for _ in 0..5 {
            let statement = RobustFillSearch::random_statement(&examples, random);
            let results = evaluate(&examples, &statement).unwrap();
            assert!(results.iter().all(|result| !result.is_empty()));
            assert!(RobustFillSearch::is_reachable(&examples, &results), "{statement}");
        }
    }
}

#[test]
fn solutions_satisfy_their_examples() {
    let mut solved = 0;
    for task in tasks(30, [1, 4]) {
        assert_eq!(RobustFillSearch::solve(&task.examples, 0), None);
        if let Some(program) = RobustFillSearch::solve(&task.examples, 100_000) {
            assert!(task.examples.iter().all(|example| satisfies(example, &program)));
            solved += 1;
        }
    }
    assert!(solved >= 20, "{solved}");
    let odd = odd_examples();
    let lengths = odd.iter().map(|examples| Some(RobustFillSearch::solve(examples, 500)?.len()));
    assert_eq!(lengths.collect::<Vec<_>>(), [Some(0), None, Some(1), Some(1)]);
}

/// A random walk through the grammar, with few characters and with positions within 20.
fn any_expression(examples: &[Example<RobustFill>], random: &mut Random) -> Expression {
    let view = RobustFill::view(examples, &vec![Text::default(); examples.len()]);
    let pool = b"abzAZ129 ,#".map(|c| 19 + CHARACTERS.iter().position(|&d| d == c).unwrap() as u16);
    let mut label = Vec::new();
    loop {
        let allowed = RobustFill::hint(&view, Role::Synthesizer, &label).allowed;
        let ids = (3..19).chain(pool).chain(102..115).chain(195..=235);
        match ids.filter(|&id| allowed.contains(id)).choose(random) {
            Some(id) => label.push(id),
            None => return RobustFill::read_statement(examples, &label).unwrap(),
        }
    }
}

/// A small alphabet makes the oddities of swapping common.
#[test]
fn whatever_an_expression_gives_is_reachable() {
    let random = &mut stream(1, "reachable", 0);
    for _ in 0..5000 {
        let mut input = || -> String {
            let length = random.random_range(0..9);
            (0..length).map(|_| char::from(*b"aabAB112 ,".choose(random).unwrap())).collect()
        };
        let examples = examples(&[(); 4].map(|()| (input(), String::new())));
        let expression = any_expression(&examples, random);
        let results = evaluate(&examples, &expression).unwrap();
        assert!(RobustFillSearch::is_reachable(&examples, &results), "{expression} {examples:?}");
    }
    for record in tasks(100, [3, 3]).flat_map(|task| task.records().collect::<Vec<_>>()) {
        assert!(RobustFillSearch::is_reachable(&record.examples, &record.subgoal), "{record:?}");
    }
}

#[test]
fn other_subgoals_are_not_reachable() {
    for pairs in [
        [("ab", "ba"), ("cd", "dc")],
        [("ab", "abc"), ("ab", "abc")],
        [("ab cd", "ab"), ("ab cd", "cd")],
        [("a b c", "x y z"), ("d e f", "x y z")],
    ] {
        let examples = examples(&pairs);
        let subgoal: Vec<Text> = examples.iter().map(|example| example.target.clone()).collect();
        assert!(!RobustFillSearch::is_reachable(&examples, &subgoal), "{pairs:?}");
    }
}
