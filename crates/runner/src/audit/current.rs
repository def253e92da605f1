//! Checks that results are those of today's code and params.
//!
//! Each job's manifest is built anew, with its inputs' digests taken from the lock file. So this
//! needs neither the store nor the outputs.

use std::collections::{BTreeMap, HashMap};

use super::{Findings, Link, Outdated};
use crate::pipeline::JobId;
use crate::plan::{Causes, Change, Gap, Inputs};
use crate::store::Entry;

#[derive(Default)]
pub(super) struct Currency {
    pub outdated: Vec<Outdated>,
    /// The jobs whose key today is known to be the one in the lock file.
    pub same_key: Vec<JobId>,
}

/// `jobs` are in dependency order. `local` says whether this machine's programs and variables
/// count; in a bundle they do not.
pub(super) fn check(
    inputs: &Inputs,
    jobs: &[JobId],
    local: bool,
    chain: &mut BTreeMap<String, Link>,
    findings: &mut Findings,
) -> Currency {
    let project = inputs.project;
    let (all, causes) = (&project.pipeline.jobs, Causes::new(inputs));
    let mut currency = Currency::default();
    let (mut verdicts, mut outdated) = (HashMap::new(), BTreeMap::new());
    for &id in jobs {
        let job = &all[id];
        let Some(record) = project.entry(job).and_then(Entry::record) else { continue };
        let draft =
            inputs.draft(job, |need| Some(&*project.lock.entries.get(&all[need].name)?.outs));
        let (mut today, old) = (draft.patched_from(&record.manifest), &record.manifest);
        let mut unknown = Vec::new();
        let mut stale_inputs = Vec::new();
        for gap in &draft.gaps {
            match gap {
                Gap::Waiting(_, need) => stale_inputs.push(all[*need].name.clone()),
                Gap::Dep(path, error) => unknown.push((path.to_string(), error.message.clone())),
                // It was missing then too.
                Gap::Program(name, _)
                    if job.program.as_ref() == Some(name) && !old.programs.contains_key(name) => {}
                Gap::Program(name, error) if local => {
                    unknown.push((format!("program {name}"), error.message.clone()))
                }
                Gap::Program(name, _) => {
                    unknown.push((format!("program {name}"), "no program was run".into()))
                }
            }
        }
        for (name, _) in job.env.iter().filter(|(_, value)| value.is_none()) {
            if let Some(then) = old.env.get(name).filter(|then| **then != today.env[name])
                && (!local || std::env::var_os(name).is_none())
            {
                today.env.insert(name.clone(), then.clone());
                unknown.push((format!("variable {name}"), "it comes from the environment".into()));
            }
        }
        for (what, why) in &unknown {
            findings.unchecked(what, format!("may have changed: {why}"));
        }

        let changes = causes.between(old, &today);
        if changes.is_empty() && unknown.is_empty() && stale_inputs.is_empty() {
            currency.same_key.push(id);
        }
        let upstream = |need: &JobId| verdicts.get(need).copied().flatten();
        let outdated_needs = job.needs.iter().filter(|need| upstream(need) == Some(false));
        stale_inputs.extend(outdated_needs.map(|&need| all[need].name.clone()));
        stale_inputs.sort();
        stale_inputs.dedup();
        let verdict = match changes.is_empty() && stale_inputs.is_empty() {
            true => (unknown.is_empty() && job.needs.iter().all(|need| upstream(need).is_some()))
                .then_some(true),
            false => Some(false),
        };
        verdicts.insert(id, verdict);
        chain.entry(job.name.clone()).and_modify(|link| link.current = verdict);
        if verdict == Some(false) {
            let (job, origin) = (job.name.clone(), record.origin);
            outdated.insert(id, Outdated { job, changes, stale_inputs, origin });
        }
    }
    currency.outdated.extend(outdated.into_values());

    let declared: std::collections::HashSet<_> = all.iter().map(|job| &job.name).collect();
    for (job, link) in chain.iter_mut().filter(|(job, _)| !declared.contains(job)) {
        link.current = Some(false);
        currency.outdated.push(Outdated {
            job: job.clone(),
            changes: vec![Change::plain("the pipeline has no such job now")],
            stale_inputs: Vec::new(),
            origin: link.record.as_ref().map(|record| record.origin.clone()).unwrap_or_default(),
        });
    }
    currency
}
