//! Finds a job's log: of the attempt in progress, of the last failure, or of a stored result.

use std::path::PathBuf;

use crate::pipeline::JobId;
use crate::plan::{Plan, Step};
use crate::run::job_dir::{JobDir, LOG, Notes};
use crate::store::Digest;
use crate::{Error, Project, Result, files};

/// Each job's log file: `Ok(None)` if the job printed nothing, an error if there is no log.
pub fn logs(project: &Project, jobs: &[JobId]) -> Result<Vec<Result<Option<PathBuf>>>> {
    let store = &project.store;
    // Logs are wanted most when something is wrong, so a plan that cannot be made is no obstacle.
    let plan = Plan::new(project, jobs, false).ok();
    let mut attempts = Vec::new();
    for directory in files::children(&store.path("jobs"))? {
        let (notes, log) = (Notes::read(&directory), directory.join(LOG));
        if let Ok(time) = log.metadata().and_then(|log| log.modified())
            && notes.profile == project.pipeline.profile
        {
            attempts.push((time, notes.job, log));
        }
    }
    let stored = |key: Digest| {
        let stored = store.record(&key).ok()?.filter(|stored| stored.seconds.is_some())?;
        project.remote.iter().for_each(|remote| remote.download_log(&key));
        Some(stored.log.map(|log| store.object_path(&log)))
    };
    let find = |id: JobId| {
        let job = &project.pipeline.jobs[id];
        let plan = plan.as_ref().filter(|plan| !matches!(plan.steps[id], Step::Wait));
        let current = plan.map(|plan| plan.draft(id).manifest.key()).and_then(|key| {
            let unfinished = JobDir::location(store, &key).join(LOG);
            if unfinished.exists() { Some(Some(unfinished)) } else { stored(key) }
        });
        let newest = || attempts.iter().filter(|(_, name, _)| *name == job.name).max();
        (current.or_else(|| newest().map(|(.., log)| Some(log.clone()))))
            .or_else(|| stored(project.entry(job)?.key))
            .ok_or_else(|| {
                Error::failed(format!("{} has not run here, so it has no log", job.name))
            })
    };
    Ok(jobs.iter().map(|&id| find(id)).collect())
}
