//! Tells the runner how far a job has come, through the file named by `REPRO_PROGRESS_FILE`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(200);

/// Does nothing outside the runner.
pub struct Progress {
    file: Option<PathBuf>,
    total: u64,
    due: Instant,
}

impl Progress {
    pub fn new(total: u64) -> Self {
        Self {
            file: std::env::var_os("REPRO_PROGRESS_FILE").map(PathBuf::from),
            total,
            due: Instant::now(),
        }
    }

    pub fn set(&mut self, done: u64) {
        if let Some(file) = &self.file
            && Instant::now() >= self.due
        {
            // A bar that cannot be drawn is no reason to lose the job.
            let _ = std::fs::write(file, format!("{done} {}\n", self.total));
            self.due = Instant::now() + INTERVAL;
        }
    }
}
