//! Draws the graph as Mermaid or DOT.

use std::collections::{BTreeSet, HashMap};

use repro_runner::pipeline::{JobId, Pipeline};
use serde::Serialize;

use crate::args::Language;
use crate::output::count;

#[derive(Serialize)]
pub struct Node<'a> {
    name: &'a str,
    jobs: usize,
    needs: BTreeSet<&'a str>,
}

/// One node for each job, or for each stage, in the pipeline's order.
pub fn nodes<'a>(pipeline: &'a Pipeline, targets: &[JobId], by_job: bool) -> Vec<Node<'a>> {
    let name = |id: JobId| if by_job { &pipeline.jobs[id].name } else { &pipeline.jobs[id].stage };
    let mut jobs = pipeline.with_inputs(targets);
    jobs.sort_unstable();
    let node = |ids: &[JobId]| {
        let needs = ids.iter().flat_map(|&id| &pipeline.jobs[id].needs);
        Node { name: name(ids[0]), jobs: ids.len(), needs: needs.map(|&id| &**name(id)).collect() }
    };
    jobs.chunk_by(|&a, &b| name(a) == name(b)).map(node).collect()
}

pub fn render(nodes: &[Node], language: Language) -> String {
    let numbers: HashMap<&str, usize> = nodes.iter().map(|node| node.name).zip(0..).collect();
    let (start, arrow, end) = match language {
        Language::Mermaid => ("flowchart TD\n", "-->", ""),
        Language::Dot => ("digraph pipeline {\n  node [shape=box]\n", "->", "}"),
    };
    let mut text = start.to_owned();
    for (number, node) in nodes.iter().enumerate() {
        let label = match node.jobs {
            1 => node.name.to_owned(),
            jobs => format!("{} ({})", node.name, count(jobs, "job")),
        };
        text += &match language {
            Language::Mermaid => format!("  n{number}[\"{}\"]\n", escape(&label, "#")),
            Language::Dot => {
                format!("  n{number} [label=\"{}\"]\n", escape(&label, "&#").replace('\\', r"\\"))
            }
        };
    }
    for (number, node) in nodes.iter().enumerate() {
        text.extend(
            node.needs.iter().map(|need| format!("  n{} {arrow} n{number}\n", numbers[need])),
        );
    }
    text + end
}

/// Both languages take numeric character references, each with its own prefix.
fn escape(label: &str, prefix: &str) -> String {
    let escape = |c: char| match c {
        '"' | '#' | '&' | '<' | '>' | '`' | '$' | '%' => format!("{prefix}{};", u32::from(c)),
        c => c.to_string(),
    };
    label.chars().map(escape).collect()
}
