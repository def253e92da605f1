//! The few questions that repro asks git. None of the answers enters a key.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::path::LOCKS_DIR;
use crate::{Error, Result};

fn git(root: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = Command::new("git");
    command.arg("--no-optional-locks").args(arguments).current_dir(root).stdin(Stdio::null());
    let output = command.output().map_err(|e| Error::failed(format!("cannot run git: {e}")))?;
    if !output.status.success() {
        let cause = String::from_utf8_lossy(&output.stderr);
        return Err(Error::failed(format!("git {} failed: {}", arguments[0], cause.trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(crate) fn in_repository(root: &Path) -> bool {
    root.ancestors().any(|directory| directory.join(".git").exists())
}

/// The commit that `revision` names, if any.
pub(crate) fn commit(root: &Path, revision: &str) -> Option<String> {
    let name = format!("{revision}^{{commit}}");
    let arguments = ["rev-parse", "--verify", "--quiet", "--end-of-options", &name];
    in_repository(root).then(|| git(root, &arguments).ok())?.map(|id| id.trim().to_owned())
}

/// The edited and untracked files under `root`, relative to it.
pub(crate) fn changed_files(root: &Path) -> Result<Vec<String>> {
    let edited = git(root, &["diff", "--name-only", "--relative", "-z", "HEAD", "--", "."])?;
    let untracked = git(root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
    Ok((edited + &untracked).split_terminator('\0').map(str::to_owned).collect())
}

/// A file's text at a commit. `path` is relative to `root`.
pub(crate) fn show(root: &Path, commit: &str, path: &str) -> Result<String> {
    git(root, &["cat-file", "blob", &format!("{commit}:./{path}")])
}

/// Every distinct lock file at HEAD, a branch, a tag or a stash: `(where, text)`.
pub(crate) fn lock_files(root: &Path) -> Result<Vec<(String, String)>> {
    if !in_repository(root) {
        return Ok(Vec::new());
    }
    let format = "--format=%(objecttype)%(*objecttype) %(refname)";
    let refs = git(root, &["for-each-ref", format])?;
    let stashes = git(root, &["stash", "list", "--format=%gd"])?;
    let names = (refs.lines().filter_map(|line| line.split_once(' ')))
        .filter(|(kind, _)| !kind.ends_with("blob"))
        .map(|(_, name)| name)
        .chain(stashes.lines())
        .chain(commit(root, "HEAD").map(|_| "HEAD"));
    let mut seen = std::collections::HashSet::new();
    let mut found = Vec::new();
    for name in names {
        let listing = git(root, &["ls-tree", "-z", name, "--", &format!("{LOCKS_DIR}/")])?;
        for (about, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
            if let [_, "blob", id] = about.split(' ').collect::<Vec<_>>()[..]
                && path.ends_with(".lock")
                && seen.insert(id.to_owned())
            {
                found.push((format!("{name}:{path}"), git(root, &["cat-file", "blob", id])?));
            }
        }
    }
    Ok(found)
}
