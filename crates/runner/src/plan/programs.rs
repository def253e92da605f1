//! Finds the programs that jobs name, and says what each one is.
//!
//! A program is held open from the moment it is hashed. Jobs start it through that descriptor,
//! so a rebuild during the run, which replaces the file, does not reach them. The kernel still
//! reports the original directory, so `$ORIGIN` works, and nothing is copied.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::{Arc, LazyLock, Mutex};

use crate::error::IoContext;
use crate::pipeline::{Command, HOME, Job};
use crate::store::{Answer, Digest, Memo, Stamp};
use crate::{Error, Result};

const MAX_ANSWER_BYTES: usize = 64 << 10;
pub(crate) const BASH_FLAGS: [&str; 2] = ["-euo", "pipefail"];

/// The variables that every job inherits. They do not enter the key. `*` ends a prefix.
const INHERITED: &[&str] = &[
    "HOME",
    "USER",
    "LOGNAME",
    "TMPDIR",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "LD_LIBRARY_PATH",
    "SLURM_*",
    "NVIDIA_*",
    "CUDA_HOME",
    "CUDA_DEVICE_ORDER",
];

/// The directory of `repro` itself, then PATH.
pub(crate) static SEARCH_PATH: LazyLock<OsString> = LazyLock::new(|| {
    let own = std::env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned()));
    let path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    std::env::join_paths(own.into_iter().chain(std::env::split_paths(&path))).unwrap_or(path)
});

/// A command that sees only the inherited variables.
pub(crate) fn bare_command(program: &Path) -> process::Command {
    static VARIABLES: LazyLock<Vec<(OsString, OsString)>> = LazyLock::new(|| {
        let matches = |name: &str, pattern: &str| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        };
        let inherited = |name: &str| INHERITED.iter().any(|pattern| matches(name, pattern));
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(inherited)).collect()
    });
    let mut command = process::Command::new(program);
    command.env_clear().envs(VARIABLES.iter().cloned()).env("PATH", &*SEARCH_PATH);
    command.stdin(Stdio::null());
    command
}

/// Where `word` leads. Relative entries of a search path would mean the job's own directory.
pub(crate) fn locate(root: &Path, word: &str, search_path: &OsStr) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.metadata().is_ok_and(|m| m.is_file() && m.mode() & 0o111 != 0);
    if let Some(in_home) = word.strip_prefix(HOME) {
        return Some(std::env::home_dir()?.join(in_home)).filter(runs);
    }
    if word.contains('/') {
        return Some(root.join(word)).filter(runs);
    }
    let directories = std::env::split_paths(search_path).filter(|path| path.is_absolute());
    directories.map(|directory| directory.join(word)).find(runs)
}

pub(crate) fn bash() -> Result<&'static Path> {
    static BASH: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| locate(Path::new("/"), "bash", &SEARCH_PATH));
    BASH.as_deref().ok_or_else(|| not_found("bash"))
}

pub(crate) fn not_found(word: &str) -> Error {
    Error::invalid(format!("cannot find the program `{word}`"))
        .hint("a program must be executable, and lie beside `repro` or on PATH")
}

/// The job's own PATH, if its `env` gives one.
pub(crate) fn own_search_path(job: &Job) -> Option<OsString> {
    let path = job.env.get("PATH")?;
    path.as_ref().map(OsString::from).or_else(|| std::env::var_os("PATH"))
}

pub(crate) struct Program {
    /// As the pipeline names it.
    pub word: String,
    pub path: PathBuf,
    pub digest: Digest,
    /// A path to the open file. Scripts have none, since they look for things beside `$0`.
    pub pinned: Option<PathBuf>,
    file: File,
    stamp: Mutex<Stamp>,
}

impl Program {
    fn open(memo: &Memo, word: &str, path: PathBuf) -> Result<Self> {
        let file = File::open(&path).cannot("read", &path)?;
        let metadata = file.metadata().cannot("read", &path)?;
        let mut magic = [0; 4];
        let is_binary = file.read_exact_at(&mut magic, 0).is_ok() && magic == *b"\x7fELF";
        let pinned =
            Some(PathBuf::from(format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd())))
                .filter(|pin| is_binary && pin.metadata().is_ok_and(|m| m.ino() == metadata.ino()));
        let readable = pinned.as_ref().unwrap_or(&path);
        let digest = memo.digest(&path.to_string_lossy(), readable, &metadata)?;
        let stamp = Mutex::new(Stamp::of(&metadata));
        Ok(Self { word: word.to_owned(), path, digest, pinned, file, stamp })
    }

    /// Fails unless the program, started by its pin or else its path, is still the one hashed.
    pub fn check(&self, by_pin: bool) -> Result<()> {
        let mut stamp = self.stamp.lock().unwrap();
        let now = if by_pin { self.file.metadata() } else { self.path.metadata() };
        let rehash =
            || (&self.file).rewind().and_then(|()| Digest::copy(&mut &self.file, &mut io::sink()));
        match now.map(|now| Stamp::of(&now)) {
            Ok(now) if now == *stamp => return Ok(()),
            Ok(now) if now.looks_like(&stamp) && rehash().ok() == Some(self.digest) => {
                *stamp = now;
                return Ok(());
            }
            _ => {}
        }
        let (word, path) = (&self.word, self.path.display());
        Err(Error::failed(format!("the program `{word}` ({path}) changed during the run"))
            .hint("no result was recorded under its old identity; run again"))
    }
}

/// A word of a command, and the job's own PATH if it has one.
type Lookup = (String, Option<OsString>);

