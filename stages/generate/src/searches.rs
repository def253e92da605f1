//! Runs numbered searches in parallel and hands over their tasks in order.
//!
//! Each search has its own random stream, so how they are batched cannot show in the result.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use sad_domain::{Domain, Task, stream};
use sad_progress::Progress;
use sad_symbolic::{Sampling, Symbolic};

use crate::Part;
use crate::config::Config;

/// So many empty searches in a row mean that the sampling cannot be met.
const PATIENCE: u32 = 100;
/// The most searches for each thread in one batch, which bounds the tasks held in memory.
const BATCH: u64 = 16;

pub(crate) struct Searches<S> {
    seed: u64,
    part: Part,
    /// Names the random streams.
    purpose: String,
    config: Config,
    pool: ThreadPool,
    symbolic: PhantomData<fn() -> S>,
}

impl<S: Symbolic> Searches<S> {
    pub fn new(seed: u64, part: Part, split: &str, config: Config) -> Result<Self> {
        // Zero threads means one for each core.
        let threads = std::env::var("REPRO_CPUS").map_or(Ok(0), |text| {
            let threads = text.parse().map(NonZeroUsize::get);
            threads.with_context(|| format!("REPRO_CPUS is `{text}`, not a number of cores"))
        })?;
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        let purpose = format!("generate/{}/{}/{split}", S::Domain::NAME, part.name());
        Ok(Self { seed, part, purpose, config, pool, symbolic: PhantomData })
    }

    /// Stops after the task that brings the set to its size.
    pub fn for_each(&self, mut take: impl FnMut(Task<S::Domain>) -> Result<()>) -> Result<()> {
        let Config { size, sampling: Sampling { lengths, per_search, .. } } = self.config;
        let weight = |length: usize| if self.part == Part::Test { 1 } else { length as u64 };
        let most_per_search = per_search as u64 * weight(lengths[1]);
        let threads = self.pool.current_num_threads() as u64;

        let mut progress = Progress::new(size);
        let (mut done, mut next, mut empty_in_a_row) = (0, 0, 0);
        loop {
            // No more searches than are sure to be needed, unless a thread would be idle.
            let count = (size - done).div_ceil(most_per_search).clamp(threads, BATCH * threads);
            let indices = (next..next + count).into_par_iter();
            let batch: Vec<_> = self.pool.install(|| indices.map(|i| self.search(i)).collect());
            next += count;
            for tasks in batch {
                empty_in_a_row = if tasks.is_empty() { empty_in_a_row + 1 } else { 0 };
                ensure!(
                    empty_in_a_row < PATIENCE,
                    "{PATIENCE} {} searches in a row could not supply {per_search} programs of \
                     lengths {lengths:?}; lower `per_search` or `thinning`, or choose `lengths` \
                     within the domain's limit",
                    S::Domain::NAME
                );
                for task in tasks {
                    done += weight(task.program.len());
                    take(task)?;
                    if done >= size {
                        return Ok(());
                    }
                }
            }
            progress.set(done);
        }
    }

    fn search(&self, index: u64) -> Vec<Task<S::Domain>> {
        let random = &mut stream(self.seed, &self.purpose, index);
        let inputs = std::iter::repeat_with(|| S::draw_inputs(random))
            .find(|inputs| Part::of::<S::Domain>(inputs) == self.part)
            .expect("the draws never end");
        let programs = interleave(S::programs(&inputs, &self.config.sampling, random));
        let task = |program| {
            let mut inputs = inputs.clone();
            if self.part == Part::Train {
                S::shuffle_names(&mut inputs, random);
            }
            Task::from_program(&inputs, program).expect("a generated program runs on its inputs")
        };
        programs.into_iter().map(task).collect()
    }
}

/// Spaces each length's programs evenly, so that any prefix has about the mix of the whole.
fn interleave<T>(programs: Vec<Vec<T>>) -> Vec<Vec<T>> {
    let mut counts = BTreeMap::new();
    let mut ranked = Vec::new();
    for program in programs {
        let count = counts.entry(program.len()).or_insert(0.0);
        ranked.push((*count + 0.5, program));
        *count += 1.0;
    }
    let place = |(rank, program): &(f64, Vec<T>)| rank / counts[&program.len()];
    ranked.sort_by(|a, b| place(a).total_cmp(&place(b)));
    ranked.into_iter().map(|(_, program)| program).collect()
}

#[cfg(test)]
mod tests {
    use sad_lists_symbolic::LambdaBeamSearch;

    use super::*;

    #[test]
    fn the_number_of_threads_does_not_show() {
        let tasks = |threads| {
            let sampling = Sampling { lengths: [1, 2], per_search: 6, thinning: 0.0 };
            let config = Config { size: 500, sampling };
            let mut searches =
                Searches::<LambdaBeamSearch>::new(1, Part::Train, "", config).unwrap();
            searches.pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let mut tasks = Vec::new();
            let keep = |task| {
                tasks.push(task);
                Ok(())
            };
            searches.for_each(keep).unwrap();
            tasks
        };
        assert_eq!(tasks(1), tasks(5));
    }
}
