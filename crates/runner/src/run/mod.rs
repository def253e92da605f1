//! `repro run`: brings targets up to date.

mod attempt;
mod diagnose;
mod execute;
mod fetch;
pub(crate) mod job_dir;
mod launch;
mod origin;
mod process;
mod pull;
mod rerun;
mod resources;
mod sandbox;
mod schedule;
pub(crate) mod session;
pub mod slurm;
mod worktree;

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use self::execute::Executor;
pub use self::pull::pull;
pub(crate) use self::rerun::rerun;
use self::schedule::Scheduler;
use self::session::{Session, Updates, update_lock};
use self::worktree::Worktree;
use crate::pipeline::{Job, JobId};
use crate::plan::{Change, Plan, Step, orphans};
use crate::store::{Entry, LockFile, Traffic};
use crate::{Error, ErrorKind, Project, RelPath, Result, signals};

#[derive(Clone)]
pub struct Options {
    /// The most cores that the running jobs may claim together.
    pub cpus: u32,
    /// Execute the targets even if they have a result.
    pub force: bool,
    pub keep_going: bool,
    /// How long a job has between SIGTERM and SIGKILL.
    pub grace: Duration,
    /// False to do no more than restore.
    pub execute: bool,
    pub slurm: slurm::Options,
}

impl Options {
    /// The cores to assume in an estimate of the time left.
    pub fn parallel_cpus(&self) -> u32 {
        if self.slurm.submit { self.slurm.most_jobs as u32 } else { self.cpus }
    }
}

/// Hears of a run's progress, from several threads.
pub trait Observer: Sync {
    fn on(&self, event: Event);
}

