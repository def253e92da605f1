//! A temporary project, and ways to watch and steer the jobs that run in it.
//!
//! Jobs find two commands on PATH: `mark WORD` adds a line to a trace, and `gate NAME` blocks
//! until the test opens that gate. Both work through `$HOME`, which is not in any key.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub const NOTHING: [&str; 0] = [];
/// Just over the size from which deps are linked.
pub const LARGE: usize = 17 << 20;

const MARK: &str = "#!/bin/sh\necho \"$*\" >> \"$HOME/trace\"\n";
/// Gives up when the test's directory is gone, so that a failed test leaves no process behind.
const GATE: &str = r#"#!/bin/sh
echo $$ >> "$HOME/$1.waiting"
until [ -e "$HOME/$1.open" ]; do [ -d "$HOME" ] || exit 9; sleep 0.02; done
"#;

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    pub env: Vec<(String, String)>,
    _directory: TempDir,
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Running(Option<Child>);

impl Project {
    pub fn new(pipeline: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let base = directory.path().canonicalize().unwrap();
        let (root, home) = (base.join("my project"), base.join("home"));
        let project = Self { root, home, env: Vec::new(), _directory: directory };
        project.write("pipeline.yaml", pipeline);
        project.install("mark", MARK);
        project.install("gate", GATE);
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        write(&self.path(name), bytes);
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    pub fn remove(&self, name: &str) {
        let path = self.path(name);
        fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} lacks {from:?}:\n{text}");
        self.write(name, text.replace(from, to));
    }

    /// Puts a script on PATH.
    pub fn install(&self, name: &str, script: &str) {
        write_script(&self.home.join("bin").join(name), script);
    }

    /// Compiles C to `output`, which replaces any file there as a linker does.
    pub fn compile(&self, source: &str, output: &Path, flags: &[&str]) {
        let file = self.home.join("source.c");
        write(&file, source);
        let status = Command::new("cc").arg(&file).arg("-o").arg(output).args(flags).status();
        assert!(status.unwrap().success());
    }

