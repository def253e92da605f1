//! Renders an audit: what was found, and then the verdicts.

use std::collections::{BTreeMap, BTreeSet};

use repro_runner::audit::{Audit, Claim, Outdated, Trace};
use repro_runner::list;

use crate::chain;
use crate::output::{self, count, section, stage_of};

#[derive(Clone, Copy)]
pub struct Style {
    /// Print each target's chain as a tree, in place of one line for each claim.
    pub chains: bool,
    pub all: bool,
}

pub fn render(audit: &Audit, Style { chains, all }: Style) -> String {
    let mut text = output::profile(&audit.profile, &audit.overrides) + "\n";
    text += &match chains {
        true => chain::render(audit),
        false => section("claims", audit.claims.iter().map(claim), true),
    };
    let kept = audit.kept.iter().flat_map(|(job, keeps)| {
        keeps
            .iter()
            .map(move |keep| format!("{job}: \"{}\" ({})", keep.why, list(&keep.changes, 3)))
    });
    text += &section("kept despite an edit", kept.collect::<Vec<_>>().iter(), true);

    let mut by_reason = BTreeMap::<&str, Vec<&str>>::new();
    for finding in &audit.unchecked {
        by_reason.entry(&finding.why).or_default().push(&finding.what);
    }
    let group = |(why, what): (&&str, &Vec<&str>)| {
        section(&format!("{why} ({})", what.len()), what.iter(), all)
    };
    text += &section("could not check", by_reason.iter().map(group), all);
    text += &section("outdated", outdated(&audit.outdated, all).iter(), all);
    let problems =
        audit.problems.iter().map(|problem| format!("{}: {}", problem.what, problem.why));
    text += &section("problems", problems, all);
    text + &verdicts(audit)
}

pub fn trace_text(trace: Trace) -> &'static str {
    match trace {
        Trace::Found => "traced",
        Trace::NoEvidence => "no evidence in this profile",
        Trace::Unchecked => "could not be checked",
        Trace::Broken => "BROKEN",
    }
}

fn claim(claim: &Claim) -> String {
    let mut line = format!("{}: {}", claim.id, trace_text(claim.trace()));
    if claim.trace() == Trace::Found {
        let cells = claim.evidence.iter().map(|evidence| evidence.cells.len()).sum();
        if cells > 0 {
            line += &format!(" to {}", count(cells, "cell"));
        }
        let absent = claim.evidence.iter().filter(|e| e.trace == Trace::NoEvidence).count();
        if absent > 0 {
            line += &format!("; no evidence in this profile for {}", count(absent, "citation"));
        }
    }
    line
}

/// Without `all`, jobs of a stage that are outdated for the same reason share an item.
fn outdated(jobs: &[Outdated], all: bool) -> Vec<String> {
    let groups = output::grouped(jobs, |job| {
        let stage = if all { &job.job } else { stage_of(&job.job) };
        (stage, job.origin.revision(), list(&job.changes, 3))
    });
    let item = |group: Vec<&Outdated>| {
        let first = group[0];
        let needs = BTreeSet::from_iter(group.iter().flat_map(|job| &job.stale_inputs));
        let why = match first.changes.is_empty() {
            true => {
                format!("needs what is outdated or missing: {}", list(&Vec::from_iter(needs), 3))
            }
            false => list(&first.changes, 3),
        };
        let name = output::group_name(&first.job, group.len());
        format!("{name}, made at {}\n  {why}", first.origin.revision())
    };
    groups.into_iter().map(item).collect()
}

fn verdicts(audit: &Audit) -> String {
    let (files, jobs) = (count(audit.files_hashed, "file"), count(audit.chain.len(), "job"));
    let partial = audit.chain.values().filter(|link| link.intact.is_none()).count();
    let mut text = match (audit.intact, partial) {
        (false, _) => "intact: NO\n".to_owned(),
        (true, 0) => format!("intact: yes ({files} of {jobs} hashed)\n"),
        (true, _) => {
            format!("intact: as far as checked ({files} hashed; {partial} of {jobs} lack files)\n")
        }
    };
    text += &match audit.current {
        Some(true) => "current: yes\n".to_owned(),
        Some(false) => format!("current: NO ({} outdated)\n", count(audit.outdated.len(), "job")),
        None => "current: as far as checked\n".to_owned(),
    };
    if !audit.reruns.is_empty() {
        let same = audit.reruns.values().filter(|&&same| same).count();
        text +=
            &format!("rerun: {same} of {} gave the same bytes", count(audit.reruns.len(), "job"));
    }
    text
}
