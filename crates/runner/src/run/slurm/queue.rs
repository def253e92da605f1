//! Talks to Slurm, one call at a time, with one `squeue` for all of a run's jobs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::Options;
use super::submission::Submission;
use crate::error::IoContext;
use crate::pipeline::Job;
use crate::plan::programs::{SEARCH_PATH, locate};
use crate::run::job_dir::LOG;
use crate::run::launch::quoted;
use crate::run::process::wait_until;
use crate::run::{Event, Observer};
use crate::{Error, Result, signals};

const ENDED: &[&str] = &[
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];
/// Reasons for waiting that need no note.
const USUAL_REASONS: &[&str] = &["None", "Priority", "Resources"];
/// What `sbatch` says when it may succeed later, or may have succeeded unheard.
const PASSING_TROUBLES: &[&str] = &["MaxSubmit", "temporarily", "timed out", "Unable to contact"];

pub(super) enum Listed {
    Alive,
    /// Over, but for its processes.
    Ending,
    /// In this state.
    Ended(String),
    Absent,
}

pub(super) enum Refusal {
    /// Another job was refused a moment ago, or the run is stopping.
    NotAsked,
    ForNow,
    ForGood(Error),
}

struct Row {
    id: String,
    state: String,
    reason: String,
    /// `NAME|DIRECTORY`.
    rest: String,
}

impl Row {
    fn is_active(&self) -> bool {
        !ENDED.contains(&self.state.as_str())
    }
}

/// The rows of a submission. A site may rename jobs, and an id alone may have been used again.
fn rows_of<'l>(listing: &'l [Row], submission: &Submission) -> Vec<&'l Row> {
    let (id, name) = (submission.id(), format!("{}|", submission.name));
    let directory = format!("|{}", submission.directory.display());
    let is_it = |row: &&Row| {
        row.rest.starts_with(&name)
            || (Some(&row.id) == id.as_ref() && row.rest.ends_with(&directory))
    };
    listing.iter().filter(is_it).collect()
}

pub(super) struct Queue<'a> {
    options: &'a Options,
    observer: &'a dyn Observer,
    told: Mutex<HashSet<String>>,
    /// Found now, since a rebuild would take the running file's name away.
    repro: std::io::Result<PathBuf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// By name.
    followed: HashMap<String, Submission>,
    /// The last that Slurm gave, and when it was asked for.
    listing: Option<(Vec<Row>, Instant)>,
    /// The end of the last call of `squeue`, whether it worked or not.
    asked: Option<Instant>,
    refused: Option<Instant>,
    cancelled: HashSet<String>,
    cannot_cancel: bool,
}

impl<'a> Queue<'a> {
    pub fn new(options: &'a Options, observer: &'a dyn Observer) -> Self {
        let repro = std::env::current_exe();
        Self { options, observer, repro, told: Mutex::default(), state: Mutex::default() }
    }

    pub fn follow(&self, submission: &Submission) {
        self.state.lock().unwrap().followed.insert(submission.name.clone(), submission.clone());
    }

    pub fn forget(&self, submission: &Submission) {
        self.state.lock().unwrap().followed.remove(&submission.name);
    }

    pub fn tell_once(&self, note: String) {
        if self.told.lock().unwrap().insert(note.clone()) {
            self.observer.on(Event::Note(&note));
        }
    }

    pub fn submit(&self, job: &Job, submission: &Submission) -> Result<(), Refusal> {
        let state = &mut *self.state.lock().unwrap();
        let too_soon = state.refused.is_some_and(|at| at.elapsed() < self.options.poll);
        if too_soon || signals::interruption().is_some() {
            return Err(Refusal::NotAsked);
        }
        let answer = self.sbatch(job, submission).and_then(call);
        state.asked.get_or_insert_with(Instant::now);
        match answer {
            Ok(answer) => {
                // `ID` or `ID;CLUSTER`, among whatever a site's wrapper prints.
                let ids = answer.lines().filter_map(|line| line.trim().split(';').next());
                let id = ids.rev().find(|id| id.parse::<u64>().is_ok()).unwrap_or("?");
                // Without the id, the name will do.
                let _ = submission.set_id(id);
                self.observer.on(Event::Submitted { job: &job.name, id: Some(id) });
                Ok(())
            }
            Err(error)
                if signals::is_impatient()
                    || PASSING_TROUBLES.iter().any(|words| error.message.contains(words)) =>
            {
                state.refused = Some(Instant::now());
                self.tell_once(format!("{error}; will try again"));
                Err(Refusal::ForNow)
            }
            Err(error) => Err(Refusal::ForGood(error)),
        }
    }

