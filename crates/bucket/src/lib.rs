//! Named streams of bytes in a folder or in S3-compatible storage, behind a blocking interface.
//!
//! A name appears only once all its bytes are there. Nothing is contacted before the first call,
//! and no error holds a credential.

mod s3;
mod streams;

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;
use std::{fmt, io};

use object_store::local::LocalFileSystem;
use object_store::{ObjectStore, ObjectStoreExt};
use tokio::runtime::Runtime;

pub use self::streams::{Download, Upload};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    builder.worker_threads(cores.min(8)).enable_all().build().expect("threads can be started")
});

pub struct Bucket {
    place: Place,
    /// Asked while waiting; a yes ends the call with an error.
    should_stop: fn() -> bool,
    reader: OnceLock<Arc<dyn ObjectStore>>,
    writer: OnceLock<Arc<dyn ObjectStore>>,
}

enum Place {
    Folder(PathBuf),
    S3(s3::Address),
}

#[derive(Clone, Copy)]
enum Use {
    Reading,
    Writing,
}

impl Bucket {
    /// `url` is `s3://BUCKET/PREFIX`, a `file://` URL, or a folder's path from `base`. The error
    /// completes a sentence about it, and does not repeat it, since it may hold a password.
    pub fn new(url: &str, base: &Path, should_stop: fn() -> bool) -> Result<Self, String> {
        let place = match url.split_once("://") {
            Some(("s3", rest)) => Place::S3(s3::Address::new(rest)?),
            Some(("file", _)) => {
                let path = url::Url::parse(url).ok().and_then(|url| url.to_file_path().ok());
                Place::Folder(path.ok_or("must be written file:///PATH")?)
            }
            // Such as `host:path`, or `s3:/bucket`.
            _ if url.split('/').next().is_some_and(|first| first.contains(':')) => {
                return Err("must be a folder or s3://BUCKET/PREFIX; a server's address goes in AWS_ENDPOINT_URL".into());
            }
            _ => Place::Folder(match url.strip_prefix("~/").zip(std::env::home_dir()) {
                Some((rest, home)) => home.join(rest),
                None => base.join(url).components().collect(),
            }),
        };
        Ok(Self { place, should_stop, reader: OnceLock::new(), writer: OnceLock::new() })
    }

    /// Differs between any two places.
    pub fn identity(&self) -> String {
        match &self.place {
            Place::Folder(_) => self.to_string(),
            Place::S3(_) => format!("{self} {}", s3::endpoint().unwrap_or_default()),
        }
    }

    /// Nothing can be put in a folder until it is there.
    pub fn folder(&self) -> Option<&Path> {
        match &self.place {
            Place::Folder(path) => Some(path),
            Place::S3(_) => None,
        }
    }

    pub fn size(&self, name: &str) -> io::Result<Option<u64>> {
        let head = || self.wait(self.store(Use::Reading)?.head(&name.into()));
        Ok(if_present(head())?.map(|found| found.size))
    }

    pub fn download(&self, name: &str) -> io::Result<Option<Download<'_>>> {
        let get = || self.wait(self.store(Use::Reading)?.get(&name.into()));
        Ok(if_present(get())?.map(|found| Download::new(self, found)))
    }

    pub fn put(&self, name: &str, bytes: Vec<u8>) -> io::Result<()> {
        self.wait(self.store(Use::Writing)?.put(&name.into(), bytes.into())).map(drop)
    }

    /// `size` decides only the size of the parts.
    pub fn upload(&self, name: &str, size: u64) -> Upload<'_> {
        Upload::new(self, name, size)
    }

    fn store(&self, purpose: Use) -> io::Result<&Arc<dyn ObjectStore>> {
        let slot = match purpose {
            Use::Reading => &self.reader,
            Use::Writing => &self.writer,
        };
        if let Some(store) = slot.get() {
            return Ok(store);
        }
        let store = match &self.place {
            Place::Folder(path) => {
                let folder = LocalFileSystem::new_with_prefix(path.canonicalize()?);
                Arc::new(folder.map_err(io_error)?.with_fsync(true))
            }
            Place::S3(address) => address.connect(purpose).map_err(io_error)?,
        };
        Ok(slot.get_or_init(|| store))
    }

    fn wait<T>(&self, work: impl Future<Output = object_store::Result<T>>) -> io::Result<T> {
        RUNTIME.block_on(async {
            let mut work = pin!(work);
            while !(self.should_stop)() {
                if let Ok(done) = tokio::time::timeout(Duration::from_millis(100), &mut work).await
                {
                    return done.map_err(io_error);
                }
            }
            Err(io::Error::other("interrupted"))
        })
    }
}

impl fmt::Display for Bucket {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Place::Folder(path) => path.display().fmt(f),
            Place::S3(address) => address.fmt(f),
        }
    }
}

fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

fn io_error(error: object_store::Error) -> io::Error {
    let mut text = error.to_string();
    let causes = std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    if let Some(root) = causes.last().map(ToString::to_string).filter(|root| !text.contains(root)) {
        text += &format!(": {root}");
    }
    let text = s3::without_credentials(&text);
    match error {
        object_store::Error::NotFound { .. } => io::Error::new(io::ErrorKind::NotFound, text),
        object_store::Error::PermissionDenied { .. }
        | object_store::Error::Unauthenticated { .. } => io::Error::other(format!(
            "access was refused; are AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY right? ({text})"
        )),
        _ => io::Error::other(text),
    }
}
