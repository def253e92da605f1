//! Ties each claim's evidence to a recorded file, and reads its cells from bytes that match.

use std::collections::BTreeMap;

use super::claims::{Claim, Evidence, Trace};
use super::intact::Checker;
use crate::meter::Meter;
use crate::store::Digest;
use crate::table::Table;
use crate::{RelPath, Result};

/// A table is read whole.
const MAX_TABLE_BYTES: u64 = 64 << 20;

/// To be called once the checker has seen the jobs that made the cited files.
pub(super) fn trace(checker: &mut Checker, claims: &mut [Claim]) {
    let mut by_file = BTreeMap::<RelPath, Vec<(&str, &mut Evidence)>>::new();
    for claim in claims {
        for evidence in &mut claim.evidence {
            by_file.entry(evidence.file.clone()).or_default().push((&claim.id, evidence));
        }
    }
    let meter = Meter::new("finding the cited cells", "cite fewer rows, or a smaller table");
    for (file, citations) in by_file {
        let job = file.owner_in(&checker.owners).map(|(_, (job, _))| job.to_string());
        let (trace, digest) = match job {
            Some(_) => output(checker, &file),
            None => not_an_output(checker, &file),
        };
        let edited = file.owner_in(&checker.edited).is_some()
            || file.contents_in(&checker.edited).next().is_some();
        let wants_cells = citations.iter().any(|(_, evidence)| evidence.column.is_some());
        let table =
            digest.filter(|_| wants_cells).and_then(|digest| read_table(checker, &file, &digest));
        let key_width = table.iter().flatten().map(Table::key_width).sum();
        for (claim, evidence) in citations {
            (evidence.job, evidence.trace) = (job.clone(), trace);
            let selected = match &table {
                _ if evidence.column.is_none() => Ok(()),
                Some(Ok(table)) => evidence.select(table, key_width, &meter),
                Some(Err(error)) => Err(error.clone()),
                None if trace == Trace::Found => {
                    let why =
                        "cited by a claim, and not a file of at most 64 MiB that matches its hash";
                    checker.findings.unchecked(&file, why);
                    evidence.trace = Trace::Unchecked;
                    Ok(())
                }
                None => Ok(()),
            };
            if let Err(error) = &selected {
                let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
                checker.findings.problem(&file, format!("cited by {claim}: {error}{hint}"));
            }
            if edited || selected.is_err() {
                evidence.trace = Trace::Broken;
            }
        }
    }
}

fn read_table(checker: &Checker, file: &RelPath, digest: &Digest) -> Option<Result<Table>> {
    let (store, path) = (&checker.project.store, checker.project.root.join(file));
    store.read(digest, &path, MAX_TABLE_BYTES).map(|bytes| Table::parse(&bytes))
}

/// A file that is, or would lie in, a recorded output.
fn output(checker: &Checker, file: &RelPath) -> (Trace, Option<Digest>) {
    let project = checker.project;
    let is_known = |path: &RelPath| {
        checker.files.contains_key(path) || path.contents_in(&checker.files).next().is_some()
    };
    let digest = checker.files.get(file).copied();
    let at_hand = project.root.join(file).exists()
        || digest.is_some_and(|digest| project.store.object_path(&digest).exists());
    let trace = match file.owner_in(&checker.owners) {
        _ if is_known(file) && at_hand => Trace::Found,
        Some((out, _)) if is_known(out) && !is_known(file) => Trace::NoEvidence,
        _ => Trace::Unchecked,
    };
    (trace, digest.filter(|_| at_hand))
}

fn not_an_output(checker: &mut Checker, file: &RelPath) -> (Trace, Option<Digest>) {
    let (project, findings) = (checker.project, &mut checker.findings);
    let path = project.root.join(file);
    let mut deps = project.pipeline.jobs.iter().flat_map(|job| &job.deps);
    let is_source = deps.any(|dep| dep.from.is_none() && file.is_under(&dep.path));
    match (path.exists(), file.owner_in(&project.pipeline.producers).is_some()) {
        (false, false) => (Trace::NoEvidence, None),
        (false, true) => {
            findings.unchecked(file, "cited by a claim, and not built yet");
            (Trace::Unchecked, None)
        }
        (true, false) if is_source => {
            findings.unchecked(file, "cited by a claim, and a source: no job computed it");
            (Trace::Found, path.is_file().then(|| Digest::of_file(&path).ok()).flatten())
        }
        (true, _) => {
            findings.problem(file, "a claim cites it, but no recorded job made it");
            (Trace::Broken, None)
        }
    }
}