    fn sbatch(&self, job: &Job, submission: &Submission) -> Result<Command> {
        let Submission { name, directory, .. } = submission;
        let repro = (self.repro.as_ref())
            .map_err(|error| Error::failed(format!("cannot find repro's own file: {error}")))?;
        let script = format!(
            "#!/bin/sh\nexec {} batch-job -- {} {}\n",
            quoted(repro),
            quoted(directory),
            quoted(name.as_ref())
        );
        let write = || {
            let mut file = tempfile::tempfile_in(directory)?;
            file.write_all(script.as_bytes()).and_then(|()| file.rewind()).map(|()| file)
        };
        // Slurm expands `%` in this path, unless it holds a backslash.
        let log = directory.join(LOG).display().to_string();
        let log =
            if log.contains('\\') { log.replace('\\', r"\\") } else { log.replace('%', "%%") };
        let request = &job.request;
        let gpus = job.resources.milli_gpus.div_ceil(1000);

        // Of two flags with one name, the later wins.
        let mut command = slurm("sbatch")?;
        command.args(self.options.flags.iter().map(|flag| &flag.0));
        command.args([
            "--nodes=1",
            "--ntasks=1",
            &format!("--cpus-per-task={}", job.resources.cpus),
        ]);
        command.args((gpus > 0).then(|| format!("--gres=gpu:{gpus}")));
        command.args(request.mebibytes.map(|size| format!("--mem={size}M")));
        command.args(
            request.time.map(|time| format!("--time={}", time.as_secs().div_ceil(60).max(1))),
        );
        command.args(request.partition.as_ref().map(|name| format!("--partition={name}")));
        command.args(request.flags.iter().map(|flag| &flag.0));
        // A job that starts again needs its private directory made again, which Slurm would not do.
        command.args(["--parsable", "--no-requeue", "--export=ALL", "--open-mode=append"]);
        command.args([
            format!("--job-name={name}"),
            format!("--output={log}"),
            format!("--error={log}"),
        ]);
        command.arg("--chdir").arg(directory).stdin(write().cannot("write to", directory)?);
        for (name, _) in job.env.iter().filter(|(_, value)| value.is_none()) {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        Ok(command)
    }

    /// What a listing from after `since` says, if there is one. Slurm is asked at most once in
    /// `every`, and its silence is never taken for an answer.
    pub fn look_up(
        &self,
        submission: &Submission,
        since: Instant,
        every: Duration,
    ) -> Result<Option<Listed>> {
        // While Slurm keeps one thread waiting, the others can still see their jobs report.
        let Ok(mut state) = self.state.try_lock() else { return Ok(None) };
        if state.asked.is_none_or(|asked| asked.elapsed() >= every) {
            slurm("squeue")?;
            self.refresh(&mut state);
        }
        let Some((listing, _)) = state.listing.as_ref().filter(|(_, at)| *at > since) else {
            return Ok(None);
        };
        let rows = rows_of(listing, submission);
        let active = || rows.iter().filter(|row| row.is_active());
        Ok(Some(match rows.first() {
            _ if active().any(|row| row.state != "COMPLETING") => Listed::Alive,
            _ if active().next().is_some() => Listed::Ending,
            Some(row) => Listed::Ended(row.state.clone()),
            None => Listed::Absent,
        }))
    }

    /// Says whether Slurm answered.
    fn refresh(&self, state: &mut State) -> bool {
        let (at, listing) = (Instant::now(), squeue(state.followed.values()));
        state.asked = Some(Instant::now());
        let Ok(listing) = listing.map_err(|error| self.tell_once(error.message)) else {
            return false;
        };
        for row in state.followed.values().flat_map(|submission| rows_of(&listing, submission)) {
            if row.state == "PENDING" && !USUAL_REASONS.contains(&&*row.reason) {
                self.tell_once(format!("Slurm is holding a job back: {}", row.reason));
            }
        }
        state.listing = Some((listing, at));
        true
    }

    /// Cancels every job that is followed, in one call. Says whether Slurm took it.
    pub fn cancel_all(&self) -> bool {
        let state = &mut *self.state.lock().unwrap();
        if !state.cannot_cancel && !state.followed.keys().all(|name| state.cancelled.contains(name))
        {
            state.cannot_cancel = !(self.refresh(state) && scancel(state).is_ok());
            state.cancelled.extend(state.followed.keys().cloned());
        }
        if state.cannot_cancel {
            self.tell_once(
                "could not cancel the jobs in Slurm; the next run reattaches to them".into(),
            );
        }
        !state.cannot_cancel
    }
}

fn scancel(state: &State) -> Result<()> {
    let listing = state.listing.as_ref().map_or(&[][..], |(listing, _)| listing);
    let own = state.followed.values().flat_map(|submission| rows_of(listing, submission));
    let ids: Vec<_> = own.filter(|row| row.is_active()).map(|row| &row.id).collect();
    let mut command = slurm("scancel")?;
    command.arg("--quiet").args(&ids);
    if ids.is_empty() { Ok(()) } else { call(command).map(drop) }
}

pub(super) fn is_active(submission: &Submission) -> Result<bool> {
    let listing = squeue([submission].into_iter())?;
    Ok(rows_of(&listing, submission).into_iter().any(Row::is_active))
}

/// All the jobs of the submissions' users.
fn squeue<'s>(submissions: impl Iterator<Item = &'s Submission>) -> Result<Vec<Row>> {
    let users: BTreeSet<_> = submissions.map(|submission| submission.user.to_string()).collect();
    let mut command = slurm("squeue")?;
    command.args(["--noheader", "--all", "--states=all", "--format=%i|%T|%r|%j|%Z"]);
    command.arg(format!("--user={}", Vec::from_iter(users).join(",")));
    let row = |line: &str| {
        let [id, state, reason, rest] =
            Vec::from_iter(line.splitn(4, '|').map(str::to_owned)).try_into().ok()?;
        Some(Row { id, state, reason, rest })
    };
    Ok(call(command)?.lines().filter_map(row).collect())
}

