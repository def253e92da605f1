//! Decides what each job needs, without running anything or touching the working tree.
//!
//! A job is judged only once all its inputs are known, by the same function whether the question
//! comes from `status` or from the scheduler.

mod explain;
mod inputs;
pub(crate) mod programs;
mod status;

use std::collections::HashSet;

pub use self::explain::{Change, abbreviate};
pub(crate) use self::explain::{changes, differences, map_changes};
pub(crate) use self::inputs::{Draft, Gap, Inputs, STAGING_PREFIX, orphans, variables};
pub(crate) use self::status::{Causes, Estimates};
pub use self::status::{JobStatus, State, Status, status};
use crate::pipeline::{Command, Job, JobId};
use crate::project::Found;
use crate::store::{Contents, Digest, Entry, LockFile, Record, Stored};
use crate::{Error, Project, Result, files};

#[derive(Clone)]
pub(crate) enum Step {
    /// The working tree holds the result.
    Fresh(Entry),
    /// The store holds it; or the remote does, and the working tree is to.
    Restore(Entry),
    /// The remote holds it, and it can stay there until a job reads it.
    Remote(Entry),
    Run,
    /// An input has to be made first.
    Wait,
}

impl Step {
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Fresh(entry) | Self::Restore(entry) | Self::Remote(entry) => Some(entry),
            Self::Run | Self::Wait => None,
        }
    }

    /// Whether there is nothing to do.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Fresh(_) | Self::Remote(_))
    }
}

pub(crate) struct Plan<'a> {
    pub inputs: Inputs<'a>,
    /// The targets and all that they need, inputs first.
    pub jobs: Vec<JobId>,
    /// By job. `Wait` for jobs outside the plan.
    pub steps: Vec<Step>,
    pub forced: Vec<bool>,
}

impl<'a> Plan<'a> {
    /// Fails, before anything has run, if a source or a program is missing.
    pub fn new(project: &'a Project, targets: &[JobId], force: bool) -> Result<Self> {
        let pipeline = &project.pipeline;
        let jobs = pipeline.with_inputs(targets);
        check_outs(project, &jobs)?;
        let mut plan = Self {
            inputs: Inputs::gather(project, &jobs),
            steps: vec![Step::Wait; pipeline.jobs.len()],
            forced: vec![false; pipeline.jobs.len()],
            jobs,
        };
        targets.iter().for_each(|&id| plan.forced[id] = force);
        match &project.remote {
            None => {
                for index in 0..plan.jobs.len() {
                    let id = plan.jobs[index];
                    plan.steps[id] = plan.step(id)?;
                }
            }
            // Each question to the remote is a round trip, so independent jobs ask together.
            Some(remote) => {
                for level in pipeline.levels(&plan.jobs) {
                    let steps = remote.in_parallel(&level, |&id| plan.step(id));
                    for (id, step) in level.into_iter().zip(steps) {
                        plan.steps[id] = step?;
                    }
                }
            }
        }
        Ok(plan)
    }

    /// For a job whose inputs have their steps.
    fn step(&self, id: JobId) -> Result<Step> {
        let project = self.inputs.project;
        let (job, draft) = (&project.pipeline.jobs[id], self.draft(id));
        if let Some(error) = draft.error() {
            let key = match draft.gaps.iter().find(|gap| !matches!(gap, Gap::Waiting(..))) {
                Some(Gap::Program(name, _)) if job.tools.contains_key(name) => "tools",
                Some(Gap::Program(..)) => "run",
                _ => "deps",
            };
            return Err(project.pipeline.blame(job, key, error));
        }
        match (draft.gaps.is_empty(), self.forced[id]) {
            (false, _) => Ok(Step::Wait),
            (true, true) => Ok(Step::Run),
            (true, false) => decide(project, job, draft.manifest.key()),
        }
    }

    pub fn draft(&self, id: JobId) -> Draft {
        draft(&self.inputs, id, |need| Some(&*self.steps[need].entry()?.outs))
    }
}

