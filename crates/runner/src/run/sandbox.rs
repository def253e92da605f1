//! Fills a job's private directory with exactly the bytes that its key names.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::session::Session;
use crate::error::IoContext;
use crate::pipeline::{Job, JobId};
use crate::plan::Inputs;
use crate::store::{
    Blob, Condition, Contents, LARGE, Loan, UnlessDamaged, copy_checked, name_below,
};
use crate::{Error, Project, RelPath, Result, files};

/// A source dep with more small files than this is read when a job starts, not when the run does.
const MAX_CAPTURED_BYTES: u64 = 64 << 20;

fn captured(session: &Session, blob: &Blob) -> PathBuf {
    session.path(&format!("sources/{}", blob.digest))
}

fn source_changed(path: &RelPath) -> Error {
    Error::damaged(format!("`{path}` has changed since the run started")).hint("run again")
}

/// Copies the jobs' sources as they are now, so that the whole run sees one version of each,
/// whatever people edit meanwhile. `Damaged` if one has changed since it was hashed.
pub(super) fn capture(inputs: &Inputs, session: &Session, jobs: &[JobId]) -> Result<()> {
    let project = inputs.project;
    let deps = jobs.iter().flat_map(|&id| &project.pipeline.jobs[id].deps);
    let mut seen = HashSet::new();
    for dep in deps.filter(|dep| dep.from.is_none() && seen.insert(&dep.path)) {
        let snapshot = &inputs.source(&dep.path)?.snapshot;
        // Lets a later `status` name the file that changed.
        project.store.put_listing(snapshot)?;
        let small = || snapshot.files().filter(|(_, blob)| blob.size < LARGE);
        if small().map(|(_, blob)| blob.size).sum::<u64>() > MAX_CAPTURED_BYTES {
            continue;
        }
        for (inner, blob) in small() {
            let (name, copy) = (name_below(&dep.path, inner), captured(session, blob));
            if !copy.exists() {
                copy_checked(&project.root.join(&name), blob, &copy)?
                    .ok_or_else(|| source_changed(&name))?;
            }
        }
    }
    Ok(())
}

/// The large files that are linked into a private directory. Dropping it unlinks them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sandbox {
    /// Each with its path, and whether it is a source.
    loans: Vec<(Loan, RelPath, bool)>,
}

impl Sandbox {
    /// `upstream` has the content of each output that one of the job's deps is or lies in.
    pub fn fill(
        inputs: &Inputs,
        session: &Session,
        job: &Job,
        upstream: &Contents,
        work: &Path,
    ) -> Result<Self> {
        let project = inputs.project;
        super::fetch::deps(project, job, upstream)?;
        files::remove(work)?;
        fs::create_dir(work).cannot("create", work)?;
        let mut sandbox = Self::default();
        let mut placed = HashSet::new();
        for dep in &job.deps {
            let snapshot = match &dep.from {
                None => inputs.source(&dep.path)?.snapshot.clone(),
                Some((_, out)) => project.output_part(&dep.path, out, upstream[out])?,
            };
            for (inner, blob) in snapshot.entries() {
                let name = name_below(&dep.path, inner);
                let to = work.join(&name);
                let loan = match blob {
                    // One dep may lie inside another.
                    _ if !placed.insert(name.clone()) => None,
                    None => fs::create_dir_all(&to).map(|()| None).cannot("create", &to)?,
                    Some(blob) if dep.from.is_none() => source(project, session, &name, blob, &to)?,
                    Some(blob) => output(project, &name, blob, &to)?,
                };
                sandbox.loans.extend(loan.map(|loan| (loan, name, dep.from.is_none())));
            }
        }
        for parent in job.outs.iter().filter_map(|out| out.parents().next_back()) {
            fs::create_dir_all(work.join(parent)).cannot("create", &work.join(parent))?;
        }
        // A tool in the project is known by its answer, so it is there without being a dep.
        for tool in inputs.programs.tools(job).filter(|tool| tool.word.contains('/')) {
            if let Ok(link) = RelPath::new(&tool.word).map(|path| work.join(path))
                && !link.exists()
            {
                files::with_parent(&link, || std::os::unix::fs::symlink(&tool.path, &link))
                    .cannot("create", &link)?;
            }
        }
        Ok(sandbox)
    }

    /// Fails if the job may have read anything but what its key names.
    pub fn check(&self) -> Result<()> {
        for (loan, name, is_source) in &self.loans {
            // People edit and revert sources. Nobody does that to an object in the store.
            if let (Condition::Changed, _) | (Condition::Touched, true) = (loan.check()?, is_source)
            {
                return Err(Error::failed(format!("`{name}` changed while the job ran")).hint(
                    "large deps are linked, not copied: neither the job nor anyone else may \
                     modify them until it ends",
                ));
            }
        }
        Ok(())
    }
}

fn source(
    project: &Project,
    session: &Session,
    name: &RelPath,
    blob: &Blob,
    to: &Path,
) -> Result<Option<Loan>> {
    let original = project.root.join(name);
    if blob.size >= LARGE {
        let known = |stamp: &_| project.memo.known(name, stamp);
        let loan = Loan::take(&project.store, &original, to, blob.digest, known);
        return loan.unless_damaged()?.map(Some).ok_or_else(|| source_changed(name));
    }
    if copy_checked(&captured(session, blob), blob, to)?.is_none() {
        copy_checked(&original, blob, to)?.ok_or_else(|| source_changed(name))?;
    }
    Ok(None)
}

/// Another job's output comes from the store, which the working tree's copy can repair.
fn output(project: &Project, name: &RelPath, blob: &Blob, to: &Path) -> Result<Option<Loan>> {
    let store = &project.store;
    let object = store.object_path(&blob.digest);
    let place = || match blob.size >= LARGE && !blob.executable {
        true => {
            Ok(Loan::take(store, &object, to, blob.digest, |_| None).unless_damaged()?.map(Some))
        }
        false => Ok(copy_checked(&object, blob, to)?.map(|_| None)),
    };
    if let Some(loan) = place()? {
        return Ok(loan);
    }
    let lost = store.evict(&blob.digest).context(name).hint("the next run makes it again");
    let repaired = store.put_copy(&project.root.join(name), Some(blob.digest)).unless_damaged()?;
    repaired.map_or(Ok(None), |_| place())?.ok_or(lost)
}
