//! Renders `status` and `run --dry-run`.

use repro_runner::list;
use repro_runner::plan::{JobStatus, State, Status};

use crate::output::{self, count, time};

const STATES: [(State, &str); 5] = [
    (State::Fresh, "fresh"),
    (State::Restorable, "restorable"),
    (State::Remote, "in remote"),
    (State::WillRun, "will run"),
    (State::MayRun, "may run"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// Jobs of a stage with the same state and causes share a line.
    Grouped,
    /// A line for each job that has something to do.
    Pending,
    All,
}

pub fn render(status: &Status, detail: Detail) -> String {
    let mut text = output::profile(&status.profile, &status.overrides) + "\n";
    let shown = status.jobs.iter().filter(|job| {
        detail != Detail::Pending || !matches!(job.state, State::Fresh | State::Remote)
    });
    let groups = output::grouped(shown, |job| {
        let name = if detail == Detail::Grouped { &job.stage } else { &job.job };
        (name, label(job.state), list(&job.causes, 3))
    });
    text.extend(groups.iter().map(|group| line(group)));
    if !status.orphans.is_empty() {
        text += &format!("`run all` removes what no job declares: {}\n", list(&status.orphans, 5));
    }
    text + &totals(status)
}

fn label(state: State) -> &'static str {
    STATES.iter().find(|(known, _)| *known == state).map_or("", |(_, label)| label)
}

fn line(group: &[&JobStatus]) -> String {
    let first = group[0];
    let name = output::group_name(&first.job, group.len());
    let seconds = group.iter().filter_map(|job| job.seconds).reduce(|a, b| a + b);
    let estimate = seconds.map(|seconds| format!("  ~{}", time(seconds))).unwrap_or_default();
    let causes = match (first.state, first.causes.is_empty()) {
        (_, true) => String::new(),
        (State::MayRun, _) => format!("  (upstream: {})", list(&first.causes, 3)),
        _ => format!("  ({})", list(&first.causes, 3)),
    };
    format!("  {:<10}  {name}{estimate}{causes}\n", label(first.state))
}

fn totals(status: &Status) -> String {
    let total = |&(state, label): &(State, &str)| {
        let number = status.jobs.iter().filter(|job| job.state == state).count();
        (number > 0).then(|| format!("{number} {label}"))
    };
    let totals: Vec<String> = STATES.iter().filter_map(total).collect();
    let pending =
        status.jobs.iter().filter(|job| matches!(job.state, State::WillRun | State::MayRun));
    let untimed = pending.filter(|job| job.seconds.is_none()).count();
    let estimate = match (status.seconds, untimed) {
        (None, _) => String::new(),
        (Some(seconds), 0) => format!("; about {}", time(seconds)),
        (Some(seconds), _) => {
            format!("; about {}, and {} never timed", time(seconds), count(untimed, "job"))
        }
    };
    format!("{}: {}{estimate}", count(status.jobs.len(), "job"), totals.join(", "))
}
