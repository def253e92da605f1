//! The loop that owns every job's state. Workers execute or restore, and send back outcomes.

use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use super::execute::{Executor, Outcome, Place, Task};
use super::resources::{Grant, Pool};
use super::session::{Updates, update_lock};
use super::{Event, Failure, Options, Report};
use crate::pipeline::{Job, JobId, Resources};
use crate::plan::{Estimates, Plan, Step, decide};
use crate::store::Entry;
use crate::{Error, Project, signals};

const TICK: Duration = Duration::from_millis(100);
/// How often the lock file is brought up to date while jobs are finishing.
const SAVE_EVERY: Duration = Duration::from_secs(5);
/// Restoring waits on the disk, so it takes no cores from the budget.
const PARALLEL_RESTORES: usize = 4;
const PARALLEL_DOWNLOADS: usize = 16;
/// A job shorter than this gives its cores back before its outputs are synced, since the wait for
/// the disk is much of its time. A longer one keeps them, so that its dependants, which may be the
/// most urgent jobs, are ready when the next one is chosen.
const BRIEF: Duration = Duration::from_millis(100);

/// From a worker to the scheduler.
enum Message {
    Exited(JobId),
    Finished { task: Box<Task>, lane: Lane, outcome: Outcome },
}

enum State {
    /// For this many inputs.
    Waiting(usize),
    /// With the stored result, if it is to be restored.
    Queued(Box<Task>, Option<Entry>),
    Active(Instant),
    Done(Entry),
    /// Failed or interrupted.
    Stopped,
}

/// Jobs in one lane want the same resources.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Restore,
    Here(Resources),
    Slurm,
    /// Slurm has them already, so they never wait.
    Reattach,
}

/// The longest path first (non-negative floats order as their bits do), then file order.
type Priority = (u64, std::cmp::Reverse<JobId>);

pub(super) struct Scheduler<'a> {
    plan: &'a Plan<'a>,
    project: &'a Project,
    executor: &'a Executor<'a>,
    options: &'a Options,
    estimates: Estimates,
    states: Vec<State>,
    dependants: Vec<Vec<JobId>>,
    /// Jobs whose inputs are done, and whose key is yet to be computed.
    ready: Vec<JobId>,
    lanes: BTreeMap<Lane, BinaryHeap<Priority>>,
    /// Jobs that another runner is executing. They are tried again at the next tick.
    busy: Vec<Task>,
    awaited: HashSet<JobId>,
    pool: Pool,
    /// What each executing job holds.
    grants: HashMap<JobId, Grant>,
    active: usize,
    restoring: usize,
    in_slurm: usize,
    /// The jobs whose results were left in the remote.
    pub left: Vec<(JobId, Entry)>,
    pub updates: Updates,
    pub report: Report,
}

impl<'a> Scheduler<'a> {
    pub fn new(plan: &'a Plan, executor: &'a Executor, options: &'a Options) -> Self {
        let project = plan.inputs.project;
        let jobs = &project.pipeline.jobs;
        let mut dependants = vec![Vec::new(); jobs.len()];
        for &id in &plan.jobs {
            jobs[id].needs.iter().for_each(|&need| dependants[need].push(id));
        }
        Self {
            estimates: Estimates::new(plan),
            states: jobs.iter().map(|job| State::Waiting(job.needs.len())).collect(),
            ready: plan.jobs.iter().copied().filter(|&id| jobs[id].needs.is_empty()).collect(),
            lanes: BTreeMap::new(),
            busy: Vec::new(),
            awaited: HashSet::new(),
            pool: Pool::new(options.cpus),
            grants: HashMap::new(),
            active: 0,
            restoring: 0,
            in_slurm: 0,
            left: Vec::new(),
            updates: Updates::new(),
            report: Report::default(),
            plan,
            project,
            executor,
            options,
            dependants,
        }
    }

