//! Runs a job's command in its private directory, again if it has retries, and judges each try.

use std::fs::{self, File};
use std::io::Write;
use std::time::Instant;

use super::diagnose::{check_outputs, exit_error, not_started};
use super::execute::{Executor, Outcome, Task};
use super::job_dir::{CHECKPOINT, JobDir, LOG, PROGRESS, WORK, stop_survivors, tail};
use super::launch::Launch;
use super::process::{self, Exit};
use super::resources::Grant;
use super::sandbox::Sandbox;
use super::{Event, Failure, origin};
use crate::error::IoContext;
use crate::pipeline::Job;
use crate::store::Origin;
use crate::{Error, RelPath, Result, files, shown};

enum Verdict {
    Succeeded(Sandbox),
    Failed(Error),
    /// A program or an input changed under the job, and would for a retry too.
    Void(Error),
    Interrupted,
}

impl Executor<'_> {
    /// Runs the command until it succeeds, or gives the outcome that says why it did not. The
    /// sandbox has to last until the outputs are stored, as one may be a link to a dep.
    pub fn run_with_retries(
        &self,
        task: &Task,
        directory: &mut JobDir,
        grant: &Grant,
    ) -> Result<Result<(Origin, Sandbox), Outcome>> {
        let job = self.job(task);
        let origin = self.origin(job, grant);
        let mut retry = 0;
        loop {
            let verdict = self.attempt(task, directory, grant, retry)?;
            let succeeded = matches!(verdict, Verdict::Succeeded(_));
            directory.notes.set_finished(succeeded.then(|| origin.clone()));
            directory.save_notes()?;
            match verdict {
                Verdict::Succeeded(sandbox) => return Ok(Ok((origin, sandbox))),
                Verdict::Interrupted => return Ok(Err(Outcome::Interrupted)),
                Verdict::Failed(error) if retry < job.retries => {
                    retry += 1;
                    let note = format!("{}: {error}; retry {retry} of {}", job.name, job.retries);
                    self.tree.observer.on(Event::Note(&note));
                }
                Verdict::Failed(error) | Verdict::Void(error) => {
                    let log = directory.path(LOG);
                    let (log, tail) = (Some(shown(&log)), tail(&log));
                    return Ok(Err(Outcome::Failed(Failure {
                        log,
                        tail,
                        ..Failure::new(job, error)
                    })));
                }
            }
        }
    }

    fn attempt(
        &self,
        task: &Task,
        directory: &mut JobDir,
        grant: &Grant,
        retry: u32,
    ) -> Result<Verdict> {
        let (job, observer) = (self.job(task), self.tree.observer);
        let Some(mut log) = directory.open_log(self.grace, observer)? else {
            return Ok(Verdict::Interrupted);
        };
        let resumes = self.prepare(task, directory, &mut log, retry)?;
        let work = directory.path(WORK);
        let sandbox = Sandbox::fill(self.inputs, self.tree.session, job, &task.upstream, &work)?;
        let Launch { command, programs } = self.launcher.launch(job, directory, grant)?;
        let unchanged = || programs.iter().try_for_each(|(program, pin)| program.check(*pin));
        unchanged()?;
        if process::interruption().is_some() {
            return Ok(Verdict::Interrupted);
        }
        if retry == 0 {
            observer.on(Event::Started {
                job: &job.name,
                causes: &self.causes.of_run(job, &task.manifest, task.forced),
                resumes,
                estimate: task.estimate,
                progress: &directory.path(PROGRESS),
            });
        }

        tracing::debug!(job = job.name, key = %task.key, command = %job.run, "starting");
        let started = Instant::now();
        let exit = process::run(command, &log, job.timeout, self.grace);
        directory.notes.seconds += started.elapsed().as_secs_f64();
        drop(log);
        if !matches!(exit, Ok(Exit::Ended(status, false)) if status.success()) {
            // A process that left the job's group still holds the log.
            stop_survivors(std::slice::from_ref(directory), self.grace, observer);
        }

        if let Err(error) = unchanged().and_then(|()| sandbox.check()) {
            // The checkpoint may come from the wrong input too.
            if directory.has_checkpoint() {
                let name = RelPath::new(CHECKPOINT)?;
                let to = self.tree.set_aside(&directory.path(CHECKPOINT), &name)?;
                observer.on(Event::SetAside { path: &name, why: "is in doubt", to: &to });
            }
            return Ok(Verdict::Void(error));
        }
        Ok(match exit.map_err(|error| not_started(job, &error))? {
            Exit::Interrupted => Verdict::Interrupted,
            Exit::TimedOut => {
                let limit = humantime::format_duration(job.timeout.unwrap_or_default());
                Verdict::Failed(Error::failed(format!("timed out after {limit}")))
            }
            Exit::Ended(status, _) if !status.success() => {
                let tail = tail(&directory.path(LOG));
                Verdict::Failed(exit_error(self.inputs.project, job, &work, status, &tail))
            }
            Exit::Ended(_, stragglers) => {
                if stragglers {
                    let note = format!("{}: stopped the processes it left running", job.name);
                    observer.on(Event::Note(&note));
                }
                check_outputs(job, &work)
                    .map_or_else(Verdict::Failed, |()| Verdict::Succeeded(sandbox))
            }
        })
    }

    /// Readies the log, the notes and the checkpoint. Says whether there is one to resume from.
    fn prepare(
        &self,
        task: &Task,
        directory: &mut JobDir,
        log: &mut File,
        retry: u32,
    ) -> Result<bool> {
        let (job, checkpoint) = (self.job(task), directory.path(CHECKPOINT));
        if retry == 0 && task.forced {
            files::remove(&checkpoint)?;
        }
        let resumes = directory.has_checkpoint();
        match (resumes, retry) {
            (false, 0) => log.set_len(0),
            (_, 0) => writeln!(log, "--- repro: resuming from the checkpoint"),
            _ => writeln!(log, "--- repro: retry {retry} of {}", job.retries),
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
        Ok(resumes)
    }

    fn origin(&self, job: &Job, grant: &Grant) -> Origin {
        let note = |(name, query): (&String, _)| {
            let said = &self.inputs.programs.answer(job, query).ok()?.stderr;
            (!said.is_empty()).then(|| (name.clone(), said.clone()))
        };
        Origin {
            gpus: grant.describe_gpus(),
            toolchain: job.tools.iter().filter_map(note).collect(),
            ..self.origin.get_or_init(|| origin::of_run(self.inputs.project)).clone()
        }
    }
}
