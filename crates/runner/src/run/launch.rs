//! Starts a job's command on this machine: its program, pinned where that can be done, and its
//! variables.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::diagnose::not_started;
use super::job_dir::{CHECKPOINT, PROGRESS, SCRIPT, WORK};
use super::process::{Exit, Stopping};
use super::resources::Grant;
use crate::error::IoContext;
use crate::pipeline::{Command, Job};
use crate::plan::programs::{
    BASH_FLAGS, Program, Programs, SEARCH_PATH, bare_command, bash, locate, not_found,
    own_search_path,
};
use crate::store::Origin;
use crate::{Error, Result, files};

/// Linux limits one argument to 128 KiB. A longer script goes in a file.
const MAX_INLINE_SCRIPT: usize = 100 << 10;

pub(super) struct Launcher<'a> {
    programs: &'a Programs,
    /// For each pinned program, a link to its pin under its own name, which `top` then shows.
    pins: HashMap<PathBuf, PathBuf>,
    /// The `tools` programs that have a stand-in first on PATH, which pins every use of them.
    shims: HashMap<String, PathBuf>,
    search_path: OsString,
    stopping: Stopping,
}

struct Launch {
    command: process::Command,
    /// Each with whether the job can reach it only through its pin.
    programs: Vec<(Arc<Program>, bool)>,
}

/// How one attempt went.
#[derive(Serialize, Deserialize)]
pub(super) struct Ending {
    /// An error if another attempt would be no use.
    pub exit: Result<Exit>,
    pub seconds: f64,
    /// Set if a program changed under the job.
    pub doubt: Option<Error>,
    pub origin: Origin,
}

impl Ending {
    /// For an attempt whose command did not start, or was not seen to end.
    pub fn unseen(exit: Result<Exit>) -> Self {
        Self { exit, seconds: 0.0, doubt: None, origin: Origin::default() }
    }
}

pub(super) fn quoted(path: &Path) -> String {
    format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"))
}

