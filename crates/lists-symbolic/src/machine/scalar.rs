//! The machine for any processor and any number of examples: the plain interpreter in a loop.

use sad_domain::Domain;
use sad_lists::{DeepCoder, Dialect, LambdaBeam, State, Value};

use super::{Hasher, LANES, Machine, Outcome, all_differ, lanes};
use crate::plan::{Batch, Step};

pub(crate) struct Scalar {
    dialect: Dialect,
    hasher: Hasher,
}

impl Scalar {
    pub fn new(dialect: Dialect, hasher: Hasher) -> Self {
        Self { dialect, hasher }
    }
}

impl Machine for Scalar {
    type Column = Vec<Value>;

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn column(&self, values: &[Value]) -> Vec<Value> {
        values.to_vec()
    }

    fn hash(&self, column: &Vec<Value>) -> u64 {
        let hashes = column.chunks(LANES).map(|values| self.hasher.hash(&lanes(values)));
        hashes.fold(0, |so_far, hash| Hasher::mix(so_far) ^ hash)
    }

    fn is_distinct(&self, column: &Vec<Value>) -> bool {
        all_differ(column)
    }

    fn evaluate<'a>(
        &self,
        variables: &[Vec<Value>],
        batches: impl Iterator<Item = &'a Batch>,
        ceiling: u64,
        outcomes: &mut Vec<Outcome<Vec<Value>>>,
    ) {
        let evaluate = match self.dialect {
            Dialect::DeepCoder => DeepCoder::evaluate,
            Dialect::LambdaBeam => LambdaBeam::evaluate,
        };
        let state = |example: usize| {
            let first = State::new(&[variables[0][example]])?;
            variables[1..].iter().try_fold(first, |state, column| state.with(column[example]))
        };
        let states: Option<Vec<_>> = (0..variables[0].len()).map(state).collect();
        let states = states.expect("the search stays within a state's size");

        let mut column = Vec::with_capacity(states.len());
        for batch in batches {
            for step in batch.arguments.iter().map(|&arguments| Step { arguments, ..batch.form }) {
                let statement = step.statement(self.dialect);
                column.clear();
                column.extend(states.iter().map_while(|state| evaluate(state, &statement)));
                if column.len() == states.len()
                    && let hash = self.hash(&column)
                    && hash <= ceiling
                {
                    outcomes.push(Outcome { column: column.clone(), hash, step });
                }
            }
        }
    }
}
