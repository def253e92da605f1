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
use self::submission::{HEARTBEAT, Report, Stage};
use super::job_dir::{Notes, WORK};
use super::launch::Ending;
use super::process::{Exit, wait_until};
use super::{Event, Observer};
use crate::pipeline::{Job, SbatchFlag};
use crate::{Error, Project, Result, files, signals};

/// How soon Slurm is asked again when a job is known to be ending.
const SOON: Duration = Duration::from_secs(2);
/// The longest pause between two looks at a job's directory.
const LOOK_EVERY: Duration = Duration::from_secs(2);
const SIGNAL_CHECK: Duration = Duration::from_millis(100);
/// How long a network file system may take to show what a node wrote.
const FILE_LAG: Duration = Duration::from_secs(120);
/// How long to wait for cancelled jobs. Most sites kill them after 30 s.
const CANCEL_TIME: Duration = Duration::from_secs(70);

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
pub struct Submitted {
    pub job: String,
    /// `None` if Slurm may never have got it.
    pub id: Option<String>,
}

/// Those of the project's profile.
pub fn submitted(project: &Project) -> Result<Vec<Submitted>> {
    let mut found = Vec::new();
    for directory in files::children(&project.store.path("jobs"))? {
        let Ok(Some(submission)) = Submission::read(&directory) else { continue };
        let Notes { job, profile, .. } = Notes::read(&directory);
        if profile == project.pipeline.profile {
            found.push(Submitted { job, id: submission.id() });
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
    observer: &'a dyn Observer,
}

impl<'a> Cluster<'a> {
    pub fn new(options: &'a Options, observer: &'a dyn Observer) -> Self {
        Self { queue: Queue::new(options, observer), options, observer }
    }

    /// Whether this run gives the job to Slurm.
    pub fn takes(&self, job: &Job) -> bool {
        self.options.submit && !job.request.local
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
        let mut watch = Watch { cluster: self, job, submission, saw_it_alive: is_new };
        let ending = watch.until_it_ends(is_new, on_start);
        self.queue.forget(submission);
        let Some(mut ending) = ending? else { return Ok(None) };
        // As after any failure, the next run tries again: the cause may have been mended since.
        let has_failed = !matches!(
            ending.exit,
            Ok(Exit::Ended(0, _) | Exit::Interrupted | Exit::Evicted { .. })
        );
        if has_failed && !watch.saw_it_alive {
            let why = "had failed or been cancelled before this run began".into();
            ending.exit = Ok(Exit::Evicted { why, advanced: true });
        }
        Ok(Some(ending))
    }
}

struct Watch<'a> {
    cluster: &'a Cluster<'a>,
    job: &'a Job,
    submission: &'a Submission,
    saw_it_alive: bool,
}

impl Watch<'_> {
    fn until_it_ends(&mut self, is_new: bool, on_start: &dyn Fn()) -> Result<Option<Ending>> {
        let (Cluster { queue, options, .. }, submission) = (self.cluster, self.submission);
        let (mut stage, mut pause, mut cancelled) = (Stage::Waiting, SIGNAL_CHECK, None);
        // A listing from before this moment may not show the job as it is now.
        let mut since = Instant::now();
        let mut to_submit = is_new;
        loop {
            if to_submit {
                match queue.submit(self.job, submission) {
                    Err(Refusal::ForGood(error)) => return Ok(Some(Ending::unseen(Err(error)))),
                    Err(Refusal::NotAsked) => {}
                    Ok(()) | Err(Refusal::ForNow) => (to_submit, since) = (false, Instant::now()),
                }
            }
            // A file system's hiccup is no news. If it lasts, it is reported when the job has ended.
            let now = submission.stage().unwrap_or(stage);
            if std::mem::replace(&mut stage, now) == Stage::Waiting && now != Stage::Waiting {
                on_start();
                (since, pause) = (Instant::now(), SIGNAL_CHECK);
            }
            if let Ok(Some(report)) = submission.report(stage)
                && !report.was_stopped()
            {
                return Ok(self.accept(report));
            }
            match (signals::interruption(), cancelled) {
                (None, _) => {}
                // A terminal that closes is no reason to lose a place in the queue.
                (Some(libc::SIGHUP), None) => return Ok(None),
                (Some(_), None) if queue.cancel_all() => cancelled = Some(Instant::now()),
                (Some(_), Some(at)) if !signals::is_impatient() && at.elapsed() < CANCEL_TIME => {}
                (Some(_), _) => return Ok(None),
            }

            let is_due = stage == Stage::Reported || cancelled.is_some() || !self.saw_it_alive;
            let every = if is_due { options.poll.min(SOON) } else { options.poll };
            match queue.look_up(submission, since, every)? {
                None | Some(Listed::Ending) => {}
                Some(Listed::Alive) => self.saw_it_alive = true,
                // `sbatch` was refused, or its runner died first. If it is only late, the second
                // batch job to start finds the order taken.
                Some(Listed::Absent)
                    if submission.id().is_none()
                        && stage == Stage::Waiting
                        && cancelled.is_none()
                        && self.cluster.takes(self.job) =>
                {
                    (to_submit, self.saw_it_alive) = (true, true);
                }
                Some(Listed::Absent) => return self.conclude(None),
                Some(Listed::Ended(state)) => return self.conclude(Some(&state)),
            }
            rest(pause);
            pause = (pause * 2).min(LOOK_EVERY);
        }
    }

    /// A network file system may show the outputs late or in part, so their hashes must be those
    /// that the node took.
    fn accept(&self, Report { mut ending, outs, .. }: Report) -> Option<Ending> {
        let work = self.submission.directory.join(WORK);
        let differ = |outs: &_| !node::outputs(self.job, &work).is_ok_and(|seen| seen == *outs);
        let mut waited = Duration::ZERO;
        while outs.as_ref().is_some_and(differ) {
            if waited.max(self.submission.age("report")) > FILE_LAG {
                let why = "its outputs are not as they were when it ended on its node";
                ending.exit = Ok(Exit::Lost(Error::failed(why)));
                break;
            }
            rest(waited / 2 + LOOK_EVERY);
            waited += waited / 2 + LOOK_EVERY;
            if signals::interruption().is_some() {
                return None;
            }
        }
        Some(ending)
    }

    /// For a job that has left the queue, in this state unless Slurm has forgotten it.
    fn conclude(&self, state: Option<&str>) -> Result<Option<Ending>> {
        let submission = self.submission;
        let stop_waiting =
            || signals::interruption().is_some() || submission.stage().ok() != Some(Stage::Started);
        match state {
            Some("COMPLETED") => _ = wait_until(FILE_LAG, stop_waiting),
            Some("FAILED") => _ = wait_until(2 * LOOK_EVERY, stop_waiting),
            // Slurm may only have lost sight of it, and two attempts must never share a directory.
            None | Some("NODE_FAIL") if submission.age("started") < 5 * FILE_LAG => loop {
                let beat = submission.last_beat();
                if wait_until(4 * HEARTBEAT, stop_waiting) || submission.last_beat() == beat {
                    break;
                }
                let note =
                    format!("{}: Slurm does not list it, but it is still running", self.job.name);
                self.cluster.queue.tell_once(note);
            },
            _ => {}
        }
        let stage = submission.stage()?;
        let (mut ending, advanced) = match submission.report(stage)? {
            Some(report) if !report.was_stopped() => return Ok(self.accept(report)),
            Some(report) => (report.ending, report.advanced),
            None => (Ending::unseen(Ok(Exit::Interrupted)), submission.has_new_checkpoint()),
        };
        let evicted = |why: &str| Ok(Exit::Evicted { why: why.into(), advanced });
        let lost = |why: &str, hint: &str| Ok(Exit::Lost(Error::failed(why).hint(hint)));
        let is_stopping = signals::interruption().is_some();
        ending.exit = match (state, stage) {
            (None | Some("NODE_FAIL"), Stage::Started) if is_stopping => return Ok(None),
            _ if is_stopping => Ok(Exit::Interrupted),
            (Some("TIMEOUT"), _) if advanced => evicted("reached its time limit"),
            (Some("TIMEOUT"), _) => lost(
                "reached its time limit without saving a checkpoint",
                "raise `resources.time`, or have it save to REPRO_CHECKPOINT_DIR on SIGTERM",
            ),
            (Some("PREEMPTED"), _) => evicted("was preempted"),
            (Some("NODE_FAIL" | "BOOT_FAIL"), _) => evicted("lost its node"),
            (Some("CANCELLED"), _) => Err(Error::failed("was cancelled in Slurm")),
            (Some("OUT_OF_MEMORY"), _) => lost("ran out of memory", "raise `resources.memory`"),
            (Some("FAILED") | None, Stage::Waiting) => {
                Err(Error::failed("its batch job ended before repro started on the node")
                    .hint("unless it was cancelled: do the nodes see the project and `repro` at the same paths as this machine?"))
            }
            (None, _) | (Some("COMPLETED" | "FAILED"), Stage::Reported) => evicted("was stopped by Slurm"),
            (Some(state), _) => Ok(Exit::Lost(Error::failed(format!("ended in Slurm as {state}")))),
        };
        Ok(Some(ending))
    }
}

/// Sleeps, but only briefly once the run is stopping.
fn rest(time: Duration) {
    std::thread::sleep(SIGNAL_CHECK);
    wait_until(time.saturating_sub(SIGNAL_CHECK), || signals::interruption().is_some());
}
