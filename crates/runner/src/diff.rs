//! `repro diff`: compares params and results between two profiles or git revisions.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::pipeline::{Pipeline, Settings};
use crate::plan::{Change, changes, map_changes};
use crate::project::read_pipeline;
use crate::store::{Content, Digest, LockFile, Record, Store};
use crate::table::{self, Table};
use crate::{Error, PIPELINE_FILE, RelPath, Result, git};

/// Larger CSV files are data, not tables to read.
const MAX_TABLE_BYTES: u64 = 1 << 20;

#[derive(Serialize)]
pub struct Diff {
    pub old: String,
    pub new: String,
    pub params: Vec<Change>,
    pub only_old: Vec<String>,
    pub only_new: Vec<String>,
    pub changed: Vec<JobDiff>,
    /// How many jobs have the same outputs on both sides.
    pub same: usize,
}

#[derive(Serialize)]
pub struct JobDiff {
    pub job: String,
    /// How the manifests differ. Left empty between profiles, where nearly every path does.
    pub causes: Vec<Change>,
    pub files: Vec<FileDiff>,
}

#[derive(Serialize)]
pub struct FileDiff {
    #[serde(flatten)]
    pub digests: Change,
    /// For a CSV file that both sides have at hand.
    pub cells: Vec<Change>,
}

type File = (RelPath, Digest);

struct Side<'a> {
    root: &'a Path,
    store: &'a Store,
    label: String,
    profile: String,
    commit: Option<String>,
    lock: LockFile,
}

/// Each side is `PROFILE`, `REVISION` or `REVISION:PROFILE`. Without `new`, it is the working
/// tree. `profile` is for a side that names none.
pub fn diff(root: &Path, old: &str, new: Option<&str>, profile: Option<String>) -> Result<Diff> {
    let store = Store::open(root)?;
    let pipeline =
        Pipeline::parse(&read_pipeline(root)?, &Settings { profile, overrides: vec![] })?;
    let old = Side::open(root, &store, &pipeline, old)?;
    let same_profile = old.commit.is_some() && pipeline.profiles.contains(&old.profile);
    let fallback = if same_profile { &old.profile } else { &pipeline.profile };
    let new = Side::open(root, &store, &pipeline, new.unwrap_or(fallback))?;

    let params = map_changes("", &old.lock.params, &new.lock.params);
    let only = |a: &Side, b: &Side| {
        a.lock.entries.keys().filter(|job| !b.lock.entries.contains_key(*job)).cloned().collect()
    };
    let (mut changed, mut same) = (Vec::new(), 0);
    for job in old.lock.entries.keys().filter(|job| new.lock.entries.contains_key(*job)) {
        let (before, after) = (old.record(job)?, new.record(job)?);
        let files = file_diffs((&old, &before), (&new, &after));
        if files.is_empty() {
            same += 1;
            continue;
        }
        let open = |_: &_, content| store.snapshot(content).ok().map(Into::into);
        let causes = (old.profile == new.profile)
            .then(|| changes(&before.manifest, &after.manifest, &params, open));
        changed.push(JobDiff { job: job.clone(), causes: causes.unwrap_or_default(), files });
    }
    let (only_old, only_new) = (only(&old, &new), only(&new, &old));
    Ok(Diff { old: old.label, new: new.label, params, only_old, only_new, changed, same })
}

impl<'a> Side<'a> {
    fn open(root: &'a Path, store: &'a Store, pipeline: &Pipeline, name: &str) -> Result<Self> {
        let (revision, profile) = match name.split_once(':') {
            Some((revision, profile)) => (Some(revision), profile),
            None if pipeline.profiles.iter().any(|profile| profile == name) => (None, name),
            None => (Some(name), pipeline.profile.as_str()),
        };
        let commit = revision.map(|revision| {
            git::commit(root, revision).ok_or_else(|| {
                Error::unknown("profile or git revision", revision, &pipeline.profiles)
            })
        });
        let commit = commit.transpose()?;
        let label = revision.map_or(profile.to_owned(), |revision| format!("{revision}:{profile}"));
        let lock = match &commit {
            Some(commit) => git::show(root, commit, &LockFile::name(profile))
                .ok()
                .map(|text| LockFile::parse(&label, &text))
                .transpose()?,
            None => LockFile::load(root, profile)?,
        };
        // With no results, the params are those that a run would use.
        let unrun = || {
            let text = match &commit {
                Some(commit) => git::show(root, commit, PIPELINE_FILE)?,
                None => read_pipeline(root)?,
            };
            let settings = Settings { profile: Some(profile.to_owned()), overrides: vec![] };
            Ok(LockFile {
                params: Pipeline::parse(&text, &settings)?.params,
                ..LockFile::default()
            })
        };
        let lock = lock.map_or_else(unrun, Ok).map_err(|error: Error| error.context(&label))?;
        Ok(Self { root, store, label, profile: profile.to_owned(), commit, lock })
    }

