//! Decides exactly whether one expression gives a subgoal.
//!
//! Inner operations are enumerated. Outer ones are worked out from the first example on which
//! the inner result differs from the goal, once for each distinct result.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use sad_domain::Example;
use sad_robustfill::{CHARACTERS, Case, INDICES, Operation, RobustFill, Text, Type, between};

use crate::catalog::{self, Writer};

pub fn is_reachable(examples: &[Example<RobustFill>], subgoal: &[Text]) -> bool {
    if subgoal.iter().all(|goal| goal.len() == 1 && *goal == subgoal[0]) {
        return true;
    }
    let mut pairs: Vec<_> = examples.iter().map(|e| &e.state.text[..]).zip(subgoal).collect();
    // Only a constant can be longer than its input.
    if pairs.iter().any(|(input, goal)| goal.len() > input.len()) {
        return false;
    }
    // The longest goal rules out the most.
    pairs.sort_by_key(|(_, goal)| std::cmp::Reverse(goal.len()));
    let (inputs, goals): (Vec<_>, Vec<_>) = pairs.into_iter().map(|(i, g)| (i, &g[..])).unzip();
    let mut search = Search {
        inputs: &inputs,
        goals: &goals,
        outers: vec![FxHashMap::default(); goals.len()],
        buffers: Default::default(),
    };
    catalog::plain_modifications().any(|inner| search.completes(inner))
        || search.after_substring()
        || search.after_writer()
}

struct Search<'a> {
    inputs: &'a [&'a [u8]],
    goals: &'a [&'a [u8]],
    /// For each example and inner result, the modifications that make it the goal.
    outers: Vec<FxHashMap<Vec<u8>, Vec<Operation>>>,
    buffers: [Vec<u8>; 2],
}

impl Search<'_> {
    fn after_substring(&mut self) -> bool {
        let (inputs, goals) = (self.inputs, self.goals);
        let mut is_completed = |window: &dyn Fn(usize) -> Range<usize>| {
            (0..goals.len()).all(|e| window(e).len() >= goals[e].len())
                && self.completes_with(|e, result| {
                    result.clear();
                    result.extend_from_slice(&inputs[e][window(e)]);
                })
        };
        // A negative position wraps around once more, so positions matter up to twice the length.
        let reach = 2 * inputs.iter().map(|input| input.len()).max().unwrap_or(0) + 1;
        let mut direct = catalog::tokens().chain(catalog::sub_strs(reach));
        direct.any(|inner| is_completed(&|e| inner.window(inputs[e]).unwrap_or_default())) || {
            let landmarks = catalog::landmarks(inputs);
            landmarks.iter().any(|(_, starts)| {
                landmarks.iter().any(|(_, ends)| is_completed(&|e| between(starts[e], ends[e])))
            })
        }
    }

    fn after_writer(&mut self) -> bool {
        let (input, goal) = (self.inputs[0], self.goals[0]);
        // On the first example, the characters of one class that it does not hold all act alike.
        // A space is a class of its own, since `Trim` knows it.
        let class =
            |c: u8| (c == b' ', [Type::Lower, Type::AllCaps, Type::Digit].map(|t| t.admits(c)));
        let mut characters = *CHARACTERS;
        let key = |&c: &u8| {
            let is_held = input.contains(&c) || goal.iter().any(|g| g.eq_ignore_ascii_case(&c));
            (is_held.then_some(c), class(c))
        };
        characters.sort_by_cached_key(key);
        let groups: Vec<_> = characters.chunk_by(|a, b| key(a) == key(b)).collect();

        let (inputs, mut seen) = (self.inputs, FxHashSet::default());
        Writer::all(inputs).any(|writer| {
            if let Writer::Substitute(kind, index) = writer {
                let outline = |input: &&[u8]| applied(Operation::Substitute(kind, index, 0), input);
                let outlines: Vec<_> = inputs.iter().map(outline).collect();
                let is_short = outlines.iter().zip(self.goals).any(|(o, g)| o.len() < g.len());
                if is_short || !seen.insert(outlines) {
                    return false;
                }
            }
            groups.iter().any(|group| {
                let mut inners = group.iter().filter_map(|&c| writer.writing(c)).peekable();
                inners.peek().is_some_and(|&inner| self.suits_first(inner))
                    && inners.any(|inner| self.completes(inner))
            })
        })
    }

    /// Whether `inner` could be completed if the first example were the only one.
    fn suits_first(&mut self, inner: Operation) -> bool {
        let (result, goal) = (&mut self.buffers[0], self.goals[0]);
        inner.apply(self.inputs[0], result);
        result == goal || !remembered(&mut self.outers[0], result, goal).is_empty()
    }

    fn completes(&mut self, inner: Operation) -> bool {
        let inputs = self.inputs;
        self.completes_with(|e, result| inner.apply(inputs[e], result))
    }

    /// Whether the results that `inner` writes are the goals, or one modification makes them so.
    fn completes_with(&mut self, inner: impl Fn(usize, &mut Vec<u8>)) -> bool {
        let (goals, [middle, result]) = (self.goals, &mut self.buffers);
        let differing = (0..goals.len()).find(|&e| {
            inner(e, middle);
            middle != goals[e]
        });
        let Some(first) = differing else { return true };
        remembered(&mut self.outers[first], middle, goals[first]).iter().any(|outer| {
            (first + 1..goals.len()).chain(0..first).all(|e| {
                inner(e, middle);
                outer.apply(middle, result);
                result == goals[e]
            })
        })
    }
}

