//! Decides what each job needs, without running or writing anything.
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
pub(crate) use self::inputs::{Draft, Gap, Inputs, STAGING_PREFIX, orphans};
pub(crate) use self::status::{Causes, Estimates};
pub use self::status::{JobStatus, State, Status, status};
use crate::pipeline::{Command, Job, JobId};
use crate::store::{Contents, Digest, Entry, Record};
use crate::{Error, Project, Result, files};

#[derive(Clone)]
pub(crate) enum Step {
    /// The working tree holds the result.
    Fresh(Entry),
    /// The store holds it.
    Restore(Entry),
    Run,
    /// An input has to be made first.
    Wait,
}

impl Step {
    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Fresh(entry) | Self::Restore(entry) => Some(entry),
            Self::Run | Self::Wait => None,
        }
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
        for index in 0..plan.jobs.len() {
            let (id, job) = (plan.jobs[index], &pipeline.jobs[plan.jobs[index]]);
            let draft = plan.draft(id);
            if let Some(error) = draft.error() {
                let key = match draft.gaps.iter().find(|gap| !matches!(gap, Gap::Waiting(..))) {
                    Some(Gap::Program(name, _)) if job.tools.contains_key(name) => "tools",
                    Some(Gap::Program(..)) => "run",
                    _ => "deps",
                };
                return Err(pipeline.blame(job, key, error));
            }
            plan.steps[id] = match (draft.gaps.is_empty(), plan.forced[id]) {
                (false, _) => Step::Wait,
                (true, true) => Step::Run,
                (true, false) => decide(project, job, draft.manifest.key())?,
            };
        }
        Ok(plan)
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

/// Looks for a result under `key`: the lock file's, or else the store's.
pub(crate) fn decide(project: &Project, job: &Job, key: Digest) -> Result<Step> {
    let declared = |entry: &&Entry| {
        entry.outs.len() == job.outs.len()
            && job.outs.iter().all(|out| entry.outs.contains_key(out))
    };
    if let Some(entry) = project.entry(job).filter(|entry| entry.key == key).filter(declared)
        && let Some(step) = reuse(project, entry)?
    {
        return Ok(step);
    }
    let Some(stored) = project.store.usable_record(&key)? else { return Ok(Step::Run) };
    let entry = Entry::new(&Record { job: job.name.clone(), ..stored.record });
    Ok(reuse(project, &entry)?.unwrap_or(Step::Run))
}

fn reuse(project: &Project, entry: &Entry) -> Result<Option<Step>> {
    let mut fresh = true;
    for (path, &content) in entry.outs.iter() {
        if project.find_output(path)?.content() != Some(content) {
            fresh = false;
            if !project.store.holds(content) {
                return Ok(None);
            }
        }
    }
    Ok(Some(if fresh { Step::Fresh(entry.clone()) } else { Step::Restore(entry.clone()) }))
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
