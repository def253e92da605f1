//! The run's settings beside the paper's, which decides whether it is a reproduction.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use sad_tables::{Cell, Kind, Table};
use serde_json::{Map, Value};

use crate::files::read_json;
use crate::output::Origin;

#[derive(Debug, clap::Args)]
pub struct SettingsArgs {
    /// The pipeline's params, as a JSON object
    #[arg(long, value_name = "JSON")]
    settings: String,
    /// The same object as the unmodified `paper` profile gives it
    #[arg(long, value_name = "FILE", default_value = "paper/settings.json")]
    paper_settings: PathBuf,
}

pub struct Settings {
    ours: Map<String, Value>,
    paper: Map<String, Value>,
}

impl SettingsArgs {
    pub fn read(&self) -> Result<Settings> {
        let ours =
            serde_json::from_str(&self.settings).context("--settings takes a JSON object")?;
        Ok(Settings { ours, paper: read_json(&self.paper_settings)? })
    }
}

impl Settings {
    pub fn is_reproduction(&self, origin: &Origin) -> bool {
        origin.profile == "paper" && origin.overrides.is_empty() && self.ours == self.paper
    }

    /// Whether the run includes the domain, with a compact model.
    pub fn is_compact(&self, domain: &str) -> bool {
        let domains = self.ours.get("domains").and_then(Value::as_array);
        domains.is_some_and(|domains| domains.iter().any(|name| name == domain))
            && self.ours.get("model").is_some_and(|m| m[domain]["architecture"] == "compact")
    }

    /// One row for each object, with its plain values side by side. Nested objects that equal the
    /// paper profile's would fill a page, and are left out.
    pub fn table(&self) -> Table {
        let mut table = Table::new(
            "settings",
            "Settings",
            "The pipeline's params in this run, and the paper profile's where they differ. \
             Nested params that are not listed have their values in paper/settings.json.",
            vec![
                Kind::Prose.column("setting", "Setting"),
                Kind::Prose.column("value", "This run"),
                Kind::Prose.column("paper", "Paper profile"),
            ],
        );
        let mut rows = BTreeMap::new();
        flatten(&self.ours, "", 0, &mut rows);
        flatten(&self.paper, "", 1, &mut rows);
        for (name, fields) in rows {
            let ours = fields.iter().map(|(key, [ours, _])| spell(key, *ours));
            let changed = fields.iter().filter(|(_, [ours, paper])| ours != paper);
            let paper = changed.map(|(key, [_, paper])| spell(key, *paper));
            let [ours, paper] = [ours.collect::<Vec<_>>(), paper.collect()].map(|v| v.join(", "));
            if !paper.is_empty() || !name.contains('.') {
                table.push([name, ours, paper].map(Cell::text));
            }
        }
        table
    }
}

/// An object's plain values, in this run and in the paper profile.
type Fields<'a> = BTreeMap<&'a str, [Option<&'a Value>; 2]>;

/// Files each plain value under its object's dotted path, on one `side` of the table.
fn flatten<'a>(
    map: &'a Map<String, Value>,
    path: &str,
    side: usize,
    rows: &mut BTreeMap<String, Fields<'a>>,
) {
    for (key, value) in map {
        let own = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
        let (row, field) = match value {
            Value::Object(inner) => {
                flatten(inner, &own, side, rows);
                continue;
            }
            _ if path.is_empty() => (own, ""),
            _ => (path.into(), key.as_str()),
        };
        rows.entry(row).or_default().entry(field).or_default()[side] = Some(value);
    }
}

fn spell(key: &str, value: Option<&Value>) -> String {
    let value = match value {
        None => "(not set)".into(),
        Some(Value::String(text)) => text.clone(),
        Some(Value::Array(items)) => {
            let items: Vec<_> = items.iter().map(|item| spell("", Some(item))).collect();
            format!("[{}]", items.join(", "))
        }
        Some(value) => value.to_string(),
    };
    if key.is_empty() { value } else { format!("{key}: {value}") }
}
