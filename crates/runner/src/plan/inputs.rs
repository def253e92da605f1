//! Reads all that enters the jobs' keys from outside the graph, once, and builds manifests from it.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use super::programs::Programs;
use crate::pipeline::{Job, JobId};
use crate::store::{Content, Contents, Digest, Links, Manifest, Snapshot};
use crate::{Error, ErrorKind, Project, RelPath, Result};

/// The prefix of the temporary name that an output has beside its place, on another disk.
pub(crate) const STAGING_PREFIX: &str = ".repro-staging-";

pub(crate) struct Source {
    pub snapshot: Arc<Snapshot>,
    pub content: Content,
}

pub(crate) struct Inputs<'a> {
    pub project: &'a Project,
    pub programs: Programs,
    sources: HashMap<RelPath, Result<Source>>,
}

/// A manifest, less the parts that cannot be known yet.
pub(crate) struct Draft {
    pub manifest: Manifest,
    pub gaps: Vec<Gap>,
}

pub(crate) enum Gap {
    /// A dep whose job has no result yet.
    Waiting(RelPath, JobId),
    Dep(RelPath, Error),
    Program(String, Error),
}

impl Draft {
    /// The manifest, with each gap as it is in `old`. What then differs is known to have changed.
    pub fn patched_from(&self, old: &Manifest) -> Manifest {
        let mut manifest = self.manifest.clone();
        for gap in &self.gaps {
            match gap {
                Gap::Waiting(path, _) | Gap::Dep(path, _) => {
                    let unknown = Content::File(Digest::of(b"not made yet"));
                    manifest.deps.insert(path.clone(), *old.deps.get(path).unwrap_or(&unknown));
                }
                Gap::Program(name, _) => {
                    let known = old.programs.get_key_value(name);
                    manifest.programs.extend(known.map(|(k, v)| (k.clone(), v.clone())));
                }
            }
        }
        manifest
    }

    /// The first gap that waiting will not fill.
    pub fn error(&self) -> Option<Error> {
        self.gaps.iter().find_map(|gap| match gap {
            Gap::Waiting(..) => None,
            Gap::Dep(_, error) | Gap::Program(_, error) => Some(error.clone()),
        })
    }
}

/// The outputs in the lock file that no job declares any more, with the job that made each.
pub(crate) fn orphans(project: &Project) -> BTreeMap<RelPath, (&str, Content)> {
    let outs = project.lock.entries.iter().flat_map(|(job, entry)| {
        let gone = entry.outs.iter().filter(|out| !project.pipeline.producers.contains_key(out.0));
        gone.map(move |(path, content)| (path.clone(), (job.as_str(), *content)))
    });
    outs.collect()
}

impl<'a> Inputs<'a> {
    pub fn gather(project: &'a Project, jobs: &[JobId]) -> Self {
        let programs = Programs::gather(
            &project.root,
            &project.memo,
            jobs.iter().map(|&id| &project.pipeline.jobs[id]),
        );
        Self { programs, ..Self::without_programs(project, jobs) }
    }

    /// Starts no program, so every program is a gap.
    pub fn without_programs(project: &'a Project, jobs: &[JobId]) -> Self {
        let orphans = orphans(project);
        let mut sources = HashMap::new();
        for job in jobs.iter().map(|&id| &project.pipeline.jobs[id]) {
            for dep in job.deps.iter().filter(|dep| dep.from.is_none()) {
                (sources.entry(dep.path.clone()))
                    .or_insert_with(|| read_source(project, &dep.path, &orphans));
            }
        }
        Self { project, programs: Programs::default(), sources }
    }

    pub fn source(&self, path: &RelPath) -> Result<&Source> {
        match self.sources.get(path) {
            Some(source) => source.as_ref().map_err(Error::clone),
            None => Err(Error::failed(format!("`{path}` is not a source"))),
        }
    }