fn applied(operation: Operation, text: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    operation.apply(text, &mut result);
    result
}

fn remembered<'a>(
    memory: &'a mut FxHashMap<Vec<u8>, Vec<Operation>>,
    text: &[u8],
    goal: &[u8],
) -> &'a [Operation] {
    if text.len() < goal.len() {
        return &[];
    }
    if !memory.contains_key(text) {
        memory.insert(text.to_vec(), modifications(text, goal));
    }
    &memory[text]
}

/// Every modification that turns `text` into `goal`, which differs from it and is no longer.
fn modifications(text: &[u8], goal: &[u8]) -> Vec<Operation> {
    let (mut found, mut result) = (Vec::new(), Vec::with_capacity(text.len()));
    let mut attempt = |operation: Operation| {
        operation.apply(text, &mut result);
        if result == goal {
            found.push(operation);
        }
    };
    let prefix = text.iter().zip(goal).take_while(|(a, b)| a == b).count();
    let suffix = text.iter().rev().zip(goal.iter().rev()).take_while(|(a, b)| a == b).count();
    let lost = text.len() - goal.len();
    // The indices of the tokens of one length.
    let indices = |kind: Type, length: usize| {
        let is_there = kind.matches(text).any(|token| token.len() == length);
        INDICES.into_iter().filter(move |_| is_there)
    };

    if text.eq_ignore_ascii_case(goal) {
        Case::ALL.into_iter().for_each(|case| attempt(Operation::ToCase(case)));
    }
    if lost == 0 && !text[prefix].is_ascii_alphanumeric() {
        Writer::Replace(text[prefix]).writing(goal[prefix]).map(&mut attempt);
    }
    if is_subsequence(goal.iter(), text) {
        attempt(Operation::Trim);
        for kind in Type::ALL {
            attempt(Operation::RemoveAll(kind));
            if prefix + suffix >= goal.len() {
                indices(kind, lost).for_each(|index| attempt(Operation::Remove(kind, index)));
            }
            let joined = kind.matches(text).flat_map(|token| &text[token]);
            if joined.take(goal.len()).eq(goal) {
                attempt(Operation::GetAll(kind));
                INDICES.into_iter().for_each(|index| attempt(Operation::GetFirst(kind, index)));
            }
        }
    }
    // The leftmost character written is at or before the first difference.
    for (at, &c) in goal.iter().enumerate().take(prefix + 1) {
        if at + 1 + suffix >= goal.len() {
            for kind in Type::ALL.into_iter().filter(|kind| kind.admits(text[at])) {
                indices(kind, lost + 1).for_each(|i| attempt(Operation::Substitute(kind, i, c)));
            }
        }
        if !goal[..at].contains(&c) && is_subsequence(goal.iter().filter(|&&g| g != c), text) {
            for kind in Type::ALL {
                if may_be_substituted(kind, c, goal) {
                    attempt(Operation::SubstituteAll(kind, c));
                }
            }
        }
    }
    found
}

/// A cheap condition that every result of `SubstituteAll(kind, c)` meets: for the types of one
/// character, each match has its own swap, so none but `c` is left.
fn may_be_substituted(kind: Type, c: u8, goal: &[u8]) -> bool {
    !matches!(kind, Type::Digit | Type::Char) || goal.iter().all(|&g| g == c || !kind.admits(g))
}

fn is_subsequence<'a>(mut part: impl Iterator<Item = &'a u8>, text: &[u8]) -> bool {
    let mut rest = text.iter();
    part.all(|c| rest.any(|other| other == c))
}
