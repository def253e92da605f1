//! Reading whole files, with errors that name them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| cannot_read(path))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    serde_json::from_str(&read_text(path)?).with_context(|| path.display().to_string())
}

pub fn read_yaml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text = repro_yaml::read(path).with_context(|| cannot_read(path))?;
    repro_yaml::from_str(&text).with_context(|| path.display().to_string())
}

pub fn read_csv<T: DeserializeOwned>(path: &Path) -> Result<Vec<T>> {
    let rows: Result<_, _> =
        csv::Reader::from_reader(read_text(path)?.as_bytes()).deserialize().collect();
    rows.with_context(|| path.display().to_string())
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}
