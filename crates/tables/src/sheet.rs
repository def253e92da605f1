//! A table laid out for people: headings and rows of finished text.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{Cell, Kind, Table};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sheet {
    pub title: String,
    pub caption: String,
    pub notes: Vec<String>,
    /// A line above the headings. Empty, or spans them all.
    pub groups: Vec<Group>,
    pub headings: Vec<Heading>,
    pub rows: Vec<Row>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Group {
    pub text: String,
    pub span: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub text: String,
    pub align: Align,
}

/// How a column is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Align {
    Label,
    Prose,
    Code,
    Number,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub cells: Vec<String>,
    /// Whether a rule parts this row from the one above.
    pub rule: bool,
}

impl Table {
    pub fn sheet(&self) -> Sheet {
        let position = |name: &&str| self.columns.iter().position(|column| column.name == *name);
        let across: Vec<usize> = self.across.iter().filter_map(position).collect();
        let shown = (0..self.columns.len())
            .filter(|i| self.columns[*i].heading.is_some() && !across.contains(i));
        let (keys, values): (Vec<usize>, Vec<usize>) =
            shown.partition(|&i| across.is_empty() || self.columns[i].kind == Kind::Label);
        let show = |row: &[Cell], columns: &[usize]| -> Vec<String> {
            columns.iter().map(|&i| self.columns[i].kind.show(&row[i])).collect()
        };

        let mut sheet = Sheet {
            title: self.title.clone(),
            caption: self.caption.clone(),
            notes: self.notes.clone(),
            groups: vec![],
            headings: keys.iter().map(|&i| self.heading(i)).collect(),
            rows: vec![],
        };
        let mut lines: Vec<Vec<String>> = self.rows.iter().map(|row| show(row, &keys)).collect();
        if !across.is_empty() {
            let blocks: Vec<_> = self.rows.iter().map(|row| show(row, &across)).collect();
            let places = lines.iter().cloned().zip(blocks.iter().cloned());
            let cells: HashMap<_, _> = places.zip(&self.rows).collect();
            let blocks = distinct(blocks);
            let absent = vec![Cell::number(None); self.columns.len()];
            lines = distinct(lines);
            for line in &mut lines {
                let key = line.clone();
                for block in &blocks {
                    let row = cells.get(&(key.clone(), block.clone())).copied();
                    line.extend(show(row.unwrap_or(&absent), &values));
                }
            }
            sheet.groups.push(Group { text: String::new(), span: keys.len() });
            for block in &blocks {
                match sheet.groups.last_mut() {
                    Some(group) if group.text == block[0] => group.span += values.len(),
                    _ => sheet.groups.push(Group { text: block[0].clone(), span: values.len() }),
                }
                for &i in &values {
                    let own = self.heading(i);
                    let text = block.get(1).cloned().unwrap_or(own.text);
                    sheet.headings.push(Heading { text, align: own.align });
                }
            }
        }
        sheet.rows = grouped(lines, sheet.headings[0].align == Align::Label);
        sheet
    }

    fn heading(&self, column: usize) -> Heading {
        let column = self.columns[column];
        let align = match column.kind {
            Kind::Label => Align::Label,
            Kind::Prose => Align::Prose,
            Kind::Code => Align::Code,
            _ => Align::Number,
        };
        Heading { text: column.heading.unwrap_or_default().into(), align }
    }
}

fn distinct(mut items: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let mut seen = std::collections::HashSet::new();
    items.retain(|item| seen.insert(item.clone()));
    items
}

/// Where a leading label repeats, gives it once for its run of rows and rules the runs off.
fn grouped(lines: Vec<Vec<String>>, labelled: bool) -> Vec<Row> {
    let runs = labelled && lines.windows(2).any(|pair| pair[0][0] == pair[1][0]);
    let mut above: Option<String> = None;
    let rows = lines.into_iter().map(|mut cells| {
        let repeats = above.replace(cells[0].clone()).map(|above| above == cells[0]);
        if runs && repeats == Some(true) {
            cells[0].clear();
        }
        Row { cells, rule: runs && repeats == Some(false) }
    });
    rows.collect()
}
