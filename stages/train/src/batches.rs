//! Which records each step sees. A batch depends on the seed and the step alone, so resuming
//! needs no state, and all the models of one seed see the data in the same order.

use anyhow::{Result, ensure};
use rand::Rng;
use sad_dataset::Dataset;
use sad_domain::{Domain, Record, Role, Token, stream};
use sad_models::{Network, targets};
use serde::Serialize;

/// What a model learns to write, and from what.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lesson {
    StatementFromTarget,
    StatementFromSubgoal,
    Subgoal,
}

impl Lesson {
    pub fn role(self) -> Role {
        match self {
            Self::StatementFromTarget | Self::StatementFromSubgoal => Role::Synthesizer,
            Self::Subgoal => Role::Decomposer,
        }
    }
}

pub struct Batch<D: Domain, N: Network<D>> {
    pub records: Vec<Record<D>>,
    pub inputs: Vec<N::Input>,
    pub labels: Vec<Vec<Token>>,
}

impl<D: Domain, N: Network<D>> Batch<D, N> {
    pub fn new(records: Vec<Record<D>>, lesson: Lesson) -> Self {
        let spell = |Record { examples, subgoal, statement }: &Record<D>| {
            let input = match lesson {
                Lesson::StatementFromSubgoal => N::input(examples, subgoal),
                _ => N::input(examples, &targets(examples)),
            };
            let label = match lesson.role() {
                Role::Decomposer => N::spell_subgoal(examples, subgoal),
                Role::Synthesizer => N::spell_statement(examples, statement),
            };
            (input, label)
        };
        let (inputs, labels) = records.iter().map(spell).unzip();
        Self { records, inputs, labels }
    }

    /// The records at these places in the seed's endless order: each epoch is its own shuffle.
    pub(crate) fn read(
        data: &Dataset<D>,
        seed: u64,
        places: std::ops::Range<u64>,
        lesson: Lesson,
    ) -> Result<Self> {
        let mut shuffle = Shuffle::new(data.len(), seed, places.start / data.len());
        let record = |place: u64| {
            if place.is_multiple_of(data.len()) {
                shuffle = Shuffle::new(data.len(), seed, place / data.len());
            }
            let record = data.record(shuffle.at(place % data.len()))?;
            let Record { examples, statement, .. } = &record;
            ensure!(
                N::read_statement(examples, &N::spell_statement(examples, statement)).as_ref()
                    == Some(statement),
                "this architecture cannot write `{}` after `{}`; on lists, the compact one trains on \
                 programs of at most 5 steps",
                D::show_statement(&examples[0].state, statement),
                examples[0].state
            );
            Ok(record)
        };
        Ok(Self::new(places.map(record).collect::<Result<_>>()?, lesson))
    }
}

/// A permutation of `0..len` that takes no memory: a Feistel network on the next even number of
/// bits, applied again until it lands in range.
struct Shuffle {
    len: u64,
    half_bits: u32,
    keys: [u64; 6],
}

impl Shuffle {
    fn new(len: u64, seed: u64, epoch: u64) -> Self {
        Self {
            len,
            half_bits: (len.ilog2() + 1).div_ceil(2),
            keys: stream(seed, "order", epoch).random(),
        }
    }

    fn at(&self, mut index: u64) -> u64 {
        loop {
            let (mut left, mut right) =
                (index >> self.half_bits, index & ((1 << self.half_bits) - 1));
            for key in self.keys {
                let mixed = (right ^ key).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                let mixed = (mixed ^ (mixed >> 32)).wrapping_mul(key | 1);
                (left, right) = (right, left ^ (mixed >> (64 - self.half_bits)));
            }
            index = (left << self.half_bits) | right;
            if index < self.len {
                return index;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Shuffle;

    fn order(len: u64, seed: u64, epoch: u64) -> Vec<u64> {
        let shuffle = Shuffle::new(len, seed, epoch);
        (0..len).map(|index| shuffle.at(index)).collect()
    }

    #[test]
    fn an_epoch_has_every_record_once() {
        for len in [1, 2, 3, 16, 17, 1000, 4097] {
            let mut order = order(len, 10, 0);
            order.sort();
            assert_eq!(order, (0..len).collect::<Vec<_>>());
        }
    }

    #[test]
    fn batches_mix_the_whole_dataset_and_differ_by_seed_and_epoch() {
        let first = order(100_000, 10, 0);
        for batch in first.chunks_exact(1000) {
            assert!((400..600).contains(&batch.iter().filter(|&&index| index < 50_000).count()));
        }
        assert_ne!(first, order(100_000, 20, 0));
        assert_ne!(first, order(100_000, 10, 1));
    }
}
