//! Counts the columns that DeepCoder programs of each length can give.

use std::ops::ControlFlow;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use sad_domain::stream;
use sad_lists::{Dialect, MAX_VARIABLES, State};

use crate::machine::{self, Hasher, Job, Machine, Scalar};
use crate::plan::Coverage;
use crate::search::Search;

/// Entry `i` is about the columns, other than the inputs', whose shortest program has `i + 1` steps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Counts {
    pub all: Vec<u64>,
    /// Those whose values differ between every two examples.
    pub distinct: Vec<u64>,
}

/// Counts exactly, for lengths 1 to `max_length`; see [`crate::LONGEST`] for the cost.
/// There must be at least one input, and all must agree in their types.
pub fn count(inputs: &[State], max_length: usize) -> Counts {
    machine::run(Dialect::DeepCoder, inputs.len(), hasher(), Count { inputs, max_length })
}

/// [`count`] through the plain interpreter, to check and time the vector code against.
pub fn count_scalar(inputs: &[State], max_length: usize) -> Counts {
    Count { inputs, max_length }.run(&Scalar::new(Dialect::DeepCoder, hasher()))
}

fn hasher() -> Hasher {
    Hasher::new(&mut stream(0, "count", 0))
}

struct Count<'a> {
    inputs: &'a [State],
    max_length: usize,
}

impl Job for Count<'_> {
    type Output = Counts;

    fn run<M: Machine>(self, machine: &M) -> Counts {
        let mut random = stream(0, "count", 1);
        let mut search = Search::new(machine, self.inputs, Coverage::Generated, &mut random);
        let mut seen = HashTable::new();
        let mut is_new = |hash, column: &M::Column| {
            match seen.entry(hash, |seen| seen == column, |seen| machine.hash(seen)) {
                Entry::Occupied(_) => return false,
                Entry::Vacant(entry) => entry.insert(column.clone()),
            };
            true
        };
        for input in search.inputs() {
            is_new(machine.hash(input), input);
        }

        let (mut all, mut distinct) = (vec![0; self.max_length], vec![0; self.max_length]);
        for index in 0..self.max_length.min(MAX_VARIABLES - search.inputs().len()) {
            let _ = search.run(index + 1, |endings| {
                for outcome in endings.outcomes.iter().filter(|o| is_new(o.hash, &o.column)) {
                    all[index] += 1;
                    distinct[index] += u64::from(machine.is_distinct(&outcome.column));
                }
                ControlFlow::Continue(())
            });
        }
        Counts { all, distinct }
    }
}
