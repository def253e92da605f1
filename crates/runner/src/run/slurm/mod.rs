//! Sees one attempt through Slurm, from `sbatch` to its ending.
//!
//! The runner fills the job's private directory as it would for a local job. The batch job is
//! `repro` again ([`serve`]), which runs the command and leaves a report beside that directory.
//! All that a runner knows of a submission is on disk, so the next one can take over at any point.

mod node;
mod queue;
mod submission;

use std::path::Path;
use std::time::{Duration, Instant};

pub use self::node::serve;
use self::queue::{Listed, Queue, Refusal};
pub(super) use self::submission::Order;
pub(crate) use self::submission::Submission;
use self::submission::{Report, Stage};
use super::job_dir::{Notes, WORK};
use super::launch::Ending;
use super::process::Exit;
use super::{Event, Observer};
use crate::pipeline::{Job, SbatchFlag};
use crate::{Error, Project, Result, files, signals};

/// How soon Slurm is asked again when a job is known to be ending.
const SOON: Duration = Duration::from_secs(2);
/// The longest pause between two looks at a job's directory.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const SIGNAL_CHECK: Duration = Duration::from_millis(100);
/// Submissions that leave the queue without a trace before the job counts as failed.
const MOST_SUBMISSIONS: u32 = 3;

#[derive(Clone)]
pub struct Options {
    /// Whether to submit jobs. Those that an earlier run submitted are followed in any case.
    pub submit: bool,
    /// For every job, before its own.
    pub flags: Vec<SbatchFlag>,
    /// The most jobs to have in the queue at once.
    pub most_jobs: usize,
    /// Between two calls of `squeue`, while nothing is known to be ending.
    pub poll: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self { submit: false, flags: Vec::new(), most_jobs: 100, poll: Duration::from_secs(30) }
    }
}

/// A job that was submitted, and whose end no run has seen.
#[derive(serde::Serialize)]
pub struct Submitted {
    pub job: String,
    /// Its name in Slurm.
    pub name: String,
}

/// Those of the project's profile.
pub fn submitted(project: &Project) -> Result<Vec<Submitted>> {
    let mut found = Vec::new();
    for directory in files::children(&project.store.path("jobs"))? {
        let Ok(Some(submission)) = Submission::read(&directory) else { continue };
        let Notes { job, profile, .. } = Notes::read(&directory);
        if profile == project.pipeline.profile {
            found.push(Submitted { job, name: submission.name });
        }
    }
    Ok(found)
}

/// Whether the job in `directory` may still be queued or running.
pub(crate) fn may_be_active(directory: &Path) -> bool {
    Submission::read(directory)
        .and_then(|found| found.map_or(Ok(false), |one| queue::is_active(&one)))
        .unwrap_or(true)
}

pub(super) struct Cluster<'a> {
    queue: Queue<'a>,
    options: &'a Options,
    grace: Duration,
    observer: &'a dyn Observer,
}

/// What is known when a job has left the queue.
struct Departure {
    /// `None` if Slurm has forgotten the job.
    state: Option<String>,
    /// False if it left before this run began to follow it.
    was_watched: bool,
}

impl<'a> Cluster<'a> {
    pub fn new(options: &'a Options, grace: Duration, observer: &'a dyn Observer) -> Self {
        Self { queue: Queue::new(observer), options, grace, observer }
    }

    /// `None` if the run is stopping, and leaves the job to the next one.
    pub fn see_through(
        &self,
        job: &Job,
        submission: &Submission,
        is_new: bool,
        on_start: &dyn Fn(),
    ) -> Result<Option<Ending>> {
        if !is_new {
            self.observer.on(Event::Submitted { job: &job.name, id: None });
        }
        self.queue.follow(submission);
        let ending = self.watch(job, submission, is_new, on_start);
        self.queue.forget(submission);
        ending
    }

