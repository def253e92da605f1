//! `repro pull`: brings results from the remote into the working tree, and executes nothing.

use std::collections::HashSet;

use super::session::Session;
use super::worktree::Worktree;
use super::{Event, Failure, Observer, Options, Report, fetch, run};
use crate::pipeline::{Job, JobId};
use crate::plan::declares;
use crate::store::{Entry, LockFile};
use crate::{Error, ErrorKind, Project, Result, signals};

/// Gets each target's result for today's key, or else the one that the lock file names. The
/// latter needs neither the programs nor the code that made it.
pub fn pull(
    project: &mut Project,
    targets: &[JobId],
    options: &Options,
    observer: &dyn Observer,
) -> Result<Report> {
    project.remote()?.check()?;
    let options = Options { execute: false, keep_going: true, ..options.clone() };
    let mut knows_keys = true;
    let mut report = match run(project, targets, &options, observer) {
        Err(error) if error.kind == ErrorKind::Invalid => {
            knows_keys = false;
            observer.on(Event::Note(&format!("going by the lock file alone: {error}")));
            let names = targets.iter().map(|&id| project.pipeline.jobs[id].name.clone());
            Report { not_run: names.collect(), ..Report::default() }
        }
        report => report?,
    };
    project.lock = LockFile::load(&project.root, &project.pipeline.profile)?.unwrap_or_default();

    let (project, remote) = (&*project, project.remote()?);
    let mut unfinished = HashSet::<String>::from_iter(std::mem::take(&mut report.not_run));
    let mut locked = Vec::new();
    for job in targets
        .iter()
        .map(|&id| &project.pipeline.jobs[id])
        .filter(|job| unfinished.remove(&job.name))
    {
        match project.entry(job).filter(|entry| declares(job, entry)) {
            Some(entry) => locked.push((job, entry)),
            None => report.not_run.push(job.name.clone()),
        }
    }
    let session = Session::begin(project)?;
    let tree = Worktree { project, session: &session, observer };
    signals::catch();
    let restore = |&(job, entry): &(&Job, &Entry)| {
        let in_tree = |(path, &content)| {
            project.find_output(path).is_ok_and(|found| found.content() == Some(content))
        };
        if entry.outs.iter().all(in_tree) {
            return Ok(false);
        }
        if !fetch::is_here(project, entry) && !remote.has(entry)? {
            return Err(Error::failed(format!("its result is not in {remote}"))
                .hint("run `repro push` where it was made"));
        }
        tree.restore(job, entry)?;
        observer.on(Event::Restored { job: &job.name });
        Ok(true)
    };
    for ((job, _), restored) in locked.iter().zip(remote.in_parallel(&locked, restore)) {
        match restored {
            Ok(_) if knows_keys => report.outdated.push(job.name.clone()),
            Ok(true) => report.restored.push(job.name.clone()),
            Ok(false) => report.fresh += 1,
            Err(_) if signals::interruption().is_some() => report.not_run.push(job.name.clone()),
            Err(error) => report.failed.push(Failure::new(job, error)),
        }
    }
    session.end();
    project.memo.save();
    Ok(Report { downloaded: remote.traffic(), interrupted: signals::interruption(), ..report })
}
