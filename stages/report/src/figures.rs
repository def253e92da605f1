//! The figures. They measure with the same functions as the tables.

use anyhow::Result;
use sad_plots::{Chart, Colour, Figure, Marker, Marks, Panel, Point, Series, Venn};
use sad_tables::{Kind, show_number};

use crate::analysis::solutions::Overlap;
use crate::method_diagram;
use crate::models::{Models, Quantity, Window};
use crate::names::*;
use crate::output::Output;
use crate::seeds::PerSeed;
use crate::study::{Domain, Runs, StepFlag, Study};
use crate::test_sets::TestSets;

const ERROR_BARS: &str = "Means over seeds. Error bars are ± one sample SD, where seeds differ.";
const TASK_ACCURACY: &str = "Task accuracy (%)";

pub fn draw(study: &Study, tests: &TestSets, models: &Models, output: &mut Output) -> Result<()> {
    let overlaps = Overlap::all(study, tests);
    let plain = |method: &str| ![SAD_ORACLE, BLIND_ORACLE].contains(&method);
    let figures = [
        (
            "method",
            "One step of SAD's training. The decomposer is rewarded when its subgoal makes the \
             frozen synthesizer likelier to write the true statement.",
            method_diagram::figure(),
        ),
        (
            "task-accuracy",
            "Task accuracy of each method, under both scorings.",
            task_bars("Task accuracy", study, plain),
        ),
        (
            "beam-oracle",
            "Task accuracy with the beam oracle, which gives every candidate the true subgoal whenever the beam holds it.",
            task_bars("Task accuracy with and without the beam oracle", study, |method| {
                [SAD, SAD_ORACLE, BLIND, BLIND_ORACLE].contains(&method)
            }),
        ),
        (
            "paradox",
            "The accuracy paradox and its control. The synthesizer alone shows what a decomposer \
             would score if it always copied the target.",
            paradox(study),
        ),
        (
            "accuracy-by-length",
            "Task accuracy by the length of the ground-truth program, with the splits pooled.",
            by_length(study, plain),
        ),
        (
            "training-curves",
            "Teacher-forced token accuracy on training batches: the decomposer's, and the frozen \
             synthesizer's given the decomposer's greedy subgoal.",
            curves(models),
        ),
        ("overlap", "Which tasks SAD and the GT oracle solve.", venn(&overlaps)),
    ];
    for (name, caption, figure) in figures {
        output.figure(name, caption, figure)?;
    }
    for scoring in Scoring::BOTH {
        let caption = format!(
            "Primitives in SAD-only solutions and in the same tasks' ground truth ({}). Those in \
             neither a test task nor such a solution are left out.",
            scoring.label().to_lowercase()
        );
        output.figure(
            &format!("primitives-{}", scoring.id()),
            &caption,
            primitives(&overlaps, scoring),
        )?;
    }
    Ok(())
}

fn figure(title: &str, footer: &str, columns: usize, mut panels: Vec<Panel>) -> Figure {
    panels.retain(|panel| !matches!(panel, Panel::Chart(chart) if chart.series.is_empty()));
    Figure { title: title.into(), footer: vec![footer.into()], panels, columns, panel_height: 390 }
}

fn chart(title: String, [x, y]: [&str; 2], marks: Marks, series: Vec<Series>) -> Chart {
    Chart { title, x_label: x.into(), y_label: y.into(), y_max: Some(100.0), marks, series }
}

fn series(method: &Name, points: impl Iterator<Item = Option<Point>>) -> Series {
    let (colour, marker) = method.look();
    Series { label: method.label().into(), colour, marker, points: points.flatten().collect() }
}

/// One panel for each domain and scoring.
fn by_scoring(study: &Study, chart: impl Fn(&Domain, Scoring, String) -> Chart) -> Vec<Panel> {
    let all = study.domains.iter().flat_map(|domain| Scoring::BOTH.map(|s| (domain, s)));
    all.map(|(d, scoring)| Panel::Chart(chart(d, scoring, title(&d.name, scoring)))).collect()
}

fn title(domain: &Name, scoring: Scoring) -> String {
    format!("{}, {}", domain.label(), scoring.label().to_lowercase())
}

/// A group of bars for each split, with a bar for each method that has a value.
fn bars(
    domain: &Domain,
    label: fn(&Name) -> &str,
    measure: impl Fn(&Name, &Runs, &Name) -> PerSeed,
) -> (Marks, Vec<Series>) {
    let all = domain.methods.iter().map(|(method, runs)| {
        let splits = domain.splits.iter().enumerate();
        series(method, splits.map(|(x, split)| measure(method, runs, split).point(x as f64)))
    });
    let splits = domain.splits.iter().map(|split| label(split).into()).collect();
    (Marks::Bars(splits), all.filter(|series| !series.points.is_empty()).collect())
}

fn task_bars(name: &str, study: &Study, shown: fn(&str) -> bool) -> Figure {
    let panels = by_scoring(study, |domain, scoring, title| {
        let (marks, series) = bars(domain, Name::label, |method, runs, split| {
            if shown(method.id()) { runs.accuracy(split, scoring) } else { PerSeed::default() }
        });
        chart(title, ["Split", TASK_ACCURACY], marks, series)
    });
    figure(name, ERROR_BARS, 2, panels)
}

