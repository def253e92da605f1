//! Takes one job from its key to a record in the store and outputs in the working tree.

use std::sync::OnceLock;
use std::time::Duration;

use super::job_dir::{JobDir, LOG, WORK};
use super::launch::Launcher;
use super::process::Stopping;
use super::resources::Grant;
use super::sandbox::{self, Sandbox};
use super::slurm::{Cluster, Submission};
use super::worktree::Worktree;
use super::{Failure, Options};
use crate::pipeline::{Job, JobId};
use crate::plan::{self, Causes, Inputs, decide};
use crate::store::{
    Contents, Digest, Entry, Manifest, Origin, Record, Snapshot, Stored, UnlessDamaged,
};
use crate::{Error, RelPath, Result, shown, signals};

/// Results that took longer than this are worth syncing directories for.
const WORTH_SYNCING: f64 = 1.0;

pub(crate) type Outputs = std::collections::BTreeMap<RelPath, Snapshot>;

/// A job whose inputs are done.
pub(super) struct Task {
    pub id: JobId,
    pub key: Digest,
    pub manifest: Manifest,
    /// The content of each output that a dep is or lies in.
    pub upstream: Contents,
    pub forced: bool,
    pub estimate: Option<f64>,
    pub failed_restores: u32,
}

impl Task {
    /// `outs_of` must know every job that this one needs.
    pub fn new<'o>(
        inputs: &Inputs,
        id: JobId,
        outs_of: impl Fn(JobId) -> Option<&'o Contents>,
    ) -> Result<Self> {
        let draft = plan::draft(inputs, id, &outs_of);
        if let Some(error) = draft.error() {
            return Err(error);
        }
        assert!(draft.gaps.is_empty(), "a job is keyed only once its inputs are done");
        let made = inputs.project.pipeline.jobs[id].deps.iter().filter_map(|dep| dep.from.as_ref());
        let content = |(need, out): &(_, RelPath)| Some((out.clone(), *outs_of(*need)?.get(out)?));
        let (key, upstream) = (draft.manifest.key(), made.filter_map(content).collect());
        Ok(Self {
            id,
            key,
            manifest: draft.manifest,
            upstream,
            forced: false,
            estimate: None,
            failed_restores: 0,
        })
    }
}

/// Where a job executes.
pub(super) enum Place {
    Here(Grant),
    Slurm,
}

pub(super) enum Outcome {
    Ran(Entry, f64),
    Restored(Entry),
    /// The stored result turned out to be damaged, so the job has to run.
    Unrestorable,
    /// Another runner is executing the same key.
    Busy,
    /// Slurm is done with it, and this run executes it here.
    Returned,
    Failed(Failure),
    Interrupted,
}

pub(super) struct Executor<'a> {
    pub tree: Worktree<'a>,
    pub inputs: &'a Inputs<'a>,
    pub launcher: Launcher<'a>,
    pub cluster: Cluster<'a>,
    pub causes: Causes<'a>,
    pub grace: Duration,
    pub origin: OnceLock<Origin>,
}

impl<'a> Executor<'a> {
    /// Gets ready to execute any of `jobs`. `Damaged` if a source has changed since it was hashed.
    pub fn new(
        inputs: &'a Inputs<'a>,
        tree: Worktree<'a>,
        jobs: &[JobId],
        options: &'a Options,
    ) -> Result<Self> {
        sandbox::capture(inputs, tree.session, jobs)?;
        let (grace, all) = (options.grace, &inputs.project.pipeline.jobs);
        let jobs = jobs.iter().map(|&id| &all[id]);
        let launcher = Launcher::new(
            &inputs.programs,
            &tree.session.scratch(),
            jobs,
            Stopping { grace, by_scheduler: false },
        )?;
        Ok(Self {
            cluster: Cluster::new(&options.slurm, tree.observer),
            tree,
            inputs,
            launcher,
            causes: Causes::new(inputs),
            grace,
            origin: OnceLock::new(),
        })
    }

