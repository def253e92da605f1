//! Downloads from the remote what a job reads or the working tree is to hold, and no more.

use crate::pipeline::Job;
use crate::project::Found;
use crate::store::{Content, Contents, Entry, Item};
use crate::{Project, RelPath, Result};

/// Gets the files of other jobs' outputs that `job` reads, unless the tree has them.
pub(super) fn deps(project: &Project, job: &Job, upstream: &Contents) -> Result<()> {
    let Some(remote) = &project.remote else { return Ok(()) };
    let mut items = Vec::new();
    for dep in &job.deps {
        if let Some((_, out)) = &dep.from {
            let (content, files) = files(project, &dep.path, out, upstream[out])?;
            if project.find_output(&dep.path)?.content() != Some(content) {
                items.extend(files);
            }
        }
    }
    remote.download(&items).map(drop)
}

/// Gets the outs that the tree is to hold. An out that the tree holds in another version is always
/// among them, so nothing stale stays there.
///
/// Returns the entry with only the outs to install, and whether all their bytes were just hashed.
pub(super) fn outs(project: &Project, job: &Job, entry: &Entry) -> Result<(Entry, bool)> {
    let Some(remote) = &project.remote else { return Ok((entry.clone(), false)) };
    let (mut outs, mut items, mut just_hashed) = (Contents::new(), Vec::new(), true);
    for (path, &content) in entry.outs.iter() {
        match project.find_output(path)? {
            found if found.content() == Some(content) => continue,
            _ if project.store.holds(content) => just_hashed = false,
            Found::Nothing if !project.wants(job) => continue,
            _ => items.extend(files(project, path, path, content)?.1),
        }
        outs.insert(path.clone(), content);
    }
    if !items.is_empty() {
        just_hashed &= remote.download(&items)?;
        remote.download_log(&entry.key);
    }
    Ok((Entry { outs: outs.into(), ..entry.clone() }, just_hashed))
}

/// Whether the entry can be restored without the remote.
pub(super) fn is_here(project: &Project, entry: &Entry) -> bool {
    entry.outs.iter().all(|(path, &content)| {
        project.find_output(path).is_ok_and(|found| found.content() == Some(content))
            || project.store.holds(content)
    })
}

/// The content of `path`, which is or lies in `out`, and its files.
fn files(
    project: &Project,
    path: &RelPath,
    out: &RelPath,
    content: Content,
) -> Result<(Content, Vec<Item>)> {
    if !matches!(content, Content::Directory(_)) {
        return Ok((
            content,
            vec![Item { name: out.clone(), digest: content.digest(), size: None }],
        ));
    }
    let part = project.output_part(path, out, content)?;
    Ok((part.content(), Item::files(path, &part).collect()))
}
