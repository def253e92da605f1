//! One profile of a project on disk: its pipeline, lock file, store and working tree.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::nearest;
use crate::pipeline::{Job, JobId, Pipeline, Settings};
use crate::store::{
    Content, Entry, Links, LockFile, Memo, Remote, Snapshot, Store, UnlessDamaged, name_below,
};
use crate::{Error, PIPELINE_FILE, RelPath, Result};

pub struct Project {
    pub root: PathBuf,
    pub pipeline: Pipeline,
    pub(crate) store: Store,
    pub(crate) memo: Memo,
    /// As it was when the project was opened.
    pub(crate) lock: LockFile,
    pub(crate) remote: Option<Remote>,
    /// The jobs whose outs come into the working tree even if they have to be downloaded.
    wanted: HashSet<String>,
    foreign: OnceLock<Result<Foreign>>,
    listings: Mutex<HashMap<Content, Arc<Snapshot>>>,
}

/// The outputs in other profiles' lock files.
pub(crate) type Foreign = BTreeMap<RelPath, Vec<(String, Content)>>;

/// What the working tree holds where an output belongs.
pub(crate) enum Found {
    Nothing,
    Snapshot(Snapshot),
    /// A link, a device or the like, which repro cannot have made.
    Other,
}

impl Found {
    pub fn content(&self) -> Option<Content> {
        match self {
            Self::Snapshot(snapshot) => Some(snapshot.content()),
            _ => None,
        }
    }
}

/// The nearest directory from `start` up that holds a pipeline.
pub fn find_root(start: &Path) -> Result<PathBuf> {
    let root = start.ancestors().find(|directory| directory.join(PIPELINE_FILE).exists());
    root.map(Path::to_owned).ok_or_else(|| {
        Error::invalid(format!("no {PIPELINE_FILE} in {} or above it", start.display()))
            .hint("run repro inside a project, name one with -C, or start one with `repro init`")
    })
}

pub(crate) fn read_pipeline(root: &Path) -> Result<String> {
    repro_yaml::read(&root.join(PIPELINE_FILE))
        .map_err(|error| Error::invalid(format!("{PIPELINE_FILE}: {error}")))
}

impl Project {
    /// Reads the project, and writes nothing.
    pub fn open(root: &Path, settings: &Settings) -> Result<Self> {
        let pipeline = Pipeline::parse(&read_pipeline(root)?, settings)?;
        let store = Store::open(root)?;
        let lock = LockFile::load(root, &pipeline.profile)?.unwrap_or_default();
        Ok(Self {
            root: root.to_owned(),
            memo: Memo::load(&store),
            remote: None,
            wanted: HashSet::new(),
            foreign: OnceLock::new(),
            listings: Mutex::default(),
            pipeline,
            store,
            lock,
        })
    }

    /// Opens a profile with the `--set` overrides that its lock file records.
    pub fn open_as_locked(root: &Path, profile: Option<String>) -> Result<Self> {
        let project = Self::open(root, &Settings { profile: profile.clone(), overrides: vec![] })?;
        if project.lock.overrides.is_empty() {
            return Ok(project);
        }
        match Self::open(root, &Settings { profile, overrides: project.lock.overrides.clone() }) {
            // An override of a param that has since gone: the results will show as outdated.
            Err(error) if error.kind == crate::ErrorKind::Invalid => Ok(project),
            other => other,
        }
    }

    /// Uses the remote at `url`, or else the pipeline's, if it has one. An empty `url` is none, and
    /// a folder starts at `here`. Nothing is contacted yet.
    ///
    /// The `named` jobs' results are downloaded, as are those with `fetch` and those that no job reads.
    pub fn connect(
        &mut self,
        url: Option<&str>,
        here: &Path,
        offline: bool,
        named: &[JobId],
    ) -> Result<()> {
        let own = self.pipeline.remote.as_deref().map(|url| (url.trim(), &*self.root));
        let found = url.map(|url| (url.trim(), here)).or(own);
        let Some((url, base)) = found.filter(|(url, _)| !url.is_empty()) else { return Ok(()) };
        if self.select(&[url.to_owned()], base).is_ok() {
            return Err(Error::invalid(format!(
                "`{url}` names jobs or their outputs, not a remote"
            ))
            .hint("a remote is a folder of its own, or s3://BUCKET/PREFIX"));
        }
        self.remote = Some(Remote::new(url, base, &self.store, offline)?);
        let jobs = &self.pipeline.jobs;
        let read: HashSet<JobId> = jobs.iter().flat_map(|job| job.needs.iter().copied()).collect();
        let wanted = (0..jobs.len()).filter(|&id| jobs[id].fetch || !read.contains(&id));
        self.wanted = wanted.chain(named.iter().copied()).map(|id| jobs[id].name.clone()).collect();
        Ok(())
    }

    pub(crate) fn remote(&self) -> Result<&Remote> {
        self.remote.as_ref().ok_or_else(|| {
            Error::invalid("no remote is set")
                .hint("give a folder or s3://BUCKET/PREFIX here, in REPRO_REMOTE, or as `remote` in pipeline.yaml")
        })
    }

