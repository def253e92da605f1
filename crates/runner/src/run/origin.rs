//! Notes what a run's results come from: the commit and the overrides.

use crate::path::{LOCKS_DIR, STORE_DIR};
use crate::store::Origin;
use crate::{Project, RelPath, git};

pub(super) fn of_run(project: &Project) -> Origin {
    let commit = git::commit(&project.root, "HEAD");
    let dirty = commit.is_some() && {
        let (locked, foreign) = (project.lock.outputs(), project.foreign_outputs().ok());
        let is_result = |file: &String| {
            RelPath::new(file).is_ok_and(|file| {
                file.is_under(LOCKS_DIR)
                    || file.is_under(STORE_DIR)
                    || file.owner_in(&project.pipeline.producers).is_some()
                    || file.owner_in(&locked).is_some()
                    || foreign.is_some_and(|foreign| file.owner_in(foreign).is_some())
            })
        };
        !git::changed_files(&project.root).is_ok_and(|changed| changed.iter().all(is_result))
    };
    Origin { overrides: project.pipeline.overrides.clone(), commit, dirty, ..Origin::default() }
}
