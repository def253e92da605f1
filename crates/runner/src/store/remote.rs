//! A shared cache: a store's `format`, `objects/` and `records/` in a bucket.
//!
//! A record is published after its objects, nothing sound is replaced, and every byte is hashed on
//! its way in or out. A job that is not deterministic can have several results for one key:
//! `records/` holds the first, and `results/` holds each under a name that a lock file can work out.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use rayon::prelude::*;
use repro_bucket::Bucket;
use serde::Serialize;

use super::{
    Content, Contents, Digest, Entry, FORMAT, MAX_METADATA_BYTES, Record, Snapshot, Store, Stored,
    UnlessDamaged, fanned_out, name_below, record,
};
use crate::error::IoContext;
use crate::{Error, RelPath, Result, files, signals};

const PARALLEL_TRANSFERS: usize = 16;

pub(crate) struct Remote {
    bucket: Bucket,
    store: Store,
    /// Go by what is remembered, and contact nothing.
    offline: bool,
    checked: OnceLock<Result<()>>,
    /// By name, so that no question is asked twice.
    records: Mutex<HashMap<String, Option<Stored>>>,
    /// Held while an object moves, so that jobs that share it move it once.
    moving: Mutex<HashMap<Digest, Arc<Mutex<()>>>>,
    traffic: Mutex<Traffic>,
}

/// The objects that were transferred.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Traffic {
    pub files: usize,
    pub bytes: u64,
}

/// An object to transfer.
pub(crate) struct Item {
    /// Its place in the project.
    pub name: RelPath,
    pub digest: Digest,
    pub size: Option<u64>,
}

impl Item {
    pub fn files(base: &RelPath, snapshot: &Snapshot) -> impl Iterator<Item = Self> {
        snapshot.files().map(|(inner, blob)| Self {
            name: name_below(base, inner),
            digest: blob.digest,
            size: Some(blob.size),
        })
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.bucket.fmt(f)
    }
}

fn result_name(key: &Digest, outs: &Contents) -> String {
    let bytes = serde_json::to_vec(&(key, outs)).expect("outs have a JSON form");
    fanned_out("results", &Digest::of(&bytes))
}

impl Remote {
    pub fn new(url: &str, base: &Path, store: &Store, offline: bool) -> Result<Self> {
        let bucket = Bucket::new(url, base, || signals::interruption().is_some())
            .map_err(|error| Error::invalid(format!("the remote {error}")))?;
        Ok(Self {
            bucket,
            store: store.clone(),
            offline,
            checked: OnceLock::new(),
            records: Mutex::default(),
            moving: Mutex::default(),
            traffic: Mutex::default(),
        })
    }

