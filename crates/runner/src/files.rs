//! File-system steps that several modules share: copying, removal, listing and advisory locks.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::error::IoContext;
use crate::{Error, RelPath, Result};

/// Turns "no such file" into `None`.
pub(crate) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

/// Runs `create`, and once more after making `path`'s parent if that was missing.
pub(crate) fn with_parent<T>(
    path: &Path,
    mut create: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    match (create(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::NotFound => {
            fs::create_dir_all(parent)?;
            create()
        }
        (result, _) => result,
    }
}

/// Removes whatever is at `path`, if anything. Never follows a link.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let Some(metadata) = if_present(path.symlink_metadata()).cannot("read", path)? else {
        return Ok(());
    };
    let removed = if metadata.is_dir() {
        fs::remove_dir_all(path).or_else(|_| {
            make_writable(path);
            fs::remove_dir_all(path)
        })
    } else {
        fs::remove_file(path)
    };
    if_present(removed).map(drop).cannot("remove", path)
}

/// Jobs may leave read-only directories, which cannot be emptied as they are.
fn make_writable(directory: &Path) {
    let _ = fs::set_permissions(directory, Permissions::from_mode(0o700));
    for child in children(directory).unwrap_or_default() {
        if child.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            make_writable(&child);
        }
    }
}

/// What a directory holds, sorted. A missing directory holds nothing.
pub(crate) fn children(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries = if_present(fs::read_dir(directory)).cannot("list", directory)?;
    let paths = entries.into_iter().flatten().map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>().cannot("list", directory)?;
    paths.sort();
    Ok(paths)
}

/// Copies a synced file in the kernel, which shares the blocks where the file system can.
pub(crate) fn copy(from: &File, to: &mut File) -> io::Result<()> {
    const CHUNK: u64 = 8 << 20;
    const HUGE: u64 = 256 << 20;
    if from.metadata()?.len() < HUGE {
        return io::copy(&mut &*from, to).map(drop);
    }
    // A huge file gives its cached pages to its copy: twice the pages would take twice as long.
    let mut copied = 0;
    while let length @ 1.. = io::copy(&mut from.take(CHUNK), to)? {
        #[cfg(target_os = "linux")]
        // SAFETY: advice about an open descriptor; no memory is involved.
        unsafe {
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(from);
            libc::posix_fadvise(descriptor, copied as _, length as _, libc::POSIX_FADV_DONTNEED);
        }
        copied += length;
    }
    Ok(())
}

pub(crate) fn sync_parent(path: &Path) {
    // Some file systems cannot sync a directory, and then there is nothing better to do.
    let _ = path.parent().map(|parent| File::open(parent).and_then(|parent| parent.sync_all()));
}

/// Refuses a path that lies behind a symbolic link: writing there could touch anything.
pub(crate) fn refuse_links_above(root: &Path, path: &RelPath) -> Result<()> {
    match path.parents().find(|parent| root.join(parent).is_symlink()) {
        None => Ok(()),
        Some(link) => Err(Error::invalid(format!(
            "`{path}` lies behind the symbolic link `{link}`, and repro never writes through one"
        ))
        .hint(format!("make `{link}` a directory; to use another disk, mount it there"))),
    }
}

/// An advisory lock. The kernel releases it when its process dies, so none is ever stale.
pub(crate) struct FileLock(pub File);

impl FileLock {
    pub fn exclusive(path: &Path) -> Result<Self> {
        let file = open_for_locking(path)?;
        file.lock().map_err(|error| no_locks(path, &error))?;
        Ok(Self(file))
    }

    pub fn shared(path: &Path) -> Result<Self> {
        let file = open_for_locking(path)?;
        file.lock_shared().map_err(|error| no_locks(path, &error))?;
        Ok(Self(file))
    }

    /// `None` if someone else holds the lock.
    pub fn try_exclusive(path: &Path) -> Result<Option<Self>> {
        let file = open_for_locking(path)?;
        Ok(try_lock(&file, path)?.then(|| Self(file)))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that is being spawned holds a copy for a moment.
        let _ = self.0.unlock();
    }
}

pub(crate) fn try_lock(file: &File, path: &Path) -> Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(no_locks(path, &error)),
    }
}

fn open_for_locking(path: &Path) -> Result<File> {
    let open = || File::options().read(true).write(true).create(true).truncate(false).open(path);
    with_parent(path, open).cannot("open", path)
}

fn no_locks(path: &Path, error: &io::Error) -> Error {
    Error::failed(format!("cannot lock {}: {error}", crate::shown(path))).hint(
        "repro needs file locks: mount this file system with them (NFS: `lock`, Lustre: `flock`), \
         or make `.repro` a symbolic link to a directory on a disk that has them",
    )
}
