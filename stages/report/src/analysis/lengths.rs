//! Task accuracy against the length of the ground-truth program, with the splits pooled.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use sad_statistics::{holm, slope};
use sad_tables::{Cell, Column, Kind, Table};

use super::{DOMAIN, METHOD, PERCENT, SCORING, SEEDS};
use crate::names::{BLIND, ROBUSTFILL, SAD, Scoring};
use crate::seeds::PerSeed;
use crate::study::{Domain, Runs, Study};

/// The lengths that all domains have. Accuracy cannot fall by more than 100 points, so a slope
/// over RobustFill's longer range would look gentler for that reason alone.
const TREND_LENGTHS: RangeInclusive<usize> = 1..=5;

const LENGTH: Column = Kind::Label.column("length", "Length");

pub fn accuracy(study: &Study) -> Table {
    let mut table = Table::new(
        "accuracy-by-length",
        "Task accuracy by length",
        "Test tasks solved, in % (mean ± sample SD over seeds), by ground-truth length.",
        vec![DOMAIN, METHOD, LENGTH, SCORING, PERCENT.column("accuracy", "Accuracy"), SEEDS],
    )
    .across(&["scoring"]);
    for domain in &study.domains {
        let lengths = domain.lengths();
        for (method, runs) in &domain.methods {
            for (&length, scoring) in lengths.iter().flat_map(|l| Scoring::BOTH.map(|s| (l, s))) {
                let accuracy = runs.accuracy_at(length, scoring);
                let keys =
                    [domain.name.cell(), method.cell(), Cell::text(length), scoring.long_cell()];
                table.push(
                    keys.into_iter().chain([accuracy.spread(), Cell::count(accuracy.seeds())]),
                );
            }
        }
    }
    table
}

/// SAD's lead over solver-blind at one length.
struct Gap {
    length: usize,
    points: PerSeed,
    p_holm: Option<f64>,
}

fn gaps_of(domain: &Domain, scoring: Scoring) -> Vec<Gap> {
    let Some((sad, blind)) = domain.runs(SAD).zip(domain.runs(BLIND)) else { return vec![] };
    let gap = |length| sad.accuracy_at(length, scoring).minus(&blind.accuracy_at(length, scoring));
    let gaps: Vec<_> = domain.lengths().into_iter().map(|length| (length, gap(length))).collect();
    let p: Vec<_> =
        gaps.iter().map(|(_, points)| points.test().and_then(|test| test.p())).collect();
    let gaps = gaps.into_iter().zip(holm(&p));
    gaps.map(|((length, points), p_holm)| Gap { length, points, p_holm }).collect()
}

pub fn gaps(study: &Study) -> Table {
    let mut table = Table::new(
        "gap-by-length",
        "SAD minus solver-blind, by length",
        "Task accuracy, in points, paired by seed. Holm's p corrects for the domain's other lengths.",
        vec![
            DOMAIN,
            LENGTH,
            SCORING,
            Kind::Interval(1).column("difference", "Difference [95% CI]"),
            Kind::P.column("p_holm", "Holm's p"),
        ],
    )
    .across(&["scoring"]);
    for (domain, scoring) in study.domains.iter().flat_map(|d| Scoring::BOTH.map(|s| (d, s))) {
        for Gap { length, points, p_holm } in gaps_of(domain, scoring) {
            table.note(points.caveat());
            let keys = [domain.name.cell(), Cell::text(length), scoring.long_cell()];
            table.push(keys.into_iter().chain([points.interval(), Cell::number(p_holm)]));
        }
    }
    table
}

pub fn gap_trends(study: &Study) -> Table {
    let mut table = Table::new(
        "gap-trend",
        "How SAD's lead changes with length",
        &format!(
            "The slope of SAD minus solver-blind, {} The last column is the smallest Holm's p for \
             a difference at any one length.",
            slope_caption()
        ),
        vec![
            DOMAIN,
            SCORING,
            Kind::Interval(2).column("slope", "Slope [95% CI]"),
            Kind::P.column("least_p_holm", "Smallest p"),
        ],
    )
    .across(&["scoring"]);
    for (domain, scoring) in study.domains.iter().flat_map(|d| Scoring::BOTH.map(|s| (d, s))) {
        let gaps = gaps_of(domain, scoring);
        if !gaps.is_empty() {
            let least = gaps.iter().filter_map(|gap| gap.p_holm).reduce(f64::min);
            let slope = trend(gaps.into_iter().map(|gap| (gap.length, gap.points)));
            table.push([
                domain.name.cell(),
                scoring.long_cell(),
                slope.interval(),
                Cell::number(least),
            ]);
        }
    }
    table
}

pub fn slopes(study: &Study) -> Table {
    let mut table = Table::new(
        "length-slopes",
        "How fast accuracy falls with length",
        &format!(
            "The slope of task accuracy, {} Versus RobustFill: the same method's slope there \
             minus this one, so positive where accuracy falls more slowly on RobustFill.",
            slope_caption()
        ),
        vec![
            DOMAIN,
            METHOD,
            SCORING,
            Kind::Spread(1).column("slope", "Slope ± SD"),
            Kind::Interval(1).column("versus_robustfill", "Versus RobustFill"),
        ],
    )
    .across(&["scoring"]);
    for (domain, method, runs) in study.methods() {
        let strings = study.domain(ROBUSTFILL).filter(|strings| strings.name != domain.name);
        for scoring in Scoring::BOTH {
            let slope =
                |runs: &Runs| trend(TREND_LENGTHS.map(|l| (l, runs.accuracy_at(l, scoring))));
            let there = strings.and_then(|strings| strings.runs(method.id())).map(slope);
            let here = slope(runs);
            let keys = [domain.name.cell(), method.cell(), scoring.long_cell()];
            let versus = there.unwrap_or_default().minus(&here);
            table.push(keys.into_iter().chain([here.spread(), versus.interval()]));
        }
    }
    table
}

fn slope_caption() -> String {
    let (first, last) = TREND_LENGTHS.into_inner();
    format!("in points per step, fitted for each seed over lengths {first} to {last}.")
}

/// Each seed's least-squares slope of a quantity against length.
fn trend(by_length: impl Iterator<Item = (usize, PerSeed)>) -> PerSeed {
    let mut points: BTreeMap<u64, Vec<(f64, f64)>> = BTreeMap::new();
    for (length, values) in by_length.filter(|(length, _)| TREND_LENGTHS.contains(length)) {
        for (seed, value) in values.iter() {
            points.entry(seed).or_default().push((length as f64, value));
        }
    }
    PerSeed::new(points.into_iter().map(|(seed, points)| (seed, slope(&points))))
}
