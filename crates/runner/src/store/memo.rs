//! Remembers digests by file stamp, and `tools` answers by binary, so that a run with nothing
//! to do reads no data and starts no program. Losing the memo costs time and nothing else.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::{Digest, Store, loan};
use crate::error::IoContext;
use crate::{Error, Result, shown};

const NANOS: i128 = 1_000_000_000;

/// What changes when a file is written. No program can set `changed` (ctime) back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Equal but for the ctime, which a rename or a new link also moves.
    pub fn looks_like(&self, other: &Self) -> bool {
        Self { changed: other.changed, ..*self } == *other
    }

    fn changed_nanos(&self) -> i128 {
        i128::from(self.changed.0) * NANOS + i128::from(self.changed.1)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Answer {
    pub stdout: String,
    pub stderr: String,
}

#[derive(Default, Serialize, Deserialize)]
struct Tables {
    files: HashMap<Box<str>, (Stamp, Digest)>,
    answers: HashMap<Digest, Answer>,
    #[serde(skip)]
    unsaved: bool,
}

pub(crate) struct Memo {
    store: Store,
    tables: Mutex<Tables>,
    /// False in an audit, which believes only bytes.
    trusted: bool,
    /// How far the file system's clock is ahead of ours, in nanoseconds.
    skew: OnceLock<i128>,
}

impl Memo {
    pub fn load(store: &Store) -> Self {
        let bytes = fs::read(store.path("memo")).unwrap_or_default();
        let tables = (bytes.split_first_chunk::<32>())
            .filter(|(check, body)| blake3::hash(body) == **check)
            .and_then(|(_, body)| postcard::from_bytes(body).ok());
        Self { tables: Mutex::new(tables.unwrap_or_default()), trusted: true, ..Self::blank(store) }
    }

    /// A memo that knows nothing and is never saved.
    pub fn blank(store: &Store) -> Self {
        Self {
            store: store.clone(),
            tables: Mutex::default(),
            trusted: false,
            skew: OnceLock::new(),
        }
    }

    pub fn save(&self) {
        let mut tables = self.tables.lock().unwrap();
        if !self.trusted || !tables.unsaved || !self.store.exists() {
            return;
        }
        tables.unsaved = false;
        let body = postcard::to_stdvec(&*tables).expect("the memo has a binary form");
        drop(tables);
        let saved = self.store.replace(&self.store.path("memo"), false, |file| {
            file.write_all(blake3::hash(&body).as_bytes())?;
            file.write_all(&body)
        });
        if let Err(error) = saved {
            tracing::debug!(%error, "the memo was not saved");
        }
    }

    /// The digest of the file at `path`, which the memo knows as `name`.
    pub fn digest(&self, name: &str, path: &Path, metadata: &Metadata) -> Result<Digest> {
        let stamp = Stamp::of(metadata);
        if let Some(digest) = self.known(name, &stamp) {
            return Ok(digest);
        }
        if self.trusted
            && let Some(digest) = loan::known_digest(&self.store, metadata)
        {
            self.remember(name, stamp, digest);
            return Ok(digest);
        }
        tracing::debug!(name, bytes = metadata.len(), "hashing");
        let settled = self.trusted && self.is_settled(&stamp);
        let read = || {
            let mut file = File::open(path)?;
            let digest = Digest::copy(&mut file, &mut io::sink())?;
            Ok((digest, Stamp::of(&file.metadata()?)))
        };
        let (digest, after) = read().cannot("read", path)?;
        if !after.looks_like(&stamp) {
            return Err(Error::damaged(format!("{} changed while it was being read", shown(path)))
                .hint("run again once nothing is writing to it"));
        }
        if settled && after == stamp {
            self.remember(name, stamp, digest);
        }
        Ok(digest)
    }

    pub fn known(&self, name: &str, stamp: &Stamp) -> Option<Digest> {
        let tables = self.tables.lock().unwrap();
        tables.files.get(name).filter(|(known, _)| known == stamp).map(|(_, digest)| *digest)
    }

    pub fn remember(&self, name: &str, stamp: Stamp, digest: Digest) {
        let mut tables = self.tables.lock().unwrap();
        tables.files.insert(name.into(), (stamp, digest));
        tables.unsaved = true;
    }

    /// A file changed within the clock's current tick could change again and keep its stamp.
    fn is_settled(&self, stamp: &Stamp) -> bool {
        let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let skew = *self.skew.get_or_init(|| {
            let probe = tempfile::tempfile_in(self.store.path("tmp")).and_then(|f| f.metadata());
            probe.map_or(0, |probe| Stamp::of(&probe).changed_nanos() - now() as i128)
        });
        let tick = if stamp.changed.1 == 0 { 2 * NANOS } else { NANOS / 50 };
        stamp.changed_nanos() + tick < now() as i128 + skew
    }

    pub fn answer(&self, question: &Digest) -> Option<Answer> {
        self.tables.lock().unwrap().answers.get(question).cloned()
    }

    pub fn remember_answer(&self, question: Digest, answer: Answer) {
        const MOST: usize = 10_000;
        let mut tables = self.tables.lock().unwrap();
        if tables.answers.len() >= MOST {
            tables.answers.clear();
        }
        tables.answers.insert(question, answer);
        tables.unsaved = true;
    }

    /// Drops what is known of files that are gone.
    pub fn prune(&self, root: &Path) {
        let mut tables = self.tables.lock().unwrap();
        tables.files.retain(|name, _| root.join(&**name).exists());
        tables.unsaved = true;
    }
}
