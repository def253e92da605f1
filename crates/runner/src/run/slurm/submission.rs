//! `.repro/jobs/KEY/slurm/`: what the runner and one attempt's batch job tell each other.
//!
//! The runner writes `NAME.order`. The batch job takes it by renaming it to `NAME.started`, which
//! only one can do, keeps that file's mtime moving, and writes `NAME.report` as its last act.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::IoContext;
use crate::pipeline::Job;
use crate::run::job_dir::{CHECKPOINT, JobDir, SLURM};
use crate::run::launch::Ending;
use crate::run::process::Exit;
use crate::run::sandbox::Sandbox;
use crate::store::{self, Contents, Digest, Manifest, Origin, Stamp};
use crate::{Error, Result, files, shown};

pub(super) const HEARTBEAT: Duration = Duration::from_secs(5);

const SUBMISSION: &str = "submission";
const LOANS: &str = "loans";

/// All that the node needs. It reads no pipeline, which may have been edited since.
#[derive(Serialize, Deserialize)]
pub(in crate::run) struct Order {
    pub job: Job,
    pub root: PathBuf,
    pub manifest: Manifest,
    pub origin: Origin,
    pub grace: Duration,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub ending: Ending,
    /// As the node saw them, if the command succeeded.
    pub outs: Option<Contents>,
    /// Whether it saved a checkpoint.
    pub advanced: bool,
}

impl Report {
    /// Only Slurm can say why.
    pub fn was_stopped(&self) -> bool {
        matches!(self.ending.exit, Ok(Exit::Interrupted))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Waiting,
    Started,
    Reported,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    /// The batch job's name. It is unique, and unlike an id it is known before `sbatch` answers.
    pub name: String,
    pub user: u32,
    /// The checkpoint's files when the attempt began.
    checkpoint: Vec<Stamp>,
    /// The job's.
    pub directory: PathBuf,
}

impl Submission {
    pub fn exists(directory: &Path) -> bool {
        !matches!(Self::read(directory), Ok(None))
    }

    pub fn read(directory: &Path) -> Result<Option<Self>> {
        let path = directory.join(SLURM).join(SUBMISSION);
        let found: Option<Self> = path.exists().then(|| read(&path)).transpose()?;
        // In a copy of the project, the submission is still the original's.
        let inode = |path: &Path| path.metadata().map(|found| found.ino());
        let is_own = |found: &Self| {
            !inode(&found.directory).is_ok_and(|first| Some(first) != inode(directory).ok())
        };
        Ok(found.filter(is_own))
    }

    /// The sandbox's links stay until [`Submission::sandbox`] takes it back.
    pub(in crate::run) fn create(
        directory: &JobDir,
        order: &Order,
        sandbox: Sandbox,
    ) -> Result<Self> {
        let unique =
            format!("{:?} {} {:?}", directory.directory, std::process::id(), SystemTime::now());
        let stage: String = order.job.stage.chars().take(40).collect();
        let submission = Self {
            name: format!("{stage}-{}", Digest::of(unique.as_bytes()).short()),
            // SAFETY: `getuid` has no preconditions.
            user: unsafe { libc::getuid() },
            checkpoint: stamps(&directory.path(CHECKPOINT)),
            directory: directory.directory.clone(),
        };
        files::remove(&directory.path(SLURM))?;
        write(&submission.path(LOANS), &sandbox)?;
        write(&submission.own("order"), order)?;
        write(&submission.path(SUBMISSION), &submission)?;
        std::mem::forget(sandbox);
        Ok(submission)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.directory.join(SLURM).join(name)
    }

    fn own(&self, extension: &str) -> PathBuf {
        self.path(&format!("{}.{extension}", self.name))
    }

    pub(in crate::run) fn sandbox(&self) -> Result<Sandbox> {
        read(&self.path(LOANS))
    }

    /// Slurm's, once `sbatch` or the node has told it.
    pub fn id(&self) -> Option<String> {
        read(&self.own("id")).ok()
    }

    pub(super) fn set_id(&self, id: &str) -> Result<()> {
        write(&self.own("id"), &id)
    }

    /// Fails with `NotFound` once a runner has given this attempt up.
    pub(super) fn beat(&self) -> io::Result<()> {
        File::options().write(true).open(self.own("started"))?.set_modified(SystemTime::now())
    }

    pub(super) fn last_beat(&self) -> Option<SystemTime> {
        self.modified("started")
    }

    /// Of one of the attempt's files. It holds any difference between two machines' clocks.
    pub(super) fn age(&self, extension: &str) -> Duration {
        self.modified(extension).and_then(|time| time.elapsed().ok()).unwrap_or_default()
    }

    /// By opening the file, which makes NFS look again.
    fn modified(&self, extension: &str) -> Option<SystemTime> {
        File::open(self.own(extension)).and_then(|file| file.metadata()?.modified()).ok()
    }

    pub fn resumes(&self) -> bool {
        !self.checkpoint.is_empty()
    }

    pub fn has_new_checkpoint(&self) -> bool {
        let now = stamps(&self.directory.join(CHECKPOINT));
        now.iter().any(|stamp| !self.checkpoint.contains(stamp))
    }

    /// By listing the directory, since NFS would remember for a while that a file was missing.
    pub(super) fn stage(&self) -> Result<Stage> {
        let files = files::children(&self.directory.join(SLURM))?;
        Ok(match ["report", "started"].map(|name| files.contains(&self.own(name))) {
            [true, _] => Stage::Reported,
            [_, true] => Stage::Started,
            _ => Stage::Waiting,
        })
    }

    pub(super) fn report(&self, stage: Stage) -> Result<Option<Report>> {
        (stage == Stage::Reported).then(|| read(&self.own("report"))).transpose()
    }

    /// `None` if another batch job has taken it.
    pub(super) fn take_order(&self) -> Result<Option<Order>> {
        let (order, started) = (self.own("order"), self.own("started"));
        let taken = files::if_present(fs::rename(&order, &started)).cannot("take", &order)?;
        taken.map(|()| read(&started)).transpose()
    }

    pub(super) fn leave_report(&self, report: &Report) -> Result<()> {
        write(&self.own("report"), report)
    }
}

fn stamps(directory: &Path) -> Vec<Stamp> {
    let found = WalkDir::new(directory).into_iter().flatten().flat_map(|entry| entry.metadata());
    found.filter(|file| file.is_file()).map(|file| Stamp::of(&file)).collect()
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_slice(&fs::read(path).cannot("read", path)?).map_err(|error| {
        let directory = shown(path.parent().unwrap_or(path));
        Error::failed(format!("cannot read {}: {error}", shown(path)))
            .hint(format!("cancel the job if Slurm still has it, and delete {directory}"))
    })
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let directory = path.parent().unwrap_or(path);
    store::replace(directory, path, true, |file| file.write_all(&serde_json::to_vec(value)?))
}
