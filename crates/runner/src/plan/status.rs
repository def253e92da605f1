//! What a run would do, why, and about how long it would take.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;

use super::{Change, Draft, Gap, Inputs, Plan, Step, changes, map_changes, orphans};
use crate::pipeline::{Job, JobId};
use crate::project::Found;
use crate::store::{Entry, Manifest};
use crate::{Project, RelPath, Result};

/// Root causes are handed down the graph, so a job at the bottom could collect thousands.
const MOST_CAUSES: usize = 20;

#[derive(Serialize)]
pub struct Status {
    pub profile: String,
    pub overrides: Vec<String>,
    /// In the pipeline's order.
    pub jobs: Vec<JobStatus>,
    /// Outputs that no job declares any more.
    pub orphans: Vec<RelPath>,
    /// Time on the clock if all that may run does. `None` if no such job has ever been timed.
    pub seconds: Option<f64>,
}

#[derive(Serialize)]
pub struct JobStatus {
    pub job: String,
    pub stage: String,
    pub state: State,
    /// For a job that may run, the root causes upstream.
    pub causes: Vec<Change>,
    /// The jobs that have to finish before this one's key is known.
    pub waits_for: Vec<String>,
    pub command: String,
    pub seconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Fresh,
    Restorable,
    /// In the remote, where it stays unless a job reads it.
    Remote,
    WillRun,
    /// Runs only if an input turns out different.
    MayRun,
}

/// `cpus` is the budget that the time estimate assumes.
pub fn status(project: &Project, targets: &[JobId], force: bool, cpus: u32) -> Result<Status> {
    let plan = Plan::new(project, targets, force);
    project.memo.save();
    let plan = plan?;
    let (explainer, estimates) = (Causes::new(&plan.inputs), Estimates::new(&plan));
    let mut statuses: Vec<Option<JobStatus>> = project.pipeline.jobs.iter().map(|_| None).collect();
    for &id in &plan.jobs {
        let job = &project.pipeline.jobs[id];
        let mut waits_for = BTreeSet::new();
        let (state, causes) = match &plan.steps[id] {
            Step::Fresh(_) => (State::Fresh, Vec::new()),
            Step::Restore(entry) => (State::Restorable, explainer.of_restore(job, entry)?),
            Step::Remote(_) => (State::Remote, Vec::new()),
            Step::Run => {
                (State::WillRun, explainer.of_run(job, &plan.draft(id).manifest, plan.forced[id]))
            }
            Step::Wait => {
                let draft = plan.draft(id);
                waits_for.extend(draft.gaps.iter().filter_map(|gap| match gap {
                    Gap::Waiting(_, need) => Some(*need),
                    _ => None,
                }));
                let own = explainer.so_far(job, &draft, plan.forced[id]);
                let upstream = waits_for.iter().filter_map(|&need| statuses[need].as_ref());
                let roots: BTreeSet<_> = upstream.flat_map(|status| &status.causes).collect();
                match own.is_empty() {
                    true => (State::MayRun, roots.into_iter().take(MOST_CAUSES).cloned().collect()),
                    false => (State::WillRun, own),
                }
            }
        };
        statuses[id] = Some(JobStatus {
            job: job.name.clone(),
            stage: job.stage.clone(),
            waits_for: waits_for.iter().map(|&id| project.pipeline.jobs[id].name.clone()).collect(),
            command: job.run.to_string(),
            seconds: estimates.seconds[id],
            state,
            causes,
        });
    }
    let pending = plan.jobs.iter().map(|&id| (id, 0.0));
    Ok(Status {
        profile: project.pipeline.profile.clone(),
        overrides: project.pipeline.overrides.clone(),
        jobs: statuses.into_iter().flatten().collect(),
        orphans: orphans(project).into_keys().collect(),
        seconds: estimates.time_left(project, pending, cpus),
    })
}

/// Compares jobs with their entries in the lock file.
pub(crate) struct Causes<'a> {
    project: &'a Project,
    inputs: &'a Inputs<'a>,
    params: Vec<Change>,
}

impl<'a> Causes<'a> {
    pub fn new(inputs: &'a Inputs<'a>) -> Self {
        let project = inputs.project;
        let params = map_changes("param ", &project.lock.params, &project.pipeline.params);
        Self { project, inputs, params }
    }

    pub fn between(&self, old: &Manifest, new: &Manifest) -> Vec<Change> {
        changes(old, new, &self.params, |path, content| match self.inputs.source(path) {
            Ok(source) if source.content == content => Some(source.snapshot.clone()),
            _ => self.project.store.snapshot(content).ok().map(Into::into),
        })
    }

    /// What is known to have changed, though some inputs are not made yet.
    fn so_far(&self, job: &Job, draft: &Draft, forced: bool) -> Vec<Change> {
        match self.project.entry(job).and_then(Entry::record) {
            _ if forced => vec![Change::plain("forced")],
            Some(old) => self.between(&old.manifest, &draft.patched_from(&old.manifest)),
            None => vec![Change::plain("no result yet")],
        }
    }