    fn job(&self, id: JobId) -> &'a Job {
        &self.project.pipeline.jobs[id]
    }

    fn tell(&self, event: Event) {
        self.executor.tree.observer.on(event);
    }

    pub fn run(&mut self) {
        self.warn_of_missing_gpus();
        let (sender, messages) = mpsc::channel();
        let (mut ticked, mut saved) = (Instant::now(), Instant::now());
        let mut told_of_interrupt = false;
        std::thread::scope(|scope| {
            loop {
                while let Some(id) = self.ready.pop().filter(|_| !self.is_stopping()) {
                    self.judge(id);
                }
                while let Some((task, stored, lane)) = self.next() {
                    let (executor, sender, job) =
                        (self.executor, sender.clone(), self.job(task.id));
                    let place =
                        self.grants.get(&task.id).cloned().map_or(Place::Slurm, Place::Here);
                    scope.spawn(move || {
                        let on_exit = || drop(sender.send(Message::Exited(task.id)));
                        let outcome = catch_unwind(AssertUnwindSafe(|| match stored {
                            Some(entry) => executor.restore(&task, entry),
                            None => executor.execute(&task, &place, on_exit),
                        }));
                        let bug =
                            |_| Outcome::Failed(Failure::new(job, Error::failed("a bug in repro")));
                        let outcome = outcome.unwrap_or_else(bug);
                        let _ = sender.send(Message::Finished { task, lane, outcome });
                    });
                }
                if self.active == 0 && (self.busy.is_empty() || self.is_stopping()) {
                    break;
                }
                match messages.recv_timeout(TICK) {
                    Ok(Message::Exited(id)) => self.release_if_brief(id),
                    Ok(Message::Finished { task, lane, outcome }) => {
                        self.finish(task, lane, outcome)
                    }
                    Err(_) => {}
                }
                if signals::interruption().is_some()
                    && self.options.execute
                    && !std::mem::replace(&mut told_of_interrupt, true)
                {
                    self.tell(Event::Interrupted { grace: self.options.grace });
                }
                if ticked.elapsed() >= TICK {
                    self.tick();
                    ticked = Instant::now();
                }
                if !self.updates.is_empty() && saved.elapsed() >= SAVE_EVERY {
                    // A failure is reported when the last save, at the end of the run, fails too.
                    if update_lock(self.project, &self.updates).is_ok() {
                        self.updates.clear();
                    }
                    self.project.memo.save();
                    saved = Instant::now();
                }
            }
        });
        let unfinished =
            |id: &&JobId| matches!(self.states[**id], State::Waiting(_) | State::Queued(..));
        let unfinished =
            self.plan.jobs.iter().filter(unfinished).map(|&id| self.job(id).name.clone());
        self.report.not_run.extend(unfinished.collect::<Vec<_>>());
        self.report
            .not_run
            .extend(self.busy.iter().map(|task| self.project.pipeline.jobs[task.id].name.clone()));
    }

    fn is_stopping(&self) -> bool {
        signals::interruption().is_some()
            || !(self.options.keep_going || self.report.failed.is_empty())
    }

    /// Better to hear it now than after the jobs before it have taken hours.
    fn warn_of_missing_gpus(&self) {
        let waiting =
            self.plan.jobs.iter().filter(|&&id| matches!(self.plan.steps[id], Step::Wait));
        let mut new = waiting.map(|&id| self.job(id)).filter(|job| {
            self.project.entry(job).is_none()
                && self.options.execute
                && !self.executor.cluster.takes(job)
        });
        if let Some((job, error)) =
            new.find_map(|job| Some((job, self.pool.check(job.resources).err()?)))
        {
            self.tell(Event::Note(&format!("{} is going to fail: it {error}", job.name)));
        }
    }

    fn entry(&self, id: JobId) -> Option<&Entry> {
        match &self.states[id] {
            State::Done(entry) => Some(entry),
            _ => None,
        }
    }

    /// Decides about a job whose inputs are done. Inputs that came out the same cut off here.
    fn judge(&mut self, id: JobId) {
        let job = self.job(id);
        let as_planned = |&need: &JobId| {
            let planned = self.plan.steps[need].entry().map(|entry| &entry.outs);
            planned == self.entry(need).map(|entry| &entry.outs)
        };
        let planned = job.needs.iter().all(as_planned).then(|| self.plan.steps[id].clone());
        if let Some(step) = planned.as_ref().filter(|step| step.is_settled()) {
            return self.settle(id, step);
        }
        let decision = Task::new(&self.plan.inputs, id, |need| Some(&*self.entry(need)?.outs))
            .and_then(|task| {
                let task = Task {
                    forced: self.plan.forced[id],
                    estimate: self.estimates.seconds[id],
                    ..task
                };
                let step = match planned {
                    Some(step) => step,
                    None if task.forced => Step::Run,
                    None => decide(self.project, job, task.key)?,
                };
                Ok((Box::new(task), step))
            });
        match decision {
            Ok((_, step)) if step.is_settled() => {
                self.tell(Event::Unchanged { job: &job.name });
                self.settle(id, &step);
            }
            Ok((task, step)) => self.enqueue(task, step.entry().cloned()),
            Err(error) => self.fail(id, Failure::new(job, error)),
        }
    }

    /// Ends a job that needs no work.
    fn settle(&mut self, id: JobId, step: &Step) {
        let entry = step.entry().expect("it has a result");
        match step {
            Step::Remote(_) => self.left.push((id, entry.clone())),
            _ => self.report.fresh += 1,
        }
        self.done(id, entry.clone());
    }

    fn enqueue(&mut self, task: Box<Task>, stored: Option<Entry>) {
        let (id, job) = (task.id, self.job(task.id));
        let lane = match stored {
            Some(_) => Lane::Restore,
            // It stays as it is, and is reported as not run.
            None if !self.options.execute => return self.states[id] = State::Queued(task, None),
            None if self.executor.is_submitted(&task) => Lane::Reattach,
            None if self.executor.cluster.takes(job) => Lane::Slurm,
            None => match self.pool.check(job.resources) {
                Ok(()) => Lane::Here(job.resources),
                Err(error) => return self.fail(id, Failure::new(job, error)),
            },
        };
        let priority = (self.estimates.path[id].to_bits(), std::cmp::Reverse(id));
        self.lanes.entry(lane).or_default().push(priority);
        self.states[id] = State::Queued(task, stored);
    }

    /// The most urgent queued job that there is room for.
    fn next(&mut self) -> Option<(Box<Task>, Option<Entry>, Lane)> {
        if self.is_stopping() {
            return None;
        }
        let heads = self.lanes.iter().filter_map(|(lane, queue)| Some((*queue.peek()?, *lane)));
        let mut heads = heads.collect::<BinaryHeap<_>>();
        let restores =
            if self.project.remote.is_some() { PARALLEL_DOWNLOADS } else { PARALLEL_RESTORES };
        let reattaching = self.lanes.get(&Lane::Reattach).map_or(0, BinaryHeap::len);
        let (id, lane) = loop {
            let ((_, std::cmp::Reverse(id)), lane) = heads.pop()?;
            let has_room = match lane {
                Lane::Restore => self.restoring < restores,
                Lane::Reattach => true,
                Lane::Slurm => self.in_slurm + reattaching < self.options.slurm.most_jobs,
                Lane::Here(wanted) => {
                    self.pool.take(wanted).map(|grant| self.grants.insert(id, grant)).is_some()
                }
            };
            if has_room {
                break (id, lane);
            }
        };
        self.lanes.get_mut(&lane)?.pop();
        self.active += 1;
        self.restoring += usize::from(lane == Lane::Restore);
        self.in_slurm += usize::from(matches!(lane, Lane::Slurm | Lane::Reattach));
        match std::mem::replace(&mut self.states[id], State::Active(Instant::now())) {
            State::Queued(task, stored) => Some((task, stored, lane)),
            _ => unreachable!("only queued jobs are in a lane"),
        }
    }

    fn release_if_brief(&mut self, id: JobId) {
        let storing = self.active - self.restoring - self.in_slurm - self.grants.len();
        let is_brief = matches!(self.states[id], State::Active(since) if since.elapsed() < BRIEF);
        if is_brief && storing < self.options.cpus as usize {
            self.release(id);
        }
    }

    fn release(&mut self, id: JobId) {
        if let Some(grant) = self.grants.remove(&id) {
            self.pool.give_back(&grant);
        }
    }

    fn finish(&mut self, mut task: Box<Task>, lane: Lane, outcome: Outcome) {
        self.active -= 1;
        self.restoring -= usize::from(lane == Lane::Restore);
        self.in_slurm -= usize::from(matches!(lane, Lane::Slurm | Lane::Reattach));
        self.release(task.id);
        let (id, name) = (task.id, &self.job(task.id).name);
        match outcome {
            Outcome::Ran(entry, seconds) => {
                self.tell(Event::Ran { job: name, seconds });
                self.estimates.learn(self.plan, id, seconds);
                self.report.ran.push(name.clone());
                self.done(id, entry);
            }
            Outcome::Restored(entry) => {
                self.tell(Event::Restored { job: name });
                self.report.restored.push(name.clone());
                self.done(id, entry);
            }
            // Finding damage removes it, so twice is the lock file's result and then the store's.
            Outcome::Unrestorable if task.failed_restores == 2 => {
                let error = Error::failed("its stored result is damaged, and cannot be removed");
                self.fail(id, Failure::new(self.job(id), error.hint("is .repro writable?")));
            }
            Outcome::Unrestorable => {
                task.failed_restores += 1;
                self.tell(Event::Note(&format!("{name}: its stored result is damaged")));
                // With the damage removed, there may be another source, which needs no resources.
                match decide(self.project, self.job(id), task.key) {
                    Ok(step) => self.enqueue(task, step.entry().cloned()),
                    Err(error) => self.fail(id, Failure::new(self.job(id), error)),
                }
            }
            Outcome::Busy => {
                if self.awaited.insert(id) {
                    self.tell(Event::Note(&format!("{name}: waiting for another run that has it")));
                }
                self.busy.push(*task);
            }
            Outcome::Returned => self.enqueue(task, None),
            Outcome::Failed(failure) => self.fail(id, failure),
            Outcome::Interrupted => {
                self.tell(Event::Stopped { job: name });
                self.report.not_run.push(name.clone());
                self.states[id] = State::Stopped;
            }
        }
    }

    fn done(&mut self, id: JobId, entry: Entry) {
        super::note_entry(self.project, id, &entry, &mut self.updates);
        self.states[id] = State::Done(entry);
        for &dependant in &self.dependants[id] {
            if let State::Waiting(inputs) = &mut self.states[dependant] {
                *inputs -= 1;
                self.ready.extend((*inputs == 0).then_some(dependant));
            }
        }
    }

    fn fail(&mut self, id: JobId, failure: Failure) {
        self.tell(Event::Failed(&failure));
        if self.in_slurm > 0 && !self.is_stopping() && !self.options.keep_going {
            self.tell(Event::Note("waiting for the jobs that Slurm has; Ctrl-C cancels them"));
        }
        self.report.failed.push(failure);
        self.states[id] = State::Stopped;
    }

    fn tick(&mut self) {
        for task in std::mem::take(&mut self.busy) {
            self.enqueue(Box::new(task), None);
        }
        let time_left = || {
            let unfinished = self.plan.jobs.iter().filter_map(|&id| match &self.states[id] {
                State::Active(since) => Some((id, since.elapsed().as_secs_f64())),
                State::Waiting(_) | State::Queued(..) => Some((id, 0.0)),
                State::Done(_) | State::Stopped => None,
            });
            self.estimates.time_left(self.project, unfinished, self.options.parallel_cpus())
        };
        self.tell(Event::Tick { time_left: &time_left });
    }
}
