//! Says why an attempt failed, and what to try.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use crate::pipeline::Job;
use crate::store::{Digest, Links, Snapshot};
use crate::{Error, Project, RelPath, Result, shown};

/// Fails if an out is missing, or holds something that cannot be stored.
pub(super) fn check_outputs(job: &Job, work: &Path) -> Result<()> {
    let unread = Digest::of(&[]);
    for out in &job.outs {
        if Snapshot::read(&work.join(out), Links::Follow, |_| false, |_, _, _| Ok(unread))?
            .is_none()
        {
            return Err(Error::failed(format!("exited 0 without writing `{out}`")).hint(format!(
                "write it, relative to the directory that the job starts in, or drop it from \
                 `outs`; what the job did write is in {}",
                shown(work)
            )));
        }
    }
    Ok(())
}

pub(super) fn not_started(job: &Job, cause: &std::io::Error) -> Error {
    let program = job.run.words().into_iter().next().unwrap_or_default();
    let error = Error::failed(format!("cannot start `{program}`: {cause}"));
    match cause.raw_os_error() {
        Some(libc::E2BIG) => error.hint("pass a directory or a file in place of so many words"),
        Some(libc::ENOEXEC | libc::ENOENT) => error.hint("does the script start with a good `#!`?"),
        _ => error,
    }
}

pub(super) fn exit_error(
    project: &Project,
    job: &Job,
    work: &Path,
    status: ExitStatus,
    tail: &str,
) -> Error {
    let error = Error::failed(match (status.code(), status.signal()) {
        (Some(code), _) => format!("exited with status {code}"),
        (_, signal) => format!("was killed by signal {}", signal.unwrap_or_default()),
    });
    match status.signal().or(status.code().map(|code| code - 128)) {
        Some(libc::SIGKILL) => {
            return error.hint("SIGKILL often means that the machine ran out of memory");
        }
        Some(libc::SIGPIPE) => {
            return error.hint("a command wrote to a pipe whose reader, such as `head`, had ended");
        }
        _ => {}
    }
    let from_log = tail.split(|c: char| c.is_whitespace() || "'\"`:,()".contains(c));
    let work_prefix = format!("{}/", work.display());
    let from_log = from_log.map(|word| word.trim_start_matches(&work_prefix).to_owned());
    let mut named =
        job.run.words().into_iter().chain(from_log).filter_map(|w| RelPath::new(&w).ok());
    let undeclared = |path: &RelPath| {
        project.root.join(path).exists()
            && !work.join(path).exists()
            && !job.outs.iter().any(|out| path.is_under(out))
    };
    let lacks_file = ["no such file", "not found", "no module", "cannot open", "does not exist"];
    if !lacks_file.iter().any(|phrase| tail.to_lowercase().contains(phrase)) {
        return error;
    }
    match named.find(undeclared) {
        Some(path) => error.hint(format!("a job sees only its `deps`; does it need `{path}`?")),
        None => error.hint("a job sees only its `deps`; is one missing from the list?"),
    }
}