/// A job's manifest, given its inputs' results.
pub(crate) fn draft<'o>(
    inputs: &Inputs,
    id: JobId,
    outs_of: impl Fn(JobId) -> Option<&'o Contents>,
) -> Draft {
    let job = &inputs.project.pipeline.jobs[id];
    let mut draft = inputs.draft(job, outs_of);
    // A script may have a plan for a missing program, as in `a || b`; bash will say if it has not.
    if let (Command::Shell(_), Some(word)) = (&job.run, &job.program)
        && matches!(inputs.programs.program(job, word), Ok(None))
    {
        draft.gaps.retain(|gap| !matches!(gap, Gap::Program(name, _) if name == word));
    }
    draft
}

/// Looks for a result under `key`: the lock file's, or else the store's, or else the remote's.
pub(crate) fn decide(project: &Project, job: &Job, key: Digest) -> Result<Step> {
    let locked = project.entry(job).filter(|entry| entry.key == key && declares(job, entry));
    if let Some(entry) = locked
        && let Some(step) = reuse(project, job, entry)?
    {
        return Ok(step);
    }
    let reuse_record = |stored: Option<Stored>| {
        let entry =
            stored.map(|stored| Entry::new(&Record { job: job.name.clone(), ..stored.record }));
        entry.map_or(Ok(None), |entry| reuse(project, job, &entry))
    };
    let step = match (reuse_record(project.store.usable_record(&key)?)?, &project.remote) {
        (None, Some(remote)) => reuse_record(remote.record(&key)?)?,
        (step, _) => step,
    };
    // Most likely its maker has not pushed, and the other result is an older one.
    if let (Some(locked), Some(other), Some(remote)) =
        (locked, step.as_ref().and_then(Step::entry), &project.remote)
        && locked.outs != other.outs
    {
        let lock = LockFile::name(&project.pipeline.profile);
        return Err(Error::failed(format!("{}: the result that {lock} names is not in {remote}, and another is at hand for the same key", job.name))
            .hint("run `repro push` where it was made; or delete the job's line from the lock file, to take the other"));
    }
    Ok(step.unwrap_or(Step::Run))
}

/// Whether the entry's outs are the job's.
pub(crate) fn declares(job: &Job, entry: &Entry) -> bool {
    entry.outs.len() == job.outs.len() && job.outs.iter().all(|out| entry.outs.contains_key(out))
}

fn reuse(project: &Project, job: &Job, entry: &Entry) -> Result<Option<Step>> {
    let (mut fresh, mut stored, mut stale) = (true, true, false);
    for (path, &content) in entry.outs.iter() {
        let found = project.find_output(path)?;
        if found.content() != Some(content) {
            fresh = false;
            stale |= !matches!(found, Found::Nothing);
            stored = stored && project.store.holds(content);
        }
    }
    let step = match &project.remote {
        _ if fresh => Step::Fresh,
        _ if stored => Step::Restore,
        Some(remote) if remote.has(entry)? => {
            if stale || project.wants(job) {
                Step::Restore
            } else {
                Step::Remote
            }
        }
        _ => return Ok(None),
    };
    Ok(Some(step(entry.clone())))
}

/// Refuses outs that lie behind a link, or that would replace someone's source files.
fn check_outs(project: &Project, jobs: &[JobId]) -> Result<()> {
    let pipeline = &project.pipeline;
    let (mut checked, mut made) = (HashSet::new(), HashSet::new());
    for job in jobs.iter().map(|&id| &pipeline.jobs[id]) {
        for out in job.outs.iter().filter(|out| checked.insert(out.parents().next_back())) {
            files::refuse_links_above(&project.root, out)
                .map_err(|error| pipeline.blame(job, "outs", error))?;
        }
        for dep in &job.deps {
            let Some((producer, out)) = dep.from.as_ref().filter(|(_, out)| *out != dep.path)
            else {
                continue;
            };
            let producer = &pipeline.jobs[*producer];
            if !made.contains(out)
                && project.entry(producer).is_none()
                && project.root.join(&dep.path).exists()
            {
                let is_output = project.lock.outputs().contains_key(out)
                    || project.foreign_outputs()?.contains_key(out)
                    || project.find_output(out)?.content().is_some_and(|c| project.store.holds(c));
                if !is_output {
                    let message = format!("`{out}` holds `{}`, a source of {}", dep.path, job.name);
                    let hint = "write the out to a directory of its own, or move that file away";
                    return Err(pipeline.blame(
                        producer,
                        "outs",
                        Error::invalid(message).hint(hint),
                    ));
                }
                made.insert(out);
            }
        }
    }
    Ok(())
}
