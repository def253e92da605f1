//! `repro export`, and the audit of what it writes.
//!
//! A bundle is a tar file of one directory: an index, the pipeline, the claims, one lock file, and
//! the sources and outputs at their paths. Auditing one starts no program, and unpacks only plain
//! files with plain names, into a temporary directory.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Read};
use std::path::Path;

use serde::{Deserialize, Serialize};
use tar::{Archive, Builder, EntryType, Header};

use super::intact::Checker;
use super::{Audit, Finding, Options, audit};
use crate::error::IoContext;
use crate::path::STORE_DIR;
use crate::plan::{Inputs, differences};
use crate::store::{Blob, Digest, Links, LockFile, Snapshot, create_for, name_below};
use crate::{Error, PIPELINE_FILE, Project, RelPath, Result, shown};

const FORMAT: u32 = 1;
const INDEX: &str = ".repro-bundle.json";
const MAX_INDEX_BYTES: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    #[serde(default)]
    profile: String,
    #[serde(default)]
    files: BTreeMap<RelPath, Digest>,
}

#[derive(Serialize)]
pub struct Export {
    pub path: String,
    pub files: usize,
    pub bytes: u64,
    /// Sources and outputs that are over the size limit, or not on this machine.
    pub left_out: Vec<RelPath>,
    /// How many jobs the bundle's audit is going to call outdated.
    pub outdated: usize,
}

/// Writes a bundle of an intact project. Sources and outs over `max_bytes` are left out, unless a
/// claim cites them. The same project gives the same bytes.
pub fn export(project: &mut Project, to: &Path, max_bytes: Option<u64>) -> Result<Export> {
    let root = project.root.clone();
    let report = audit(project, &root, &Options::default())?;
    if let Some(Finding { what, why }) = report.problems.first() {
        return Err(Error::failed(format!("not exported, as the audit fails: {what}: {why}"))
            .hint("`repro audit` lists every problem, and `repro run` restores edited outputs"));
    }
    if to.symlink_metadata().is_ok() && !is_bundle(to) {
        return Err(Error::invalid(format!("{} exists, and is not a bundle", shown(to))));
    }
    let (contents, left_out) = contents(project, &report, max_bytes.unwrap_or(u64::MAX))?;
    let files =
        contents.iter().filter_map(|(path, blob)| Some((path.clone(), blob.as_ref()?.digest)));
    let outdated = report.outdated.len();
    let index = Index { format: FORMAT, profile: report.profile, files: files.collect() };

    let directory = to.parent().unwrap_or(Path::new("."));
    let mut draft = tempfile::Builder::new();
    draft.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = draft.tempfile_in(directory).cannot("write to", directory)?;
    write(project, &index, &contents, draft.as_file()).cannot("write", to)?;
    let file = draft.persist(to).map_err(|error| error.error).cannot("write", to)?;
    let bytes = file.metadata().cannot("read", to)?.len();
    Ok(Export { path: shown(to), files: index.files.len(), bytes, left_out, outdated })
}

/// Each file or directory by its path.
type Members = BTreeMap<RelPath, Option<Blob>>;

/// What goes into the bundle, and what does not.
fn contents(project: &Project, report: &Audit, max_bytes: u64) -> Result<(Members, Vec<RelPath>)> {
    let pipeline = &project.pipeline;
    let (mut members, mut left_out) = (Members::new(), Vec::new());
    let cited: Vec<_> =
        report.claims.iter().flat_map(|claim| &claim.evidence).map(|e| &e.file).collect();
    let mut add = |path: &RelPath, snapshot: Option<&Snapshot>, max_bytes: u64| {
        let at_hand = |(inner, blob): (Option<&RelPath>, &Blob)| {
            project.store.object_path(&blob.digest).exists()
                || project.root.join(name_below(path, inner)).exists()
        };
        let is_cited = || cited.iter().any(|file| file.is_under(path));
        match snapshot
            .filter(|all| (all.size() <= max_bytes || is_cited()) && all.files().all(at_hand))
        {
            Some(all) => members.extend(
                all.entries().map(|(inner, blob)| (name_below(path, inner), blob.copied())),
            ),
            None => left_out.push(path.clone()),
        }
    };

    let jobs: Vec<_> = (0..pipeline.jobs.len()).collect();
    let inputs = Inputs::without_programs(project, &jobs);
    let sources = pipeline.jobs.iter().flat_map(|job| &job.deps).filter(|dep| dep.from.is_none());
    for path in sources.map(|dep| &dep.path).collect::<std::collections::BTreeSet<_>>() {
        add(path, inputs.source(path).ok().map(|source| &*source.snapshot), max_bytes);
    }
    for (path, (_, content)) in Checker::new(project).owners {
        add(&path, project.output(&path, content).ok().as_deref(), max_bytes);
    }
    let own = [RelPath::new(PIPELINE_FILE)?, RelPath::new(&LockFile::name(&pipeline.profile))?];
    for path in own.iter().chain(&pipeline.claims) {
        add(path, project.scan(path, Links::Follow, |_| false)?.as_ref(), u64::MAX);
    }
    left_out.retain(|path| !members.contains_key(path));
    Ok((members, left_out))
}

