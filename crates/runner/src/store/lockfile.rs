//! `locks/PROFILE.lock`: which record each of a profile's outputs came from.
//!
//! JSON Lines, sorted, with a blank line after each. A job is one line, so a merge in git can
//! never mix two versions of it, and edits to different jobs do not conflict.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::record::is_sealed;
use super::{Contents, Digest, Entry};
use crate::error::IoContext;
use crate::files::{self, if_present};
use crate::path::LOCKS_DIR;
use crate::{Error, RelPath, Result};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone, Default)]
pub(crate) struct LockFile {
    /// The `--set` strings and the params of the latest run.
    pub overrides: Vec<String>,
    pub params: BTreeMap<String, String>,
    pub entries: BTreeMap<String, Entry>,
}

/// Any line. Which fields it has says which kind it is.
#[derive(Deserialize)]
struct Line<'a> {
    format: Option<u32>,
    set: Option<String>,
    param: Option<String>,
    value: Option<String>,
    #[serde(borrow)]
    job: Option<Cow<'a, str>>,
    key: Option<Digest>,
    outs: Option<Contents>,
}

impl LockFile {
    pub fn name(profile: &str) -> String {
        format!("{LOCKS_DIR}/{profile}.lock")
    }

    /// `None` if the profile has no lock file.
    pub fn load(root: &Path, profile: &str) -> Result<Option<Self>> {
        let name = Self::name(profile);
        let path = root.join(&name);
        let Some(metadata) = if_present(path.metadata()).cannot("read", &path)? else {
            return Ok(None);
        };
        if !metadata.is_file() || metadata.len() > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            return Err(Error::invalid(format!("{name} is not a file of at most {limit} MiB")));
        }
        let mut text = String::with_capacity(metadata.len() as usize);
        File::open(&path)
            .and_then(|file| file.take(MAX_BYTES).read_to_string(&mut text))
            .map_err(|error| Error::invalid(format!("cannot read {name}: {error}")))?;
        Self::parse(&name, &text).map(Some)
    }

    /// The profiles that have a lock file.
    pub fn profiles(root: &Path) -> Result<Vec<String>> {
        let profile =
            |path: PathBuf| Some(path.file_name()?.to_str()?.strip_suffix(".lock")?.into());
        Ok(files::children(&root.join(LOCKS_DIR))?.into_iter().filter_map(profile).collect())
    }

    pub fn parse(name: &str, text: &str) -> Result<Self> {
        let mut lock = Self::default();
        let mut versioned = false;
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let line = line.trim();
            if !line.is_empty() {
                lock.add(line, &mut versioned).map_err(|e| e.at_line(name, Some(index + 1)))?;
            }
        }
        Ok(lock)
    }

    fn add(&mut self, text: &str, versioned: &mut bool) -> Result<()> {
        if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"].iter().any(|mark| text.starts_with(mark)) {
            return Err(Error::invalid("the lock file holds git's conflict markers").hint(
                "keep either side of each conflict; the next run takes what it can from the store",
            ));
        }
        let unreadable = |cause: String| {
            Error::invalid(cause).hint(
                "restore the file from git, or delete it; the next run writes it from the store",
            )
        };
        let line: Line = serde_json::from_str(text).map_err(|error| {
            unreadable(error.to_string().replace(" at line 1 column", " at column"))
        })?;
        match line {
            Line { format: Some(format), .. } if format > FORMAT => {
                return Err(Error::newer_format("the lock file", format, FORMAT));
            }
            Line { format: Some(_), .. } => *versioned = true,
            _ if !*versioned => return Err(unreadable("the first line gives no format".into())),
            Line { job: Some(job), key: Some(key), outs: Some(outs), .. } => {
                if let Some(path) = outs.keys().find(|path| path.is_reserved()) {
                    return Err(unreadable(format!("`{path}` cannot be an output")));
                }
                let entry =
                    Entry { key, outs: outs.into(), line: text.into(), sealed: is_sealed(text) };
                if self.entries.insert(job.to_string(), entry).is_some() {
                    return Err(Error::invalid(format!("a second entry for {job}"))
                        .hint("delete either line"));
                }
            }
            Line { set: Some(setting), .. } => self.overrides.push(setting),
            Line { param: Some(name), value: Some(value), .. } => {
                self.params.insert(name, value);
            }
            _ => return Err(unreadable("not a job, a param or an override".into())),
        }
        Ok(())
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        writeln!(to, "{}\n", json!({ "format": FORMAT }))?;
        for setting in &self.overrides {
            writeln!(to, "{}\n", json!({ "set": setting }))?;
        }
        for (name, value) in &self.params {
            writeln!(to, "{}\n", json!({ "param": name, "value": value }))?;
        }
        self.entries.values().try_for_each(|entry| writeln!(to, "{}\n", entry.line))
    }

    /// Replaces the file in one step. The caller holds the lock on the working tree.
    pub fn save(&self, root: &Path, profile: &str) -> Result<()> {
        let name = RelPath::new(&Self::name(profile))?;
        files::refuse_links_above(root, &name)?;
        let (path, draft) = (root.join(&name), root.join(format!("{LOCKS_DIR}/.draft")));
        files::remove(&draft)?;
        let write = || {
            let mut file = BufWriter::new(files::with_parent(&draft, || File::create_new(&draft))?);
            self.write(&mut file)?;
            file.into_inner()?.sync_all()?;
            fs::rename(&draft, &path)
        };
        write().inspect_err(|_| drop(fs::remove_file(&draft))).cannot("write", &path)
    }

    /// The job and the content behind each output.
    pub fn outputs(&self) -> BTreeMap<RelPath, (&str, super::Content)> {
        let outs = self.entries.iter().flat_map(|(job, entry)| {
            entry.outs.iter().map(move |(path, content)| (path.clone(), (job.as_str(), *content)))
        });
        outs.collect()
    }
}
