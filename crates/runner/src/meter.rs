//! One budget for all the work that a file asks for, so that a small one cannot take hours or
//! gigabytes by repeating what is within every other limit.
//!
//! Work is counted in bytes made or visited, never in time, so every machine accepts the same
//! files. Nothing is given back, and so the budget bounds memory too.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

const MAX_WORK_BYTES: usize = 512 << 20;
/// What one step counts for. It is also what minijinja takes one unit of fuel to be worth.
pub(crate) const STEP: usize = 64;
/// The least memory that a map takes.
pub(crate) const MAP_BYTES: usize = 8 * STEP;

/// Clones count together.
#[derive(Clone, Debug)]
pub(crate) struct Meter {
    used: Arc<AtomicUsize>,
    task: &'static str,
    hint: &'static str,
}

impl Meter {
    pub fn new(task: &'static str, hint: &'static str) -> Self {
        Self { used: Arc::default(), task, hint }
    }

    pub fn charge(&self, bytes: usize) -> Result<()> {
        if self.used.fetch_add(bytes, Relaxed) + bytes <= MAX_WORK_BYTES {
            return Ok(());
        }
        let (task, limit) = (self.task, MAX_WORK_BYTES >> 20);
        Err(Error::invalid(format!("{task} is over the limit of {limit} MiB of work"))
            .hint(self.hint))
    }
}
