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

    pub fn table(&self) -> Table {
        let mut table = Table::new(
            "settings",
            "Settings",
            "The pipeline's params in this run, and the paper profile's where they differ.",
            vec![
                Kind::Code.column("setting", "Setting"),
                Kind::Code.column("value", "This run"),
                Kind::Code.column("paper", "Paper profile"),
            ],
        );
        let mut rows = BTreeMap::new();
        flatten(&self.ours, "", 0, &mut rows);
        flatten(&self.paper, "", 1, &mut rows);
        for (name, [ours, paper]) in rows {
            let spell = |value: Option<&Value>| match value {
                None => "(not set)".into(),
                Some(Value::String(text)) => text.clone(),
                Some(Value::Array(items)) => {
                    format!(
                        "[{}]",
                        items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
                    )
                }
                Some(value) => value.to_string(),
            };
            let paper = if ours == paper { String::new() } else { spell(paper) };
            table.push([name, spell(ours), paper].map(Cell::text));
        }
        table
    }
}

/// Files each leaf under its dotted path, on one `side` of the table.
fn flatten<'a>(
    map: &'a Map<String, Value>,
    prefix: &str,
    side: usize,
    rows: &mut BTreeMap<String, [Option<&'a Value>; 2]>,
) {
    for (key, value) in map {
        match value {
            Value::Object(inner) => flatten(inner, &format!("{prefix}{key}."), side, rows),
            _ => rows.entry(format!("{prefix}{key}")).or_default()[side] = Some(value),
        }
    }
}
