//! `repro gc`: deletes the results that no lock file names.
//!
//! Everything is read before anything is deleted, and whatever cannot be read stops the
//! collection, since it might have named something.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use walkdir::WalkDir;

use crate::files::{self, FileLock};
use crate::run::job_dir::{self, JobDir};
use crate::run::session::{self, IN_USE};
use crate::run::slurm::{self, Submission};
use crate::store::{Content, Digest, Entry, LockFile, Memo, Record, Store, Stored};
use crate::{Error, Result, git, shown};

#[derive(Default, Serialize)]
pub struct Collection {
    pub dry_run: bool,
    /// The results that go, by stage.
    pub stages: BTreeMap<String, Garbage>,
    /// Failed jobs' directories, temporary files and objects of no result.
    pub leftover_bytes: u64,
    /// All that is freed.
    pub bytes: u64,
    pub results_kept: usize,
    /// The unfinished jobs whose checkpoints stay.
    pub checkpoints_kept: Vec<String>,
    /// What is in `.repro/set-aside`, which only a person deletes.
    pub set_aside_bytes: u64,
}

#[derive(Default, Serialize)]
pub struct Garbage {
    pub results: usize,
    pub bytes: u64,
    /// What the results took to compute.
    pub seconds: f64,
}

/// With `checkpoints`, those of unfinished jobs go too.
pub fn collect(root: &Path, dry_run: bool, checkpoints: bool) -> Result<Collection> {
    let store = Store::open(root)?;
    let mut collection = Collection { dry_run, ..Collection::default() };
    if !store.exists() {
        return Ok(collection);
    }
    let alone = FileLock::try_exclusive(&store.path(IN_USE))?;
    if !dry_run {
        alone.as_ref().ok_or_else(|| {
            Error::failed("a run is using the store, so nothing was deleted")
                .hint("try again when it has ended; --dry-run works meanwhile")
        })?;
        session::recover(root, &store)?;
    }
    let _alone = alone.filter(|_| !dry_run);
    let stop = |error: Error| {
        let hint = error.hint.clone().unwrap_or_else(|| "repair or delete that file".into());
        error.hint(format!("nothing was deleted; {hint}"))
    };
    let doomed = survey(root, &store, checkpoints, &mut collection).map_err(stop)?;
    if !dry_run {
        doomed.iter().try_for_each(|path| files::remove(path))?;
        let memo = Memo::load(&store);
        memo.prune(root);
        memo.save();
    }
    Ok(collection)
}

/// Fills in `collection`, and returns what to delete, records before their objects.
fn survey(
    root: &Path,
    store: &Store,
    checkpoints: bool,
    collection: &mut Collection,
) -> Result<Vec<PathBuf>> {
    let (mut keys, mut live) = (HashSet::new(), HashSet::new());
    let mut seen = HashSet::new();
    for entry in named_entries(root, store)?.iter().filter(|entry| seen.insert(&entry.line)) {
        keys.insert(entry.key);
        let record = entry.unverified();
        let deps = record.iter().flat_map(|record| record.manifest.deps.values());
        for &content in entry.outs.values().chain(deps) {
            live.extend(objects(store, content, record.as_ref())?);
        }
    }

    let (mut doomed, mut dead, mut finished) = (Vec::new(), Vec::new(), HashSet::new());
    for (key, path) in store.all("records")? {
        let Some(Stored { record, seconds, log, .. }) = store.record(&key)? else { continue };
        let mut used = Vec::from_iter(log);
        for &content in record.outs.values() {
            used.extend(objects(store, content, Some(&record))?);
        }
        finished.insert(JobDir::location(store, &key));
        if keys.contains(&key) {
            collection.results_kept += 1;
            live.extend(used);
        } else {
            // A kept result was paid for under its first key.
            dead.push((record.job, seconds.filter(|_| record.kept.is_empty()), used));
            doomed.push(path);
        }
    }
    let mut sizes = HashMap::new();
    for (digest, path) in store.all("objects")?.into_iter().filter(|o| !live.contains(&o.0)) {
        sizes.insert(digest, size_of(&path));
        doomed.push(path);
    }
    for (job, seconds, used) in dead {
        let stage = job.split('@').next().unwrap_or_default();
        let garbage = collection.stages.entry(stage.to_owned()).or_default();
        garbage.results += 1;
        garbage.seconds += seconds.unwrap_or(0.0);
        garbage.bytes += used.iter().filter_map(|digest| sizes.remove(digest)).sum::<u64>();
    }

    let mut leftovers = files::children(&store.path("tmp"))?;
    for directory in files::children(&store.path("jobs"))? {
        let notes = job_dir::Notes::read(&directory);
        let has_checkpoint = !files::children(&directory.join(job_dir::CHECKPOINT))?.is_empty();
        let resumable = notes.finished().is_some() || (has_checkpoint && !checkpoints);
        // The next run takes what a batch job made, so it is kept as a checkpoint is.
        let in_slurm =
            Submission::exists(&directory) && (!checkpoints || slurm::may_be_active(&directory));
        if in_slurm
            || job_dir::log_is_locked(&directory)
            || (resumable && !finished.contains(&directory))
        {
            collection.checkpoints_kept.push(notes.job);
        } else {
            leftovers.push(directory);
        }
    }
    collection.leftover_bytes =
        leftovers.iter().map(|path| size_of(path)).chain(sizes.into_values()).sum();
    collection.bytes =
        collection.leftover_bytes + collection.stages.values().map(|g| g.bytes).sum::<u64>();
    collection.set_aside_bytes = size_of(&store.path("set-aside"));
    doomed.extend(leftovers);
    Ok(doomed)
}

/// Every entry of every lock file of every project that uses the store, on disk or in git.
fn named_entries(root: &Path, store: &Store) -> Result<Vec<Entry>> {
    let mut roots = vec![root.to_owned()];
    for (other, note) in store.projects()? {
        if let Some(note) = note.filter(|_| !other.exists()) {
            let message =
                format!("the project {} uses this store, and is not there", other.display());
            return Err(Error::failed(message)
                .hint(format!("if it is gone for good, delete {}", shown(&note))));
        }
        roots.extend((other != root).then_some(other));
    }
    let mut entries = Vec::new();
    for root in &roots {
        for profile in LockFile::profiles(root)? {
            entries
                .extend(LockFile::load(root, &profile)?.unwrap_or_default().entries.into_values());
        }
        for (name, text) in git::lock_files(root)? {
            entries.extend(LockFile::parse(&name, &text)?.entries.into_values());
        }
    }
    for run in files::children(&store.path("runs"))? {
        entries.extend(session::journals(&run)?.into_values().flat_map(BTreeMap::into_values));
    }
    Ok(entries)
}

/// The objects that make up `content`.
fn objects(store: &Store, content: Content, record: Option<&Record>) -> Result<Vec<Digest>> {
    let listed = || {
        let (out, _) = record?.outs.iter().find(|(_, other)| **other == content)?;
        record?.listing(out)
    };
    let snapshot = match content {
        Content::Directory(digest) if store.object_path(&digest).exists() => {
            Some(store.snapshot(content)?)
        }
        Content::Directory(_) => listed(),
        _ => None,
    };
    let files = snapshot.iter().flat_map(|snapshot| snapshot.files()).map(|(_, blob)| blob.digest);
    Ok(files.chain([content.digest()]).collect())
}

fn size_of(path: &Path) -> u64 {
    let entries = WalkDir::new(path).into_iter().flatten().flat_map(|entry| entry.metadata());
    entries.filter(|metadata| metadata.is_file()).map(|metadata| metadata.len()).sum()
}
