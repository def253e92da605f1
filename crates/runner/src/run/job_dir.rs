//! `.repro/jobs/KEY/`: the private directory, log and checkpoint of a job that has no result yet.
//!
//! Two locks guard it. A runner holds `claim`, so a key runs once however many runners want it.
//! The job's processes hold `log`, so a job that outlived its runner is found and stopped.
//! A job in Slurm holds neither: its [`SLURM`] directory says that it is there.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Event, Observer, process};
use crate::error::IoContext;
use crate::files::{self, FileLock};
use crate::store::{Digest, Origin, Store};
use crate::{Result, signals};

const CLAIM: &str = "claim";
pub(crate) const LOG: &str = "log";
pub(crate) const WORK: &str = "work";
pub(crate) const CHECKPOINT: &str = "checkpoint";
pub(crate) const PROGRESS: &str = "progress";
pub(super) const SCRIPT: &str = "script";
pub(super) const SLURM: &str = "slurm";

/// What the claim file says.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Notes {
    pub job: String,
    pub profile: String,
    /// Spent on the attempts that the checkpoint comes from.
    pub seconds: f64,
    /// Set once the command has succeeded, so that a crash while storing loses nothing.
    finished: Option<Finished>,
}

#[derive(Serialize, Deserialize)]
struct Finished {
    /// The outputs are not synced yet, so they count only while the same kernel is running.
    boot: String,
    origin: Origin,
}

fn boot_id() -> Option<&'static String> {
    static ID: std::sync::OnceLock<Option<String>> = std::sync::OnceLock::new();
    ID.get_or_init(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()).as_ref()
}

impl Notes {
    pub fn read(directory: &Path) -> Self {
        let bytes = fs::read(directory.join(CLAIM)).unwrap_or_default();
        let first = serde_json::Deserializer::from_slice(&bytes).into_iter().next();
        first.and_then(Result::ok).unwrap_or_default()
    }

    /// Where the outputs in `work` came from, if they are complete.
    pub fn finished(&self) -> Option<&Origin> {
        let finished = self.finished.as_ref();
        finished.filter(|finished| Some(&finished.boot) == boot_id()).map(|f| &f.origin)
    }

    pub fn set_finished(&mut self, origin: Option<Origin>) {
        self.finished =
            boot_id().cloned().zip(origin).map(|(boot, origin)| Finished { boot, origin });
    }
}

pub(crate) struct JobDir {
    pub directory: PathBuf,
    claim: FileLock,
    pub notes: Notes,
}

impl JobDir {
    pub fn location(store: &Store, key: &Digest) -> PathBuf {
        // Short, since the path of a socket in a job's directory is limited to about 100 bytes.
        store.path(&format!("jobs/{:.20}", key.to_string()))
    }

    /// `None` if another runner has it.
    pub fn claim(directory: PathBuf) -> Result<Option<Self>> {
        let path = directory.join(CLAIM);
        // The last holder may be removing the directory just now.
        let claim = FileLock::try_exclusive(&path).or_else(|_| FileLock::try_exclusive(&path))?;
        let inode = |metadata: std::io::Result<fs::Metadata>| metadata.ok().map(|m| m.ino());
        let claim = claim.filter(|claim| inode(claim.0.metadata()) == inode(path.metadata()));
        Ok(claim.map(|claim| Self { notes: Notes::read(&directory), directory, claim }))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    pub fn save_notes(&self) -> Result<()> {
        let bytes = serde_json::to_vec(&self.notes).expect("notes have a JSON form");
        // What is left of longer notes is ignored by the reader.
        self.claim.0.write_all_at(&bytes, 0).cannot("write", &self.path(CLAIM))
    }

    pub fn has_checkpoint(&self) -> bool {
        fs::read_dir(self.path(CHECKPOINT)).is_ok_and(|mut entries| entries.next().is_some())
    }

    /// Opens and locks the log, once no process of an earlier attempt is left. `None` if the run
    /// is interrupted first.
    pub fn open_log(&self, grace: Duration, observer: &dyn Observer) -> Result<Option<File>> {
        let path = self.path(LOG);
        let log = File::options().append(true).create(true).open(&path).cannot("open", &path)?;
        if !files::try_lock(&log, &path)? {
            stop_survivors(std::slice::from_ref(self), grace, observer);
            while !files::try_lock(&log, &path)? {
                if signals::interruption().is_some() {
                    return Ok(None);
                }
                std::thread::sleep(Duration::from_millis(50));
            }
        }
        Ok(Some(log))
    }

    /// Deletes everything. What cannot be deleted now is left for `gc`.
    pub fn remove(self) {
        for name in [SLURM, WORK, CHECKPOINT, LOG, PROGRESS, SCRIPT, CLAIM] {
            let _ = files::remove(&self.path(name));
        }
        let _ = fs::remove_dir(&self.directory);
    }
}

pub(crate) fn log_is_locked(directory: &Path) -> bool {
    let log = File::options().append(true).open(directory.join(LOG));
    log.is_ok_and(|log| log.try_lock().map(|()| log.unlock()).is_err())
}

/// The directories whose job is running although its runner is dead.
pub(crate) fn with_survivors(store: &Store) -> Result<Vec<JobDir>> {
    let directories = files::children(&store.path("jobs"))?.into_iter();
    let locked = directories.filter(|directory| log_is_locked(directory));
    locked.filter_map(|directory| JobDir::claim(directory).transpose()).collect()
}

/// Nobody can learn a survivor's exit status, so its work counts only through its checkpoint.
pub(super) fn stop_survivors(jobs: &[JobDir], grace: Duration, observer: &dyn Observer) {
    let locked = || jobs.iter().filter(|job| log_is_locked(&job.directory));
    // A child that is being spawned holds every log for a moment.
    if process::wait_until(Duration::from_millis(100), || locked().next().is_none()) {
        return;
    }
    let names: Vec<&str> = locked().map(|job| job.notes.job.as_str()).collect();
    let groups = process::groups_locking(&locked().map(|job| job.path(LOG)).collect::<Vec<_>>());
    let names = crate::list(&names, 5);
    observer.on(Event::Note(&match groups.is_empty() {
        true => {
            format!("{names}: still running elsewhere from an earlier run, and will be awaited")
        }
        false => format!("{names}: stopping what an earlier attempt left running"),
    }));
    process::stop(&groups, grace);
}

/// The last lines of a log.
pub(super) fn tail(path: &Path) -> String {
    const BYTES: u64 = 4096;
    const LINES: usize = 20;
    let mut bytes = Vec::new();
    let _ = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
        file.take(BYTES).read_to_end(&mut bytes)
    });
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(LINES)..].join("\n")
}
