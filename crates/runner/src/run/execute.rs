//! Takes one job from its key to a record: private directory, command, checks, store.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use super::job_dir::{CHECKPOINT, JobDir, LOG, PROGRESS, WORK, tail};
use super::launch::{Launch, Launcher};
use super::process::{self, Exit};
use super::resources::Grant;
use super::sandbox::{self, Sandbox};
use super::worktree::Worktree;
use super::{Event, Failure};
use crate::error::IoContext;
use crate::path::LOCKS_DIR;
use crate::pipeline::{Job, JobId};
use crate::plan::{self, Causes, Inputs, Step, decide};
use crate::store::{
    Contents, Digest, Entry, Links, Manifest, Origin, Record, Snapshot, Stored, UnlessDamaged,
};
use crate::{Error, Project, RelPath, Result, files, git, shown};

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

pub(super) enum Outcome {
    Ran(Entry, f64),
    Restored(Entry),
    /// The stored result turned out to be damaged, so the job has to run.
    Unrestorable,
    /// Another runner is executing the same key.
    Busy,
    Failed(Failure),
    Interrupted,
}

pub(super) struct Executor<'a> {
    pub tree: Worktree<'a>,
    inputs: &'a Inputs<'a>,
    launcher: Launcher<'a>,
    causes: Causes<'a>,
    grace: Duration,
    origin: OnceLock<Origin>,
}

impl<'a> Executor<'a> {
    /// Gets ready to execute any of `jobs`. `Damaged` if a source has changed since it was hashed.
    pub fn new(
        inputs: &'a Inputs<'a>,
        tree: Worktree<'a>,
        jobs: &[JobId],
        grace: Duration,
    ) -> Result<Self> {
        sandbox::capture(inputs, tree.session, jobs)?;
        let launcher = Launcher::new(inputs, tree.session, jobs)?;
        Ok(Self {
            tree,
            inputs,
            launcher,
            causes: Causes::new(inputs),
            grace,
            origin: OnceLock::new(),
        })
    }

    fn job(&self, task: &Task) -> &Job {
        &self.inputs.project.pipeline.jobs[task.id]
    }

    pub fn restore(&self, task: &Task, entry: Entry) -> Outcome {
        let job = self.job(task);
        let restore = || {
            self.tree.session.announce(&entry)?;
            self.tree.install(&job.name, &entry, false).unless_damaged()
        };
        match restore() {
            Ok(Some(())) => Outcome::Restored(entry),
            Ok(None) => Outcome::Unrestorable,
            Err(error) => Outcome::Failed(Failure::new(job, error)),
        }
    }

    pub fn execute(&self, task: &Task, grant: &Grant) -> Outcome {
        let outcome = self.claim_and_execute(task, grant);
        outcome.unwrap_or_else(|error| Outcome::Failed(Failure::new(self.job(task), error)))
    }