/// One of Slurm's programs, out of the reach of Ctrl-C.
fn slurm(program: &str) -> Result<Command> {
    let path = locate("/".as_ref(), program, &SEARCH_PATH).ok_or_else(|| {
        Error::failed(format!("cannot find Slurm's `{program}` on PATH"))
            .hint("run repro on a machine that can submit to the cluster")
    })?;
    let mut command = Command::new(path);
    command.stdin(Stdio::null()).process_group(0);
    // The first would hide jobs or change what a submission is; Slurm stores the others with the job.
    const WITHHELD: &[&str] = &[
        "SQUEUE_",
        "SCANCEL_",
        "SBATCH_ARRAY_INX",
        "SBATCH_CLUSTERS",
        "SBATCH_WAIT",
        "AWS_",
        "CUDA_VISIBLE_DEVICES",
    ];
    for (name, _) in std::env::vars_os() {
        if WITHHELD.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(name);
        }
    }
    Ok(command)
}

fn call(mut command: Command) -> Result<String> {
    let program = PathBuf::from(command.get_program());
    tracing::debug!(?program, arguments = ?command.get_args(), "asking Slurm");
    let calling = std::thread::spawn(move || command.output());
    // Two quick Ctrl-Cs should still cancel the jobs.
    wait_until(Duration::from_secs(5), || calling.is_finished());
    wait_until(Duration::MAX, || calling.is_finished() || signals::is_impatient());
    if !calling.is_finished() {
        return Err(Error::failed("stopped waiting for Slurm"));
    }
    let output = calling.join().expect("it does not panic").cannot("start", &program)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let name = program.file_name().unwrap_or_default().display();
    Err(Error::failed(format!("{name} failed: {}", said.trim().replace('\n', "; "))))
}
