//! Samples programs of minimal length, each eligible output column equally likely.
//!
//! A search meets a popular column thousands of times, so sampling programs would favour it.
//! Instead the columns are ranked by a hash with random keys and the lowest are kept. That is a
//! uniform draw without replacement, and nothing above the lowest few need be stored or looked up.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use rustc_hash::FxHashSet;
use sad_domain::Random;
use sad_lists::{Dialect, State, Statement};
use sad_symbolic::Sampling;

use crate::LONGEST;
use crate::machine::{self, Hasher, Job, Machine};
use crate::plan::Coverage;
use crate::search::{Endings, Search, by_shuffled_operations};

type Program = Vec<Statement>;

/// Exactly `sampling.per_search` programs, shortest first, or none.
pub(crate) fn programs(
    dialect: Dialect,
    inputs: &[State],
    sampling: &Sampling,
    random: &mut Random,
) -> Vec<Program> {
    if sampling.lengths[1] > LONGEST {
        return Vec::new();
    }
    machine::run(dialect, inputs.len(), Hasher::new(random), Sample { inputs, sampling, random })
}

pub(crate) struct Sample<'a> {
    pub inputs: &'a [State],
    pub sampling: &'a Sampling,
    pub random: &'a mut Random,
}

impl Job for Sample<'_> {
    type Output = Vec<Program>;

    fn run<M: Machine>(self, machine: &M) -> Vec<Program> {
        let &Sampling { lengths: [shortest, longest], per_search, thinning } = self.sampling;
        let mut search = Search::new(machine, self.inputs, Coverage::Generated, self.random);
        // Hashes stand for columns here. A collision can only cost a column its turn, at random;
        // it cannot let a program pass for minimal.
        let mut shorter = FxHashSet::default();
        let mut supply = Vec::new();
        for length in 1..=longest {
            let capacity = if length < shortest { 0 } else { per_search };
            let mut lowest = Lowest { programs: BTreeMap::new(), capacity, ceiling: u64::MAX };
            let mut seen = FxHashSet::default();
            let is_scarce = shortest < longest && shorter.len() / 2 < per_search;
            search.thinning = if length == longest && !is_scarce { thinning } else { 0.0 };
            let _ = search.run(length, |mut endings| {
                if length < longest {
                    seen.extend(endings.outcomes.iter().map(|outcome| outcome.hash));
                }
                lowest.offer(machine, &shorter, &mut endings);
                if length == longest {
                    *endings.ceiling = lowest.ceiling;
                }
                ControlFlow::Continue(())
            });
            shorter.extend(seen);
            supply.push(lowest.programs);
        }
        spread(supply, per_search)
    }
}

/// For each of the eligible columns with the lowest hashes, the first program found.
struct Lowest {
    programs: BTreeMap<u64, Program>,
    capacity: usize,
    /// No hash above this can enter any more.
    ceiling: u64,
}

impl Lowest {
    fn offer<M: Machine>(
        &mut self,
        machine: &M,
        shorter: &FxHashSet<u64>,
        endings: &mut Endings<M::Column>,
    ) {
        if self.capacity == 0 {
            return;
        }
        endings.outcomes.retain(|outcome| {
            outcome.hash <= self.ceiling
                && !shorter.contains(&outcome.hash)
                && !self.programs.contains_key(&outcome.hash)
                && !endings.variables.contains(&outcome.column)
                && machine.is_distinct(&outcome.column)
        });
        if endings.outcomes.is_empty() {
            return;
        }
        for outcome in by_shuffled_operations(endings.outcomes, endings.random) {
            let program = || endings.prefix.ending_in(outcome.step);
            self.programs.entry(outcome.hash).or_insert_with(program);
        }
        while self.programs.len() > self.capacity {
            self.ceiling = self.programs.pop_last().expect("it is over capacity").0;
        }
    }
}

/// Takes an equal share from each length that has programs; what one lacks, the longer ones make up.
fn spread(mut supply: Vec<BTreeMap<u64, Program>>, wanted: usize) -> Vec<Program> {
    supply.retain(|programs| !programs.is_empty());
    let mut taken = Vec::new();
    for (lengths_left, programs) in (1..=supply.len()).rev().zip(supply) {
        let share = (wanted - taken.len()) / lengths_left;
        taken.extend(programs.into_values().take(share));
    }
    if taken.len() == wanted { taken } else { Vec::new() }
}
