//! Talks to Slurm, one call at a time, with one `squeue` for all of a run's jobs.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::submission::Submission;
use crate::error::IoContext;
use crate::pipeline::{Job, SbatchFlag};
use crate::plan::programs::{SEARCH_PATH, locate};
use crate::run::job_dir::LOG;
use crate::run::launch::quoted;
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
    Active,
    /// In this state.
    Ended(String),
    Absent,
}

pub(super) enum Refusal {
    ForNow,
    ForGood(Error),
}

struct Row {
    id: String,
    state: String,
    reason: String,
}

impl Row {
    fn is_active(&self) -> bool {
        !ENDED.contains(&self.state.as_str())
    }
}

/// By job name.
type Listing = HashMap<String, Vec<Row>>;

pub(super) struct Queue<'a> {
    observer: &'a dyn Observer,
    /// Found now, since a rebuild would take the running file's name away.
    repro: std::io::Result<PathBuf>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each job's name and user.
    followed: HashMap<String, u32>,
    /// The last that Slurm gave, and when it was asked for.
    listing: Option<(Listing, Instant)>,
    /// The end of the last call of `squeue`, whether it worked or not.
    asked: Option<Instant>,
    cancelled: HashSet<String>,
    told: HashSet<String>,
}

impl<'a> Queue<'a> {
    pub fn new(observer: &'a dyn Observer) -> Self {
        Self { observer, repro: std::env::current_exe(), state: Mutex::default() }
    }

    pub fn follow(&self, submission: &Submission) {
        self.state.lock().unwrap().followed.insert(submission.name.clone(), submission.user);
    }

    pub fn forget(&self, submission: &Submission) {
        self.state.lock().unwrap().followed.remove(&submission.name);
    }

    fn tell_once(&self, state: &mut State, note: String) {
        if state.told.insert(note.clone()) {
            self.observer.on(Event::Note(&note));
        }
    }

    /// Gives the batch job's id.
    pub fn submit(
        &self,
        job: &Job,
        submission: &Submission,
        flags: &[SbatchFlag],
    ) -> Result<String, Refusal> {
        let state = &mut *self.state.lock().unwrap();
        if signals::interruption().is_some() {
            return Err(Refusal::ForNow);
        }
        let answer = self.sbatch(job, submission, flags).and_then(call);
        state.asked.get_or_insert_with(Instant::now);
        match answer {
            Ok(answer) => Ok(answer.lines().last().unwrap_or_default().to_owned()),
            Err(error) if PASSING_TROUBLES.iter().any(|words| error.message.contains(words)) => {
                self.tell_once(state, format!("{error}; will try again"));
                Err(Refusal::ForNow)
            }
            Err(error) => Err(Refusal::ForGood(error)),
        }
    }

    fn sbatch(&self, job: &Job, submission: &Submission, flags: &[SbatchFlag]) -> Result<Command> {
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
        let log = directory.join(LOG).to_string_lossy().replace('%', "%%");
        let request = &job.request;
        let gpus = job.resources.milli_gpus.div_ceil(1000);

        // Of two flags with one name, the later wins.
        let mut command = slurm("sbatch")?;
        command.args(flags.iter().map(|flag| &flag.0));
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
        let rows = listing.get(&submission.name).map_or(&[][..], Vec::as_slice);
        Ok(Some(match rows.first() {
            _ if rows.iter().any(Row::is_active) => Listed::Active,
            Some(row) => Listed::Ended(row.state.clone()),
            None => Listed::Absent,
        }))
    }

    /// Says whether Slurm answered.
    fn refresh(&self, state: &mut State) -> bool {
        let (at, listing) = (Instant::now(), squeue(state.followed.values().copied()));
        state.asked = Some(Instant::now());
        let listing = match listing {
            Ok(listing) => listing,
            Err(error) => {
                self.tell_once(state, error.message);
                return false;
            }
        };
        let own = state.followed.keys().filter_map(|name| listing.get(name)).flatten();
        let held =
            own.filter(|row| row.state == "PENDING" && !USUAL_REASONS.contains(&&*row.reason));
        for reason in held.map(|row| &row.reason).collect::<BTreeSet<_>>() {
            self.tell_once(state, format!("Slurm is holding a job back: {reason}"));
        }
        state.listing = Some((listing, at));
        true
    }

    /// Cancels every job that is followed, in one call. Says whether Slurm took it.
    pub fn cancel_all(&self) -> bool {
        let state = &mut *self.state.lock().unwrap();
        if state.followed.keys().all(|name| state.cancelled.contains(name)) {
            return true;
        }
        let failure =
            "could not cancel the jobs in Slurm; the next run reattaches to them".to_owned();
        let mut cancel = || {
            (!state.told.contains(&failure) && self.refresh(state)).then_some(())?;
            let (listing, _) = state.listing.as_ref()?;
            let own = state.followed.keys().filter_map(|name| listing.get(name)).flatten();
            let ids: Vec<_> = own.filter(|row| row.is_active()).map(|row| &row.id).collect();
            let mut command = slurm("scancel").ok()?;
            command.arg("--quiet").args(&ids);
            (ids.is_empty() || call(command).is_ok()).then_some(())
        };
        let worked = cancel().is_some();
        match worked {
            true => state.cancelled.extend(state.followed.keys().cloned()),
            false => self.tell_once(state, failure),
        }
        worked
    }
}

pub(super) fn is_active(submission: &Submission) -> Result<bool> {
    let listing = squeue([submission.user].into_iter())?;
    Ok(listing.get(&submission.name).into_iter().flatten().any(Row::is_active))
}

fn squeue(users: impl Iterator<Item = u32>) -> Result<Listing> {
    let users = Vec::from_iter(users.map(|user| user.to_string()).collect::<BTreeSet<_>>());
    let mut command = slurm("squeue")?;
    command.args(["--noheader", "--all", "--states=all", "--format=%i|%T|%j|%r"]);
    command.arg(format!("--user={}", users.join(",")));
    let mut listing = Listing::new();
    for line in call(command)?.lines() {
        if let [id, state, name, reason] = Vec::from_iter(line.splitn(4, '|'))[..] {
            let row = Row { id: id.into(), state: state.into(), reason: reason.into() };
            listing.entry(name.into()).or_default().push(row);
        }
    }
    Ok(listing)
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
    let output = command.output().cannot("start", &program)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let name = program.file_name().unwrap_or_default().display();
    Err(Error::failed(format!("{name} failed: {}", said.trim().replace('\n', "; "))))
}