    pub fn job(&self, task: &Task) -> &Job {
        &self.inputs.project.pipeline.jobs[task.id]
    }

    pub fn restore(&self, task: &Task, entry: Entry) -> Outcome {
        let job = self.job(task);
        match self.tree.restore(job, &entry).unless_damaged() {
            Ok(Some(())) => Outcome::Restored(entry),
            Ok(None) => Outcome::Unrestorable,
            Err(error) => self.failure(task, error),
        }
    }

    /// A transfer ends in an error when the run is interrupted.
    fn failure(&self, task: &Task, error: Error) -> Outcome {
        match signals::interruption() {
            Some(_) => Outcome::Interrupted,
            None => Outcome::Failed(Failure::new(self.job(task), error)),
        }
    }

    /// Whether an earlier run left the job with Slurm.
    pub fn is_submitted(&self, task: &Task) -> bool {
        Submission::exists(&JobDir::location(&self.inputs.project.store, &task.key))
    }

    /// `on_exit` is called once the command has succeeded, before its outputs are stored.
    pub fn execute(&self, task: &Task, place: &Place, on_exit: impl FnOnce()) -> Outcome {
        let outcome = self.claim_and_execute(task, place, on_exit);
        outcome.unwrap_or_else(|error| self.failure(task, error))
    }

    fn claim_and_execute(
        &self,
        task: &Task,
        place: &Place,
        on_exit: impl FnOnce(),
    ) -> Result<Outcome> {
        let (project, job) = (self.inputs.project, self.job(task));
        let Some(mut directory) = JobDir::claim(JobDir::location(&project.store, &task.key))?
        else {
            return Ok(Outcome::Busy);
        };
        // Another runner may have submitted it, or finished it, while this one waited.
        let is_submitted = self.is_submitted(task);
        if is_submitted && !matches!(place, Place::Slurm) {
            return Ok(Outcome::Busy);
        }
        if !(task.forced || is_submitted)
            && let Some(entry) = decide(project, job, task.key)?.entry()
        {
            directory.remove();
            return Ok(self.restore(task, entry.clone()));
        }
        let (origin, sandbox) = match directory.notes.finished().filter(|_| !task.forced) {
            Some(origin) => (origin.clone(), Sandbox::default()),
            None => match self.run_with_retries(task, &mut directory, place)? {
                Ok(finished) => finished,
                Err(outcome) => return Ok(outcome),
            },
        };
        on_exit();

        let outs = self.store_outputs(job, &mut directory)?;
        drop(sandbox);
        let (log, seconds) = (directory.path(LOG), directory.notes.seconds);
        let has_log = log.metadata().is_ok_and(|log| log.len() > 0);
        let log =
            has_log.then(|| project.store.put_copy(&log, None).unless_damaged()).transpose()?;
        let record = Record::new(job.name.clone(), task.manifest.clone(), outs, origin);
        let entry = Entry::new(&record);
        let stored = Stored::new(record, Some(seconds), log.flatten());
        project.store.put_record(&stored)?;
        if seconds > WORTH_SYNCING {
            project.store.sync_names(&stored.record)?;
        }
        self.tree.session.announce(&entry)?;
        directory.remove();
        self.tree.install(&job.name, &entry, true)?;
        Ok(Outcome::Ran(entry, seconds))
    }

    /// Links the outputs into the store. After an error they stay, for the next run to take.
    pub fn store_outputs(&self, job: &Job, directory: &mut JobDir) -> Result<Outputs> {
        let (store, work) = (&self.inputs.project.store, directory.path(WORK));
        let take = |out: &RelPath| {
            let gone = || Error::damaged(format!("`{out}` is gone from {}", shown(&work)));
            Ok((out.clone(), store.take(&work, &work.join(out))?.ok_or_else(gone)?))
        };
        job.outs.iter().map(take).collect::<Result<_>>().inspect_err(|error| {
            if error.kind == crate::ErrorKind::Damaged {
                directory.notes.set_finished(None);
                let _ = directory.save_notes();
            }
        })
    }
}
