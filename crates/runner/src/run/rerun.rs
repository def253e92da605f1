//! Executes jobs again for an audit, with no effect on records, lock files or the working tree.

use std::collections::HashMap;

use super::execute::{Executor, Outcome, Outputs, Place, Task};
use super::job_dir::JobDir;
use super::resources::Pool;
use super::session::Session;
use super::worktree::Worktree;
use super::{Event, Observer, Options};
use crate::pipeline::JobId;
use crate::plan::Inputs;
use crate::store::Digest;
use crate::{Error, Result, signals};

/// Runs `jobs` one after another, from scratch, each on the inputs that the lock file records.
/// A `Damaged` error for a job means that an input is not on this machine.
pub(crate) fn rerun(
    inputs: &Inputs,
    jobs: &[JobId],
    options: &Options,
    observer: &dyn Observer,
) -> Result<HashMap<JobId, Result<Outputs>>> {
    let project = inputs.project;
    let session = Session::begin(project)?;
    let tree = Worktree { project, session: &session, observer };
    let executor = Executor::new(inputs, tree, jobs, options)?;
    signals::catch();
    observer.on(Event::Planned { jobs: jobs.len() });
    let again = |id: JobId| {
        let job = &project.pipeline.jobs[id];
        let locked = |need: JobId| Some(&*project.entry(&project.pipeline.jobs[need])?.outs);
        let task = Task { forced: true, ..Task::new(inputs, id, locked)? };
        let mut pool = Pool::new(options.cpus);
        pool.check(job.resources).map_err(|error| Error::damaged(error.message))?;
        let grant = pool.take(job.resources).expect("the pool is idle");
        let place = Digest::of(format!("rerun {}", task.key).as_bytes());
        let mut directory = JobDir::claim(JobDir::location(&project.store, &place))?
            .ok_or_else(|| Error::damaged("another audit is running it"))?;
        let sandbox = match executor.run_with_retries(&task, &mut directory, &Place::Here(grant))? {
            Ok((_, sandbox)) => sandbox,
            Err(Outcome::Failed(failure)) => {
                observer.on(Event::Failed(&failure));
                return Err(Error::failed(failure.error));
            }
            Err(_) => return Err(Error::failed("was interrupted")),
        };
        let outs = executor.store_outputs(job, &mut directory)?;
        observer.on(Event::Ran { job: &job.name, seconds: directory.notes.seconds });
        drop(sandbox);
        directory.remove();
        Ok(outs)
    };
    let wanted = jobs.iter().take_while(|_| signals::interruption().is_none());
    let results = wanted.map(|&id| (id, again(id))).collect();
    session.end();
    match signals::interruption() {
        Some(_) => Err(Error::failed("interrupted")),
        None => Ok(results),
    }
}
