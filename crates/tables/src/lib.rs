//! One table of values, as tidy CSV for programs and as a [`Sheet`] for people.
//!
//! Both come from the same cells, so they cannot disagree. Knows nothing of the paper or of files.

mod cell;
mod markup;
mod sheet;

pub use cell::{Cell, Column, Kind, show_number, show_p};
pub use sheet::{Align, Group, Heading, Row, Sheet};

/// Rows of cells under typed columns.
#[derive(Debug, Clone)]
pub struct Table {
    /// The stem of its files.
    pub name: String,
    title: String,
    caption: String,
    notes: Vec<String>,
    columns: Vec<Column>,
    rows: Vec<Vec<Cell>>,
    across: Vec<&'static str>,
}

impl Table {
    pub fn new(name: &str, title: &str, caption: &str, columns: Vec<Column>) -> Self {
        let (name, title, caption) = (name.into(), title.into(), caption.into());
        Self { name, title, caption, notes: vec![], columns, rows: vec![], across: vec![] }
    }

    /// In the sheet, lays the values of one or two label columns side by side. Rows that agree in
    /// the other label columns share a line.
    pub fn across(mut self, columns: &[&'static str]) -> Self {
        self.across = columns.to_vec();
        self
    }

    /// Adds a row with one cell for each column.
    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) {
        let row: Vec<Cell> = row.into_iter().collect();
        assert_eq!(row.len(), self.columns.len(), "a row of table `{}`", self.name);
        self.rows.push(row);
    }

    /// Adds a remark under the sheet, once.
    pub fn note(&mut self, note: &str) {
        if !note.is_empty() && !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.into());
        }
    }

    /// One header line, then one line a row, each ending with the `constants` (name, text).
    pub fn csv(&self, constants: &[(&str, &str)]) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let header = self.columns.iter().flat_map(Column::fields);
        writer
            .write_record(header.chain(constants.iter().map(|(name, _)| name.to_string())))
            .expect("writing to memory");
        for row in &self.rows {
            let fields = self.columns.iter().zip(row).flat_map(|(column, cell)| column.csv(cell));
            writer
                .write_record(fields.chain(constants.iter().map(|(_, text)| guard(text))))
                .expect("every row has the header's fields");
        }
        writer.into_inner().expect("writing to memory")
    }
}

/// Spells text for a CSV field: a leading `'` keeps spreadsheets from running it as a formula.
pub fn guard(text: &str) -> String {
    let risky =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if risky { format!("'{text}") } else { text.into() }
}