    fn watch(
        &self,
        job: &Job,
        submission: &Submission,
        is_new: bool,
        on_start: &dyn Fn(),
    ) -> Result<Option<Ending>> {
        let (mut to_submit, mut was_watched, mut submissions) = (is_new, is_new, 0);
        let (mut stage, mut pause, mut cancelled) = (Stage::Waiting, SIGNAL_CHECK, None);
        // A listing from before this moment may not show the job as it is now.
        let mut since = Instant::now();
        loop {
            if std::mem::take(&mut to_submit) {
                match self.queue.submit(job, submission, &self.options.flags) {
                    Ok(id) => {
                        self.observer.on(Event::Submitted { job: &job.name, id: Some(&id) });
                        (submissions, was_watched) = (submissions + 1, true);
                    }
                    Err(Refusal::ForNow) => {}
                    Err(Refusal::ForGood(error)) => return Ok(Some(Ending::unseen(Err(error)))),
                }
                since = Instant::now();
            }
            let before = std::mem::replace(&mut stage, submission.stage()?);
            if before == Stage::Waiting && stage != Stage::Waiting {
                on_start();
                (since, pause) = (Instant::now(), SIGNAL_CHECK);
            }
            if let Some(report) = submission.report(stage)?.filter(|report| !report.was_stopped()) {
                return Ok(self.accept(job, submission, report));
            }
            match (signals::interruption(), cancelled) {
                (None, _) => {}
                // A terminal that closes is no reason to lose a place in the queue.
                (Some(libc::SIGHUP), None) => return Ok(None),
                (Some(_), None) if self.queue.cancel_all() => cancelled = Some(Instant::now()),
                (Some(_), Some(at))
                    if !signals::is_impatient() && at.elapsed() < self.grace + 10 * SOON => {}
                (Some(_), _) => return Ok(None),
            }

            let is_due = stage == Stage::Reported || cancelled.is_some() || !was_watched;
            let every = if is_due { self.options.poll.min(SOON) } else { self.options.poll };
            let state = match self.queue.look_up(submission, since, every)? {
                None => None,
                Some(Listed::Active) => {
                    was_watched = true;
                    None
                }
                // `sbatch` failed, or its runner died first. If it is only late, the second batch
                // job to start finds the order taken.
                Some(Listed::Absent)
                    if stage == Stage::Waiting
                        && cancelled.is_none()
                        && submissions < MOST_SUBMISSIONS =>
                {
                    (to_submit, was_watched) = (true, true);
                    continue;
                }
                Some(Listed::Absent) => Some(None),
                Some(Listed::Ended(state)) => Some(Some(state)),
            };
            if let Some(state) = state {
                return self.conclude(job, submission, Departure { state, was_watched });
            }
            rest(pause);
            pause = (pause * 2).min(LOOK_EVERY);
        }
    }

    /// A network file system may show the outputs late or in part, so their hashes must be those
    /// that the node took.
    fn accept(&self, job: &Job, submission: &Submission, report: Report) -> Option<Ending> {
        let Report { mut ending, outs } = report;
        let work = submission.directory.join(WORK);
        let started = Instant::now();
        while outs
            .as_ref()
            .is_some_and(|outs| !node::outputs(job, &work).is_ok_and(|seen| seen == *outs))
        {
            if started.elapsed() > 3 * self.options.poll {
                let error =
                    Error::failed("its outputs are not as they were when it ended on its node");
                ending.exit = Ok(Exit::Lost(error));
                break;
            }
            rest(LOOK_EVERY);
            if signals::interruption().is_some() {
                return None;
            }
        }
        Some(ending)
    }

    fn conclude(
        &self,
        job: &Job,
        submission: &Submission,
        departure: Departure,
    ) -> Result<Option<Ending>> {
        let Departure { state, was_watched } = departure;
        if matches!(state.as_deref(), Some("COMPLETED" | "FAILED"))
            && submission.stage()? == Stage::Started
        {
            let has_report = || {
                signals::interruption().is_some() || submission.stage().ok() != Some(Stage::Started)
            };
            super::process::wait_until(2 * self.options.poll, has_report);
        }
        let stage = submission.stage()?;
        let mut ending = match submission.report(stage)? {
            Some(report) if !report.was_stopped() => {
                return Ok(self.accept(job, submission, report));
            }
            Some(report) => report.ending,
            None => Ending::unseen(Ok(Exit::Interrupted)),
        };
        let advanced = submission.has_new_checkpoint();
        let evicted = |why: &str| Ok(Exit::Evicted { why: why.into(), advanced });
        let lost = |why: &str, hint: &str| Ok(Exit::Lost(Error::failed(why).hint(hint)));
        ending.exit = match (state.as_deref(), stage) {
            _ if signals::interruption().is_some() => Ok(Exit::Interrupted),
            (Some("TIMEOUT"), _) if advanced => evicted("reached its time limit"),
            (Some("TIMEOUT"), _) if !was_watched => evicted("had reached its time limit"),
            (Some("TIMEOUT"), _) => lost(
                "reached its time limit without saving a checkpoint",
                "raise `resources.time`, or have it save to REPRO_CHECKPOINT_DIR on SIGTERM",
            ),
            (Some("PREEMPTED"), _) => evicted("was preempted"),
            (Some("NODE_FAIL" | "BOOT_FAIL"), _) => evicted("lost its node"),
            (Some("CANCELLED"), _) if was_watched => Err(Error::failed("was cancelled in Slurm")),
            (Some("CANCELLED"), _) => evicted("had been cancelled"),
            (Some("OUT_OF_MEMORY"), _) => lost("ran out of memory", "raise `resources.memory`"),
            (Some("FAILED") | None, Stage::Waiting) => Err(Error::failed(
                "its batch job ended before repro started on the node",
            )
            .hint("the nodes must see the project and `repro` at the same paths as this machine")),
            (None, _) | (Some("COMPLETED" | "FAILED"), Stage::Reported) => {
                evicted("was stopped by Slurm")
            }
            (Some(state), _) => Ok(Exit::Lost(Error::failed(format!("ended in Slurm as {state}")))),
        };
        Ok(Some(ending))
    }
}

/// Sleeps, but only briefly once the run is stopping.
fn rest(time: Duration) {
    std::thread::sleep(SIGNAL_CHECK);
    super::process::wait_until(time.saturating_sub(SIGNAL_CHECK), || {
        signals::interruption().is_some()
    });
}