    /// Maps `items` in order. Nested calls share one limit on transfers.
    pub fn in_parallel<T: Sync, U: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> U + Sync + Send,
    ) -> Vec<U> {
        static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(PARALLEL_TRANSFERS);
            pool.build().expect("threads can be started")
        });
        match items {
            [] | [_] => items.iter().map(work).collect(),
            _ => POOL.install(|| items.par_iter().with_max_len(1).map(work).collect()),
        }
    }

    pub fn traffic(&self) -> Traffic {
        *self.traffic.lock().unwrap()
    }

    fn count(&self, bytes: u64) {
        let traffic = &mut *self.traffic.lock().unwrap();
        (traffic.files, traffic.bytes) = (traffic.files + 1, traffic.bytes + bytes);
    }

    fn failure(&self, action: &str) -> impl Fn(io::Error) -> Error {
        move |cause| Error::failed(format!("cannot {action} {self}: {cause}"))
    }

    fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let read = || {
            let Some(download) = self.bucket.download(name)? else { return Ok(None) };
            let mut bytes = Vec::new();
            download.take(MAX_METADATA_BYTES).read_to_end(&mut bytes).map(|_| Some(bytes))
        };
        read().map_err(self.failure("read from"))
    }

    /// Whether the bucket holds a cache.
    fn exists(&self) -> Result<bool> {
        let Some(bytes) = self.read("format")? else { return Ok(false) };
        match String::from_utf8_lossy(&bytes).trim().parse() {
            Ok(found) if found > FORMAT => Err(Error::newer_format(self, found, FORMAT)),
            Ok(_) => Ok(true),
            Err(_) => Err(Error::failed(format!("{self} has a file `format` that is not repro's"))),
        }
    }

    /// A remote that is not there is never taken for an empty one, which would run everything again.
    pub fn check(&self) -> Result<()> {
        let check = || match self.exists() {
            Ok(true) => self.store.create(),
            Ok(false) => Err(Error::failed(format!("there is no shared cache at {self}"))
                .hint("`repro push` creates it, and `--remote ''` does without one")),
            Err(error) if error.hint.is_some() => Err(error),
            Err(error) => Err(error
                .hint("`--offline` goes on without it, and executes what has not been seen there")),
        };
        match self.offline {
            true => Err(Error::failed(format!("it is in {self}, and this run is offline"))),
            false => self.checked.get_or_init(check).clone(),
        }
    }

    pub fn create(&self) -> Result<()> {
        // Listed before the format is read, since another push may be creating the cache.
        let others = self.bucket.folder().map(files::children).transpose()?.unwrap_or_default();
        if self.exists()? {
            return Ok(());
        }
        let is_foreign = |entry: &&PathBuf| {
            let name = entry.file_name().unwrap_or_default().to_string_lossy();
            !(name.starts_with('.') || name.starts_with("format#") || name == "lost+found")
        };
        if let Some(entry) = others.iter().find(is_foreign) {
            return Err(Error::invalid(format!(
                "{self} is not a shared cache: it holds {}",
                crate::shown(entry)
            ))
            .hint("name a new or empty folder"));
        }
        (self.bucket.folder().map_or(Ok(()), std::fs::create_dir_all))
            .and_then(|()| self.bucket.put("format", format!("{FORMAT}\n").into()))
            .map_err(self.failure("write to"))
    }

    fn read_record(&self, name: &str, key: &Digest) -> Result<Option<Stored>> {
        let parse = |bytes: Vec<u8>| Stored::parse(&bytes, key, || format!("{self}/{name}"));
        self.read(name)?.map(parse).transpose()
    }

    /// The first result that was pushed for `key`.
    pub fn record(&self, key: &Digest) -> Result<Option<Stored>> {
        self.learn(&fanned_out("records", key), key)
    }

    /// Whether the remote has the entry's very outputs, under its key or one that they were kept
    /// from. If so, the store has their listings.
    pub fn has(&self, entry: &Entry) -> Result<bool> {
        let outs = &*entry.outs;
        let kept = entry.unverified().into_iter().flat_map(|record| record.kept);
        let keys: Vec<Digest> = kept.map(|keep| keep.from).chain([entry.key]).rev().collect();
        let is_listed = |&content: &Content| {
            !matches!(content, Content::Directory(_)) || self.store.snapshot(content).is_ok()
        };
        let was_seen = |key| self.memory().join(result_name(key, outs)).exists();
        if keys.iter().any(was_seen) && outs.values().all(is_listed) {
            return Ok(true);
        }
        let is_it = |found: Option<Stored>| found.is_some_and(|found| found.record.outs == *outs);
        for key in &keys {
            if is_it(self.record(key)?) || is_it(self.learn(&result_name(key, outs), key)?) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Holds an empty file for each result that was seen in this remote.
    fn memory(&self) -> PathBuf {
        self.store
            .path(&format!("remotes/{}", Digest::of(self.bucket.identity().as_bytes()).short()))
    }

    /// Reads a record, and takes it and its listings into the store.
    fn learn(&self, name: &str, key: &Digest) -> Result<Option<Stored>> {
        if self.offline {
            return Ok(None);
        }
        if let Some(known) = self.records.lock().unwrap().get(name) {
            return Ok(known.clone());
        }
        self.check()?;
        let found = self.read_record(name, key).map_err(|error| match error.kind {
            crate::ErrorKind::Damaged => self.lost(&error.message),
            _ => error,
        })?;
        if let Some(stored @ Stored { record, .. }) = &found {
            self.take_listings(record)?;
            if !self.store.record_path(key).exists() {
                self.store.put_record(stored)?;
            }
            let mark = self.memory().join(result_name(key, &record.outs));
            files::with_parent(&mark, || File::create(&mark)).cannot("write", &mark)?;
        }
        self.records.lock().unwrap().insert(name.to_owned(), found.clone());
        Ok(found)
    }

    fn take_listings(&self, record: &Record) -> Result<()> {
        record.outs.iter().try_for_each(|(out, &content)| match (content, record.listing(out)) {
            (_, Some(listing)) => self.store.put_listing(&listing),
            (Content::Directory(digest), None) => {
                self.download_one(&Item { name: out.clone(), digest, size: None }).map(drop)
            }
            _ => Ok(()),
        })
    }

    /// Never `Damaged`, which would quietly execute the job: it may have taken days.
    fn lost(&self, what: &str) -> Error {
        // The remote may have been emptied, so the next run asks again.
        let _ = files::remove(&self.memory());
        Error::failed(what).hint(
            "`repro push --verify` repairs it, on a machine that has the result or has made it again \
             with `repro run --force`",
        )
    }

    fn alone<T>(&self, digest: &Digest, work: impl FnOnce() -> T) -> T {
        let lock = self.moving.lock().unwrap().entry(*digest).or_default().clone();
        let _held = lock.lock().unwrap();
        work()
    }

    /// Takes into the store those that it lacks. Says whether that was all of them.
    pub fn download(&self, items: &[Item]) -> Result<bool> {
        let downloaded = self.in_parallel(items, |item| self.download_one(item));
        downloaded.into_iter().try_fold(true, |all, one| Ok(one? && all))
    }

    fn download_one(&self, item: &Item) -> Result<bool> {
        let Item { name, digest, size } = item;
        self.alone(digest, || {
            if self.store.holds_file(digest, *size) {
                return Ok(false);
            }
            let downloading =
                |error: Error| error.context(format_args!("cannot download `{name}`"));
            self.check().map_err(downloading)?;
            let download = self.bucket.download(&fanned_out("objects", digest));
            let mut download =
                (download.map_err(self.failure("read from")).map_err(downloading)?)
                    .ok_or_else(|| self.lost(&format!("`{name}` is missing from {self}")))?;
            let fits = size.is_none_or(|size| size == download.size);
            let stored =
                if fits { self.store.put_stream(&mut download, digest) } else { Ok(false) };
            let cause = |error| download.failure.take().map_or(error, Error::failed);
            if !stored.map_err(cause).map_err(downloading)? {
                return Err(self.lost(&format!("the copy of `{name}` in {self} is damaged")));
            }
            self.count(download.size);
            Ok(true)
        })
    }

    /// A result is whole without its log, so this may fail unseen.
    pub fn download_log(&self, key: &Digest) {
        if let Ok(Some(Stored { log: Some(digest), .. })) = self.store.record(key)
            && !self.store.object_path(&digest).exists()
            && self.check().is_ok()
            && let Ok(Some(mut download)) = self.bucket.download(&fanned_out("objects", &digest))
        {
            let _ = self.store.put_stream(&mut download, &digest);
        }
    }

    fn holds(&self, item: &Item, verify: bool) -> io::Result<bool> {
        let name = fanned_out("objects", &item.digest);
        if verify {
            let Some(mut download) = self.bucket.download(&name)? else { return Ok(false) };
            return Ok(Digest::copy(&mut download, &mut io::sink())? == item.digest);
        }
        let size =
            item.size.or_else(|| Some(self.store.object_path(&item.digest).metadata().ok()?.len()));
        Ok(self.bucket.size(&name)?.is_some_and(|found| size.is_none_or(|size| size == found)))
    }

    /// Whether all of a record's files are in the remote, and sound.
    fn is_whole(&self, record: &Record) -> Result<bool> {
        if self.take_listings(record).is_err() {
            return Ok(false);
        }
        for (out, &content) in &record.outs {
            let items = match content {
                Content::Directory(_) => Item::files(out, &self.store.snapshot(content)?).collect(),
                _ => vec![Item { name: out.clone(), digest: content.digest(), size: None }],
            };
            for item in &items {
                if !self.holds(item, true).map_err(self.failure("read from"))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Sends an object from the store or else from `tree`, unless the remote has it. With `verify`,
    /// its copy there is hashed. Says whether the remote has it now.
    pub fn upload(&self, item: &Item, tree: &Path, verify: bool) -> Result<bool> {
        let (name, object) =
            (fanned_out("objects", &item.digest), self.store.object_path(&item.digest));
        let send = |path: &Path| {
            let Some(size) =
                path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len())
            else {
                return Ok(false);
            };
            let mut upload = self.bucket.upload(&name, size);
            let is_sound = Digest::copy(&mut File::open(path)?, &mut upload)? == item.digest;
            if is_sound {
                upload.finish()?;
                self.count(size);
            }
            io::Result::Ok(is_sound)
        };
        self.alone(&item.digest, || {
            Ok(self.holds(item, verify)? || send(&object)? || send(&tree.join(&item.name))?)
        })
        .map_err(self.failure(&format!("send `{}` to", item.name)))
    }

    /// Whether the remote has a sound record of these outputs just now.
    pub fn is_published(&self, key: &Digest, outs: &Contents) -> Result<bool> {
        Ok(self.read_record(&result_name(key, outs), key).unless_damaged()?.flatten().is_some())
    }

    /// To be called once the remote has the record's objects. With `verify`, it takes the place
    /// of a first result that has lost files. Says whether it was new there.
    pub fn publish(&self, stored: &Stored, verify: bool) -> Result<bool> {
        let (key, mut is_new) = (&stored.record.key, false);
        for name in [result_name(key, &stored.record.outs), fanned_out("records", key)] {
            let is_taken = match self.read_record(&name, key).unless_damaged()?.flatten() {
                Some(Stored { record, .. }) if verify && record.outs != stored.record.outs => {
                    self.is_whole(&record)?
                }
                other => other.is_some(),
            };
            if !is_taken {
                self.bucket
                    .put(&name, record::seal(stored).into())
                    .map_err(self.failure("write to"))?;
                is_new = true;
            }
        }
        Ok(is_new)
    }
}
