//! Derives the edges between jobs from their paths, and refuses graphs that cannot run.

use std::collections::{BTreeMap, HashSet};

use petgraph::graph::{DiGraph, NodeIndex};

use super::spec::place;
use super::{Dep, Job, JobId};
use crate::path::STORE_DIR;
use crate::{Error, RelPath, Result};

const MAX_EDGES: usize = 5_000_000;

pub(super) fn blame(job: &Job, key: &str, error: Error) -> Error {
    error.within(&place(&["stages", &job.stage, key]))
}

/// The job behind each out. No out may be, or lie in, another.
pub(super) fn producers(
    jobs: &[Job],
    claims: Option<&RelPath>,
) -> Result<BTreeMap<RelPath, JobId>> {
    let overlap = |job: &Job, out: &RelPath, other_job: JobId, other: &str| {
        let (name, other_job) = (&job.name, &jobs[other_job]);
        let (other_name, same_stage) = (&other_job.name, other_job.stage == job.stage);
        let message = format!("`{out}` of {name} overlaps `{other}` of {other_name}");
        let hint = match same_stage && name != other_name {
            true => "put every axis of the matrix in the path, as in out/${{ seed }}.bin",
            false => "give each out a path of its own",
        };
        Err(blame(job, "outs", Error::invalid(message).hint(hint)))
    };
    let mut producers = BTreeMap::new();
    for (id, job) in jobs.iter().enumerate() {
        for out in &job.outs {
            if out.is_reserved() || claims.is_some_and(|claims| claims.is_under(out)) {
                let message = format!("`{out}` would overwrite files that no job makes");
                let hint = "keep outs clear of pipeline.yaml, the claims, locks, .repro and .git";
                return Err(blame(job, "outs", Error::invalid(message).hint(hint)));
            }
            if let Some(other) = producers.insert(out.clone(), id) {
                return overlap(job, out, other, out);
            }
        }
    }
    for (out, &id) in &producers {
        if let Some((outer, &other)) = out.parents().find_map(|dir| producers.get_key_value(dir)) {
            return overlap(&jobs[id], out, other, outer);
        }
    }
    Ok(producers)
}

/// Ties each dep to the out that it is or lies in. A dep that holds outs gains one dep for each.
pub(super) fn connect(jobs: &mut [Job], producers: &BTreeMap<RelPath, JobId>) -> Result<()> {
    let mut edges = 0;
    for (id, job) in jobs.iter_mut().enumerate() {
        let mut deps = Vec::with_capacity(job.deps.len());
        for Dep { path, .. } in std::mem::take(&mut job.deps) {
            if path.is_under(STORE_DIR) {
                let error = Error::invalid(format!("`{path}` is in repro's own store"));
                return Err(blame(job, "deps", error));
            }
            let made = |(out, &producer): (&RelPath, &JobId)| Some((producer, out.clone()));
            let from = path.owner_in(producers).and_then(made);
            if from.is_none() {
                let held = path.contents_in(producers);
                deps.extend(held.map(|out| Dep { path: out.0.clone(), from: made(out) }));
            }
            deps.push(Dep { path, from });
        }
        deps.sort_by(|a, b| a.path.cmp(&b.path));
        deps.dedup_by(|a, b| a.path == b.path);
        for (producer, out) in deps.iter().filter_map(|dep| dep.from.as_ref()) {
            if *producer == id {
                let message =
                    format!("cycle: the out `{out}` overlaps a dep of {} itself", job.name);
                let hint = "a job cannot read and write the same path; write the result elsewhere";
                return Err(blame(job, "outs", Error::invalid(message).hint(hint)));
            }
            job.needs.push(*producer);
        }
        job.needs.sort_unstable();
        job.needs.dedup();
        edges += deps.len();
        if edges > MAX_EDGES {
            let error = Error::invalid(format!("the jobs are over the limit of {MAX_EDGES} deps"));
            return Err(blame(job, "deps", error));
        }
        job.deps = deps;
    }
    Ok(())
}

/// Every job, after all that it needs.
pub(super) fn order(jobs: &[Job]) -> Result<Vec<JobId>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(jobs.len(), jobs.len());
    let nodes: Vec<NodeIndex> = jobs.iter().map(|_| graph.add_node(())).collect();
    for (id, job) in jobs.iter().enumerate() {
        graph.extend_with_edges(job.needs.iter().map(|&need| (nodes[id], nodes[need])));
    }
    let components = petgraph::algo::kosaraju_scc(&graph);
    match components.iter().find(|component| component.len() > 1) {
        Some(tangle) => Err(cycle(jobs, &tangle.iter().map(|node| node.index()).collect())),
        None => Ok(components.iter().map(|component| component[0].index()).collect()),
    }
}

/// Describes one cycle among jobs that all reach each other.
fn cycle(jobs: &[Job], tangle: &HashSet<JobId>) -> Error {
    let next = |id: JobId| {
        let mut made = jobs[id].deps.iter().filter_map(|dep| dep.from.as_ref());
        made.find(|(producer, _)| tangle.contains(producer)).expect("the tangle has no way out")
    };
    let mut start = *tangle.iter().min().expect("a tangle has jobs");
    let mut seen = HashSet::new();
    while seen.insert(start) {
        start = next(start).0;
    }
    let (mut steps, mut id) = (Vec::new(), start);
    while steps.is_empty() || id != start {
        let (producer, out) = next(id);
        steps.push(format!("{} needs `{out}` from {}", jobs[id].name, jobs[*producer].name));
        id = *producer;
    }
    let error = Error::invalid(format!("cycle: {}", crate::list(&steps, 10)));
    blame(&jobs[start], "deps", error.hint("remove one of these deps"))
}
