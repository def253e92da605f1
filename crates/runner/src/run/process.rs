//! Runs a job's command on this machine, in a process group that is never left behind.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use serde::{Deserialize, Serialize};

use crate::signals::{interruption, is_impatient};
use crate::{Error, files};

const POLL: Duration = Duration::from_millis(20);
/// How long what a command left running may take to end, as the `tee` in `> >(tee out)` must.
const STRAGGLER_TIME: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
pub(super) enum Exit {
    /// With its wait status, and whether it left processes running, which were stopped.
    Ended(i32, bool),
    TimedOut,
    Interrupted,
    /// A cluster's scheduler stopped it, and it can carry on from its checkpoint.
    Evicted {
        why: String,
        advanced: bool,
    },
    /// A cluster's scheduler reports a failure.
    Lost(Error),
}

impl Exit {
    pub fn is_success(&self) -> bool {
        matches!(self, Self::Ended(0, _))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Stopping {
    /// Between SIGTERM and SIGKILL.
    pub grace: Duration,
    /// Whether an interruption is a cluster's, which does its own killing, in its own time.
    pub by_scheduler: bool,
}

/// An idle child that shows whether a signal went to all of a job's processes, or only to this one.
/// That depends on Slurm's version, and a second SIGTERM could cost a command its checkpoint.
struct Witness(Child);

impl Witness {
    fn start() -> io::Result<Self> {
        Command::new("sleep").arg(i32::MAX.to_string()).spawn().map(Self)
    }

    fn was_signalled(&mut self) -> bool {
        wait_until(Duration::from_secs(1), || !matches!(self.0.try_wait(), Ok(None)))
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub(super) fn run(
    mut command: Command,
    log: &File,
    timeout: Option<Duration>,
    stopping: Stopping,
) -> io::Result<Exit> {
    let witness = stopping.by_scheduler.then(Witness::start).transpose()?;
    let mut child = spawn(&mut command, log)?;
    let (group, started) = (child.id() as i32, Instant::now());
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait()));
    let exit = loop {
        let status = ended.recv_timeout(POLL).ok();
        // A job that was told to stop may exit 0 with half its work done.
        if interruption().is_some() {
            break Exit::Interrupted;
        }
        if let Some(status) = status {
            let gone = wait_until(STRAGGLER_TIME, || !is_alive(group));
            break Exit::Ended(status?.into_raw(), !gone);
        }
        if timeout.is_some_and(|timeout| started.elapsed() > timeout) {
            break Exit::TimedOut;
        }
    };
    match (&exit, witness) {
        (Exit::Ended(_, false), _) => {}
        (Exit::Interrupted, Some(mut witness)) => {
            if !witness.was_signalled() {
                send(group, libc::SIGTERM);
            }
            wait_until(Duration::MAX, || !is_alive(group));
        }
        _ => stop(&[group], stopping.grace),
    }
    Ok(exit)
}

/// The child gets the locked log as stdout, stderr and one more descriptor. So the lock outlasts
/// a killed runner for as long as the job does, even one that redirects its output.
fn spawn(command: &mut Command, log: &File) -> io::Result<Child> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    command.stdout(log.try_clone()?).stderr(log.try_clone()?).process_group(0);
    // SAFETY: sets a flag on a descriptor that `log` keeps open.
    let set_flags = |flags: i32| unsafe { libc::fcntl(log.as_raw_fd(), libc::F_SETFD, flags) };
    let _guard = ONE_AT_A_TIME.lock().unwrap();
    set_flags(0);
    let mut child = command.spawn();
    // A script that was just copied is busy until a sibling's child has closed its copy.
    for _ in 0..20 {
        if child.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ExecutableFileBusy) {
            thread::sleep(POLL);
            child = command.spawn();
        }
    }
    set_flags(libc::FD_CLOEXEC);
    child
}

/// Asks process groups to end, gives them time to checkpoint, then kills them.
pub(super) fn stop(groups: &[i32], grace: Duration) {
    let signal_all = |signal| groups.iter().for_each(|&group| _ = send(group, signal));
    let gone = || !groups.iter().any(|&group| is_alive(group));
    signal_all(libc::SIGTERM);
    signal_all(libc::SIGCONT);
    wait_until(grace, || gone() || is_impatient());
    if !gone() {
        signal_all(libc::SIGKILL);
        wait_until(Duration::from_secs(10), gone);
    }
}

fn send(group: i32, signal: i32) -> bool {
    // SAFETY: no memory is involved. Groups 0 and 1 would mean ourselves and everyone.
    group > 1 && unsafe { libc::killpg(group, signal) } == 0
}

/// Whether `done` came true within `limit`.
pub(super) fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(1));
    while !done() {
        if started.elapsed() >= limit {
            return false;
        }
        thread::sleep(pause);
        pause = (pause * 2).min(POLL * 5);
    }
    true
}

/// Each live process's directory in /proc, and its group. Zombies are left out: in a container
/// without an init they stay for ever.
fn processes() -> Vec<(PathBuf, i32)> {
    let process = |directory: PathBuf| {
        directory.file_name()?.to_str()?.parse::<u32>().ok()?;
        let stat = fs::read(directory.join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (state, group) = (fields.next()?, fields.nth(1)?.parse().ok()?);
        (state != "Z").then_some((directory, group))
    };
    let directories = files::children(Path::new("/proc")).unwrap_or_default();
    directories.into_iter().filter_map(process).collect()
}

fn is_alive(group: i32) -> bool {
    send(group, 0) && {
        let all = processes();
        all.is_empty() || all.iter().any(|(_, other)| *other == group)
    }
}

/// The groups of the processes on this machine that hold the lock on one of `logs`.
pub(super) fn groups_locking(logs: &[PathBuf]) -> Vec<i32> {
    let logs: Vec<PathBuf> = logs.iter().filter_map(|log| log.canonicalize().ok()).collect();
    let locks_a_log = |process: &Path| {
        files::children(&process.join("fd")).unwrap_or_default().iter().any(|descriptor| {
            let about = process.join("fdinfo").join(descriptor.file_name().unwrap_or_default());
            descriptor.read_link().is_ok_and(|target| logs.contains(&target))
                && fs::read_to_string(about).is_ok_and(|about| about.contains("lock:"))
        })
    };
    // SAFETY: `getpgrp` has no preconditions.
    let own = unsafe { libc::getpgrp() };
    let holders =
        processes().into_iter().filter(|(path, group)| *group != own && locks_a_log(path));
    holders.map(|(_, group)| group).collect()
}
