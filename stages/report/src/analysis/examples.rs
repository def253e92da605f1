//! Tasks and programs for people to read: examples, grammars and worked failures.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use sad_results::{ShownStep, ShownTask};
use sad_tables::{Cell, Column, Kind, Table};

use super::{COUNT, DOMAIN, SCORING};
use crate::names::{BLIND, GT_ORACLE, Name, ROBUSTFILL, SAD, Scoring};
use crate::study::{Pair, Study};
use crate::test_sets::TestSets;

/// Example tasks are as near to this many steps as the test set allows.
const EXAMPLE_LENGTH: usize = 3;
/// How many subgoals of a failed search are shown.
const SUBGOALS_SHOWN: usize = 3;

const PART: Column = Kind::Label.column("part", "Part");
const TEXT: Column = Kind::Code.column("text", "Input or statement");
const VALUES: Column = Kind::Code.column("values", "Output or values");

pub fn tasks(tests: &TestSets) -> Table {
    let mut table = Table::new(
        "example-tasks",
        "An example task from each domain",
        "The visible examples, then the ground-truth program with each step's value on every \
         example.",
        vec![DOMAIN, PART, TEXT, VALUES],
    );
    for (domain, splits) in &tests.0 {
        let tasks = splits.values().flat_map(|set| &set.tasks);
        let dullness = |task: &&ShownTask| {
            let primitives: BTreeSet<_> = task.program.iter().flat_map(|s| &s.primitives).collect();
            (task.program.len().abs_diff(EXAMPLE_LENGTH), Reverse(primitives.len()))
        };
        if let Some(task) = tasks.min_by_key(dullness) {
            for row in examples(domain, task).chain(program(domain, "Step", &task.program)) {
                table.push([domain.cell()].into_iter().chain(row));
            }
        }
    }
    table
}

pub fn grammars(tests: &TestSets) -> Table {
    let columns = vec![DOMAIN, Kind::Code.column("rule", "Rule")];
    let mut table = Table::new("grammars", "The grammars", "Each domain's language.", columns);
    for (domain, splits) in &tests.0 {
        let lines = splits.values().take(1).flat_map(|set| set.grammar.lines());
        for line in lines.filter(|line| !line.trim().is_empty()) {
            table.push([domain.cell(), Cell::text(line)]);
        }
    }
    table
}

/// A way in which a rival fails a task that SAD solves.
struct Failure {
    name: &'static str,
    title: &'static str,
    rival: &'static str,
    applies: fn(&Pair) -> bool,
}

const FAILURES: [Failure; 2] = [
    Failure {
        name: "worked-unreachable",
        title: "Solver-blind starts with an unreachable subgoal and fails; SAD succeeds",
        rival: BLIND,
        applies: |pair| pair.theirs.reachable.first() == Some(&false),
    },
    Failure {
        name: "worked-shorter",
        title: "The GT oracle fails; SAD finds a shorter program",
        rival: GT_ORACLE,
        applies: |pair| pair.ours.program().len() < pair.ours.length,
    },
];

impl Failure {
    fn matches(&self, pair: &Pair, scoring: Scoring) -> bool {
        pair.ours.solved(scoring) && !pair.theirs.solved(scoring) && (self.applies)(pair)
    }

