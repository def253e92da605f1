//! A CSV file with a header, as text. The runner reads cells; it never computes with them.

use crate::{Error, Result};

pub(crate) struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<csv::StringRecord>,
}

impl Table {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(bytes);
        let not_csv = |error| Error::failed(format!("not a CSV table: {error}"));
        let columns = reader.headers().map_err(not_csv)?.iter().map(str::to_owned).collect();
        Ok(Self { columns, rows: reader.records().collect::<Result<_, _>>().map_err(not_csv)? })
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        let mut matching = (0..self.columns.len()).filter(|&index| self.columns[index] == name);
        match (matching.next(), matching.next()) {
            (Some(index), None) => Ok(index),
            (Some(_), Some(_)) => Err(Error::failed(format!("two columns are named `{name}`"))),
            (None, _) => Err(Error::unknown("column", name, &self.columns)),
        }
    }

    /// How many leading columns it takes to tell the rows apart.
    pub fn key_width(&self) -> usize {
        let tells_apart = |width: &usize| {
            let mut seen = std::collections::HashSet::new();
            self.rows.iter().all(|row| seen.insert(key(row, *width)))
        };
        (1..self.columns.len().min(8)).find(tells_apart).unwrap_or(self.columns.len().min(8))
    }
}

/// A row's first `width` cells, as its name.
pub(crate) fn key(row: &csv::StringRecord, width: usize) -> String {
    row.iter().take(width).collect::<Vec<_>>().join(", ")
}
