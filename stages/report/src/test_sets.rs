//! The test sets as people read them, checked against the results that refer to them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use sad_results::{DESCRIPTION_FILE, Description, ShownTask};

use crate::files::read_json;
use crate::names::Name;
use crate::study::Study;

/// By domain, then split.
pub struct TestSets(pub BTreeMap<Name, BTreeMap<Name, Description>>);

impl TestSets {
    pub fn read(folders: &[PathBuf], study: &Study) -> Result<Self> {
        let mut sets: BTreeMap<Name, BTreeMap<Name, Description>> = BTreeMap::new();
        for folder in folders {
            let set: Description = read_json(&folder.join(DESCRIPTION_FILE))?;
            let what = format!("{} {}", set.domain, set.split);
            let splits = sets.entry(Name::new(&set.domain)).or_default();
            let first = splits.insert(Name::new(&set.split), set).is_none();
            ensure!(first, "{}: a second test set for {what}", folder.display());
        }
        for (domain, method, runs) in study.methods() {
            for (split, run) in runs.0.values().flatten() {
                let set = sets.get(&domain.name).and_then(|splits| splits.get(split));
                let shown = set.map_or(&[][..], |set| &set.tasks);
                let length = |index: usize| shown.get(index).map(|task| task.program.len());
                ensure!(
                    run.tasks.iter().all(|task| length(task.index) == Some(task.length)),
                    "no folder in --tests has the {} {} tasks that `{}` was evaluated on",
                    domain.name.id(),
                    split.id(),
                    method.id()
                );
            }
        }
        Ok(Self(sets))
    }

    /// A task that the study has results for.
    pub fn task(&self, domain: &Name, split: &Name, index: usize) -> &ShownTask {
        &self.0[domain][split].tasks[index]
    }
}
