//! The generator, the solver and the reachability test.

use std::collections::BTreeSet;

use rand::Rng;
use rand::seq::IndexedRandom;
use sad_domain::{Domain, Random, Tokens, evaluate, satisfies, stream};
use sad_robustfill::{Expression, Input, LONGEST_INPUT, RobustFill, Text};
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

/// Any valid expression, found by drawing ids until they parse; characters come from `pool`.
fn any_expression(pool: &str, random: &mut Random) -> Expression {
    let input: Input = "".parse().unwrap();
    let characters = RobustFill::value_tokens(&pool.parse().unwrap());
    let id = |random: &mut Random| match random.random_range(0..8) {
        0..=1 => *characters.choose(random).unwrap() + 16,
        2..=4 => random.random_range(102..115),
        5..=6 => random.random_range(210..=220),
        _ => random.random_range(195..=225),
    };
    let mut operation = |first: u16| {
        let name = random.random_range(first..19);
        let arity = [1, 2, 6, 2, 1, 2, 0, 1, 1, 2, 1, 3, 2, 2, 1][usize::from(name - 4)];
        loop {
            let ids: Vec<_> = [name].into_iter().chain((0..arity).map(|_| id(random))).collect();
            if let Some(expression) = RobustFill::statement_from_tokens(&input, &ids) {
                return expression.inner;
            }
        }
    };
    let (inner, outer) = (operation(5), operation(8));
    Expression { inner, outer: outer.window(b"").is_none().then_some(outer) }
}

/// A small alphabet makes the oddities of swapping common.
#[test]
fn whatever_an_expression_gives_is_reachable() {
    let random = &mut stream(1, "reachable", 0);
    for _ in 0..1500 {
        let mut input = || -> String {
            let length = random.random_range(0..9);
            (0..length).map(|_| char::from(*b"aabAB112 ,".choose(random).unwrap())).collect()
        };
        let examples = examples(&[(); 4].map(|()| (input(), String::new())));
        let expression = any_expression("abzAZ129 ,#", random);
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
