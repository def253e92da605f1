//! `.repro/`: objects by digest and records by key. Knows nothing of scheduling.
//!
//! An output gets its name only after its bytes are synced, and a record is written after its
//! objects. Even so, nothing is served on trust: bytes are hashed on their way out.

mod digest;
mod loan;
mod lockfile;
mod memo;
mod record;
mod remote;
mod snapshot;

use std::ffi::OsString;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use self::digest::{Content, Digest};
pub(crate) use self::loan::{Condition, LARGE, Loan};
pub(crate) use self::lockfile::LockFile;
pub(crate) use self::memo::{Answer, Memo, Stamp};
pub use self::record::{Contents, Keep, Manifest, Origin, Record};
pub(crate) use self::record::{Entry, Stored};
pub use self::remote::Traffic;
pub(crate) use self::remote::{Item, Remote};
pub(crate) use self::snapshot::{Blob, Links, Snapshot, below, name_below};
use crate::error::IoContext;
use crate::files::{self, FileLock, if_present, with_parent};
use crate::path::STORE_DIR;
use crate::{Error, Result, shown};

const FORMAT: u32 = 1;
/// Limit on a record or a directory listing, which are read whole.
const MAX_METADATA_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub(crate) struct Store {
    directory: PathBuf,
}

impl Store {
    /// Writes nothing. A store that does not exist reads as an empty one.
    pub fn open(root: &Path) -> Result<Self> {
        let store = Self { directory: root.join(STORE_DIR) };
        // Listed before the format is read, since another run may be creating the store.
        let entries = files::children(&store.directory)?;
        let path = store.path("format");
        let text = if_present(fs::read_to_string(&path)).cannot("read", &path)?;
        // Clean-ups delete from the store, so it must not be, or lead to, someone's own files.
        let is_foreign = |entry: &&PathBuf| {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            entry.is_symlink() || (text.is_none() && !name.starts_with('.') && name != "lost+found")
        };
        if let Some(entry) = entries.iter().find(is_foreign) {
            return Err(Error::invalid(format!(
                "{STORE_DIR} is not a store: it holds {}",
                shown(entry)
            ))
            .hint("let .repro be missing, or an empty directory, or a link to one"));
        }
        match text.map_or(Ok(FORMAT), |text| text.trim().parse()) {
            Ok(found) if found > FORMAT => Err(Error::newer_format(STORE_DIR, found, FORMAT)),
            Ok(_) => Ok(store),
            Err(_) => Err(Error::failed(format!("{} holds no format number", shown(&path)))),
        }
    }

    pub fn exists(&self) -> bool {
        self.path("format").exists()
    }

    /// Whether the project at `root` has this store. Projects share one by linking `.repro`.
    pub fn is_used_by(&self, root: &Path) -> bool {
        root.join(STORE_DIR).canonicalize().ok() == self.directory.canonicalize().ok()
    }

    /// The projects that have used this store, each with the file that says so, if one does.
    pub fn projects(&self) -> Result<Vec<(PathBuf, Option<PathBuf>)>> {
        let real = self.directory.canonicalize().ok();
        let owner = real.as_deref().and_then(Path::parent).filter(|root| self.is_used_by(root));
        let mut projects = Vec::from_iter(owner.map(|root| (root.to_owned(), None)));
        for note in files::children(&self.path("projects"))? {
            let root = OsString::from_vec(fs::read(&note).cannot("read", &note)?);
            projects.push((root.into(), Some(note)));
        }
        Ok(projects)
    }

