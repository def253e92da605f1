//! Which tables each stage builds, and the columns that they share.

mod accuracy;
mod comparisons;
mod examples;
mod lengths;
mod published;
pub mod solutions;
mod steps;
mod training;

use std::path::Path;

use anyhow::Result;
use sad_tables::{Column, Kind};

use crate::models::Models;
use crate::output::Output;
use crate::study::Study;
use crate::test_sets::TestSets;

const DOMAIN: Column = Kind::Label.column("domain", "Domain");
const SPLIT: Column = Kind::Label.column("split", "Split");
const METHOD: Column = Kind::Label.column("method", "Method");
const SCORING: Column = Kind::Label.column("scoring", "Scoring");
const SEEDS: Column = Kind::Number(0).csv_only("seeds");
const PERCENT: Kind = Kind::Spread(1);
const COUNT: Kind = Kind::Number(0);

pub fn t_tests(study: &Study, output: &mut Output) {
    let tables = [
        accuracy::extent(study),
        accuracy::means(study),
        accuracy::by_seed(study),
        comparisons::headline(study),
        comparisons::controls(study),
        comparisons::oracles(study),
        comparisons::equivalence(study),
        comparisons::steps(study),
    ];
    tables.into_iter().for_each(|table| output.table(table));
}

pub fn ablation(study: &Study, models: &Models, output: &mut Output) {
    let tables = [
        steps::ablation(study),
        comparisons::ablation(study),
        comparisons::ablation_steps(study),
        training::summary(models),
        training::curves(models),
    ];
    tables.into_iter().for_each(|table| output.table(table));
}

pub fn tables(
    study: &Study,
    tests: &TestSets,
    models: &Models,
    published: &Path,
    output: &mut Output,
) -> Result<()> {
    let overlaps = solutions::Overlap::all(study, tests);
    let tables = [
        published::beside_ours(study, published)?,
        steps::copying(study),
        steps::paradox(study),
        steps::unreachable(study),
        lengths::accuracy(study),
        lengths::gaps(study),
        lengths::gap_trends(study),
        lengths::slopes(study),
        solutions::overlap(&overlaps),
        solutions::sad_only(&overlaps),
        solutions::primitives(&overlaps),
        training::cost(models),
        examples::tasks(tests),
        examples::grammars(tests),
    ];
    let tables = tables.into_iter().chain(steps::details(study));
    tables.chain(examples::failures(study, tests)).for_each(|table| output.table(table));
    Ok(())
}
