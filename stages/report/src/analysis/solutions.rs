//! The tasks that SAD solves and the GT oracle does not, and how their programs differ from the
//! ground truth. Splits are pooled.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use sad_results::ShownStep;
use sad_tables::{Cell, Kind, Table};

use super::{COUNT, DOMAIN, SCORING, SEEDS};
use crate::names::{GT_ORACLE, Name, SAD, Scoring};
use crate::seeds::{PerSeed, share};
use crate::study::{Domain, Study};
use crate::test_sets::TestSets;

/// SAD against the GT oracle in one domain, under one scoring.
pub struct Overlap<'a> {
    pub domain: &'a Name,
    pub scoring: Scoring,
    /// Every primitive in the domain's test sets or in a SAD-only solution.
    pub primitives: BTreeSet<&'a str>,
    seeds: BTreeMap<u64, Seed<'a>>,
}

#[derive(Default)]
struct Seed<'a> {
    /// Tasks solved by SAD only, by both, by the oracle only and by neither.
    regions: [usize; 4],
    /// Each SAD-only solution, and its task's ground truth.
    programs: Vec<[&'a [ShownStep]; 2]>,
    /// Each primitive's uses in those two.
    uses: BTreeMap<&'a str, [usize; 2]>,
}

impl<'a> Overlap<'a> {
    pub fn all(study: &'a Study, tests: &'a TestSets) -> Vec<Self> {
        let all = study.domains.iter().flat_map(|d| Scoring::BOTH.map(|s| Self::new(d, s, tests)));
        all.filter(|overlap| !overlap.seeds.is_empty()).collect()
    }

    fn new(domain: &'a Domain, scoring: Scoring, tests: &'a TestSets) -> Self {
        let mut seeds: BTreeMap<u64, Seed> = BTreeMap::new();
        for pair in domain.pairs(SAD, GT_ORACLE) {
            let seed = seeds.entry(pair.seed).or_default();
            let solved = (pair.ours.solved(scoring), pair.theirs.solved(scoring));
            seed.regions[match solved {
                (true, false) => 0,
                (true, true) => 1,
                (false, true) => 2,
                (false, false) => 3,
            }] += 1;
            if solved == (true, false) {
                let truth = &tests.task(&domain.name, pair.split, pair.ours.index).program;
                let programs = [pair.ours.program(), truth];
                for (side, program) in programs.into_iter().enumerate() {
                    primitives_of(program).for_each(|p| seed.uses.entry(p).or_default()[side] += 1);
                }
                seed.programs.push(programs);
            }
        }
        let tasks = tests.0[&domain.name].values().flat_map(|set| &set.tasks);
        let mut primitives: BTreeSet<_> = tasks.flat_map(|t| primitives_of(&t.program)).collect();
        primitives.extend(seeds.values().flat_map(|seed| seed.uses.keys()));
        Self { domain: &domain.name, scoring, primitives, seeds }
    }

    /// The tasks solved by SAD only, by both, by the oracle only and by neither.
    pub fn regions(&self) -> [PerSeed; 4] {
        [0, 1, 2, 3].map(|region| self.measure(|seed| Some(seed.regions[region] as f64)))
    }

    /// A primitive's uses in SAD-only solutions, and in their tasks' ground truth.
    pub fn uses(&self, primitive: &str) -> [PerSeed; 2] {
        let uses = |seed: &Seed| seed.uses.get(primitive).copied().unwrap_or_default();
        [0, 1].map(|side| self.measure(|seed| Some(uses(seed)[side] as f64)))
    }

    fn measure(&self, measure: impl Fn(&Seed) -> Option<f64>) -> PerSeed {
        PerSeed::new(self.seeds.iter().map(|(&number, seed)| (number, measure(seed))))
    }

    fn keys(&self) -> impl Iterator<Item = Cell> {
        [self.domain.cell(), self.scoring.cell()].into_iter()
    }
}

fn primitives_of(program: &[ShownStep]) -> impl Iterator<Item = &str> {
    program.iter().flat_map(|step| &step.primitives).map(String::as_str)
}

pub fn overlap(overlaps: &[Overlap]) -> Table {
    let tasks = Kind::Spread(1);
    let mut table = Table::new(
        "overlap",
        "Tasks solved by SAD and by the GT oracle",
        "Tasks per seed (mean ± sample SD), with the splits pooled. Fewest: the SAD-only tasks of \
         the seed that has the fewest.",
        vec![
            DOMAIN,
            SCORING,
            tasks.column("sad_only", "SAD only"),
            tasks.column("both", "Both"),
            tasks.column("oracle_only", "Oracle only"),
            tasks.column("neither", "Neither"),
            COUNT.column("fewest_sad_only", "Fewest"),
            SEEDS,
        ],
    );
    for overlap in overlaps {
        let fewest = overlap.seeds.values().map(|seed| seed.programs.len()).min().unwrap_or(0);
        let counts = [fewest, overlap.seeds.len()].map(Cell::count);
        table.push(overlap.keys().chain(overlap.regions().map(|r| r.spread())).chain(counts));
    }
    table
}

pub fn sad_only(overlaps: &[Overlap]) -> Table {
    let percent = Kind::Number(1);
    let mut table = Table::new(
        "sad-only",
        "SAD-only solutions against the ground truth",
        "Solutions pooled over seeds and splits, and the % of them that have the ground truth's \
         text, or its length, or are longer or shorter. Rarer: of the primitives in either, the % \
         that the solutions use less often (mean over seeds).",
        vec![
            DOMAIN,
            SCORING,
            COUNT.column("solutions", "Solutions"),
            percent.column("same_text", "Same text"),
            percent.column("same_length", "Same length"),
            percent.column("longer", "Longer"),
            percent.column("shorter", "Shorter"),
            Kind::Interval(1).column("rarer", "Rarer [95% CI]"),
        ],
    );
    for overlap in overlaps {
        let programs = || overlap.seeds.values().flat_map(|seed| &seed.programs);
        let same_text = share(programs().map(|[ours, truth]| {
            ours.iter().map(|step| &step.statement).eq(truth.iter().map(|step| &step.statement))
        }));
        let lengths = [Ordering::Equal, Ordering::Greater, Ordering::Less].map(|order| {
            Cell::number(share(
                programs().map(|[ours, truth]| ours.len().cmp(&truth.len()) == order),
            ))
        });
        let rarer =
            overlap.measure(|seed| share(seed.uses.values().map(|[ours, truth]| ours < truth)));
        let first = [Cell::count(programs().count()), Cell::number(same_text)];
        table.push(overlap.keys().chain(first).chain(lengths).chain([rarer.interval()]));
    }
    table
}

pub fn primitives(overlaps: &[Overlap]) -> Table {
    let mut table = Table::new(
        "primitives",
        "Primitives in SAD-only solutions",
        "Uses per seed (mean ± sample SD) in SAD-only solutions and in the same tasks' \
         ground-truth programs, with the splits pooled.",
        vec![
            DOMAIN,
            SCORING,
            Kind::Label.column("primitive", "Primitive"),
            Kind::Spread(1).column("in_solutions", "SAD"),
            Kind::Spread(1).column("in_truth", "Truth"),
            Kind::Interval(1).column("excess", "Excess [95% CI]"),
        ],
    )
    .across(&["scoring"]);
    for overlap in overlaps {
        for primitive in &overlap.primitives {
            let [ours, truth] = overlap.uses(primitive);
            let excess = ours.minus(&truth).interval();
            table.push(overlap.keys().chain([
                Cell::text(primitive),
                ours.spread(),
                truth.spread(),
                excess,
            ]));
        }
    }
    table
}