fn paradox(study: &Study) -> Figure {
    let metrics: [(&str, &str, StepFlag, StepFlag); 3] = [
        ("decomposition", "Accuracy (%)", |_| true, |step| step.decomposed),
        ("synthesis", "Accuracy (%)", |_| true, |step| step.synthesized),
        ("copying", "Non-last steps (%)", |step| !step.last, |step| step.copied),
    ];
    let panels = study.domains.iter().flat_map(|domain| {
        metrics.map(|(name, axis, among, flag)| {
            let (marks, series) =
                bars(domain, Name::short, |_, runs, s| runs.steps(s, among, flag));
            let title = format!("{}, {name}", domain.name.label());
            Panel::Chart(chart(title, ["Split", axis], marks, series))
        })
    });
    let footer = format!("{ERROR_BARS} ID: in-distribution. LG: length generalisation.");
    figure("Decomposition, synthesis and copying the target", &footer, 3, panels.collect())
}

fn by_length(study: &Study, shown: fn(&str) -> bool) -> Figure {
    let panels = by_scoring(study, |domain, scoring, title| {
        let lengths = domain.lengths();
        let methods = domain.methods.iter().filter(|(method, _)| shown(method.id()));
        let lines = methods.map(|(method, runs)| {
            series(method, lengths.iter().map(|&l| runs.accuracy_at(l, scoring).point(l as f64)))
        });
        chart(title, ["Ground-truth length (steps)", TASK_ACCURACY], Marks::Lines, lines.collect())
    });
    let footer = format!("{ERROR_BARS} Points are shifted sideways to keep them apart.");
    Figure { panel_height: 450, ..figure("Task accuracy by length", &footer, 2, panels) }
}

fn curves(models: &Models) -> Figure {
    let quantities: [(_, Quantity); 2] =
        [("decomposer", Window::accuracy), ("frozen synthesizer", Window::synthesis)];
    let panels = models.0.iter().flat_map(|(domain, models)| {
        quantities.map(|(name, quantity)| {
            let lines =
                models.iter().filter(|(model, _)| model.is_listed()).map(|(model, runs)| {
                    series(
                        model,
                        runs.steps().into_iter().map(|s| runs.at(s, quantity).point(s as f64)),
                    )
                });
            let lines = lines.filter(|line| !line.points.is_empty()).collect();
            let axes = ["Training step", "Token accuracy (%)"];
            Panel::Chart(chart(format!("{}, {name}", domain.label()), axes, Marks::Curves, lines))
        })
    });
    let footer = "Means over seeds. Bands are ± one sample SD, where seeds differ. Curves can hide one another.";
    figure("Training with and without L_sup", footer, 2, panels.collect())
}

fn venn(overlaps: &[Overlap]) -> Figure {
    let panels = overlaps.iter().map(|overlap| {
        let [only, both, oracle, neither] = overlap.regions();
        let lines = |count: PerSeed| {
            let sd = count.sd().map(|sd| format!("± {}", show_number(sd, 1)));
            count.mean().map(|mean| show_number(mean, 1)).into_iter().chain(sd).collect()
        };
        Panel::Venn(Venn {
            title: title(overlap.domain, overlap.scoring),
            sets: [SAD, GT_ORACLE].map(Name::new).map(|name| (name.label().into(), name.look().0)),
            regions: [only, both, oracle].map(lines),
            outside: format!("Neither: {}", Kind::Spread(1).show(&neither.spread())),
        })
    });
    let footer = "Tasks per seed (mean ± sample SD), splits pooled. Areas are not to scale.";
    let figure = figure("Tasks solved by SAD and by the GT oracle", footer, 2, panels.collect());
    Figure { panel_height: 330, ..figure }
}

fn primitives(overlaps: &[Overlap], scoring: Scoring) -> Figure {
    let sides = [
        ("SAD-only solutions", Name::new(SAD).look().0),
        ("Their tasks' ground truth", Colour(0x99AABB)),
    ];
    let panels = overlaps.iter().filter(|overlap| overlap.scoring == scoring).map(|overlap| {
        let series = sides.iter().enumerate().map(|(side, &(label, colour))| {
            let names = overlap.primitives.iter().enumerate();
            let points = names.filter_map(|(x, name)| overlap.uses(name)[side].point(x as f64));
            Series { label: label.into(), colour, marker: Marker::Square, points: points.collect() }
        });
        let marks = Marks::Bars(overlap.primitives.iter().map(|&name| name.into()).collect());
        let axes = ["Primitive", "Uses per seed"];
        let chart = chart(title(overlap.domain, scoring), axes, marks, series.collect());
        Panel::Chart(Chart { y_max: None, ..chart })
    });
    let figure = figure("Primitives in SAD-only solutions", ERROR_BARS, 1, panels.collect());
    Figure { panel_height: 500, ..figure }
}
