//! Lends a large file to a job by a link, and tells afterwards whether anyone wrote to it.
//!
//! The ctime is the one stamp that cannot be put back, but every hard link moves it too. So all
//! runners link and unlink under a lock, and keep in a ledger the stamp that they left. A
//! different stamp is someone else's doing.

use std::fs::{self, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Digest, Stamp, Store};
use crate::error::IoContext;
use crate::files::{FileLock, with_parent};
use crate::{Error, Result, shown};

/// Files from this size up are linked into a job's directory, not copied.
pub(crate) const LARGE: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Ledger {
    stamp: Stamp,
    links: u64,
    digest: Digest,
    /// How many times the stamp has moved for no reason that we know of.
    disturbances: u64,
}

fn ledger_path(store: &Store, metadata: &Metadata) -> PathBuf {
    store.path(&format!("loans/{}-{}", metadata.ino(), metadata.len()))
}

fn read_ledger(path: &Path) -> Option<Ledger> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// The digest of a large file that nothing but loans has touched since it was hashed.
pub(super) fn known_digest(store: &Store, metadata: &Metadata) -> Option<Digest> {
    let ledger =
        (metadata.len() >= LARGE).then(|| read_ledger(&ledger_path(store, metadata)))??;
    (ledger.stamp == Stamp::of(metadata)).then_some(ledger.digest)
}

/// A ledger that is locked and up to date.
struct OpenLedger {
    lock: FileLock,
    path: PathBuf,
    ledger: Ledger,
}

impl OpenLedger {
    fn new(path: &Path, file: &Path, known: impl Fn(&Stamp) -> Option<Digest>) -> Result<Self> {
        let lock = FileLock::exclusive(path)?;
        let metadata = file.metadata().cannot("read", file)?;
        let (stamp, links) = (Stamp::of(&metadata), metadata.nlink());
        let ledger = match read_ledger(path) {
            Some(ledger) if ledger.stamp == stamp => ledger,
            old => Ledger {
                digest: known(&stamp)
                    .map_or_else(|| Digest::of_file(file).cannot("read", file), Ok)?,
                // A link that came or went explains the new stamp.
                disturbances: old.map_or(0, |old| old.disturbances + u64::from(old.links == links)),
                stamp,
                links,
            },
        };
        Ok(Self { lock, path: path.to_owned(), ledger })
    }

    /// Saves the stamp that our own link or unlink left on `file`.
    fn save(&mut self, file: &Path) -> Result<()> {
        if let Ok(now) = file.metadata()
            && Stamp::of(&now).looks_like(&self.ledger.stamp)
        {
            (self.ledger.stamp, self.ledger.links) = (Stamp::of(&now), now.nlink());
        }
        let bytes = serde_json::to_vec(&self.ledger).expect("a ledger has a JSON form");
        (self.lock.0.write_all_at(&bytes, 0))
            .and_then(|()| self.lock.0.set_len(bytes.len() as u64))
            .cannot("write", &self.path)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Loan {
    ledger: PathBuf,
    original: PathBuf,
    link: PathBuf,
    stamp: Stamp,
    digest: Digest,
    disturbances: u64,
}

pub(crate) enum Condition {
    Untouched,
    /// The same bytes as before, but they may have differed in between.
    Touched,
    Changed,
}

impl Loan {
    /// Links `original` at `link`. `known` may give its digest from its stamp, to save hashing it.
    pub fn take(
        store: &Store,
        original: &Path,
        link: &Path,
        digest: Digest,
        known: impl Fn(&Stamp) -> Option<Digest>,
    ) -> Result<Self> {
        let changed = || Error::damaged(format!("{} does not match its hash", shown(original)));
        let original = original.canonicalize().map_err(|_| changed())?;
        let ledger = ledger_path(store, &original.metadata().cannot("read", &original)?);
        let mut open = OpenLedger::new(&ledger, &original, known)?;
        let linked = (open.ledger.digest == digest).then(|| {
            with_parent(link, || {
                fs::hard_link(&original, link).or_else(|_| symlink(&original, link))
            })
        });
        open.save(&original)?;
        linked.ok_or_else(changed)?.cannot("link", link)?;
        let Ledger { stamp, disturbances, .. } = open.ledger;
        Ok(Self { ledger, original, link: link.to_owned(), stamp, digest, disturbances })
    }

    /// A path that still leads to the lent file: either of its names may have been replaced.
    fn file(&self) -> Option<&Path> {
        let is_lent = |path: &&Path| path.metadata().is_ok_and(|now| now.ino() == self.stamp.inode);
        [&*self.original, &*self.link].into_iter().find(is_lent)
    }

    pub fn check(&self) -> Result<Condition> {
        let Some(file) = self.file() else { return Ok(Condition::Changed) };
        let mut open = OpenLedger::new(&self.ledger, file, |_| None)?;
        open.save(file)?;
        let Ledger { stamp, digest, disturbances, .. } = open.ledger;
        Ok(if digest != self.digest {
            Condition::Changed
        } else if disturbances == self.disturbances && stamp.looks_like(&self.stamp) {
            Condition::Untouched
        } else {
            Condition::Touched
        })
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // If this fails, the link goes with the job's directory, at the cost of one more hash.
        if self.file() == Some(&self.original)
            && let Ok(mut open) = OpenLedger::new(&self.ledger, &self.original, |_| None)
        {
            let _ = fs::remove_file(&self.link);
            let _ = open.save(&self.original);
        }
    }
}