    pub fn command(&self, program: &str) -> Command {
        let path = format!("{}/bin:{}", self.home.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new(program);
        command.env_clear().env("HOME", &self.home).env("PATH", path);
        command.env("CUDA_VISIBLE_DEVICES", "").envs(self.env.iter().cloned());
        command.current_dir(&self.root).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn start_with(&self, arguments: &[&str]) -> Running {
        Running(Some(self.command(env!("CARGO_BIN_EXE_repro")).args(arguments).spawn().unwrap()))
    }

    /// `line` is split at spaces.
    pub fn start(&self, line: &str) -> Running {
        self.start_with(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn repro(&self, line: &str) -> Output {
        self.start(line).wait()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.repro(&format!("{line} --json")).exits(0).json()
    }

    /// Runs to success, and returns the jobs that executed, sorted.
    #[track_caller]
    pub fn run(&self, arguments: &str) -> Vec<String> {
        let mut ran = strings(&self.json(&format!("run {arguments}"))["ran"]);
        ran.sort();
        ran
    }

    /// Each job's `name: state`.
    #[track_caller]
    pub fn states(&self) -> Vec<String> {
        let status = self.json("status");
        let state = |job: &Value| format!("{}: {}", text(&job["job"]), text(&job["state"]));
        status["jobs"].as_array().unwrap().iter().map(state).collect()
    }

    /// The lines that `mark` has written since the last call.
    pub fn marks(&self) -> Vec<String> {
        let trace = fs::read_to_string(self.home.join("trace")).unwrap_or_default();
        write(&self.home.join("trace"), "");
        trace.lines().map(str::to_owned).collect()
    }

    /// Waits until `count` jobs have come to a gate, and returns their process ids.
    #[track_caller]
    pub fn await_gate(&self, name: &str, count: usize) -> Vec<i32> {
        let file = self.home.join(format!("{name}.waiting"));
        let waiting = || fs::read_to_string(&file).unwrap_or_default();
        eventually(|| waiting().lines().count() >= count);
        waiting().lines().map(|id| id.parse().unwrap()).collect()
    }

    pub fn open_gate(&self, name: &str) {
        write(&self.home.join(format!("{name}.open")), "");
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
        let child = self.command("git").args(identity).args(line.split_whitespace()).spawn();
        Running(Some(child.unwrap())).wait().exits(0).stdout.trim().to_owned()
    }

    /// Commits everything, and returns the commit.
    pub fn commit(&self) -> String {
        if !self.has(".git") {
            self.git("init -q -b main");
        }
        self.git("add -A");
        self.git("commit -q --allow-empty -m edit");
        self.git("rev-parse HEAD")
    }

    /// Where the store keeps these bytes.
    pub fn object(&self, bytes: impl AsRef<[u8]>) -> PathBuf {
        let hex = blake3::hash(bytes.as_ref()).to_hex();
        self.path(&format!(".repro/objects/{}/{hex}", &hex[..2]))
    }

    /// The files under a directory of the project, sorted.
    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        fn walk(path: PathBuf) -> Vec<PathBuf> {
            match fs::read_dir(&path) {
                Ok(entries) => entries.flat_map(|entry| walk(entry.unwrap().path())).collect(),
                Err(_) => Vec::from_iter(path.exists().then_some(path)),
            }
        }
        let mut files = walk(self.path(name));
        files.sort();
        files
    }

    /// The text of each file that has been set aside.
    pub fn set_aside(&self) -> Vec<String> {
        let files = self.files(".repro/set-aside").into_iter();
        files.map(|file| fs::read_to_string(file).unwrap()).collect()
    }

    /// Rewrites a job's lock entry and gives it a good checksum, as a forger would.
    pub fn forge(&self, job: &str, from: &str, to: &str) {
        let forge = |line: &str| match line.starts_with(&format!("{{\"job\":\"{job}\"")) {
            true => seal(&line[..line.rfind(",\"check\"").unwrap()].replace(from, to)),
            false => line.to_owned(),
        };
        let lock = self.read("locks/default.lock");
        self.write(
            "locks/default.lock",
            lock.lines().map(|line| forge(line) + "\n").collect::<String>(),
        );
    }
}

/// Closes a JSON object with the checksum that records carry.
pub fn seal(body: &str) -> String {
    format!("{body},\"check\":\"{}\"}}", &blake3::hash(body.as_bytes()).to_hex()[..16])
}

/// Writes in place, even to a read-only file.
pub fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    if path.metadata().is_ok_and(|file| file.permissions().readonly()) {
        fs::set_permissions(path, fs::Permissions::from_mode(0o644)).unwrap();
    }
    fs::write(path, bytes).unwrap();
}

pub fn write_script(path: &Path, script: &str) {
    write(path, script);
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

/// Rewrites a file in place, and puts its mtime back.
pub fn write_stealthily(path: &Path, bytes: impl AsRef<[u8]>) {
    let modified = path.metadata().unwrap().modified().unwrap();
    write(path, bytes);
    fs::File::open(path).unwrap().set_modified(modified).unwrap();
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

pub fn strings(list: &Value) -> Vec<String> {
    list.as_array().unwrap().iter().map(text).collect()
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(process: i32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

impl Running {
    pub fn new(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.0.as_ref().unwrap().id() as i32, signal) };
    }

    /// Reads stderr until a line holds `text`, and returns what was read.
    pub fn await_stderr(&mut self, text: &str) -> String {
        let stderr = self.0.as_mut().unwrap().stderr.as_mut().unwrap();
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(text.as_bytes()) {
            let read = std::io::Read::read(stderr, &mut byte).unwrap();
            assert!(read > 0, "no {text:?} in: {}", String::from_utf8_lossy(&seen));
            seen.push(byte[0]);
        }
        String::from_utf8(seen).unwrap()
    }

    /// A process that a signal ended has the code -1.
    pub fn wait(mut self) -> Output {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(!stderr.contains("panicked"), "{stderr}");
        Output { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

impl Output {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "no {text:?} in:\n{all}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(!all.contains(text), "{text:?} in:\n{all}");
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

/// Two seeds trained from `data.txt`, and a table of both.
pub const STUDY: &str = r#"
params:
  seeds: [1, 2]
  train: {lr: 0.1, steps: 3}
  unused: 0
profiles:
  big: {seeds: [1, 2, 3], train: {lr: 0.5}}
stages:
  train:
    matrix: {seed: "${{ seeds }}"}
    vars: {out: "out/${{ profile }}/${{ seed }}.txt"}
    run: echo training ${{ seed }}; echo "${{ seed }},${{ train.lr }},$(sort data.txt | head -1)" > ${{ out }}
    deps: [data.txt]
    outs: ["${{ out }}"]
  table:
    run: (echo seed,lr,word; cat ${{ outs('train') }}) > tables/${{ profile }}.csv
    deps: ["${{ outs('train') }}"]
    outs: ["tables/${{ profile }}.csv"]
"#;

pub const WHOLE_STUDY: [&str; 3] = ["table", "train@seed=1", "train@seed=2"];

/// [`STUDY`], already run.
pub fn study() -> Project {
    let project = Project::new(STUDY);
    project.write("data.txt", "a\nb\n");
    assert_eq!(project.run(""), WHOLE_STUDY);
    project
}
