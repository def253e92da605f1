//! Puts outputs into the working tree and takes them out.
//!
//! The tree gets copies, never links, so an edit there cannot reach the store. What repro cannot
//! bring back from the store is moved aside, never deleted.

use std::fs::{self, File};
use std::io::ErrorKind::CrossesDevices;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::session::Session;
use super::{Event, Observer};
use crate::error::IoContext;
use crate::pipeline::Job;
use crate::plan::STAGING_PREFIX;
use crate::project::Found;
use crate::store::{self, Blob, Content, Entry, Snapshot, Stamp, Stored, below, name_below};
use crate::{Project, RelPath, Result, files};

pub(super) struct Worktree<'a> {
    pub project: &'a Project,
    pub session: &'a Session,
    pub observer: &'a dyn Observer,
}

impl Worktree<'_> {
    /// Installs a result that was made earlier or elsewhere.
    pub fn restore(&self, job: &Job, entry: &Entry) -> Result<()> {
        let (wanted, just_hashed) = super::fetch::outs(self.project, job, entry)?;
        self.session.announce(entry)?;
        self.install(&job.name, &wanted, just_hashed)
    }

    /// Makes the tree hold a job's outputs. `Damaged` if the store cannot supply them. With
    /// `just_hashed`, the objects are not hashed again.
    pub fn install(&self, job: &str, entry: &Entry, just_hashed: bool) -> Result<()> {
        let previous = self.project.lock.entries.get(job).filter(|entry| entry.sealed);
        previous.map(|previous| self.preserve_record(previous)).transpose()?;
        for (path, &content) in entry.outs.iter() {
            if self.project.find_output(path)?.content() != Some(content) {
                let recorded = previous.and_then(|previous| previous.outs.get(path).copied());
                self.install_one(
                    path,
                    &self.project.store.snapshot(content)?,
                    recorded,
                    just_hashed,
                )?;
            }
        }
        Ok(())
    }

    /// An entry that came with a clone is about to leave the lock file: it should not be lost.
    pub fn preserve_record(&self, entry: &Entry) -> Result<()> {
        let store = &self.project.store;
        match (!store.record_path(&entry.key).exists()).then(|| entry.record()).flatten() {
            Some(record) => store.put_record(&Stored::new(record, None, None)),
            None => Ok(()),
        }
    }

    fn install_one(
        &self,
        path: &RelPath,
        snapshot: &Snapshot,
        recorded: Option<Content>,
        just_hashed: bool,
    ) -> Result<()> {
        let target = self.project.root.join(path);
        let staged = self.session.scratch();
        let discarded = self.session.scratch();
        let mut stamps = self.stage(snapshot, &staged, just_hashed)?;

        let tree = self.project.store.lock_tree()?;
        files::refuse_links_above(&self.project.root, path)?;
        if let Some(file) = path.parents().find(|parent| self.project.root.join(parent).is_file()) {
            self.clear(&RelPath::new(file)?, None, &self.session.scratch())?;
        }
        self.clear(path, recorded, &discarded)?;
        match files::with_parent(&target, || fs::rename(&staged, &target)) {
            Err(error) if error.kind() == CrossesDevices => {
                files::remove(&staged)?;
                let beside = target.with_file_name(format!("{STAGING_PREFIX}{}", file_name(path)));
                files::remove(&beside)?;
                stamps = self.stage(snapshot, &beside, just_hashed)?;
                fs::rename(&beside, &target)
            }
            moved => moved,
        }
        .cannot("write", &target)?;

        for ((inner, blob), written) in snapshot.files().zip(stamps) {
            let now = below(&target, inner).symlink_metadata().map(|now| Stamp::of(&now));
            if let Some(now) = now.ok().filter(|now| now.looks_like(&written)) {
                self.project.memo.remember(&name_below(path, inner), now, blob.digest);
            }
        }
        drop(tree);
        files::remove(&discarded)
    }

    /// Copies a snapshot out of the store, and returns each file's stamp.
    fn stage(&self, snapshot: &Snapshot, to: &Path, just_hashed: bool) -> Result<Vec<Stamp>> {
        let mut stamps = Vec::new();
        for (inner, blob) in snapshot.entries() {
            let path = below(to, inner);
            let Some(blob) = blob else {
                fs::create_dir_all(&path).cannot("create", &path)?;
                continue;
            };
            let file = self.copy(blob, &path, just_hashed)?;
            // With the mtime in the past, even a write within this clock tick changes the stamp.
            let _ = file.set_modified(SystemTime::now() - Duration::from_secs(2));
            stamps.push(Stamp::of(&file.metadata().cannot("read", &path)?));
        }
        Ok(stamps)
    }

    fn copy(&self, blob: &Blob, to: &Path, just_hashed: bool) -> Result<File> {
        let store = &self.project.store;
        let object = store.object_path(&blob.digest);
        if !just_hashed {
            return store::copy_checked(&object, blob, to)?
                .ok_or_else(|| store.evict(&blob.digest));
        }
        let mut file = store::create_for(blob.executable, to)?;
        files::copy(&File::open(&object).cannot("read", &object)?, &mut file)
            .cannot("write", to)?;
        Ok(file)
    }

    /// Frees `path`. A known output is moved to `discarded`, anything else is set aside.
    fn clear(&self, path: &RelPath, recorded: Option<Content>, discarded: &Path) -> Result<()> {
        let (store, target) = (&self.project.store, self.project.root.join(path));
        match self.project.find_output(path)? {
            Found::Nothing => return Ok(()),
            Found::Snapshot(snapshot) if store.holds(snapshot.content()) => {}
            Found::Snapshot(snapshot) if Some(snapshot.content()) == recorded => {
                store.put_copies(&target, &snapshot)?;
            }
            _ => {
                let to = self.set_aside(&target, path)?;
                let why = if recorded.is_some() { "was edited" } else { "was not made by repro" };
                self.observer.on(Event::SetAside { path, why, to: &to });
                return Ok(());
            }
        }
        fs::rename(&target, discarded).or_else(|_| files::remove(&target))
    }

    /// Moves `target` to where nothing deletes it, and says where that is.
    pub fn set_aside(&self, target: &Path, name: &RelPath) -> Result<PathBuf> {
        let time =
            humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
        let shelf = self.project.store.path("set-aside");
        let mut builder = tempfile::Builder::new();
        let prefix = format!("{time}-");
        let make = || builder.prefix(&prefix).rand_bytes(4).tempdir_in(&shelf);
        let shelf = files::with_parent(&shelf.join("x"), make).cannot("write to", &shelf)?.keep();
        let mut to = shelf.join(name);
        match files::with_parent(&to, || fs::rename(target, &to)) {
            Err(error) if error.kind() == CrossesDevices => {
                files::remove(&shelf)?;
                let unique = shelf.file_name().unwrap_or_default().to_string_lossy();
                to = target.with_file_name(format!("{}.set-aside-{unique}", file_name(name)));
                fs::rename(target, &to)
            }
            moved => moved,
        }
        .cannot("set aside", target)?;
        Ok(to)
    }

    /// Takes an output that no job declares any more out of the tree. Says whether it did.
    pub fn retire(&self, path: &RelPath, recorded: Content) -> Result<bool> {
        let Project { root, pipeline, store, .. } = self.project;
        let foreign = self.project.foreign_outputs()?;
        if path.owner_in(foreign).is_some() || path.contents_in(foreign).next().is_some() {
            return Ok(false);
        }
        if let Err(error) = files::refuse_links_above(root, path) {
            self.observer.on(Event::Note(&format!("left in place: {error}")));
            return Ok(false);
        }
        let _tree = store.lock_tree()?;
        let found = self.project.find_output(path)?;
        let holds_claims = pipeline.claims.as_ref().is_some_and(|claims| claims.is_under(path));
        let reused = !pipeline.jobs_making(path).is_empty() && found.content() != Some(recorded);
        if matches!(found, Found::Nothing) || reused || holds_claims {
            return Ok(false);
        }
        self.clear(path, Some(recorded), &self.session.scratch())?;
        let _ = path.parents().rev().try_for_each(|parent| fs::remove_dir(root.join(parent)));
        Ok(true)
    }
}

fn file_name(path: &RelPath) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