    fn record(&self, job: &str) -> Result<Record> {
        let edited =
            || Error::invalid(format!("{}: the lock entry of {job} was edited", self.label));
        self.lock.entries[job].record().ok_or_else(edited)
    }

    /// A job's files, under names that leave out the profiles being compared.
    fn files(&self, record: &Record, profiles: [&str; 2]) -> BTreeMap<String, File> {
        let files_of = |(out, &content): (&RelPath, &Content)| match record
            .listing(out)
            .or_else(|| self.store.snapshot(content).ok())
        {
            Some(snapshot) => snapshot.digests(out),
            None => BTreeMap::from([(out.clone(), content.digest())]),
        };
        let mut files = BTreeMap::new();
        for (path, digest) in record.outs.iter().flat_map(files_of) {
            let name =
                profiles.iter().fold(path.to_string(), |name, profile| name.replace(profile, "\0"));
            let name = if files.contains_key(&name) { path.to_string() } else { name };
            files.insert(name, (path, digest));
        }
        files
    }

    fn table(&self, path: &RelPath, digest: &Digest) -> Option<Table> {
        let in_git = || {
            let text = git::show(self.root, self.commit.as_ref()?, path).ok()?;
            let wanted =
                text.len() as u64 <= MAX_TABLE_BYTES && Digest::of(text.as_bytes()) == *digest;
            wanted.then(|| text.into_bytes())
        };
        path.ends_with(".csv").then_some(())?;
        let bytes =
            self.store.read(digest, &self.root.join(path), MAX_TABLE_BYTES).or_else(in_git)?;
        Table::parse(&bytes).ok()
    }
}

fn file_diffs((old, before): (&Side, &Record), (new, after): (&Side, &Record)) -> Vec<FileDiff> {
    if before.outs == after.outs {
        return Vec::new();
    }
    let profiles = [old.profile.as_str(), new.profile.as_str()];
    let (before, after) = (old.files(before, profiles), new.files(after, profiles));
    let file = |(_, a, b): (_, Option<&File>, Option<&File>)| {
        let digest = |file: Option<&File>| file.map(|(_, digest)| digest.to_string());
        let digests = Change { what: b.or(a)?.0.to_string(), old: digest(a), new: digest(b) };
        (digests.old != digests.new).then_some(())?;
        let tables = a.zip(b).and_then(|(a, b)| old.table(&a.0, &a.1).zip(new.table(&b.0, &b.1)));
        Some(FileDiff {
            digests,
            cells: tables.map(|(a, b)| cell_changes(&a, &b)).unwrap_or_default(),
        })
    };
    crate::plan::differences(&before, &after).filter_map(file).collect()
}

/// Rows are matched by their leading cells, and columns by name.
fn cell_changes(old: &Table, new: &Table) -> Vec<Change> {
    let width = old.key_width().max(new.key_width()).min(new.columns.len().saturating_sub(1));
    let cells = |table: &Table| {
        let mut cells = BTreeMap::new();
        let mut repeats = BTreeMap::new();
        for row in &table.rows {
            let name = table::key(row, width);
            let repeat = repeats.entry(name.clone()).and_modify(|n| *n += 1).or_insert(1);
            let name =
                if *repeat > 1 || name.is_empty() { format!("{name}#{repeat}") } else { name };
            let rest = table.columns.iter().zip(row).skip(width);
            cells
                .extend(rest.map(|(column, cell)| (format!("[{name}] {column}"), cell.to_owned())));
        }
        cells
    };
    map_changes("", &cells(old), &cells(new))
}
