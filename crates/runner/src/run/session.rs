//! `.repro/runs/ID/`: what one running `repro` keeps on disk, and the clean-up after a dead one.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::IoContext;
use crate::files::{self, FileLock};
use crate::store::{Entry, LockFile, Store};
use crate::{Project, Result};

/// Each run holds this shared; `gc` needs it to itself.
pub(crate) const IN_USE: &str = "in-use.lock";

pub(crate) struct Session {
    directory: PathBuf,
    /// The entries that this run has made, in case it dies before the lock file has them.
    journal: Mutex<File>,
    names: AtomicU64,
    _alive: FileLock,
    _in_use: FileLock,
}

impl Session {
    pub fn begin(project: &Project) -> Result<Self> {
        let store = &project.store;
        store.create()?;
        let in_use = FileLock::shared(&store.path(IN_USE))?;
        let _tree = store.lock_tree()?;
        let runs = store.path("runs");
        let directory = files::with_parent(&runs.join("x"), || tempfile::tempdir_in(&runs));
        let directory = directory.cannot("write to", &runs)?.keep();
        let alive = FileLock::exclusive(&directory.join("alive"))?;
        let start = || {
            fs::write(directory.join("root"), project.root.as_os_str().as_bytes())?;
            let path = directory.join(LockFile::name(&project.pipeline.profile));
            let mut journal = files::with_parent(&path, || File::create(&path))?;
            LockFile::default().write(&mut journal).map(|()| journal)
        };
        let journal = Mutex::new(start().cannot("write to", &directory)?);
        Ok(Self { directory, journal, names: AtomicU64::new(0), _alive: alive, _in_use: in_use })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// A path that nothing else uses.
    pub fn scratch(&self) -> PathBuf {
        self.path(&self.names.fetch_add(1, Ordering::Relaxed).to_string())
    }

    /// To be called before an entry's outputs enter the working tree.
    pub fn announce(&self, entry: &Entry) -> Result<()> {
        let line = format!("{}\n", entry.line);
        self.journal.lock().unwrap().write_all(line.as_bytes()).cannot("write to", &self.directory)
    }

    /// To be called once the lock file is up to date. Otherwise the next run cleans up.
    pub fn end(self) {
        let _ = files::remove(&self.directory);
    }
}

/// Changes to a lock file, by job. `None` removes the entry.
pub(crate) type Updates = BTreeMap<String, Option<Entry>>;

/// Applies `updates` to the lock file as it is now, which another run may have changed, and
/// records this run's params.
pub(crate) fn update_lock(project: &Project, updates: &Updates) -> Result<()> {
    let Project { root, pipeline, store, .. } = project;
    store.create()?;
    let _tree = store.lock_tree()?;
    let mut lock = LockFile::load(root, &pipeline.profile)?.unwrap_or_default();
    (lock.overrides, lock.params) = (pipeline.overrides.clone(), pipeline.params.clone());
    for (job, entry) in updates {
        match entry {
            Some(entry) => lock.entries.insert(job.clone(), entry.clone()),
            None => lock.entries.remove(job),
        };
    }
    lock.save(root, &pipeline.profile)
}

/// Moves what dead runs had finished into the lock files, and deletes the rest of what they
/// left. Says whether there was any.
pub(crate) fn recover(root: &Path, store: &Store) -> Result<bool> {
    let runs = store.path("runs");
    if files::children(&runs)?.is_empty() {
        return Ok(false);
    }
    let _tree = store.lock_tree()?;
    let mut found = false;
    for run in files::children(&runs)? {
        // A run that is ending may take its directory away under us.
        let Ok(Some(_dead)) = FileLock::try_exclusive(&run.join("alive")) else { continue };
        let owner = fs::read(run.join("root")).unwrap_or_default();
        let owner = Path::new(std::ffi::OsStr::from_bytes(&owner));
        if owner != root && store.is_used_by(owner) {
            continue;
        }
        for (profile, entries) in journals(&run)?.into_iter().filter(|j| !j.1.is_empty()) {
            let mut lock = LockFile::load(root, &profile)?.unwrap_or_default();
            lock.entries.extend(entries);
            lock.save(root, &profile)?;
        }
        let _ = files::remove(&run);
        found = true;
    }
    Ok(found)
}

/// The entries that a run has announced, by profile and job.
pub(crate) fn journals(run: &Path) -> Result<BTreeMap<String, BTreeMap<String, Entry>>> {
    let read = |profile: String| {
        let bytes = fs::read(run.join(LockFile::name(&profile))).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        // Line by line, since the last may be cut short and a job may appear twice.
        let header = text.lines().next().unwrap_or_default();
        let parse = |line| LockFile::parse("journal", &format!("{header}\n{line}")).ok();
        (profile, text.lines().filter_map(parse).flat_map(|lock| lock.entries).collect())
    };
    Ok(LockFile::profiles(run)?.into_iter().map(read).collect())
}