    pub(crate) fn wants(&self, job: &Job) -> bool {
        self.wanted.contains(&job.name)
    }

    /// The jobs that the targets name; all of them if there is none. Paths start at `here`.
    pub fn select(&self, targets: &[String], here: &Path) -> Result<Vec<JobId>> {
        let all = ["all".to_owned()];
        let mut jobs = Vec::new();
        for target in if targets.is_empty() { &all } else { targets } {
            let making = || {
                let jobs = self.pipeline.jobs_making(&self.path_from(here, target)?);
                (!jobs.is_empty()).then_some(jobs)
            };
            let named = self.pipeline.jobs_named(target)?.or_else(making);
            jobs.extend(named.ok_or_else(|| self.unknown_target(target))?);
        }
        jobs.sort_unstable();
        jobs.dedup();
        Ok(jobs)
    }

    fn unknown_target(&self, target: &str) -> Error {
        let error = Error::invalid(format!("`{target}` is not a stage, a job or an output"));
        match nearest(target, self.pipeline.producers.keys().map(RelPath::as_str)) {
            Some(path) => error.suggest(target, [path]),
            None => {
                let stage = target.split('@').next().unwrap_or(target);
                error.suggest(stage, self.pipeline.stage_names().chain(["all"]))
            }
        }
    }

    /// The project path that someone in the directory `here` means by `text`.
    pub(crate) fn path_from(&self, here: &Path, text: &str) -> Option<RelPath> {
        let mut path = PathBuf::new();
        for part in here.join(text).components() {
            match part {
                std::path::Component::ParentDir => drop(path.pop()),
                part => path.push(part),
            }
        }
        RelPath::new(path.strip_prefix(&self.root).ok()?.to_str()?).ok()
    }

    /// The lock file's entry for a job, unless it was edited.
    pub(crate) fn entry(&self, job: &Job) -> Option<&Entry> {
        self.lock.entries.get(&job.name).filter(|entry| entry.sealed)
    }

    pub(crate) fn foreign_outputs(&self) -> Result<&Foreign> {
        let read = || {
            let mut outputs = Foreign::new();
            for profile in LockFile::profiles(&self.root)? {
                if profile != self.pipeline.profile {
                    let lock = LockFile::load(&self.root, &profile)?.unwrap_or_default();
                    for (path, (_, content)) in lock.outputs() {
                        outputs.entry(path).or_default().push((profile.clone(), content));
                    }
                }
            }
            Ok(outputs)
        };
        self.foreign.get_or_init(read).as_ref().map_err(Error::clone)
    }

    /// Describes a path of the working tree. `skip` gets project paths.
    pub(crate) fn scan(
        &self,
        path: &RelPath,
        links: Links,
        skip: impl Fn(&RelPath) -> bool,
    ) -> Result<Option<Snapshot>> {
        let skip = |inner: &RelPath| skip(&path.join(inner));
        Snapshot::read(&self.root.join(path), links, skip, |inner, file, metadata| {
            self.memo.digest(&name_below(path, inner), file, metadata)
        })
    }

    pub(crate) fn find_output(&self, path: &RelPath) -> Result<Found> {
        Ok(match self.scan(path, Links::Refuse, |_| false).unless_damaged()? {
            Some(Some(snapshot)) => Found::Snapshot(snapshot),
            Some(None) => Found::Nothing,
            None => Found::Other,
        })
    }

    /// The files of an output with known content: from the store, lock file or working tree.
    pub(crate) fn output(&self, path: &RelPath, content: Content) -> Result<Arc<Snapshot>> {
        if let Some(snapshot) = self.listings.lock().unwrap().get(&content) {
            return Ok(snapshot.clone());
        }
        let listed = || {
            let job = &self.pipeline.jobs[*self.pipeline.producers.get(path)?];
            self.entry(job)?.record()?.listing(path).filter(|listed| listed.content() == content)
        };
        let snapshot =
            Arc::new(match self.store.snapshot(content).or_else(|e| listed().ok_or(e)) {
                Ok(snapshot) => snapshot,
                Err(error) => match self.find_output(path)? {
                    Found::Snapshot(snapshot) if snapshot.content() == content => snapshot,
                    _ => return Err(error.context(path)),
                },
            });
        if let Content::Directory(_) = content {
            self.listings.lock().unwrap().insert(content, snapshot.clone());
        }
        Ok(snapshot)
    }

    /// The part of the output `out` that `path` names.
    pub(crate) fn output_part(
        &self,
        path: &RelPath,
        out: &RelPath,
        content: Content,
    ) -> Result<Arc<Snapshot>> {
        let whole = self.output(out, content)?;
        let Some(inner) = path.inside(out) else { return Ok(whole) };
        whole.part(&inner).map(Arc::new).ok_or_else(|| {
            let names = whole.files().map(|(inner, _)| name_below(out, inner).to_string());
            Error::invalid(format!("`{path}` is not in the output `{out}`")).suggest(path, names)
        })
    }
}