    /// `outs_of` gives the outputs of each job that has a result.
    pub fn draft<'o>(&self, job: &Job, outs_of: impl Fn(JobId) -> Option<&'o Contents>) -> Draft {
        let mut gaps = Vec::new();
        let mut deps = Vec::with_capacity(job.deps.len());
        for dep in &job.deps {
            let content = match &dep.from {
                None => self.source(&dep.path).map(|source| source.content),
                Some((producer, out)) => match outs_of(*producer).and_then(|outs| outs.get(out)) {
                    Some(&content) if *out == dep.path => Ok(content),
                    Some(&content) => {
                        self.project.output_part(&dep.path, out, content).map(|part| part.content())
                    }
                    None => {
                        gaps.push(Gap::Waiting(dep.path.clone(), *producer));
                        continue;
                    }
                },
            };
            match content {
                Ok(content) => deps.push((dep.path.clone(), content)),
                Err(error) => gaps.push(Gap::Dep(dep.path.clone(), error)),
            }
        }

        let mut programs = BTreeMap::new();
        for (name, identity) in self.programs.identities(job) {
            match identity {
                Ok(identity) => drop(programs.insert(name, identity)),
                Err(error) => gaps.push(Gap::Program(name, error)),
            }
        }

        let mut outs = job.outs.clone();
        outs.sort();
        let (run, env) = (job.run.clone(), variables(job));
        Draft {
            manifest: Manifest { run, env, programs, deps: Contents::from_iter(deps), outs },
            gaps,
        }
    }
}

/// What a manifest says of the job's `env`.
pub(crate) fn variables(job: &Job) -> BTreeMap<String, String> {
    let variable = |(name, value): (&String, &Option<String>)| {
        let passed = || match std::env::var_os(name) {
            Some(value) => format!("(passed, {})", &Digest::of(value.as_bytes()).to_string()[..32]),
            None => "(passed, unset)".into(),
        };
        (name.clone(), value.clone().unwrap_or_else(passed))
    };
    job.env.iter().map(variable).collect()
}

/// Outputs inside a source directory are not sources: today's are deps of their own, and
/// yesterday's (a dropped seed, say) must not reach the job.
fn read_source(
    project: &Project,
    path: &RelPath,
    orphans: &BTreeMap<RelPath, (&str, Content)>,
) -> Result<Source> {
    let producers = &project.pipeline.producers;
    if let Some((out, (job, _))) = path.owner_in(orphans)
        && !project.foreign_outputs()?.contains_key(out)
    {
        return Err(Error::invalid(format!("`{path}` came from {job}, and no job makes it now"))
            .hint("drop the dep; or, to use the file as a source, move it to a path of its own"));
    }
    let holds_outputs =
        path.contents_in(producers).next().is_some() || path.contents_in(orphans).next().is_some();
    let foreign = holds_outputs.then(|| project.foreign_outputs()).transpose()?;
    let skip = |path: &RelPath| {
        foreign.is_some_and(|foreign| {
            producers.contains_key(path)
                || orphans.contains_key(path)
                || foreign.contains_key(path)
                || path.contains(STAGING_PREFIX)
        })
    };
    let scanned = project.scan(path, Links::Follow, skip).map_err(|mut error| {
        error.kind = ErrorKind::Invalid;
        error
    });
    let snapshot = match (scanned?, holds_outputs) {
        (Some(Snapshot::Directory(mut listing)), true) => {
            // Directories come and go with the outputs in them.
            listing.retain(|_, blob| blob.is_some());
            Snapshot::Directory(listing)
        }
        (_, true) => Snapshot::Directory(BTreeMap::new()),
        (Some(snapshot), false) => snapshot,
        (None, false) => return Err(missing(project, path)),
    };
    Ok(Source { content: snapshot.content(), snapshot: Arc::new(snapshot) })
}

fn missing(project: &Project, path: &RelPath) -> Error {
    let error = Error::invalid(format!("`{path}` does not exist, and no job makes it"));
    if path.contains(['*', '?']) {
        return error.hint("deps are not patterns; name the directory, or use outs('stage')");
    }
    let directory = project.root.join(path.parents().next_back().unwrap_or_default());
    let siblings = crate::files::children(&directory).unwrap_or_default();
    let siblings =
        siblings.iter().filter_map(|file| file.strip_prefix(&project.root).ok()?.to_str());
    let outs = project.pipeline.producers.keys().map(RelPath::as_str);
    match crate::error::nearest(path, siblings.chain(outs)) {
        Some(nearest) => error.suggest(path, [nearest]),
        None => error.hint("create it, or list it in the `outs` of the stage that writes it"),
    }
}
