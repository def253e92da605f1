//! The runner's error: what failed, where, and what to try.

use std::path::Path;
use std::{fmt, io};

use repro_yaml::Step;
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The pipeline, the command line or a lock file is wrong. Nothing ran.
    Invalid,
    /// A job or the system failed.
    Failed,
    /// Bytes are missing, or are not what their hash says.
    Damaged,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub hint: Option<String>,
    /// The key path in a YAML file, until [`Error::locate`] turns it into a line.
    #[serde(skip)]
    place: Vec<Step>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None, place: Vec::new() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message)
    }

    /// An unknown name, with the nearest known one as the hint.
    pub(crate) fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::invalid(format!("unknown {what} `{name}`")).suggest(name, known)
    }

    /// A file that a later version of repro wrote.
    pub(crate) fn newer_format(what: impl fmt::Display, found: u32, known: u32) -> Self {
        Self::invalid(format!("{what} has format {found}, and this repro reads up to {known}"))
            .hint("a newer repro wrote it; upgrade repro")
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn suggest<S: AsRef<str>>(
        self,
        name: &str,
        known: impl IntoIterator<Item = S>,
    ) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        match nearest(name, known.iter().copied()) {
            Some(nearest) => self.hint(format!("did you mean `{nearest}`?")),
            None if known.is_empty() => self,
            None => self.hint(format!("expected one of: {}", list(&known, 12))),
        }
    }

    /// Puts `context: ` before the message.
    pub(crate) fn context(mut self, context: impl fmt::Display) -> Self {
        self.message = format!("{context}: {}", self.message);
        self
    }

    /// Sets the key path, unless a deeper call already has.
    pub(crate) fn within(mut self, place: &[Step]) -> Self {
        if self.place.is_empty() {
            self.place = place.to_vec();
        }
        self
    }

    /// Puts `file:line: key.path: ` before the message.
    pub(crate) fn locate(mut self, file: &str, text: &str) -> Self {
        let place = std::mem::take(&mut self.place);
        if place.is_empty() {
            return self;
        }
        let line = repro_yaml::line_of(text, &place);
        self.context(repro_yaml::path_text(&place)).at_line(file, line)
    }

    pub(crate) fn at_line(self, file: impl fmt::Display, line: Option<usize>) -> Self {
        match line {
            Some(line) => self.context(format_args!("{file}:{line}")),
            None => self.context(file),
        }
    }

    pub(crate) fn from_yaml(file: &str, error: repro_yaml::Error) -> Self {
        let line = error.line;
        Self::invalid(repro_yaml::Error { line: None, ..error }.to_string()).at_line(file, line)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// The known name that `name` is most likely a slip for.
pub(crate) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 300;
    let near = known.filter(|known| name.len() < LONGEST && known.len().abs_diff(name.len()) < 8);
    near.map(|known| (strsim::damerau_levenshtein(name, known), known))
        .filter(|&(distance, _)| distance <= name.len().div_ceil(3).min(4) && distance < name.len())
        .min()
        .map(|(_, known)| known)
}

/// `a, b, c and 4 more`.
pub fn list(items: &[impl fmt::Display], most: usize) -> String {
    let shown = items.iter().take(most).map(ToString::to_string).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(most) {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Names the action and the file in an I/O error.
pub(crate) trait IoContext<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &str, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let error = Error::failed(format!("cannot {action} {}: {cause}", shown(path)));
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => error
                    .hint("free some space (see `repro gc`) and run again; finished jobs are kept"),
                _ => error,
            }
        })
    }
}

/// A path for a message: relative to the current directory where it lies inside it.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let relative = path.strip_prefix(here).ok().filter(|rest| !rest.as_os_str().is_empty());
    relative.unwrap_or(path).display().to_string()
}
