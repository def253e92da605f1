//! Paired comparisons of two methods. Each table is one family for Holm's correction, taken
//! apart for each scoring or metric.

use sad_statistics::holm;
use sad_tables::{Cell, Column, Kind, Table};

use super::steps::{DECOMPOSITION, SYNTHESIS};
use super::{DOMAIN, METHOD, SCORING, SEEDS, SPLIT};
use crate::names::*;
use crate::seeds::PerSeed;
use crate::study::{Runs, Study};

/// Two methods count as equivalent if they are within this many points.
const EQUIVALENCE_MARGIN: f64 = 2.0;

const METRIC: Column = Kind::Label.column("metric", "Accuracy");
const DIFFERENCE: Column = Kind::Interval(1).column("difference", "Difference [95% CI]");
const NOTE: Column = Kind::Prose.csv_only("note");

/// A quantity on which methods are compared, and the cell that names it.
type Measure = (Cell, Box<dyn Fn(&Runs, &Name) -> PerSeed>);

/// A method and its baseline, over the seeds that both have.
struct Comparison {
    /// Domain, split, method, baseline and measure.
    keys: [Cell; 5],
    ours: PerSeed,
    theirs: PerSeed,
    difference: PerSeed,
    p: Option<f64>,
    p_holm: Option<f64>,
}

pub fn headline(study: &Study) -> Table {
    let rows = compare(study, &[(SAD, BLIND), (SAD, EXEDEC)], &scorings());
    table("t-tests", "The paper's t-tests of task accuracy", SCORING, rows)
}

pub fn controls(study: &Study) -> Table {
    let mut pairs =
        vec![(SAD, SYNTHESIZER), (SAD_SUBGOAL, EXEDEC), (SAD, ENUMERATE), (SYNTHESIZER, RANDOM)];
    let unlisted = study.methods().map(|(_, method, _)| method).filter(|name| !name.is_listed());
    let unlisted: std::collections::BTreeSet<&str> = unlisted.map(Name::id).collect();
    pairs.extend(unlisted.into_iter().map(|method| (SAD, method)));
    let rows = compare(study, &pairs, &scorings());
    table("control-tests", "Task accuracy against the controls", SCORING, rows)
}

pub fn oracles(study: &Study) -> Table {
    let pairs = [(SAD_ORACLE, SAD), (BLIND_ORACLE, BLIND), (SAD, BLIND_ORACLE), (SAD, GT_ORACLE)];
    table(
        "oracle-tests",
        "Task accuracy with oracles",
        SCORING,
        compare(study, &pairs, &scorings()),
    )
}

pub fn ablation(study: &Study) -> Table {
    let rows = compare(study, &[(SAD, NO_SUP)], &scorings());
    table("ablation-tests", "Task accuracy with and without L_sup", SCORING, rows)
}

pub fn steps(study: &Study) -> Table {
    let rows = compare(study, &[(SAD, BLIND), (SAD, SYNTHESIZER)], &metrics());
    table("step-tests", "Tests of decomposition and synthesis accuracy", METRIC, rows)
}

pub fn ablation_steps(study: &Study) -> Table {
    let rows = compare(study, &[(SAD, NO_SUP)], &metrics());
    table("ablation-step-tests", "Step accuracies with and without L_sup", METRIC, rows)
}

pub fn equivalence(study: &Study) -> Table {
    let mut table = Table::new(
        "equivalence",
        "Equivalence of SAD and solver-blind",
        &format!(
            "Task accuracy of SAD minus solver-blind, in points. A large p does not show that two \
             methods are alike; a small equivalence p does. It comes from two one-sided t-tests \
             that the difference is within {EQUIVALENCE_MARGIN} points."
        ),
        vec![
            DOMAIN,
            SPLIT,
            SCORING,
            Kind::Number(1).column("method_mean", "SAD"),
            Kind::Number(1).column("baseline_mean", "Solver-blind"),
            DIFFERENCE,
            Kind::P.column("p", "p"),
            Kind::P.column("p_equivalence", "Equivalence p"),
            SEEDS,
            NOTE,
        ],
    );
    for row in compare(study, &[(SAD, BLIND)], &scorings()) {
        let ([domain, split, _, _, scoring], difference) = (row.keys, row.difference);
        table.note(difference.caveat());
        table.push([
            domain,
            split,
            scoring,
            Cell::number(row.ours.mean()),
            Cell::number(row.theirs.mean()),
            difference.interval(),
            Cell::number(row.p),
            Cell::number(difference.test().and_then(|test| test.equivalence_p(EQUIVALENCE_MARGIN))),
            Cell::count(difference.seeds()),
            Cell::text(difference.caveat()),
        ]);
    }
    table
}