impl<'a> Launcher<'a> {
    /// The pins go in the directory `scratch`.
    pub fn new<'j>(
        programs: &'a Programs,
        scratch: &Path,
        jobs: impl Iterator<Item = &'j Job>,
        stopping: Stopping,
    ) -> Result<Self> {
        let mut pins = HashMap::new();
        for (number, program) in programs.all().enumerate() {
            if let (Some(pin), Some(name)) = (&program.pinned, program.path.file_name()) {
                let link = scratch.join(number.to_string()).join(name);
                // Without the link, a change of the program is refused instead.
                let quotable = link.to_str().and(program.path.to_str()).is_some();
                if quotable && files::with_parent(&link, || symlink(pin, &link)).is_ok() {
                    pins.insert(program.path.clone(), link);
                }
            }
        }
        let directory = scratch.join("shims");
        let with_shims =
            [directory.clone()].into_iter().chain(std::env::split_paths(&*SEARCH_PATH));
        let with_shims = std::env::join_paths(with_shims).ok();
        let mut shims = HashMap::new();
        let jobs = jobs.filter(|job| with_shims.is_some() && own_search_path(job).is_none());
        for tool in jobs.flat_map(|job| programs.tools(job)) {
            if let (Some(pin), Ok(bash)) = (pins.get(&tool.path), bash())
                && !tool.word.contains('/')
                && shims.insert(tool.word.clone(), tool.path.clone()).is_none()
            {
                let (shim, bash) = (directory.join(&tool.word), bash.display());
                let text =
                    format!("#!{bash}\nexec -a {} {} \"$@\"\n", quoted(&tool.path), quoted(pin));
                let create =
                    || File::options().write(true).create_new(true).mode(0o755).open(&shim);
                files::with_parent(&shim, create)
                    .and_then(|mut file| file.write_all(text.as_bytes()))
                    .cannot("write", &shim)?;
            }
        }
        let search_path = with_shims.filter(|_| !shims.is_empty());
        Ok(Self {
            programs,
            pins,
            shims,
            stopping,
            search_path: search_path.unwrap_or(SEARCH_PATH.clone()),
        })
    }

    /// Runs the command in `directory`'s [`WORK`], once `on_start` has been called.
    pub fn run(
        &self,
        job: &Job,
        directory: &Path,
        log: &File,
        grant: &Grant,
        origin: &Origin,
        on_start: impl FnOnce(),
    ) -> Result<Ending> {
        let Launch { command, programs } = self.launch(job, directory, grant)?;
        let unchanged = || programs.iter().try_for_each(|(program, pin)| program.check(*pin));
        unchanged()?;
        if crate::signals::interruption().is_some() {
            return Ok(Ending::unseen(Ok(Exit::Interrupted)));
        }
        on_start();
        let started = Instant::now();
        let exit = super::process::run(command, log, job.timeout, self.stopping);
        let said = |(name, query): (&String, _)| {
            let said = &self.programs.answer(job, query).ok()?.stderr;
            (!said.is_empty()).then(|| (name.clone(), said.clone()))
        };
        Ok(Ending {
            exit: exit.map_err(|error| not_started(job, &error)),
            seconds: started.elapsed().as_secs_f64(),
            doubt: unchanged().err(),
            origin: Origin {
                host: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
                gpus: grant.describe_gpus(),
                toolchain: job.tools.iter().filter_map(said).collect(),
                ..origin.clone()
            },
        })
    }

    fn launch(&self, job: &Job, directory: &Path, grant: &Grant) -> Result<Launch> {
        let programs = self.programs;
        let own_path = own_search_path(job);
        let first = job.program.as_ref().map(|word| programs.program(job, word)).transpose()?;
        let used: Vec<_> = first.clone().flatten().into_iter().chain(programs.tools(job)).collect();
        let pin_of =
            |program: &Arc<Program>| Some((program.word.clone(), self.pins.get(&program.path)?));

        let (mut command, started_by_pin) = match &job.run {
            Command::Argv(words) => {
                let (word, work) = (&words[0], directory.join(WORK));
                let path = locate(&work, word, own_path.as_ref().unwrap_or(&SEARCH_PATH));
                let known = used.iter().find(|program| program.word == *word);
                let pinned = known.and_then(pin_of);
                let path = known.map(|known| known.path.clone()).or(path);
                let path = path.ok_or_else(|| not_found(word))?;
                let mut command = bare_command(pinned.as_ref().map_or(&path, |(_, pin)| pin));
                command.arg0(&path).args(&words[1..]);
                (command, pinned.map(|(word, _)| word))
            }
            Command::Shell(script) => {
                // bash's own table of commands pins a program for free, but `xargs` and the like
                // would go round it, so it counts only where the name appears once.
                let in_name = |c: char| c.is_alphanumeric() || "_-./+".contains(c);
                let once =
                    |word: &str| script.split(|c| !in_name(c)).filter(|w| *w == word).count() == 1;
                let pinned = first.flatten().as_ref().and_then(pin_of);
                let pinned = pinned.filter(|(word, _)| !word.contains('/') && once(word));
                let script = match &pinned {
                    Some((word, pin)) => format!("hash -p {} -- {word}; {script}", quoted(pin)),
                    None => script.clone(),
                };
                (shell(&script, directory)?, pinned.map(|(word, _)| word))
            }
        };

        command.current_dir(directory.join(WORK)).env("PATH", &self.search_path);
        for (name, value) in &job.env {
            match value.as_ref().map(OsString::from).or_else(|| std::env::var_os(name)) {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
            .env("REPRO_CPUS", grant.cpus.to_string())
            .env("REPRO_CHECKPOINT_DIR", directory.join(CHECKPOINT))
            .env("REPRO_PROGRESS_FILE", directory.join(PROGRESS))
            .env("CUDA_VISIBLE_DEVICES", grant.visible_devices());

        let by_pin = |program: Arc<Program>| {
            let shimmed =
                own_path.is_none() && self.shims.get(&program.word) == Some(&program.path);
            let by_pin = shimmed || started_by_pin.as_ref() == Some(&program.word);
            (program, by_pin)
        };
        Ok(Launch { command, programs: used.into_iter().map(by_pin).collect() })
    }
}

fn shell(script: &str, directory: &Path) -> Result<process::Command> {
    let mut command = bare_command(bash()?);
    command.arg0("bash").args(BASH_FLAGS);
    if script.len() <= MAX_INLINE_SCRIPT {
        command.arg("-c").arg(script);
    } else {
        let path = directory.join(SCRIPT);
        fs::write(&path, script).cannot("write", &path)?;
        command.arg(path);
    }
    Ok(command)
}