    /// To be called before anything else is written.
    pub fn create(&self) -> Result<()> {
        if !self.exists() {
            replace(&self.directory, &self.path("format"), true, |file| {
                writeln!(file, "{FORMAT}")
            })?;
        }
        if !self.path(".gitignore").exists() {
            self.replace(&self.path(".gitignore"), false, |file| writeln!(file, "*"))?;
        }
        if let Some(root) = self.directory.parent().filter(|_| self.directory.is_symlink()) {
            let root = root.as_os_str().as_encoded_bytes();
            let note = self.path(&format!("projects/{}", Digest::of(root).short()));
            self.replace(&note, true, |file| file.write_all(root))?;
        }
        Ok(())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Held for moments, around each change to the working tree or a lock file.
    pub fn lock_tree(&self) -> Result<FileLock> {
        FileLock::exclusive(&self.path("tree.lock"))
    }

    pub fn object_path(&self, digest: &Digest) -> PathBuf {
        self.path(&fanned_out("objects", digest))
    }

    pub fn record_path(&self, key: &Digest) -> PathBuf {
        self.path(&fanned_out("records", key))
    }

    /// Every object or record: `kind` is `objects` or `records`.
    pub fn all(&self, kind: &str) -> Result<Vec<(Digest, PathBuf)>> {
        let mut found = Vec::new();
        for group in files::children(&self.path(kind))?.iter().filter(|group| group.is_dir()) {
            let named = |path: PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, path));
            found.extend(files::children(group)?.into_iter().filter_map(named));
        }
        Ok(found)
    }

    fn replace(
        &self,
        path: &Path,
        sync: bool,
        write: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> Result<()> {
        replace(&self.path("tmp"), path, sync, write)
    }

    /// `Damaged` if the record is there but cannot be believed.
    pub fn record(&self, key: &Digest) -> Result<Option<Stored>> {
        let path = self.record_path(key);
        read_whole(&path)?.map(|bytes| Stored::parse(&bytes, key, || shown(&path))).transpose()
    }

    /// Like [`Store::record`], for callers that can make the result again.
    pub fn usable_record(&self, key: &Digest) -> Result<Option<Stored>> {
        Ok(self.record(key).unless_damaged()?.flatten())
    }

    pub fn put_record(&self, stored: &Stored) -> Result<()> {
        let line = record::seal(stored);
        self.replace(&self.record_path(&stored.record.key), true, |f| f.write_all(line.as_bytes()))
    }

    /// `Damaged` if the store lacks the file or the listing.
    pub fn snapshot(&self, content: Content) -> Result<Snapshot> {
        let (digest, path) = (content.digest(), self.object_path(&content.digest()));
        if let Content::Directory(_) = content {
            let bytes = read_whole(&path)?.filter(|bytes| Digest::of(&bytes[..]) == digest);
            let listing = bytes.and_then(|bytes| serde_json::from_slice(&bytes).ok());
            return listing.map(Snapshot::Directory).ok_or_else(|| bad_object(&path));
        }
        let size = path.metadata().map_err(|_| bad_object(&path))?.len();
        Ok(Snapshot::File(Blob {
            digest,
            size,
            executable: content == Content::Executable(digest),
        }))
    }

    /// Whether all of `content` is here. Small files are hashed; large ones only on use.
    pub fn holds(&self, content: Content) -> bool {
        let holds = |blob: &Blob| self.holds_file(&blob.digest, Some(blob.size));
        self.snapshot(content).is_ok_and(|snapshot| snapshot.files().all(|(_, blob)| holds(blob)))
    }

    fn holds_file(&self, digest: &Digest, size: Option<u64>) -> bool {
        self.object_path(digest).metadata().is_ok_and(|file| {
            size.is_none_or(|size| size == file.len())
                && (file.len() >= LARGE || self.verify(digest) == Some(true))
        })
    }

    /// A small file's bytes, from the store or else from `path`, if either has them.
    pub fn read(&self, digest: &Digest, path: &Path, limit: u64) -> Option<Vec<u8>> {
        let read = |path: &Path| {
            path.metadata().ok().filter(|file| file.is_file() && file.len() <= limit)?;
            fs::read(path).ok().filter(|bytes| Digest::of(bytes) == *digest)
        };
        read(&self.object_path(digest)).or_else(|| read(path))
    }

    /// Whether an object matches its digest. `None` if it is not here.
    pub fn verify(&self, digest: &Digest) -> Option<bool> {
        match if_present(Digest::of_file(&self.object_path(digest))) {
            Ok(found) => Some(found? == *digest),
            Err(_) => Some(false),
        }
    }

    /// Removes an object that turned out to be damaged, and says so.
    pub fn evict(&self, digest: &Digest) -> Error {
        let path = self.object_path(digest);
        let _ = fs::remove_file(&path);
        bad_object(&path)
    }

    /// Takes in what a job wrote at `path`, which must lie in `work`. The files are linked, so
    /// this needs no space, and can be done again after a crash.
    pub fn take(&self, work: &Path, path: &Path) -> Result<Option<Snapshot>> {
        let take = |_: Option<&_>, file: &Path, metadata: &Metadata| {
            // A file with another name could still be written to through it.
            let behind_link = file.ancestors().take_while(|p| *p != work).any(Path::is_symlink);
            match metadata.nlink() > 1 || behind_link {
                true => self.put_copy(file, None),
                false => self.put_link(file, metadata),
            }
        };
        let snapshot = Snapshot::read(path, Links::Follow, |_| false, take)?;
        snapshot.as_ref().map(|snapshot| self.put_listing(snapshot)).transpose()?;
        Ok(snapshot)
    }

    fn put_link(&self, path: &Path, metadata: &Metadata) -> Result<Digest> {
        let read = || {
            let file = File::open(path)?;
            let hash = || Digest::copy(&mut &file, &mut io::sink());
            if metadata.len() < LARGE {
                return file.sync_data().and_then(|()| hash());
            }
            std::thread::scope(|scope| {
                let syncing = scope.spawn(|| file.sync_data());
                let digest = hash();
                syncing.join().expect("syncing does not panic").and(digest)
            })
        };
        let digest = read().cannot("store", path)?;
        if !self.make_way(&digest) {
            return Ok(digest);
        }
        let object = self.object_path(&digest);
        let _ = fs::set_permissions(path, Permissions::from_mode(metadata.mode() & 0o555));
        match with_parent(&object, || fs::hard_link(path, &object)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                self.put_copy(path, Some(digest))
            }
            _ => Ok(digest),
        }
    }

    /// Whether an object still has to be written. Removes a damaged one.
    fn make_way(&self, digest: &Digest) -> bool {
        match self.verify(digest) {
            Some(true) => false,
            Some(false) => {
                self.evict(digest);
                true
            }
            None => true,
        }
    }

    /// Copies a file in. `Damaged` if it is missing or not the one `expected`.
    pub fn put_copy(&self, path: &Path, expected: Option<Digest>) -> Result<Digest> {
        let changed = || Error::damaged(format!("{} does not match its hash", shown(path)));
        let digest = expected.map_or_else(|| Digest::of_file(path).cannot("read", path), Ok)?;
        let mut file = if_present(File::open(path)).cannot("read", path)?.ok_or_else(changed)?;
        self.put_stream(&mut file, &digest)?.then_some(digest).ok_or_else(changed)
    }

    /// Says whether the bytes were those of `digest`. Otherwise they are not kept.
    fn put_stream(&self, from: &mut impl Read, digest: &Digest) -> Result<bool> {
        let mut matched = true;
        let copied = self.replace(&self.object_path(digest), true, |draft| {
            matched = Digest::copy(from, draft)? == *digest;
            let _ = draft.set_permissions(Permissions::from_mode(draft.metadata()?.mode() & 0o444));
            if matched { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
        });
        if matched { copied.map(|()| true) } else { Ok(false) }
    }

    /// Copies in what the store lacks of a snapshot of `path`.
    pub fn put_copies(&self, path: &Path, snapshot: &Snapshot) -> Result<()> {
        for (inner, blob) in snapshot.files().filter(|(_, blob)| self.make_way(&blob.digest)) {
            self.put_copy(&below(path, inner), Some(blob.digest))?;
        }
        self.put_listing(snapshot)
    }

    pub fn put_listing(&self, snapshot: &Snapshot) -> Result<()> {
        let Snapshot::Directory(listing) = snapshot else { return Ok(()) };
        let bytes = snapshot::encode(listing);
        let digest = Digest::of(&bytes);
        if self.make_way(&digest) {
            self.replace(&self.object_path(&digest), true, |file| file.write_all(&bytes))?;
        }
        Ok(())
    }

    /// Makes the names of a record and its objects survive a power cut.
    pub fn sync_names(&self, record: &Record) -> Result<()> {
        let mut paths = vec![self.record_path(&record.key)];
        for &content in record.outs.values() {
            let snapshot = self.snapshot(content)?;
            let digests = snapshot.files().map(|(_, blob)| blob.digest).chain([content.digest()]);
            paths.extend(digests.map(|digest| self.object_path(&digest)));
        }
        paths.sort();
        paths.dedup_by(|a, b| a.parent() == b.parent());
        paths.extend([self.path("objects/x"), self.path("records/x")]);
        paths.iter().rev().for_each(|path| files::sync_parent(path));
        Ok(())
    }
}

