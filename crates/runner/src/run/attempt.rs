//! Runs a job's command in its private directory, again if it has retries or was evicted, and
//! judges each try.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::diagnose::{check_outputs, exit_error};
use super::execute::{Executor, Outcome, Place, Task};
use super::job_dir::{CHECKPOINT, JobDir, LOG, PROGRESS, SLURM, WORK, stop_survivors, tail};
use super::launch::Ending;
use super::process::Exit;
use super::resources::Grant;
use super::sandbox::Sandbox;
use super::slurm::{Order, Submission};
use super::{Event, Failure, origin};
use crate::error::IoContext;
use crate::pipeline::Job;
use crate::store::Origin;
use crate::{Error, RelPath, Result, files, shown};

/// Evictions in a row, none with a new checkpoint, after which a job has failed.
const MOST_IDLE_EVICTIONS: u32 = 10;

#[derive(Clone, Copy, PartialEq)]
enum Try {
    First,
    Retry(u32),
    AfterEviction,
}

enum Verdict {
    Succeeded(Origin, Sandbox),
    Failed(Error),
    /// A retry would fail too, as when a program or an input changed under the job.
    Void(Error),
    Evicted {
        why: String,
        advanced: bool,
    },
    Interrupted,
}

impl Executor<'_> {
    /// Runs the command until it succeeds, or gives the outcome that says why it did not. The
    /// sandbox has to last until the outputs are stored, as one may be a link to a dep.
    pub fn run_with_retries(
        &self,
        task: &Task,
        directory: &mut JobDir,
        place: &Place,
    ) -> Result<Result<(Origin, Sandbox), Outcome>> {
        let job = self.job(task);
        let note =
            |text: String| self.tree.observer.on(Event::Note(&format!("{}: {text}", job.name)));
        let (mut this, mut retries, mut idle_evictions) = (Try::First, 0, 0);
        loop {
            let ended = match place {
                Place::Here(grant) => self.try_here(task, directory, this, grant)?,
                Place::Slurm if self.cluster.takes(job) || self.is_submitted(task) => {
                    self.try_in_slurm(task, directory, this)?
                }
                Place::Slurm => return Ok(Err(Outcome::Returned)),
            };
            let Some((ending, sandbox)) = ended else { return Ok(Err(Outcome::Interrupted)) };
            let verdict = self.judge(job, directory, ending, sandbox)?;
            match &verdict {
                Verdict::Succeeded(origin, _) => directory.notes.set_finished(Some(origin.clone())),
                _ => files::remove(&directory.path(SLURM))?,
            }
            directory.save_notes()?;
            let error = match verdict {
                Verdict::Succeeded(origin, sandbox) => return Ok(Ok((origin, sandbox))),
                Verdict::Interrupted => return Ok(Err(Outcome::Interrupted)),
                Verdict::Evicted { why, advanced } => {
                    idle_evictions = if advanced { 0 } else { idle_evictions + 1 };
                    if idle_evictions < MOST_IDLE_EVICTIONS {
                        note(format!("{why}; starting it again"));
                        this = Try::AfterEviction;
                        continue;
                    }
                    Error::failed(format!(
                        "{why}: {idle_evictions} stops in a row with no new checkpoint"
                    ))
                }
                Verdict::Failed(error) if retries < job.retries => {
                    retries += 1;
                    note(format!("{error}; retry {retries} of {}", job.retries));
                    this = Try::Retry(retries);
                    continue;
                }
                Verdict::Failed(error) | Verdict::Void(error) => error,
            };
            let log = directory.path(LOG);
            let (log, tail) = (Some(shown(&log)), tail(&log));
            return Ok(Err(Outcome::Failed(Failure { log, tail, ..Failure::new(job, error) })));
        }
    }

    /// `None` if the run is interrupted before the command starts.
    fn try_here(
        &self,
        task: &Task,
        directory: &mut JobDir,
        this: Try,
        grant: &Grant,
    ) -> Result<Option<(Ending, Sandbox)>> {
        let Some((log, sandbox)) = self.prepare(task, directory, this)? else { return Ok(None) };
        let (job, origin) = (self.job(task), self.origin());
        let ending = self.launcher.run(job, &directory.directory, &log, grant, origin, || {
            if this == Try::First {
                self.tell_of_start(task, directory, directory.has_checkpoint());
            }
            tracing::debug!(job = job.name, key = %task.key, command = %job.run, "starting");
        })?;
        drop(log);
        if !matches!(ending.exit, Ok(Exit::Ended(0, false))) {
            // A process that left the job's group still holds the log.
            stop_survivors(std::slice::from_ref(directory), self.grace, self.tree.observer);
        }
        Ok(Some((ending, sandbox)))
    }

    /// Submits the job, unless an earlier run has. `None` if the run ends without its end.
    fn try_in_slurm(
        &self,
        task: &Task,
        directory: &mut JobDir,
        this: Try,
    ) -> Result<Option<(Ending, Sandbox)>> {
        let (job, project) = (self.job(task), self.inputs.project);
        let earlier = Submission::read(&directory.directory)?;
        let is_new = earlier.is_none();
        let submission = match earlier {
            Some(submission) => submission,
            None => {
                let Some((_, sandbox)) = self.prepare(task, directory, this)? else {
                    return Ok(None);
                };
                let order = Order {
                    job: job.clone(),
                    root: project.root.clone(),
                    manifest: task.manifest.clone(),
                    origin: self.origin().clone(),
                    grace: self.grace,
                };
                Submission::create(directory, &order, sandbox)?
            }
        };
        let on_start = || self.tell_of_start(task, directory, submission.resumes());
        let ending = self.cluster.see_through(job, &submission, is_new, &on_start)?;
        ending.map(|ending| Ok((ending, submission.sandbox()?))).transpose()
    }

    /// Readies the log, the notes, the checkpoint and the private directory.
    fn prepare(
        &self,
        task: &Task,
        directory: &mut JobDir,
        this: Try,
    ) -> Result<Option<(File, Sandbox)>> {
        let (job, checkpoint) = (self.job(task), directory.path(CHECKPOINT));
        let Some(mut log) = directory.open_log(self.grace, self.tree.observer)? else {
            return Ok(None);
        };
        if this == Try::First && task.forced {
            files::remove(&checkpoint)?;
        }
        let resumes = directory.has_checkpoint();
        match (resumes, this) {
            (_, Try::Retry(retry)) => writeln!(log, "--- repro: retry {retry} of {}", job.retries),
            (true, _) => writeln!(log, "--- repro: resuming from the checkpoint"),
            (false, Try::First) => log.set_len(0),
            (false, Try::AfterEviction) => writeln!(log, "--- repro: starting again"),
        }
        .cannot("write", &directory.path(LOG))?;
        let notes = &mut directory.notes;
        notes.job = job.name.clone();
        notes.profile = self.inputs.project.pipeline.profile.clone();
        notes.seconds = if resumes { notes.seconds } else { 0.0 };
        notes.set_finished(None);
        directory.save_notes()?;
        fs::create_dir_all(&checkpoint).cannot("create", &checkpoint)?;
        files::remove(&directory.path(PROGRESS))?;
        let work = directory.path(WORK);
        Ok(Some((log, Sandbox::fill(self.inputs, self.tree.session, job, &task.upstream, &work)?)))
    }

    fn tell_of_start(&self, task: &Task, directory: &JobDir, resumes: bool) {
        let job = self.job(task);
        self.tree.observer.on(Event::Started {
            job: &job.name,
            causes: &self.causes.of_run(job, &task.manifest, task.forced),
            resumes,
            estimate: task.estimate,
            progress: &directory.path(PROGRESS),
        });
    }

    fn judge(
        &self,
        job: &Job,
        directory: &mut JobDir,
        ending: Ending,
        sandbox: Sandbox,
    ) -> Result<Verdict> {
        let (observer, work) = (self.tree.observer, directory.path(WORK));
        directory.notes.seconds += ending.seconds;
        if let Some(error) = ending.doubt.or_else(|| sandbox.check().err()) {
            // The checkpoint may come from the wrong input too.
            if directory.has_checkpoint() {
                let name = RelPath::new(CHECKPOINT)?;
                let to = self.tree.set_aside(&directory.path(CHECKPOINT), &name)?;
                observer.on(Event::SetAside { path: &name, why: "is in doubt", to: &to });
            }
            return Ok(Verdict::Void(error));
        }
        Ok(match ending.exit {
            Err(error) => Verdict::Void(error),
            Ok(Exit::Interrupted) => Verdict::Interrupted,
            Ok(Exit::Evicted { why, advanced }) => Verdict::Evicted { why, advanced },
            Ok(Exit::Lost(error)) => Verdict::Failed(error),
            Ok(Exit::TimedOut) => {
                let limit = humantime::format_duration(job.timeout.unwrap_or_default());
                Verdict::Failed(Error::failed(format!("timed out after {limit}")))
            }
            Ok(Exit::Ended(0, stragglers)) => {
                if stragglers {
                    let note = format!("{}: stopped the processes it left running", job.name);
                    observer.on(Event::Note(&note));
                }
                check_outputs(job, &work)
                    .map_or_else(Verdict::Failed, |()| Verdict::Succeeded(ending.origin, sandbox))
            }
            Ok(Exit::Ended(status, _)) => {
                let (status, tail) = (ExitStatus::from_raw(status), tail(&directory.path(LOG)));
                Verdict::Failed(exit_error(self.inputs.project, job, &work, status, &tail))
            }
        })
    }

    fn origin(&self) -> &Origin {
        self.origin.get_or_init(|| origin::of_run(self.inputs.project))
    }
}
