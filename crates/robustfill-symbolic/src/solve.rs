//! A best-effort search under a budget of evaluations.
//!
//! An expression reads only the input, so each is run once, cheapest families first. Those whose
//! results occur in every target are the pieces, and a breadth-first search joins the fewest.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use sad_domain::{Domain, Example};
use sad_robustfill::{CHARACTERS, Expression, Operation, RobustFill, between};

use crate::catalog::{self, Writer};

/// The most pairs of a state and a piece that one attempt at joining compares.
const MOST_COMPARISONS: usize = 1_000_000;

/// An expression's result on each example.
type Results = Vec<Vec<u8>>;

pub fn solve(examples: &[Example<RobustFill>], budget: u64) -> Option<Vec<Expression>> {
    let inputs: Vec<&[u8]> = examples.iter().map(|example| &example.state.text[..]).collect();
    let mut search = Search {
        targets: examples.iter().map(|example| &example.target[..]).collect(),
        most_steps: examples.first().map_or(0, |example| RobustFill::max_steps(&example.state)),
        budget,
        pieces: Vec::new(),
        seen: FxHashSet::default(),
        buffer: Vec::new(),
    };
    // A substitution may miss some examples, but seldom most of them.
    let holders = |c: &u8| search.targets.iter().filter(|target| target.contains(c)).count();
    let common: Vec<u8> =
        CHARACTERS.iter().copied().filter(|c| 2 * holders(c) > inputs.len()).collect();
    let plain: Vec<_> = catalog::plain_modifications().collect();
    let writers: Vec<_> = Writer::all(&inputs)
        .flat_map(|writer| common.iter().filter_map(move |&c| writer.writing(c)))
        .collect();
    let shortest = inputs.iter().map(|input| input.len()).min().unwrap_or(0);
    let is_forward = |op: &Operation| inputs.iter().all(|input| op.window(input) != Some(0..0));
    let landmarks = catalog::landmarks(&inputs);
    let spans = landmarks.iter().flat_map(|(start, starts)| {
        let ends = landmarks.iter().filter(move |(_, ends)| {
            starts.iter().zip(ends).all(|(&start, &end)| !between(start, end).is_empty())
        });
        ends.map(move |(end, _)| Operation::GetSpan(*start, *end))
    });
    let singles = (common.iter().map(|&c| Operation::Const(c)))
        .chain(plain.iter().copied())
        .chain(catalog::tokens())
        .chain(catalog::sub_strs(shortest).filter(is_forward))
        .chain(writers.iter().copied())
        .chain(spans);

    let (mut inners, mut distinct) = (Vec::new(), FxHashSet::default());
    for inner in singles {
        if !search.spend() {
            break;
        }
        let results = apply(inner, &inputs);
        if distinct.insert(results.clone()) {
            if search.targets.iter().zip(&results).all(|(target, result)| holds(target, result)) {
                search.keep(inner.into(), results.clone());
            }
            if !matches!(inner, Operation::Const(_)) {
                inners.push((inner, results));
            }
        }
    }
    // The small families come first among the inner operations, and get every outer one first.
    let (small, large) = inners.split_at(inners.len().min(200));
    let rounds = [(small, &plain), (small, &writers), (large, &plain), (large, &writers)];
    search.join().or_else(|| {
        rounds.into_iter().find_map(|(inners, outers)| {
            let known = search.pieces.len();
            search.compose(inners, outers);
            if search.pieces.len() > known { search.join() } else { None }
        })
    })
}

fn apply(operation: Operation, texts: &[impl AsRef<[u8]>]) -> Results {
    let mut results = vec![Vec::new(); texts.len()];
    texts.iter().zip(&mut results).for_each(|(text, out)| operation.apply(text.as_ref(), out));
    results
}

fn holds(target: &[u8], piece: &[u8]) -> bool {
    piece.is_empty() || target.windows(piece.len()).any(|w| w[0] == piece[0] && w == piece)
}

struct Search<'a> {
    targets: Vec<&'a [u8]>,
    most_steps: usize,
    budget: u64,
    pieces: Vec<(Expression, Results)>,
    seen: FxHashSet<Results>,
    buffer: Vec<u8>,
}

impl Search<'_> {
    /// Pays for one evaluation, if the budget allows.
    fn spend(&mut self) -> bool {
        self.budget.checked_sub(1).map(|left| self.budget = left).is_some()
    }

    fn keep(&mut self, expression: Expression, results: Results) {
        if self.seen.insert(results.clone()) {
            self.pieces.push((expression, results));
        }
    }

    fn compose(&mut self, inners: &[(Operation, Results)], outers: &[Operation]) {
        for (inner, middles) in inners {
            for &outer in outers {
                if !self.spend() {
                    return;
                }
                let is_piece = middles.iter().zip(&self.targets).all(|(middle, target)| {
                    outer.apply(middle, &mut self.buffer);
                    holds(target, &self.buffer)
                });
                if is_piece {
                    let expression = Expression { inner: *inner, outer: Some(outer) };
                    self.keep(expression, apply(outer, middles));
                }
            }
        }
    }

    /// A shortest concatenation of pieces that gives the targets. A state is the length
    /// produced so far on each example.
    fn join(&self) -> Option<Vec<Expression>> {
        // Pieces that are empty on some example are mostly accidents, and multiply the states.
        self.join_pieces(false).or_else(|| self.join_pieces(true))
    }

    fn join_pieces(&self, allows_empty: bool) -> Option<Vec<Expression>> {
        let is_usable = |results: &Results| allows_empty || results.iter().all(|r| !r.is_empty());
        let pieces: Vec<_> = self.pieces.iter().filter(|(_, results)| is_usable(results)).collect();
        let start = vec![0; self.targets.len()];
        let mut programs = FxHashMap::from_iter([(start.clone(), Vec::new())]);
        let mut queue = VecDeque::from([start]);
        let mut comparisons = 0;
        while let Some(state) = queue.pop_front() {
            let program = programs[&state].clone();
            let rests: Vec<_> = self.targets.iter().zip(&state).map(|(t, &n)| &t[n..]).collect();
            if rests.iter().all(|rest| rest.is_empty()) {
                return Some(program);
            }
            if program.len() == self.most_steps || comparisons >= MOST_COMPARISONS {
                continue;
            }
            comparisons += pieces.len();
            for (expression, results) in &pieces {
                if rests.iter().zip(results).all(|(rest, result)| rest.starts_with(result)) {
                    let next = state.iter().zip(results).map(|(n, r)| n + r.len()).collect();
                    programs.entry(next).or_insert_with_key(|next| {
                        queue.push_back(next.clone());
                        [&program[..], &[*expression]].concat()
                    });
                }
            }
        }
        None
    }
}