/// The name of an object or a record, in a store and in a remote.
fn fanned_out(kind: &str, digest: &Digest) -> String {
    let hex = digest.to_string();
    format!("{kind}/{}/{hex}", &hex[..2])
}

/// Writes a file under a temporary name in `directory`, then renames it to `path`.
pub(crate) fn replace(
    directory: &Path,
    path: &Path,
    sync: bool,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> Result<()> {
    let replace = || {
        let mut builder = tempfile::Builder::new();
        builder.permissions(Permissions::from_mode(0o666));
        let mut draft = with_parent(&directory.join("x"), || builder.tempfile_in(directory))?;
        write(draft.as_file_mut())?;
        if sync {
            draft.as_file().sync_data()?;
        }
        with_parent(path, || fs::rename(draft.path(), path))?;
        draft.disable_cleanup(true);
        Ok(())
    };
    replace().cannot("write", path)
}

fn bad_object(path: &Path) -> Error {
    Error::damaged(format!("the stored file {} is missing or damaged", shown(path)))
}

fn read_whole(path: &Path) -> Result<Option<Vec<u8>>> {
    match if_present(path.metadata()).cannot("read", path)? {
        Some(metadata) if metadata.len() > MAX_METADATA_BYTES || !metadata.is_file() => {
            Err(bad_object(path))
        }
        Some(_) => if_present(fs::read(path)).cannot("read", path),
        None => Ok(None),
    }
}

/// Creates `path`, and its parents, with the modes that a new file would get.
pub(crate) fn create_for(executable: bool, path: &Path) -> Result<File> {
    let mode = if executable { 0o777 } else { 0o666 };
    let create = || File::options().write(true).create_new(true).mode(mode).open(path);
    with_parent(path, create).cannot("write", path)
}

/// Copies `from` to the new file `to`. `None`, and no file, if `from` is not that blob.
pub(crate) fn copy_checked(from: &Path, blob: &Blob, to: &Path) -> Result<Option<File>> {
    let Some(mut source) = if_present(File::open(from)).cannot("read", from)? else {
        return Ok(None);
    };
    let mut file = create_for(blob.executable, to)?;
    if Digest::copy(&mut source, &mut file).cannot("write", to)? == blob.digest {
        return Ok(Some(file));
    }
    files::remove(to).map(|()| None)
}

pub(crate) trait UnlessDamaged<T> {
    /// Turns a `Damaged` error into `None`.
    fn unless_damaged(self) -> Result<Option<T>>;
}

impl<T> UnlessDamaged<T> for Result<T> {
    fn unless_damaged(self) -> Result<Option<T>> {
        match self {
            Err(error) if error.kind == crate::ErrorKind::Damaged => {
                tracing::debug!(%error, "passing over damaged data");
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