    pub fn of_run(&self, job: &Job, manifest: &Manifest, forced: bool) -> Vec<Change> {
        let causes = self.so_far(job, &Draft { manifest: manifest.clone(), gaps: vec![] }, forced);
        if causes.is_empty() {
            return vec![Change::plain("its output is missing or edited, and not in the store")];
        }
        causes
    }

    fn of_restore(&self, job: &Job, entry: &Entry) -> Result<Vec<Change>> {
        let old = self.project.entry(job);
        let mut causes = match (old.and_then(Entry::record), entry.record()) {
            (Some(old), Some(new)) => self.between(&old.manifest, &new.manifest),
            _ => Vec::new(),
        };
        for (path, content) in entry.outs.iter() {
            let found = self.project.find_output(path)?;
            let problem = match (found.content(), found) {
                (_, Found::Nothing) => "is missing",
                (Some(now), _) if now == *content => continue,
                (Some(now), _) if old.is_some_and(|old| old.outs.get(path) == Some(&now)) => {
                    continue;
                }
                (Some(now), _) if self.project.store.holds(now) => "holds another result",
                _ => "was edited, and will be set aside",
            };
            causes.push(Change::plain(format!("{path} {problem}")));
        }
        Ok(causes)
    }
}

/// How long jobs will take: as long as last time, or as long as the others of their stage did.
pub(crate) struct Estimates {
    /// By job. `None` for a job that has a result, or whose stage has never been timed.
    pub seconds: Vec<Option<f64>>,
    /// By job: the time from its start to the end of the longest chain of jobs that need it.
    pub path: Vec<f64>,
}

impl Estimates {
    pub fn new(plan: &Plan) -> Self {
        /// Stands in for an unknown time, so that a longer chain of jobs still starts first.
        const GUESS: f64 = 1.0;
        const SAMPLE: usize = 8;
        let project = plan.inputs.project;
        let timed = |entry: &Entry| project.store.record(&entry.key).ok()??.seconds;
        let stage_mean = |stage: &str| {
            let prefix = format!("{stage}@");
            let from_here = project.lock.entries.range(prefix.clone()..);
            let siblings = from_here.take_while(|(name, _)| name.starts_with(&prefix));
            let times: Vec<f64> = siblings.take(SAMPLE).filter_map(|job| timed(job.1)).collect();
            (!times.is_empty()).then(|| times.iter().sum::<f64>() / times.len() as f64)
        };
        let mut means = HashMap::new();
        let mut seconds = vec![None; plan.steps.len()];
        let mut path = vec![0.0_f64; plan.steps.len()];
        for &id in plan.jobs.iter().rev() {
            let job = &project.pipeline.jobs[id];
            if plan.steps[id].entry().is_none() {
                seconds[id] = project
                    .entry(job)
                    .and_then(timed)
                    .or_else(|| *means.entry(&job.stage).or_insert_with(|| stage_mean(&job.stage)));
                path[id] += seconds[id].unwrap_or(GUESS);
            }
            for &need in &job.needs {
                path[need] = path[need].max(path[id]);
            }
        }
        Self { seconds, path }
    }

    /// Lets the first job to finish in a stage that was never timed speak for the others.
    pub fn learn(&mut self, plan: &Plan, id: JobId, seconds: f64) {
        let jobs = &plan.inputs.project.pipeline.jobs;
        if self.seconds[id].is_none() {
            let first = jobs[..id].iter().rposition(|job| job.stage != jobs[id].stage);
            let siblings = (first.map_or(0, |before| before + 1)..jobs.len())
                .take_while(|&other| jobs[other].stage == jobs[id].stage);
            for sibling in siblings {
                self.seconds[sibling].get_or_insert(seconds);
            }
        }
    }

    /// For unfinished jobs in dependency order, each with the seconds it has had: the longest
    /// chain, or all the work spread over the cores, whichever is longer.
    pub fn time_left(
        &self,
        project: &Project,
        unfinished: impl Iterator<Item = (JobId, f64)>,
        cpus: u32,
    ) -> Option<f64> {
        let mut ends = vec![0.0; self.seconds.len()];
        let mut work = None;
        for (id, elapsed) in unfinished {
            let job = &project.pipeline.jobs[id];
            ends[id] = job.needs.iter().map(|&need| ends[need]).fold(0.0, f64::max);
            if let Some(left) = self.seconds[id].map(|seconds| (seconds - elapsed).max(0.0)) {
                ends[id] += left;
                *work.get_or_insert(0.0) += left * f64::from(job.resources.cpus.min(cpus));
            }
        }
        Some(ends.into_iter().fold(work? / f64::from(cpus), f64::max))
    }
}