/// The programs and `tools` answers of a set of jobs, as they were when it was gathered.
#[derive(Default)]
pub(crate) struct Programs {
    found: HashMap<Lookup, Result<Option<Arc<Program>>>>,
    answers: HashMap<(Command, Option<OsString>), Result<Answer>>,
}

impl Programs {
    pub fn gather<'a>(root: &Path, memo: &Memo, jobs: impl Iterator<Item = &'a Job>) -> Self {
        let mut programs = Self::default();
        let mut questions = std::collections::HashSet::new();
        for job in jobs {
            let search = own_search_path(job);
            for word in job.program.iter().chain(job.tools.values().filter_map(asked_program)) {
                programs.found.entry((word.clone(), search.clone())).or_insert_with(|| {
                    let path = locate(root, word, search.as_ref().unwrap_or(&SEARCH_PATH));
                    path.map(|path| Program::open(memo, word, path).map(Arc::new)).transpose()
                });
            }
            questions.extend(job.tools.values().map(|query| (query, search.clone())));
        }

        // After a rebuild every question is new, and a large program takes a while to start.
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        let (threads, questions) =
            (threads.min(questions.len()), Mutex::new(questions.into_iter()));
        let answers = Mutex::new(HashMap::new());
        let next = || questions.lock().unwrap().next();
        let work = || {
            while let Some((query, search)) = next() {
                let answer = programs.ask(root, memo, query, &search);
                answers.lock().unwrap().insert((query.clone(), search), answer);
            }
        };
        std::thread::scope(|scope| {
            (1..threads).for_each(|_| drop(scope.spawn(work)));
            work();
        });
        programs.answers = answers.into_inner().unwrap();
        programs
    }

    fn ask(
        &self,
        root: &Path,
        memo: &Memo,
        query: &Command,
        search: &Option<OsString>,
    ) -> Result<Answer> {
        let words = match query {
            Command::Argv(words) => words,
            Command::Shell(script) => {
                let mut command = bare_command(bash()?);
                command.args(BASH_FLAGS).arg("-c").arg(script).current_dir(root);
                return answer(command.envs(search.iter().map(|path| ("PATH", path))), query);
            }
        };
        let program = self.found[&(words[0].clone(), search.clone())].clone()?;
        let program = program.ok_or_else(|| not_found(&words[0]))?;
        let question =
            serde_json::to_vec(&(program.digest, words)).expect("words have a JSON form");
        let question = Digest::of(&question);
        if let Some(answer) = memo.answer(&question) {
            return Ok(answer);
        }
        // An empty directory, since the answer is remembered as a fact about the binary alone.
        let empty = tempfile::tempdir().cannot("make a directory in", &std::env::temp_dir())?;
        let mut command = bare_command(program.pinned.as_ref().unwrap_or(&program.path));
        command.arg0(&program.path).args(&words[1..]).current_dir(&empty);
        let answer = answer(command.envs(search.iter().map(|path| ("PATH", path))), query)?;
        program.check(program.pinned.is_some())?;
        memo.remember_answer(question, answer.clone());
        Ok(answer)
    }

    /// One of the job's programs. `None` if it is not there, or was not gathered.
    pub fn program(&self, job: &Job, word: &str) -> Result<Option<Arc<Program>>> {
        self.found.get(&(word.to_owned(), own_search_path(job))).cloned().unwrap_or(Ok(None))
    }

    /// What a manifest says of each of the job's programs.
    pub fn identities(&self, job: &Job) -> impl Iterator<Item = (String, Result<String>)> {
        let by_bytes = job.program.iter().map(|word| {
            let program =
                self.program(job, word).and_then(|found| found.ok_or_else(|| not_found(word)));
            (word.clone(), program.map(|program| program.digest.to_string()))
        });
        by_bytes.chain(job.tools.iter().map(|(name, query)| {
            (name.clone(), self.answer(job, query).map(|answer| answer.stdout.clone()))
        }))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Program>> {
        self.found.values().flatten().flatten()
    }

    /// The programs behind the job's `tools`.
    pub fn tools(&self, job: &Job) -> impl Iterator<Item = Arc<Program>> {
        let words = job.tools.values().filter_map(asked_program);
        words.filter_map(|word| self.program(job, word).ok()?)
    }

    pub fn answer(&self, job: &Job, query: &Command) -> Result<&Answer> {
        match self.answers.get(&(query.clone(), own_search_path(job))) {
            Some(answer) => answer.as_ref().map_err(Error::clone),
            None => Err(Error::failed("the program was not asked")),
        }
    }
}

fn asked_program(query: &Command) -> Option<&String> {
    match query {
        Command::Argv(words) => words.first(),
        Command::Shell(_) => None,
    }
}

fn answer(command: &mut process::Command, query: &Command) -> Result<Answer> {
    tracing::debug!(%query, "asking");
    let failed = |cause: String| Error::invalid(format!("the query `{query}` {cause}"));
    let output = command.output().map_err(|error| failed(format!("did not start: {error}")))?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let stderr = format!("{:.2000}", stderr.trim());
    if !output.status.success() {
        return Err(failed(format!("failed with {}: {stderr}", output.status)));
    }
    match String::from_utf8(output.stdout) {
        Ok(stdout) if !stdout.trim().is_empty() && stdout.len() <= MAX_ANSWER_BYTES => {
            Ok(Answer { stdout: stdout.trim_end().to_owned(), stderr })
        }
        _ => Err(failed(format!("must print 1 to {MAX_ANSWER_BYTES} bytes of text on stdout"))),
    }
}
