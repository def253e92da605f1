//! The contract of the compact encoding.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::IndexedRandom;
use sad_domain::{Cells, Domain, EOS, Example, Hint, Layout, Record, Role, Token, stream};
use sad_robustfill::{RobustFill, Text};

use crate::{odd_examples, tasks};

const LAYOUT: Layout = RobustFill::LAYOUT;
const CELLS: usize = RobustFill::VISIBLE * LAYOUT.positions;

fn records(count: u64) -> impl Iterator<Item = Record<RobustFill>> {
    tasks(count, [1, 6]).flat_map(|task| task.records().collect::<Vec<_>>())
}

fn targets(examples: &[Example<RobustFill>]) -> Vec<Text> {
    examples.iter().map(|example| example.target.clone()).collect()
}

/// The hint after `prefix` and the tokens that it allows, checked against the layout.
fn hint(view: &<RobustFill as Cells>::View, role: Role, prefix: &[Token]) -> (Hint, Vec<Token>) {
    let hint = RobustFill::hint(view, role, prefix);
    let vocabulary = match role {
        Role::Decomposer => LAYOUT.subgoal_vocabulary,
        Role::Synthesizer => LAYOUT.statement_vocabulary,
    };
    let allowed: Vec<_> = (0..320).filter(|&token| hint.allowed.contains(token)).collect();
    assert!(!allowed.is_empty() && prefix.len() < LAYOUT.longest_label);
    assert!(allowed.iter().chain(&hint.copies).all(|&token| usize::from(token) < vocabulary));
    assert!(usize::from(hint.slot) < LAYOUT.slots);
    assert!(hint.cell.is_none_or(|cell| usize::from(cell) < CELLS));
    (hint, allowed)
}

#[test]
fn true_labels_round_trip_and_are_allowed_under_any_goal() {
    for Record { examples, subgoal, statement } in records(60) {
        let views = [&targets(&examples), &subgoal].map(|goal| RobustFill::view(&examples, goal));
        let label = RobustFill::spell_statement(&examples, &statement);
        assert_eq!(RobustFill::read_statement(&examples, &label), Some(statement));
        for at in 0..=label.len() {
            let [a, b] = views.each_ref().map(|v| hint(v, Role::Synthesizer, &label[..at]).1);
            assert_eq!(a, b);
            assert!(label.get(at).map_or(a == [EOS], |token| a.contains(token)), "{statement}");
            assert!(
                at == label.len() || RobustFill::read_statement(&examples, &label[..at]).is_none()
            );
        }
        let label = RobustFill::spell_subgoal(&examples, &subgoal);
        assert_eq!(RobustFill::read_subgoal(&examples, &label), subgoal);
        for at in 0..=label.len() {
            let (_, allowed) = hint(&views[0], Role::Decomposer, &label[..at]);
            assert!(label.get(at).map_or(allowed == [EOS], |token| allowed.contains(token)));
        }
    }
}

#[test]
fn grids_are_in_range_and_every_allowed_path_reads_back() {
    let random = &mut stream(1, "paths", 0);
    let generated = records(20).map(|record| (record.examples, 5));
    for (examples, walks) in generated.chain(odd_examples().into_iter().map(|odd| (odd, 100))) {
        let view = RobustFill::view(&examples, &targets(&examples));
        let mut symbols = vec![0; CELLS * LAYOUT.symbols];
        let mut numbers = vec![0.0; CELLS * LAYOUT.numbers];
        RobustFill::fill(&view, &mut symbols, &mut numbers);
        assert!(symbols.iter().all(|&symbol| usize::from(symbol) < LAYOUT.alphabet));
        assert!(numbers.iter().all(|number| (0.0..=2.01).contains(number)));
        for role in [Role::Synthesizer, Role::Decomposer].repeat(walks) {
            let mut label = Vec::new();
            while let token @ 3.. = *hint(&view, role, &label).1.choose(random).unwrap() {
                label.push(token);
            }
            let respelled = match role {
                Role::Synthesizer => {
                    let statement = RobustFill::read_statement(&examples, &label).unwrap();
                    RobustFill::spell_statement(&examples, &statement)
                }
                Role::Decomposer => {
                    let subgoal = RobustFill::read_subgoal(&examples, &label);
                    RobustFill::spell_subgoal(&examples, &subgoal)
                }
            };
            assert_eq!(respelled, label);
        }
    }
}

#[test]
fn any_tokens_read_as_prefixes_of_the_targets() {
    let random = &mut stream(1, "tokens", 0);
    for examples in records(20).map(|record| record.examples).chain(odd_examples()) {
        for length in 0..14 {
            let tokens: Vec<Token> = (0..length).map(|_| random.random_range(0..330)).collect();
            let subgoal = RobustFill::read_subgoal(&examples, &tokens);
            assert_eq!(subgoal.len(), examples.len());
            assert!(sad_domain::advance(&examples, &subgoal).is_some());
        }
    }
}

/// With `--nocapture`, this prints the share for each argument.
#[test]
fn copies_usually_hold_the_true_argument() {
    // Many of these fit any one place, and the model reads them from the cells.
    const TYPES_AND_CASES: std::ops::RangeInclusive<Token> = 102..=112;
    let mut tallies = BTreeMap::<String, [u32; 3]>::new();
    for Record { examples, subgoal, statement } in records(300) {
        let view = RobustFill::view(&examples, &targets(&examples));
        let mut count = |name: String, role, label: &[Token], at: usize| {
            let copies = RobustFill::hint(&view, role, &label[..at]).copies;
            for name in [name, format!("all, {role:?}")] {
                let tally = tallies.entry(name).or_default();
                tally[0] += 1;
                tally[1] += u32::from(copies.contains(&label[at]));
                tally[2] += u32::from(copies[0] == label[at]);
            }
        };
        let label = RobustFill::spell_statement(&examples, &statement);
        let mut names = RobustFill::primitives(&statement);
        let (mut name, mut start) = ("", 0);
        for (at, &token) in label.iter().enumerate() {
            if token < 19 {
                (name, start) = (names.pop().unwrap_or(""), at);
            } else if !TYPES_AND_CASES.contains(&token) {
                count(format!("{name} {}", at - start), Role::Synthesizer, &label, at);
            }
        }
        let label = RobustFill::spell_subgoal(&examples, &subgoal);
        (0..label.len()).for_each(|at| count(format!("length {at}"), Role::Decomposer, &label, at));
    }
    for (name, [all, among, first]) in &tallies {
        println!("{name:18} {all:5} {:3}% among {:3}% first", 100 * among / all, 100 * first / all);
    }
    for name in ["all, Synthesizer", "all, Decomposer"] {
        let [all, among, _] = tallies[name];
        assert!(100 * among >= 85 * all, "{name}: {among} of {all}");
    }
}
