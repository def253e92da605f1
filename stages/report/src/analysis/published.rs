//! Published accuracies beside ours.

use std::path::Path;

use anyhow::Result;
use sad_tables::{Cell, Kind, Table};
use serde::Deserialize;

use super::steps::{DECOMPOSITION, SYNTHESIS};
use super::{DOMAIN, METHOD, PERCENT, SPLIT};
use crate::files::read_yaml;
use crate::names::{Name, Scoring};
use crate::study::Study;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    key: String,
    about: String,
    values: Vec<(String, String, Metric, String, f64, Option<f64>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Metric {
    Task,
    Decomposition,
    Synthesis,
}

pub fn beside_ours(study: &Study, path: &Path) -> Result<Table> {
    let mut table = Table::new(
        "published",
        "Published accuracies beside ours",
        "In %. Ours are means ± sample SD over seeds; the sources do not say what their ± is. \
         Only task accuracy depends on the hidden pair.",
        vec![
            DOMAIN,
            Kind::Label.column("metric", "Accuracy"),
            METHOD,
            SPLIT,
            Kind::Label.column("source", "Source"),
            PERCENT.column("published", "Published"),
            PERCENT.column("ours", "Ours"),
            PERCENT.column("ours_hidden", "Ours, hidden pair"),
        ],
    );
    let mut rows = Vec::new();
    for Source { key, about, values } in read_yaml::<Vec<Source>>(path)? {
        table.note(&format!("{key}: {about}"));
        for (domain, method, metric, split, value, error) in values {
            let [domain, method, split] = [domain, method, split].map(|id| Name::new(&id));
            rows.push((
                (domain, metric, method, split, key.clone()),
                Cell::spread(Some(value), error),
            ));
        }
    }
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    for ((domain, metric, method, split, source), published) in rows {
        let runs = study.domain(domain.id()).and_then(|domain| domain.runs(method.id()));
        let Some(runs) = runs else { continue };
        let step = |(name, flag)| (name, [runs.steps(&split, |_| true, flag), Default::default()]);
        let (metric, ours) = match metric {
            Metric::Task => ("task", Scoring::BOTH.map(|scoring| runs.accuracy(&split, scoring))),
            Metric::Decomposition => step(DECOMPOSITION),
            Metric::Synthesis => step(SYNTHESIS),
        };
        let keys =
            [domain.cell(), Cell::text(metric), method.cell(), split.cell(), Cell::text(source)];
        table.push(keys.into_iter().chain([published]).chain(ours.map(|ours| ours.spread())));
    }
    Ok(table)
}