pub enum Event<'a> {
    /// This many jobs will end in `Ran`, `Restored` or `Unchanged`, if none fails.
    Planned {
        jobs: usize,
    },
    /// The job may write `DONE TOTAL` to `progress`.
    Started {
        job: &'a str,
        causes: &'a [Change],
        resumes: bool,
        estimate: Option<f64>,
        progress: &'a Path,
    },
    /// Slurm has the job: under this id, or from an earlier run.
    Submitted {
        job: &'a str,
        id: Option<&'a str>,
    },
    Ran {
        job: &'a str,
        seconds: f64,
    },
    Restored {
        job: &'a str,
    },
    Pushed {
        job: &'a str,
    },
    /// Its inputs were made again, and came out the same.
    Unchanged {
        job: &'a str,
    },
    Failed(&'a Failure),
    Stopped {
        job: &'a str,
    },
    SetAside {
        path: &'a RelPath,
        why: &'a str,
        to: &'a Path,
    },
    Interrupted {
        grace: Duration,
    },
    Note(&'a str),
    /// Comes several times a second.
    Tick {
        time_left: &'a dyn Fn() -> Option<f64>,
    },
}

#[derive(Default, Serialize)]
pub struct Report {
    pub ran: Vec<String>,
    pub restored: Vec<String>,
    pub fresh: usize,
    /// The results that were left in the remote.
    pub remote: usize,
    pub downloaded: Traffic,
    /// After a pull: the jobs that have the lock file's result, for want of one for today's key.
    pub outdated: Vec<String>,
    pub failed: Vec<Failure>,
    pub not_run: Vec<String>,
    /// Outputs that no job declares any more, and that left the working tree.
    pub removed: Vec<RelPath>,
    /// The signal that stopped the run.
    pub interrupted: Option<i32>,
}

#[derive(Serialize)]
pub struct Failure {
    pub job: String,
    pub error: String,
    pub hint: Option<String>,
    /// The path of the job's log.
    pub log: Option<String>,
    /// The log's last lines.
    pub tail: String,
}

impl Failure {
    fn new(job: &Job, error: Error) -> Self {
        Self::named(&job.name, error)
    }

    pub(crate) fn named(job: &str, error: Error) -> Self {
        let Error { message, hint, .. } = error;
        Self { job: job.to_owned(), error: message, hint, log: None, tail: String::new() }
    }
}

/// Builds `targets` and what they need. A job that fails is in the report, not an error.
pub fn run(
    project: &mut Project,
    targets: &[JobId],
    options: &Options,
    observer: &dyn Observer,
) -> Result<Report> {
    job_dir::stop_survivors(&job_dir::with_survivors(&project.store)?, options.grace, observer);
    if session::recover(&project.root, &project.store)? {
        project.lock =
            LockFile::load(&project.root, &project.pipeline.profile)?.unwrap_or_default();
    }
    // A source that is saved between being hashed and being copied makes the plan stale.
    let mut tries = 0;
    let report = loop {
        tries += 1;
        match plan_and_run(project, targets, options, observer) {
            Err(error) if error.kind == ErrorKind::Damaged && tries < 3 => {}
            report => break report,
        }
    };
    project.memo.save();
    report
}

fn plan_and_run(
    project: &Project,
    targets: &[JobId],
    options: &Options,
    observer: &dyn Observer,
) -> Result<Report> {
    let mut plan = Plan::new(project, targets, options.force)?;
    let mut updates = Updates::new();
    let removed = retire(&plan, observer, &mut updates)?;
    if removed.iter().any(|path| !project.pipeline.jobs_making(path).is_empty()) {
        plan = Plan::new(project, targets, options.force)?;
    }

    let is_pending = |id: &JobId| !plan.steps[*id].is_settled();
    let pending: Vec<JobId> = plan.jobs.iter().copied().filter(is_pending).collect();
    let mut report = Report::default();
    let mut session = None;
    if pending.is_empty() {
        for &id in &plan.jobs {
            note_entry(project, id, plan.steps[id].entry().expect("it is settled"), &mut updates);
            report.remote += usize::from(matches!(plan.steps[id], Step::Remote(_)));
        }
        report.fresh = plan.jobs.len() - report.remote;
    } else {
        let session = &*session.insert(Session::begin(project)?);
        project.memo.save();
        let tree = Worktree { project, session, observer };
        let executor = Executor::new(&plan.inputs, tree, &pending, options)?;
        signals::catch();
        observer.on(Event::Planned { jobs: pending.len() });
        let mut scheduler = Scheduler::new(&plan, &executor, options);
        scheduler.run();
        updates.append(&mut scheduler.updates);
        report = Report { interrupted: signals::interruption(), ..scheduler.report };
        // A result that was downloaded whole, for a job to read, belongs in the tree too.
        for (id, entry) in &scheduler.left {
            let job = &project.pipeline.jobs[*id];
            match fetch::is_here(project, entry) && executor.tree.restore(job, entry).is_ok() {
                true => report.restored.push(job.name.clone()),
                false => report.remote += 1,
            }
        }
    }
    report.downloaded = project.remote.as_ref().map(|remote| remote.traffic()).unwrap_or_default();

    let (lock, pipeline) = (&project.lock, &project.pipeline);
    let succeeded = report.failed.is_empty() && report.not_run.is_empty();
    let new_params = (&lock.params, &lock.overrides) != (&pipeline.params, &pipeline.overrides);
    if !updates.is_empty() || (succeeded && new_params) {
        update_lock(project, &updates)?;
    }
    session.into_iter().for_each(Session::end);
    Ok(Report { removed, ..report })
}

fn note_entry(project: &Project, id: JobId, entry: &Entry, updates: &mut Updates) {
    let name = &project.pipeline.jobs[id].name;
    if project.lock.entries.get(name).is_none_or(|locked| locked.line != entry.line) {
        updates.insert(name.clone(), Some(entry.clone()));
    }
}

/// Takes the outputs that no job declares any more out of the working tree. A run of some of the
/// jobs does so only for the entries that it is about to replace.
fn retire(plan: &Plan, observer: &dyn Observer, updates: &mut Updates) -> Result<Vec<RelPath>> {
    let project = plan.inputs.project;
    let jobs = &project.pipeline.jobs;
    let declared: HashSet<&str> = jobs.iter().map(|job| job.name.as_str()).collect();
    let mut orphans = orphans(project);
    let gone = project.lock.entries.iter().filter(|(job, _)| !declared.contains(job.as_str()));
    let mut gone: Vec<_> = gone.collect();
    if plan.jobs.len() < jobs.len() {
        let planned: HashSet<&str> = plan.jobs.iter().map(|&id| jobs[id].name.as_str()).collect();
        let taken_over = |path| {
            project.pipeline.jobs_making(path).iter().any(|&id| planned.contains(&*jobs[id].name))
        };
        gone.retain(|(_, entry)| entry.outs.keys().any(taken_over));
        let replaced: HashSet<&str> = gone.iter().map(|(job, _)| job.as_str()).collect();
        orphans.retain(|_, (job, _)| planned.contains(job) || replaced.contains(job));
    }
    if orphans.is_empty() && gone.is_empty() {
        return Ok(Vec::new());
    }

    let session = Session::begin(project)?;
    let tree = Worktree { project, session: &session, observer };
    let mut removed = Vec::new();
    for (path, (job, content)) in orphans {
        // An edited entry could name any file.
        if project.lock.entries[job].sealed && tree.retire(&path, content)? {
            removed.push(path);
        }
    }
    for (job, entry) in gone {
        tree.preserve_record(entry)?;
        updates.insert(job.clone(), None);
    }
    session.end();
    Ok(removed)
}
