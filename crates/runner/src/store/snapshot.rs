//! A file or a whole directory, described by digests.
//!
//! A snapshot holds no symbolic links: reading one follows them. So nothing that repro writes
//! from a snapshot, even someone else's, can point outside the directory it is written to.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::{Content, Digest};
use crate::error::IoContext;
use crate::files::if_present;
use crate::{Error, RelPath, Result, shown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub digest: Digest,
    pub size: u64,
    pub executable: bool,
}

impl Blob {
    pub fn new(digest: Digest, metadata: &Metadata) -> Self {
        Self { digest, size: metadata.len(), executable: metadata.mode() & 0o100 != 0 }
    }
}

/// Everything under a directory, at any depth. `None` is a directory, so empty ones are kept.
/// Its JSON form is what a directory's digest covers, and so a file format.
pub(crate) type Listing = BTreeMap<RelPath, Option<Blob>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Snapshot {
    File(Blob),
    Directory(Listing),
}

pub(crate) fn encode(listing: &Listing) -> Vec<u8> {
    serde_json::to_vec(listing).expect("a listing has a JSON form")
}

impl Snapshot {
    /// Describes what is at `path`, if anything. `skip` leaves out paths inside a directory;
    /// `digest` gets each file's path inside it, its full path and its metadata.
    pub fn read(
        path: &Path,
        links: Links,
        skip: impl Fn(&RelPath) -> bool,
        mut digest: impl FnMut(Option<&RelPath>, &Path, &Metadata) -> Result<Digest>,
    ) -> Result<Option<Self>> {
        let Some(metadata) = if_present(path.symlink_metadata()).cannot("read", path)? else {
            return Ok(None);
        };
        let metadata = links.resolve(path, metadata)?;
        if metadata.is_file() {
            return Ok(Some(Self::File(Blob::new(digest(None, path, &metadata)?, &metadata))));
        }
        let mut listing = Listing::new();
        let mut walk = WalkDir::new(path).min_depth(1).follow_links(links.follows()).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.map_err(|error| walk_error(path, error))?;
            let inner = entry.path().strip_prefix(path).ok().and_then(Path::to_str);
            let inner = RelPath::new(inner.ok_or_else(|| {
                Error::damaged(format!("the name of {:?} is not UTF-8", entry.path()))
                    .hint("rename it; lock files and records hold names as text")
            })?)?;
            if skip(&inner) {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
                continue;
            }
            let metadata = entry.metadata().map_err(|error| walk_error(path, error))?;
            let metadata = links.resolve(entry.path(), metadata)?;
            let file = metadata.is_file().then(|| digest(Some(&inner), entry.path(), &metadata));
            listing.insert(inner, file.transpose()?.map(|digest| Blob::new(digest, &metadata)));
        }
        Ok(Some(Self::Directory(listing)))
    }

    pub fn content(&self) -> Content {
        match self {
            Self::File(blob) if blob.executable => Content::Executable(blob.digest),
            Self::File(blob) => Content::File(blob.digest),
            Self::Directory(listing) => Content::Directory(Digest::of(&encode(listing))),
        }
    }

    /// The snapshot itself and all that is in it, parents first. `None` is a directory.
    pub fn entries(&self) -> impl Iterator<Item = (Option<&RelPath>, Option<&Blob>)> {
        let (top, listing) = match self {
            Self::File(blob) => (Some(blob), None),
            Self::Directory(listing) => (None, Some(listing)),
        };
        let inside = listing.into_iter().flatten().map(|(path, blob)| (Some(path), blob.as_ref()));
        std::iter::once((None, top)).chain(inside)
    }

    pub fn files(&self) -> impl Iterator<Item = (Option<&RelPath>, &Blob)> {
        self.entries().filter_map(|(inner, blob)| Some((inner, blob?)))
    }

    /// Each file's digest by its project path, when the snapshot is at `base`.
    pub fn digests(&self, base: &RelPath) -> BTreeMap<RelPath, Digest> {
        self.files().map(|(inner, blob)| (name_below(base, inner), blob.digest)).collect()
    }

    pub fn size(&self) -> u64 {
        self.files().fold(0, |sum, (_, blob)| sum.saturating_add(blob.size))
    }

    /// The file or directory at a path inside this one.
    pub fn part(&self, inner: &RelPath) -> Option<Self> {
        let Self::Directory(listing) = self else { return None };
        Some(match listing.get(inner)? {
            Some(blob) => Self::File(*blob),
            None => {
                let held = inner.contents_in(listing);
                let rebased = held.filter_map(|(path, blob)| Some((path.inside(inner)?, *blob)));
                Self::Directory(rebased.collect())
            }
        })
    }
}

/// Where an entry of a snapshot lies when the snapshot is at `base`.
pub(crate) fn below(base: &Path, inner: Option<&RelPath>) -> PathBuf {
    inner.map_or_else(|| base.to_owned(), |inner| base.join(inner))
}

/// The same for a project path.
pub(crate) fn name_below(base: &RelPath, inner: Option<&RelPath>) -> RelPath {
    inner.map_or_else(|| base.clone(), |inner| base.join(inner))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Links {
    Follow,
    /// For outputs in the working tree, where repro never puts a link.
    Refuse,
}

impl Links {
    fn follows(self) -> bool {
        self == Self::Follow
    }

    /// The metadata of a file or a directory; anything else is a `Damaged` error.
    fn resolve(self, path: &Path, mut metadata: Metadata) -> Result<Metadata> {
        if metadata.is_symlink() && self.follows() {
            metadata = path.metadata().map_err(|error| broken_link(path, &error))?;
        }
        if metadata.is_file() || metadata.is_dir() {
            return Ok(metadata);
        }
        Err(Error::damaged(format!("{} is neither a plain file nor a directory", shown(path))))
    }
}

fn broken_link(path: &Path, cause: &std::io::Error) -> Error {
    let problem = match cause.raw_os_error() {
        Some(libc::ELOOP) => "is part of a loop".into(),
        Some(libc::ENOENT) => "is dangling".into(),
        _ => format!("cannot be followed: {cause}"),
    };
    let target = path.read_link().unwrap_or_default();
    Error::damaged(format!("the symbolic link {} -> {} {problem}", shown(path), target.display()))
}

fn walk_error(base: &Path, error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(base);
    match error.io_error() {
        Some(cause) if path.is_symlink() => broken_link(path, cause),
        Some(cause) => Error::failed(format!("cannot read {}: {cause}", shown(path))),
        None => broken_link(path, &std::io::Error::from_raw_os_error(libc::ELOOP)),
    }
}
