//! Manifests, the keys made from them, and the records that tie a key to its outputs.
//!
//! The JSON forms here are file formats: a change to `Manifest` changes every key.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::snapshot::Listing;
use super::{Content, Digest, FORMAT, Snapshot};
use crate::pipeline::Command;
use crate::{Error, RelPath, Result};

pub type Contents = BTreeMap<RelPath, Content>;

/// All that decides a job's outputs. It holds no absolute path of repro's, no time and no host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub run: Command,
    /// A passed variable appears as a digest, since it may be a secret.
    pub env: BTreeMap<String, String>,
    /// Each program's digest, or its answer to a `tools` query.
    pub programs: BTreeMap<String, String>,
    pub deps: Contents,
    /// Sorted.
    pub outs: Vec<RelPath>,
}

impl Manifest {
    pub fn key(&self) -> Digest {
        let mut bytes = Vec::with_capacity(1024);
        bytes.extend(b"repro manifest 1\n");
        serde_json::to_writer(&mut bytes, self).expect("a manifest has a JSON form");
        Digest::of(&bytes)
    }
}

/// Where and from what a result was made. Never part of a key.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether files other than outputs and lock files differed from the commit.
    pub dirty: bool,
    /// `linux x86_64`.
    pub host: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gpus: Vec<String>,
    /// What each `tools` query printed on stderr.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub toolchain: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overrides: Vec<String>,
}

impl Origin {
    /// `commit 1a2b3c4d5e with uncommitted changes`.
    pub fn revision(&self) -> String {
        match (&self.commit, self.dirty) {
            (None, _) => "no commit".into(),
            (Some(commit), false) => format!("commit {commit:.10}"),
            (Some(commit), true) => format!("commit {commit:.10} with uncommitted changes"),
        }
    }
}

/// A person's word that an edit did not change a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Keep {
    pub why: String,
    /// The key that the outputs had before.
    pub from: Digest,
    pub changes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub job: String,
    pub key: Digest,
    pub outs: Contents,
    pub manifest: Manifest,
    pub origin: Origin,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<Keep>,
    /// The listings of small directory outs, so that a clone with no store can check each file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) listings: BTreeMap<RelPath, Listing>,
}

impl Record {
    pub(crate) fn new(
        job: String,
        manifest: Manifest,
        outputs: BTreeMap<RelPath, Snapshot>,
        origin: Origin,
    ) -> Self {
        const MOST_LISTED: usize = 100;
        let outs = outputs.iter().map(|(path, output)| (path.clone(), output.content())).collect();
        let small = |(path, output)| match output {
            Snapshot::Directory(listing) if listing.len() <= MOST_LISTED => Some((path, listing)),
            _ => None,
        };
        let listings = outputs.into_iter().filter_map(small).collect();
        Self { job, key: manifest.key(), outs, manifest, origin, kept: Vec::new(), listings }
    }

    /// The files of a directory out, if the record lists them.
    pub(crate) fn listing(&self, out: &RelPath) -> Option<Snapshot> {
        let snapshot = Snapshot::Directory(self.listings.get(out)?.clone());
        (Some(&snapshot.content()) == self.outs.get(out)).then_some(snapshot)
    }

    pub(crate) fn is_consistent(&self) -> bool {
        self.key == self.manifest.key() && self.outs.keys().eq(&self.manifest.outs)
    }
}

/// A record in the store, with what differs from run to run and so stays out of lock files.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Stored {
    pub format: u32,
    pub record: Record,
    pub seconds: Option<f64>,
    pub log: Option<Digest>,
}

impl Stored {
    pub fn new(record: Record, seconds: Option<f64>, log: Option<Digest>) -> Self {
        Self { format: FORMAT, record, seconds, log }
    }

    /// `Damaged` unless the bytes are a sound record for `key`.
    pub(super) fn parse(bytes: &[u8], key: &Digest, name: impl Fn() -> String) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let damaged = || Error::damaged(format!("the record {} is damaged", name()));
        let text = str::from_utf8(bytes).ok().filter(|text| is_sealed(text)).ok_or_else(damaged)?;
        match serde_json::from_str::<Self>(text) {
            Ok(stored) if stored.format <= FORMAT => {
                let sound = stored.record.key == *key && stored.record.is_consistent();
                sound.then_some(stored).ok_or_else(damaged)
            }
            _ => Err(match serde_json::from_str(text) {
                Ok(Version { format }) if format > FORMAT => {
                    Error::newer_format(name(), format, FORMAT)
                }
                _ => damaged(),
            }),
        }
    }
}

const CHECK: &str = ",\"check\":\"";
const CHECK_DIGITS: usize = 16;

/// One line of JSON whose last field is a checksum of the text before it. That shows damage and
/// hand edits; it is not a signature.
pub(crate) fn seal(value: &impl Serialize) -> String {
    let mut line = serde_json::to_string(value).expect("a record has a JSON form");
    line.pop();
    let check = Digest::of(line.as_bytes()).to_string();
    line.extend([CHECK, &check[..CHECK_DIGITS], "\"}"]);
    line
}

pub(crate) fn is_sealed(line: &str) -> bool {
    let body = line.len().checked_sub(CHECK.len() + CHECK_DIGITS + 2);
    body.and_then(|length| line.split_at_checked(length)).is_some_and(|(body, tail)| {
        let check = blake3::hash(body.as_bytes()).to_hex();
        tail.strip_prefix(CHECK).and_then(|rest| rest.strip_suffix("\"}"))
            == Some(&check[..CHECK_DIGITS])
    })
}

/// A record as a lock file holds it. Only the key and the outs are parsed up front, which is all
/// that a run with nothing to do reads.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub key: Digest,
    pub outs: Arc<Contents>,
    pub line: Arc<str>,
    /// False if the line was edited.
    pub sealed: bool,
}

impl Entry {
    pub fn new(record: &Record) -> Self {
        let outs = Arc::new(record.outs.clone());
        Self { key: record.key, outs, line: seal(record).into(), sealed: true }
    }

    /// `None` if the line was edited or does not add up.
    pub fn record(&self) -> Option<Record> {
        self.unverified().filter(|record| self.sealed && record.is_consistent())
    }

    /// Whatever the line says.
    pub fn unverified(&self) -> Option<Record> {
        serde_json::from_str(&self.line).ok()
    }
}
