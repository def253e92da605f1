//! Draws an audit's chains as trees: claim, cells, the jobs behind them, down to sources.

use std::collections::{BTreeMap, HashSet};

use repro_runner::audit::{Audit, Claim, Evidence, Input, Link, Trace};
use repro_runner::plan::abbreviate;
use repro_runner::{Record, list};

use crate::output::grouped;
use crate::verdict::trace_text;

/// Past this depth the tree goes on without indenting further.
const DEEPEST_PREFIX: usize = 400;

/// A node's own lines, and the job whose inputs hang under it.
struct Node<'a> {
    lines: Vec<String>,
    job: Option<&'a str>,
}

pub fn render(audit: &Audit) -> String {
    let mut text = String::new();
    let mut seen = HashSet::new();
    for claim in &audit.claims {
        text += &format!("{}: {}\n", claim.id, claim.text);
        text += &tree(audit, cited_files(claim), &mut seen);
    }
    let targets = audit.targets.iter().map(|job| Node { lines: Vec::new(), job: Some(job) });
    text + &tree(audit, targets.collect(), &mut seen)
}

fn cited_files(claim: &Claim) -> Vec<Node<'_>> {
    let node = |citations: Vec<&'_ Evidence>| {
        let lines = [vec![citations[0].file.to_string()], rows(&citations)].concat();
        lines
            .into_iter()
            .chain(citations.iter().filter_map(|evidence| untraced(evidence)))
            .collect()
    };
    let files = grouped(&claim.evidence, |evidence| &evidence.file).into_iter();
    files
        .map(|citations| Node { job: citations[0].job.as_deref(), lines: node(citations) })
        .collect()
}

/// One line for each cited row of a file, with all of its cited cells.
fn rows(citations: &[&Evidence]) -> Vec<String> {
    let mut rows = BTreeMap::<u64, (&str, Vec<String>)>::new();
    for evidence in citations {
        let column = evidence.column.as_deref().unwrap_or_default();
        for cell in &evidence.cells {
            let value = if cell.value.is_empty() { "(empty)" } else { &cell.value };
            let (_, cells) = rows.entry(cell.line).or_insert((&cell.row, Vec::new()));
            cells.push(format!("{column} = {value}"));
        }
    }
    rows.iter()
        .map(|(line, (row, cells))| format!("line {line} [{row}] {}", cells.join(", ")))
        .collect()
}

fn untraced(evidence: &Evidence) -> Option<String> {
    let column = evidence.column.as_deref().unwrap_or("the whole file");
    let row = evidence.row.as_ref().map(|row| format!("[{row}] ")).unwrap_or_default();
    (evidence.trace != Trace::Found)
        .then(|| format!("{row}{column}: {}", trace_text(evidence.trace)))
}

/// A job is spelled out where it first appears, and only named after that.
fn tree<'a>(audit: &'a Audit, roots: Vec<Node<'a>>, seen: &mut HashSet<&'a str>) -> String {
    let mut text = String::new();
    let mut pending = vec![(String::new(), roots.into_iter())];
    while let Some((prefix, siblings)) = pending.last_mut() {
        let Some(Node { mut lines, job }) = siblings.next() else {
            pending.pop();
            continue;
        };
        let mut children = Vec::new();
        match job.and_then(|job| audit.chain.get_key_value(job)) {
            Some((job, link)) if seen.insert(job) => {
                lines.push(format!("made by {job}: {}", verdicts(link)));
                lines.extend(link.record.iter().flat_map(provenance));
                children.extend(link.inputs.iter().map(input));
            }
            Some(_) if lines.len() == 1 => lines[0] += ", see above",
            Some((job, _)) => lines.push(format!("made by {job} (see above)")),
            None => {}
        }
        let (branch, trunk) =
            if siblings.len() == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        for (index, line) in lines.iter().flat_map(|line| line.lines()).enumerate() {
            text += &format!("{prefix}{}{line}\n", if index == 0 { branch } else { trunk });
        }
        let deeper =
            if prefix.len() < DEEPEST_PREFIX { format!("{prefix}{trunk}") } else { prefix.clone() };
        pending.push((deeper, children.into_iter()));
    }
    text
}

fn input(input: &Input) -> Node<'_> {
    let remark = match (&input.job, input.superseded) {
        (None, _) => ", a source",
        (_, true) => ", since replaced",
        _ => "",
    };
    Node {
        lines: vec![format!("{} ({}{remark})", input.path, input.content.short())],
        job: input.job.as_deref(),
    }
}

fn verdicts(link: &Link) -> String {
    let intact = link
        .intact
        .map_or("not all files here", |intact| if intact { "intact" } else { "NOT INTACT" });
    let current = link
        .current
        .map_or("not known to be current", |current| if current { "current" } else { "OUTDATED" });
    format!("{intact}, {current}")
}

fn provenance(record: &Record) -> Vec<String> {
    let origin = &record.origin;
    let gpus = origin.gpus.iter().map(|gpu| format!(", GPU {gpu}")).collect::<String>();
    let overrides = origin.overrides.iter().map(|set| format!(", --set {set}")).collect::<String>();
    let mut lines = vec![format!("at {}, on {}{gpus}{overrides}", origin.revision(), origin.host)];
    for (name, identity) in &record.manifest.programs {
        let toolchain =
            origin.toolchain.get(name).map(|said| format!(" ({})", said.replace('\n', "; ")));
        let identity = abbreviate(identity.lines().next().unwrap_or_default());
        lines.push(format!("program {name}: {identity:.64}{}", toolchain.unwrap_or_default()));
    }
    lines.extend(
        record
            .kept
            .iter()
            .map(|keep| format!("KEPT: \"{}\" ({})", keep.why, list(&keep.changes, 3))),
    );
    lines
}