    /// The first case in the first domain that has one. Clearer cases come first: the rival found
    /// nothing, the task has several steps, and SAD's program passes the hidden pair.
    fn worked(&self, study: &Study, tests: &TestSets) -> Table {
        let found = study.domains.iter().find_map(|domain| {
            let cases = domain.pairs(SAD, self.rival).into_iter();
            let cases = cases.filter(|pair| Scoring::BOTH.iter().any(|&s| self.matches(pair, s)));
            let doubts = |pair: &Pair| {
                let short = pair.ours.length < EXAMPLE_LENGTH;
                (pair.theirs.solved(Scoring::Visible), short, !pair.ours.solved(Scoring::Hidden))
            };
            Some((&domain.name, cases.min_by_key(doubts)?))
        });
        let columns = vec![PART, TEXT, VALUES];
        let Some((domain, pair)) = found else {
            return Table::new(self.name, self.title, "These results hold no such task.", columns);
        };
        let mut table = Table::new(self.name, self.title, &self.caption(domain, &pair), columns);
        let task = tests.task(domain, pair.split, pair.ours.index);
        let rows = examples(domain, task).chain(program(domain, "Ground truth", &task.program));
        rows.chain(program(domain, "SAD", pair.ours.program())).for_each(|row| table.push(row));
        // SAD's own subgoals may be no better than its rival's, so they are shown too.
        for (part, run) in [("SAD's subgoals", pair.ours), ("Solver-blind's subgoals", pair.theirs)]
        {
            let subgoals = run.detail.iter().flat_map(|detail| &detail.subgoals);
            for (subgoal, &reachable) in subgoals.zip(&run.reachable).take(SUBGOALS_SHOWN) {
                let status = if reachable { "(reachable)" } else { "(unreachable)" };
                let copy = if *subgoal == task.outputs { " the target" } else { "" };
                let status = Cell::text(format!("{status}{copy}"));
                table.push([Cell::text(part), status, values(domain, subgoal)]);
            }
        }
        table
    }

    fn caption(&self, domain: &Name, pair: &Pair) -> String {
        let sad = if pair.ours.solved(Scoring::Hidden) { "passes" } else { "fails" };
        let rival = match pair.theirs.solved(Scoring::Visible) {
            true => "a program that fails it",
            false => "no program",
        };
        format!(
            "{} {} task {}, seed {}. SAD's program {sad} the hidden pair. {} returns {rival}.",
            domain.label(),
            pair.split.id(),
            pair.ours.index,
            pair.seed,
            Name::new(self.rival).label(),
        )
    }
}

/// How often each kind of failure occurs, then one worked case of each.
pub fn failures(study: &Study, tests: &TestSets) -> [Table; 3] {
    let mut counts = Table::new(
        "failure-cases",
        "How often SAD succeeds where a rival fails",
        "Tasks that SAD solves, summed over seeds and splits. Unreachable: solver-blind fails, and \
         no single statement gives its first subgoal. SAD's too: those of them where none gives \
         SAD's first subgoal either. Shorter: the GT oracle fails, and SAD's \
         program is shorter than the ground truth.",
        vec![
            DOMAIN,
            SCORING,
            COUNT.column("unreachable", "Unreachable"),
            COUNT.column("sad_unreachable_too", "SAD's too"),
            COUNT.column("shorter", "Shorter"),
        ],
    )
    .across(&["scoring"]);
    for (domain, scoring) in study.domains.iter().flat_map(|d| Scoring::BOTH.map(|s| (d, s))) {
        let count = |failure: &Failure, also: fn(&Pair) -> bool| {
            let pairs = domain.pairs(SAD, failure.rival);
            let cases = pairs.iter().filter(|pair| failure.matches(pair, scoring) && also(pair));
            Cell::number((!pairs.is_empty()).then_some(cases.count() as f64))
        };
        let [unreachable, shorter] = &FAILURES;
        let cases = [
            count(unreachable, |_| true),
            count(unreachable, |pair| pair.ours.reachable.first() == Some(&false)),
            count(shorter, |_| true),
        ];
        counts.push([domain.name.cell(), scoring.long_cell()].into_iter().chain(cases));
    }
    let [unreachable, shorter] = FAILURES.map(|failure| failure.worked(study, tests));
    [counts, unreachable, shorter]
}

fn examples(domain: &Name, task: &ShownTask) -> impl Iterator<Item = [Cell; 3]> {
    let pairs = task.inputs.chunks(1).zip(task.outputs.chunks(1));
    pairs.map(|(input, output)| {
        [Cell::text("Example"), values(domain, input), values(domain, output)]
    })
}

fn program(domain: &Name, part: &str, steps: &[ShownStep]) -> impl Iterator<Item = [Cell; 3]> {
    steps.iter().map(move |step| {
        [Cell::text(part), Cell::text(&step.statement), values(domain, &step.values)]
    })
}

/// Values on one line. People see strings in quotes that no task uses, so that outer spaces show.
fn values(domain: &Name, values: &[String]) -> Cell {
    let plain = values.join(" | ");
    match domain.id() {
        ROBUSTFILL => Cell::named(plain, format!("“{}”", values.join("” | “"))),
        _ => Cell::text(plain),
    }
}
