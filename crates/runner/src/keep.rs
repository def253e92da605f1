//! `repro keep`: files old results under their jobs' new keys, on a person's word.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;

use crate::pipeline::JobId;
use crate::plan::{Causes, Change, Gap, Plan, Step, decide};
use crate::run::session::{Session, Updates, update_lock};
use crate::store::{Entry, Keep, Record, Stored};
use crate::{Error, Project, Result};

#[derive(Serialize)]
pub struct Kept {
    pub job: String,
    /// What was declared harmless.
    pub changes: Vec<Change>,
}

/// Keeps every target that has an old result and none under its present key. Changes nothing if
/// one of them cannot be kept.
pub fn keep(project: &Project, targets: &[JobId], why: &str) -> Result<Vec<Kept>> {
    if why.trim().is_empty() {
        return Err(Error::invalid("--why is empty").hint("say why the edit changes no result"));
    }
    let mut plan = Plan::new(project, targets, false)?;
    let targets: HashSet<&JobId> = targets.iter().collect();
    let (mut records, mut kept) = (Vec::new(), BTreeMap::new());
    for index in 0..plan.jobs.len() {
        let (id, job) = (plan.jobs[index], &project.pipeline.jobs[plan.jobs[index]]);
        let draft = plan.draft(id);
        let key = draft.manifest.key();
        if draft.gaps.is_empty() {
            plan.steps[id] = decide(project, job, key)?;
        }
        let old = project.entry(job).and_then(Entry::record);
        let Some(old) = old.filter(|_| targets.contains(&id) && plan.steps[id].entry().is_none())
        else {
            continue;
        };
        let refuse = |why: String| Error::invalid(format!("cannot keep {}: {why}", job.name));
        if let Some(Gap::Waiting(_, need)) = draft.gaps.first() {
            let need = &project.pipeline.jobs[*need].name;
            return Err(refuse(format!("it needs {need}, which is out of date"))
                .hint("run or keep that job first"));
        }
        draft.error().map_or(Ok(()), Err)?;
        if old.manifest.outs != draft.manifest.outs {
            return Err(refuse("its outs have changed".into()));
        }
        if old.key == key {
            continue;
        }
        let changes = Causes::new(&plan.inputs).between(&old.manifest, &draft.manifest);
        let mut record = Record { key, manifest: draft.manifest, ..old };
        let described = changes.iter().map(Change::to_string).collect();
        record.kept.push(Keep { why: why.to_owned(), from: old.key, changes: described });
        plan.steps[id] = Step::Restore(Entry::new(&record));
        let before = project.store.usable_record(&old.key)?;
        let (seconds, log) = before.map_or((None, None), |before| (before.seconds, before.log));
        records.push(Stored::new(record, seconds, log));
        kept.insert(id, Kept { job: job.name.clone(), changes });
    }
    if !records.is_empty() {
        let session = Session::begin(project)?;
        records.iter().try_for_each(|stored| project.store.put_record(stored))?;
        let update =
            |Stored { record, .. }: &Stored| (record.job.clone(), Some(Entry::new(record)));
        update_lock(project, &records.iter().map(update).collect::<Updates>())?;
        session.end();
    }
    project.memo.save();
    Ok(kept.into_values().collect())
}
