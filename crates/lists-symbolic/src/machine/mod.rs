//! Evaluating steps on all the examples at once.
//!
//! The machines give the same outcomes with the same hashes, so which one runs never shows in a
//! result.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod scalar;

use rand::Rng;
use sad_domain::Random;
use sad_lists::{Dialect, Value};

use crate::plan::{Batch, Step};
pub(crate) use scalar::Scalar;

pub(crate) trait Machine {
    /// One variable's values on all the examples.
    type Column: Clone + PartialEq;

    fn dialect(&self) -> Dialect;
    fn column(&self, values: &[Value]) -> Self::Column;
    fn hash(&self, column: &Self::Column) -> u64;
    /// Whether no two examples have the same value.
    fn is_distinct(&self, column: &Self::Column) -> bool;

    /// Appends, in order, the steps that succeed on every example with a hash of at most `ceiling`.
    fn evaluate<'a>(
        &self,
        variables: &[Self::Column],
        batches: impl Iterator<Item = &'a Batch>,
        ceiling: u64,
        outcomes: &mut Vec<Outcome<Self::Column>>,
    );
}

#[derive(Debug, Clone)]
pub(crate) struct Outcome<Column> {
    pub column: Column,
    pub hash: u64,
    pub step: Step,
}

/// Work that any machine can do.
pub(crate) trait Job {
    type Output;
    fn run<M: Machine>(self, machine: &M) -> Self::Output;
}

/// Runs `job` on the fastest machine that this processor has for so many examples.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub(crate) fn run<J: Job>(dialect: Dialect, examples: usize, hasher: Hasher, job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(machine) = avx2::Avx2::new(dialect, examples, hasher) {
        return job.run(&machine);
    }
    job.run(&Scalar::new(dialect, hasher))
}

/// Examples in one vector.
const LANES: usize = 4;
/// The byte that fills a lane past the end of a list.
const ABSENT: i8 = i8::MIN;

/// Up to [`LANES`] values, the last repeating to fill the array. A list's lane holds its elements
/// from the low byte up. An int's holds the int in every byte, ready to be an operand.
fn lanes(values: &[Value]) -> [u64; LANES] {
    std::array::from_fn(|index| {
        let bytes = match &values[index.min(values.len() - 1)] {
            Value::Int(n) => [*n; 8],
            Value::List(list) => std::array::from_fn(|i| list.get(i).copied().unwrap_or(ABSENT)),
        };
        u64::from_le_bytes(bytes.map(|byte| byte as u8))
    })
}

fn all_differ<T: PartialEq>(items: &[T]) -> bool {
    (1..items.len()).all(|index| !items[..index].contains(&items[index]))
}

/// The NH hash of UMAC (Black et al., 1999), which is one vector multiplication, then mixed so
/// that every bit is usable. The random keys make the order of hashes a random order of columns.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Hasher {
    keys: [u64; LANES],
}

impl Hasher {
    pub fn new(random: &mut Random) -> Self {
        Self { keys: random.random() }
    }

    fn hash(&self, lanes: &[u64; LANES]) -> u64 {
        let half = |lane: u64, key: u64| u64::from((lane as u32).wrapping_add(key as u32));
        let products =
            lanes.iter().zip(self.keys).map(|(&x, k)| half(x, k) * half(x >> 32, k >> 32));
        Self::mix(products.fold(0, u64::wrapping_add))
    }

    #[inline]
    fn mix(sum: u64) -> u64 {
        let product = u128::from(sum) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    }
}