fn write(project: &Project, index: &Index, members: &Members, to: &File) -> io::Result<()> {
    let name = |path: &str| format!("repro-{}/{path}", index.profile);
    let header = |kind: EntryType, mode: u32, size: u64| {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(size);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(0);
        header
    };
    let mut tar = Builder::new(BufWriter::new(to));
    let bytes = serde_json::to_vec(index)?;
    tar.append_data(
        &mut header(EntryType::Regular, 0o644, bytes.len() as u64),
        name(INDEX),
        &bytes[..],
    )?;
    for (path, blob) in members {
        let Some(blob) = blob else {
            tar.append_data(&mut header(EntryType::Directory, 0o755, 0), name(path), io::empty())?;
            continue;
        };
        let mut file = File::open(project.store.object_path(&blob.digest))
            .or_else(|_| File::open(project.root.join(path)))?;
        let mut header = header(EntryType::Regular, if blob.executable { 0o755 } else { 0o644 }, 0);
        let mut member = tar.append_writer(&mut header, name(path))?;
        if Digest::copy(&mut file, &mut member)? != blob.digest {
            return Err(io::Error::other(format!("{path} does not match its hash")));
        }
        member.finish()?;
    }
    tar.into_inner()?.into_inner()?.sync_all()
}

/// Whether a file starts as a bundle does.
pub fn is_bundle(path: &Path) -> bool {
    let starts_with_index = || {
        let mut archive = Archive::new(File::open(path).ok()?);
        Some(archive.entries().ok()?.next()?.ok()?.path().ok()?.ends_with(INDEX))
    };
    path.is_file() && starts_with_index() == Some(true)
}

/// Audits a bundle on its own. `targets` are as for [`audit`], with paths from the bundle's root.
pub fn audit_bundle(bundle: &Path, targets: &[String]) -> Result<Audit> {
    let temporary = tempfile::tempdir().cannot("make a directory in", &std::env::temp_dir())?;
    let root = temporary.path();
    let (index, found) = unpack(bundle, root).map_err(|error| error.context(shown(bundle)))?;
    let problem = |(path, listed, found): (&RelPath, Option<_>, Option<_>)| Finding {
        what: path.to_string(),
        why: match (listed, found) {
            (Some(_), Some(_)) => "differs from the bundle's index".into(),
            (Some(_), None) => "is in the bundle's index, and missing".into(),
            (None, _) => "is not in the bundle's index".into(),
        },
    };
    let problems: Vec<Finding> = differences(&index.files, &found).map(problem).collect();
    let report = Project::open_as_locked(root, Some(index.profile)).and_then(|mut project| {
        audit(&mut project, root, &Options { targets, ..Options::default() })
    });
    let mut report = report.map_err(|error| match problems.first() {
        Some(Finding { what, why }) => Error::damaged(format!("{}: {what} {why}", shown(bundle))),
        None => error,
    })?;
    report.intact &= problems.is_empty();
    report.problems.extend(problems);
    Ok(report)
}

/// Returns the index, and the digest of each file that came after it.
fn unpack(bundle: &Path, root: &Path) -> Result<(Index, BTreeMap<RelPath, Digest>)> {
    let unreadable =
        |cause: &dyn std::fmt::Display| Error::damaged(format!("not a readable bundle: {cause}"));
    let file = File::open(bundle).map_err(|error| Error::invalid(error.to_string()))?;
    let mut archive = Archive::new(BufReader::new(file));
    let (mut index, mut found) = (None, BTreeMap::new());
    for member in archive.entries().map_err(|error| unreadable(&error))? {
        let mut member = member.map_err(|error| unreadable(&error))?;
        let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
        let refuse = |why: &str| Error::damaged(format!("refused: the member {name:?} {why}"));
        let full = RelPath::new(&name).map_err(|_| refuse("leaves the bundle"))?;
        let Some(path) = full.parents().next().and_then(|top| full.inside(top)) else { continue };
        let target = root.join(&path);
        match member.header().entry_type() {
            _ if path.is_under(STORE_DIR) => return Err(refuse("is in a store")),
            EntryType::Directory => fs::create_dir_all(&target).cannot("create", &target)?,
            EntryType::Regular if *path == *INDEX => {
                let text = io::read_to_string((&mut member).take(MAX_INDEX_BYTES));
                let text = text.map_err(|error| unreadable(&error))?;
                let read: Index =
                    serde_json::from_str(&text).map_err(|error| unreadable(&error))?;
                if read.format > FORMAT {
                    return Err(Error::newer_format("the bundle", read.format, FORMAT));
                }
                index = Some(read);
            }
            EntryType::Regular if found.contains_key(&path) => return Err(refuse("appears twice")),
            EntryType::Regular => {
                let executable = member.header().mode().is_ok_and(|mode| mode & 0o100 != 0);
                let mut file = create_for(executable, &target)?;
                found.insert(path, Digest::copy(&mut member, &mut file).cannot("unpack", &target)?);
            }
            _ => return Err(refuse("is not a plain file or directory")),
        }
    }
    Ok((index.ok_or_else(|| unreadable(&"it has no index"))?, found))
}