    fn claim_and_execute(&self, task: &Task, grant: &Grant) -> Result<Outcome> {
        let (project, job) = (self.inputs.project, self.job(task));
        let Some(mut directory) = JobDir::claim(JobDir::location(&project.store, &task.key))?
        else {
            return Ok(Outcome::Busy);
        };
        // Another runner may have finished it while this one waited.
        if !task.forced
            && let Step::Fresh(entry) | Step::Restore(entry) = decide(project, job, task.key)?
        {
            directory.remove();
            return Ok(self.restore(task, entry));
        }
        let (origin, sandbox) = match directory.notes.finished().filter(|_| !task.forced) {
            Some(origin) => (origin.clone(), Sandbox::default()),
            None => match self.run_with_retries(task, &mut directory, grant)? {
                Ok(finished) => finished,
                Err(outcome) => return Ok(outcome),
            },
        };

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

    /// Runs the command until it succeeds, or gives the outcome that says why it did not. The
    /// sandbox has to last until the outputs are stored, as one may be a link to a dep.
    pub fn run_with_retries(
        &self,
        task: &Task,
        directory: &mut JobDir,
        grant: &Grant,
    ) -> Result<Result<(Origin, Sandbox), Outcome>> {
        let (project, job) = (self.inputs.project, self.job(task));
        let observer = self.tree.observer;
        let origin = self.origin(job, grant);
        for attempt in 0.. {
            let Some(mut log) = directory.open_log(self.grace, observer)? else { break };
            if attempt == 0 && task.forced {
                files::remove(&directory.path(CHECKPOINT))?;
            }
            let resumes = directory.has_checkpoint();
            let log_path = directory.path(LOG);
            match (resumes, attempt) {
                (false, 0) => log.set_len(0),
                (_, 0) => writeln!(log, "--- repro: resuming from the checkpoint"),
                _ => writeln!(log, "--- repro: retry {attempt} of {}", job.retries),
            }
            .cannot("write", &log_path)?;
            let notes = &mut directory.notes;
            (notes.job, notes.profile) = (job.name.clone(), project.pipeline.profile.clone());
            notes.seconds = if resumes { notes.seconds } else { 0.0 };
            notes.set_finished(None);
            directory.save_notes()?;

            let (work, checkpoint) = (directory.path(WORK), directory.path(CHECKPOINT));
            let sandbox =
                Sandbox::fill(self.inputs, self.tree.session, job, &task.upstream, &work)?;
            fs::create_dir_all(&checkpoint).cannot("create", &checkpoint)?;
            files::remove(&directory.path(PROGRESS))?;
            let Launch { command, programs } = self.launcher.launch(job, directory, grant)?;
            let unchanged = || programs.iter().try_for_each(|(program, pin)| program.check(*pin));
            unchanged()?;
            if process::interruption().is_some() {
                break;
            }
            if attempt == 0 {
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
                super::job_dir::stop_survivors(
                    std::slice::from_ref(directory),
                    self.grace,
                    observer,
                );
            }

            let fail = |error| {
                let (log, tail) = (Some(shown(&log_path)), tail(&log_path));
                Ok(Err(Outcome::Failed(Failure { log, tail, ..Failure::new(job, error) })))
            };
            if let Err(error) = unchanged().and_then(|()| sandbox.check()) {
                // The checkpoint may come from the wrong input too.
                if directory.has_checkpoint() {
                    let name = RelPath::new(CHECKPOINT)?;
                    let to = self.tree.set_aside(&checkpoint, &name)?;
                    observer.on(Event::SetAside { path: &name, why: "is in doubt", to: &to });
                }
                return fail(error);
            }
            let verdict = match exit.map_err(|error| not_started(job, &error))? {
                Exit::Interrupted => {
                    directory.save_notes()?;
                    break;
                }
                Exit::TimedOut => {
                    let limit = humantime::format_duration(job.timeout.unwrap_or_default());
                    Err(Error::failed(format!("timed out after {limit}")))
                }
                Exit::Ended(status, _) if !status.success() => {
                    Err(exit_error(project, job, &work, status, &tail(&log_path)))
                }
                Exit::Ended(_, stragglers) => {
                    if stragglers {
                        let note = format!("{}: stopped the processes it left running", job.name);
                        observer.on(Event::Note(&note));
                    }
                    check_outputs(job, &work)
                }
            };
            directory.notes.set_finished(verdict.is_ok().then(|| origin.clone()));
            directory.save_notes()?;
            match verdict {
                Ok(()) => return Ok(Ok((origin, sandbox))),
                Err(error) if attempt == job.retries => return fail(error),
                Err(error) => {
                    let (name, retry, retries) = (&job.name, attempt + 1, job.retries);
                    observer
                        .on(Event::Note(&format!("{name}: {error}; retry {retry} of {retries}")));
                }
            }
        }
        Ok(Err(Outcome::Interrupted))
    }

    fn origin(&self, job: &Job, grant: &Grant) -> Origin {
        let note = |(name, query): (&String, _)| {
            let said = &self.inputs.programs.answer(job, query).ok()?.stderr;
            (!said.is_empty()).then(|| (name.clone(), said.clone()))
        };
        Origin {
            gpus: grant.describe_gpus(),
            toolchain: job.tools.iter().filter_map(note).collect(),
            ..self.origin.get_or_init(|| origin_of_run(self.inputs.project)).clone()
        }
    }
}

fn origin_of_run(project: &Project) -> Origin {
    let commit = git::commit(&project.root, "HEAD");
    let dirty = commit.is_some() && {
        let (locked, foreign) = (project.lock.outputs(), project.foreign_outputs().ok());
        let is_result = |file: &String| {
            RelPath::new(file).is_ok_and(|file| {
                file.is_under(LOCKS_DIR)
                    || file.is_under(crate::path::STORE_DIR)
                    || file.owner_in(&project.pipeline.producers).is_some()
                    || file.owner_in(&locked).is_some()
                    || foreign.is_some_and(|foreign| file.owner_in(foreign).is_some())
            })
        };
        !git::changed_files(&project.root).is_ok_and(|changed| changed.iter().all(is_result))
    };
    Origin {
        host: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        overrides: project.pipeline.overrides.clone(),
        commit,
        dirty,
        ..Origin::default()
    }
}

/// Fails if an out is missing, or holds something that cannot be stored.
fn check_outputs(job: &Job, work: &Path) -> Result<()> {
    let unread = Digest::of(&[]);
    for out in &job.outs {
        if Snapshot::read(&work.join(out), Links::Follow, |_| false, |_, _, _| Ok(unread))?
            .is_none()
        {
            return Err(Error::failed(format!("exited 0 without writing `{out}`")).hint(format!(
                "write it, relative to the directory that the job starts in, or drop it from \
                 `outs`; what the job did write is in {}",
                shown(work)
            )));
        }
    }
    Ok(())
}

fn not_started(job: &Job, cause: &std::io::Error) -> Error {
    let program = job.run.words().into_iter().next().unwrap_or_default();
    let error = Error::failed(format!("cannot start `{program}`: {cause}"));
    match cause.raw_os_error() {
        Some(libc::E2BIG) => error.hint("pass a directory or a file in place of so many words"),
        Some(libc::ENOEXEC | libc::ENOENT) => error.hint("does the script start with a good `#!`?"),
        _ => error,
    }
}

fn exit_error(project: &Project, job: &Job, work: &Path, status: ExitStatus, tail: &str) -> Error {
    let error = Error::failed(match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    });
    if status.signal() == Some(libc::SIGKILL) || status.code() == Some(128 + libc::SIGKILL) {
        return error.hint("SIGKILL often means that the machine ran out of memory");
    }
    let from_log = tail.split(|c: char| c.is_whitespace() || "'\"`:,()".contains(c));
    let work_prefix = format!("{}/", work.display());
    let from_log = from_log.map(|word| word.trim_start_matches(&work_prefix).to_owned());
    let mut named =
        job.run.words().into_iter().chain(from_log).filter_map(|w| RelPath::new(&w).ok());
    let undeclared = |path: &RelPath| {
        project.root.join(path).exists()
            && !work.join(path).exists()
            && !job.outs.iter().any(|out| path.is_under(out))
    };
    let lacks_file = ["no such file", "not found", "no module", "cannot open", "does not exist"];
    if !lacks_file.iter().any(|phrase| tail.to_lowercase().contains(phrase)) {
        return error;
    }
    match named.find(undeclared) {
        Some(path) => error.hint(format!("a job sees only its `deps`; does it need `{path}`?")),
        None => error.hint("a job sees only its `deps`; is one missing from the list?"),
    }
}
