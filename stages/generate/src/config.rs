//! How much to generate, and from which distribution.

use anyhow::{Result, bail, ensure};
use sad_symbolic::Sampling;
use serde::Deserialize;

use crate::Part;

/// No domain's inference takes more steps than this.
const LONGEST: usize = 20;
const MAX_PER_SEARCH: usize = 10_000;
/// A test set is held in memory, here and by everything that reads it.
const MAX_TEST_TASKS: u64 = 100_000;

pub(crate) struct Config {
    /// Tasks for a test set, step records for the other parts.
    pub size: u64,
    pub sampling: Sampling,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Json {
    records: Option<u64>,
    tasks: Option<u64>,
    sampling: Sampling,
}

impl Config {
    pub fn parse(text: &str, part: Part) -> Result<Self> {
        let Json { records, tasks, sampling } = serde_json::from_str(text)?;
        let size = match (part, records, tasks) {
            (Part::Test, None, Some(tasks @ 1..=MAX_TEST_TASKS)) => tasks,
            (Part::Test, ..) => {
                bail!("a test set takes `tasks`, from 1 to {MAX_TEST_TASKS}, and no `records`")
            }
            (_, Some(records @ 1..), None) => records,
            _ => bail!("a training or validation set takes `records`, at least 1, and no `tasks`"),
        };
        let Sampling { lengths: [shortest, longest], per_search, thinning } = sampling;
        ensure!(
            1 <= shortest && shortest <= longest && longest <= LONGEST,
            "`lengths` is [{shortest}, {longest}]; it must rise, within 1 to {LONGEST}"
        );
        ensure!(
            (1..=MAX_PER_SEARCH).contains(&per_search),
            "`per_search` is {per_search}; it must be from 1 to {MAX_PER_SEARCH}"
        );
        ensure!(
            (0.0..1.0).contains(&thinning),
            "`thinning` is {thinning}; it must be at least 0 and below 1"
        );
        Ok(Self { size, sampling })
    }
}
