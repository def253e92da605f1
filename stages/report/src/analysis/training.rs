//! Training curves and training cost.

use sad_tables::{Cell, Column, Kind, Table};

use super::{COUNT, DOMAIN, PERCENT, SEEDS};
use crate::models::{Models, Quantity, Summary, Trainings, Window};
use crate::names::{BLIND, Name};

/// The step by which the paper says that decomposition accuracy has settled.
const SETTLED: u64 = 50_000;

const MODEL: Column = Kind::Label.column("model", "Model");

fn model_cell(model: &Name, trainings: &Trainings) -> Cell {
    match trainings.is_decomposer() {
        false => Cell::named(model.id(), format!("Synthesizer ({})", model.id())),
        true => model.cell(),
    }
}

pub fn summary(models: &Models) -> Table {
    let mut table = Table::new(
        "training",
        "Accuracy in training",
        "Teacher-forced token accuracy in the last window of training, in % (mean ± sample SD over \
         seeds), of the decomposer and of the frozen synthesizer given its greedy subgoal. Changes \
         are the synthesizer's, from the first window to the last, with 95% intervals.",
        vec![
            DOMAIN,
            MODEL,
            PERCENT.column("decomposition", "Decomposer"),
            PERCENT.column("synthesis", "Synthesizer"),
            Kind::Interval(1).column("synthesis_change", "Accuracy change"),
            Kind::Interval(3).column("loss_change", "Loss change"),
            Kind::Number(1).csv_only("lowest_from_50k"),
            Kind::Number(1).csv_only("highest_from_50k"),
            SEEDS,
        ],
    );
    for (domain, model, trainings) in models.iter().filter(|(.., all)| all.is_decomposer()) {
        let last =
            |quantity: Quantity| trainings.measure(|t| quantity(t.curve.values().next_back()?));
        let change = |quantity: Quantity| {
            trainings.measure(|training| {
                let mut windows = training.curve.values();
                Some(quantity(windows.next_back()?)? - quantity(windows.next()?)?)
            })
        };
        let steps = trainings.steps();
        let settled =
            || steps.range(SETTLED..).filter_map(|&s| trainings.at(s, Window::accuracy).mean());
        table.push([
            domain.cell(),
            model.cell(),
            last(Window::accuracy).spread(),
            last(Window::synthesis).spread(),
            change(Window::synthesis).interval(),
            change(Window::synthesis_loss).interval(),
            Cell::number(settled().reduce(f64::min)),
            Cell::number(settled().reduce(f64::max)),
            Cell::count(trainings.0.len()),
        ]);
    }
    table
}

pub fn curves(models: &Models) -> Table {
    let mut table = Table::new(
        "training-curves",
        "Training curves",
        "Means over the window that ends at each step (mean ± sample SD over seeds). Accuracies \
         are of teacher-forced tokens, in %.",
        vec![
            DOMAIN,
            MODEL,
            COUNT.column("step", "Step"),
            PERCENT.column("accuracy", "Accuracy"),
            PERCENT.column("synthesizer_accuracy", "Synthesizer's accuracy"),
            Kind::Spread(3).column("synthesizer_loss", "Synthesizer's loss"),
        ],
    );
    let quantities = [Window::accuracy, Window::synthesis, Window::synthesis_loss];
    for (domain, model, trainings) in models.iter() {
        for step in trainings.steps() {
            let keys = [domain.cell(), model_cell(model, trainings), Cell::number(step as f64)];
            table.push(keys.into_iter().chain(quantities.map(|q| trainings.at(step, q).spread())));
        }
    }
    table
}

pub fn cost(models: &Models) -> Table {
    let mut table = Table::new(
        "training-cost",
        "Training cost",
        "One training, as the mean over seeds. Operations are counted, not timed, and include the \
         frozen synthesizer's. Overhead: a decomposer's operations beyond solver-blind's, in %.",
        vec![
            DOMAIN,
            MODEL,
            Kind::Label.column("architecture", "Kind"),
            COUNT.column("parameters", "Parameters"),
            COUNT.column("steps", "Steps"),
            COUNT.csv_only("records"),
            Kind::Number(3).column("teraoperations", "TFLOP"),
            Kind::Number(1).column("overhead", "Overhead"),
        ],
    );
    let mean = |trainings: &Trainings, field: fn(&Summary) -> f64| {
        trainings.measure(|training| Some(field(&training.summary))).mean()
    };
    for (domain, model, trainings) in models.iter() {
        let blind = models.0[domain].get(&Name::new(BLIND));
        let baseline =
            blind.filter(|_| trainings.is_decomposer()).and_then(|t| mean(t, |s| s.operations));
        let operations = mean(trainings, |summary| summary.operations);
        let first = trainings.0.values().next().expect("a model is listed for its trainings");
        table.push([
            domain.cell(),
            model_cell(model, trainings),
            Cell::text(&first.summary.architecture),
            Cell::number(mean(trainings, |summary| summary.parameters)),
            Cell::number(mean(trainings, |summary| summary.steps)),
            Cell::number(mean(trainings, |summary| summary.records)),
            Cell::number(operations.map(|operations| operations / 1e12)),
            Cell::number(
                operations.zip(baseline).map(|(ours, blind)| 100.0 * (ours / blind - 1.0)),
            ),
        ]);
    }
    table
}