fn scorings() -> [Measure; 2] {
    Scoring::BOTH.map(|scoring| -> Measure {
        (scoring.cell(), Box::new(move |runs, split| runs.accuracy(split, scoring)))
    })
}

fn metrics() -> [Measure; 2] {
    [DECOMPOSITION, SYNTHESIS].map(|(name, flag)| -> Measure {
        (Cell::text(name), Box::new(move |runs, split| runs.steps(split, |_| true, flag)))
    })
}

fn compare(study: &Study, pairs: &[(&str, &str)], measures: &[Measure]) -> Vec<Comparison> {
    let mut rows = Vec::new();
    for domain in &study.domains {
        for &(method, baseline) in pairs {
            let Some((ours, theirs)) = domain.runs(method).zip(domain.runs(baseline)) else {
                continue;
            };
            for split in &domain.splits {
                for (name, measure) in measures {
                    let (ours, mut theirs) = (measure(ours, split), measure(theirs, split));
                    if baseline == ENUMERATE {
                        theirs = theirs.repeated_for(&ours);
                    }
                    let [method, baseline] = [method, baseline].map(|id| Name::new(id).cell());
                    let difference = ours.minus(&theirs);
                    rows.push(Comparison {
                        keys: [domain.name.cell(), split.cell(), method, baseline, name.clone()],
                        ours: ours.shared_with(&theirs),
                        theirs: theirs.shared_with(&ours),
                        p: difference.test().and_then(|test| test.p()),
                        p_holm: None,
                        difference,
                    });
                }
            }
        }
    }
    for (name, _) in measures {
        let family: Vec<_> = rows.iter_mut().filter(|row| row.keys[4] == *name).collect();
        let adjusted = holm(&family.iter().map(|row| row.p).collect::<Vec<_>>());
        family.into_iter().zip(adjusted).for_each(|(row, p)| row.p_holm = p);
    }
    rows
}

fn table(name: &str, title: &str, measure: Column, rows: Vec<Comparison>) -> Table {
    let number = Kind::Number(1);
    let mut table = Table::new(
        name,
        title,
        "Method minus baseline, in points, with a two-sided t-test paired by seed. d is Cohen's \
         d_z. Holm's p corrects for the table's other comparisons of the same quantity.",
        vec![
            DOMAIN,
            METHOD,
            Kind::Label.column("baseline", "Baseline"),
            SPLIT,
            measure,
            number.csv_only("method_mean"),
            number.csv_only("baseline_mean"),
            DIFFERENCE,
            number.csv_only("relative_gain"),
            number.csv_only("baseline_ratio"),
            number.column("effect", "d"),
            number.csv_only("t"),
            Kind::P.column("p", "p"),
            Kind::P.column("p_holm", "Holm's p"),
            SEEDS,
            NOTE,
        ],
    );
    for Comparison { keys, ours, theirs, difference, p, p_holm } in rows {
        let [domain, split, method, baseline, measure] = keys;
        let (means, test) = (ours.mean().zip(theirs.mean()), difference.test());
        table.note(difference.caveat());
        table.push([
            domain,
            method,
            baseline,
            split,
            measure,
            Cell::number(ours.mean()),
            Cell::number(theirs.mean()),
            difference.interval(),
            Cell::number(means.map(|(ours, theirs)| 100.0 * (ours / theirs - 1.0))),
            Cell::number(means.map(|(ours, theirs)| theirs / ours)),
            Cell::number(test.and_then(|test| test.effect())),
            Cell::number(test.and_then(|test| test.t())),
            Cell::number(p),
            Cell::number(p_holm),
            Cell::count(difference.seeds()),
            Cell::text(difference.caveat()),
        ]);
    }
    table
}
