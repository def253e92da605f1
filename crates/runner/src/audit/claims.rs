//! Reads the claims file, and finds the table cells that each claim rests on.

use std::collections::{BTreeMap, HashSet};

use repro_yaml::Step;
use serde::{Deserialize, Serialize};

use crate::meter::Meter;
use crate::pipeline::{Value, place};
use crate::table::{self, Table};
use crate::{Error, Project, RelPath, Result};

#[derive(Deserialize)]
#[serde(expecting = "a claim with `id`, `text` and `evidence`")]
struct WrittenClaim {
    id: Value,
    text: String,
    evidence: Vec<WrittenEvidence>,
}

#[derive(Deserialize)]
#[serde(expecting = "evidence with `file`, `row` and `column`")]
struct WrittenEvidence {
    file: String,
    row: Option<Value>,
    column: Option<Value>,
}

#[derive(Serialize)]
pub struct Claim {
    pub id: String,
    pub text: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Serialize)]
pub struct Evidence {
    pub file: RelPath,
    /// The row as the claim gives it. Neither row nor column means the whole file.
    pub row: Option<String>,
    pub column: Option<String>,
    pub trace: Trace,
    pub cells: Vec<Cell>,
    /// The job that made the file. `None` for a source.
    pub job: Option<String>,
    #[serde(skip)]
    selector: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trace {
    /// This profile has no such file or row, as when it leaves out part of the study.
    NoEvidence,
    Found,
    Unchecked,
    Broken,
}

#[derive(Serialize)]
pub struct Cell {
    pub line: u64,
    /// The row's leading cells.
    pub row: String,
    pub value: String,
}

impl Claim {
    /// The worst of its evidence, where some evidence is better than none.
    pub fn trace(&self) -> Trace {
        self.evidence.iter().map(|evidence| evidence.trace).max().unwrap_or(Trace::NoEvidence)
    }
}

pub(super) fn load(project: &Project) -> Result<Vec<Claim>> {
    let Some(name) = &project.pipeline.claims else { return Ok(Vec::new()) };
    let text = repro_yaml::read(&project.root.join(name))
        .map_err(|error| Error::invalid(format!("cannot read the claims, {name}: {error}")))?;
    let written: Option<Vec<WrittenClaim>> =
        repro_yaml::from_str(&text).map_err(|error| Error::from_yaml(name, error))?;
    let mut ids = HashSet::new();
    let mut files = BTreeMap::new();
    let claim = |(index, claim): (usize, WrittenClaim)| {
        let id = claim.id.word();
        if !ids.insert(id.clone()) {
            return Err(
                Error::invalid(format!("a second claim `{id}`")).within(&[Step::Index(index)])
            );
        }
        let evidence = |(n, written): (usize, WrittenEvidence)| {
            let here =
                [vec![Step::Index(index)], place(&["evidence"]), vec![Step::Index(n)]].concat();
            let file = files.entry(written.file.clone());
            let file =
                file.or_insert_with(|| project.pipeline.path(&written.file, &here)).clone()?;
            Evidence::new(file, written).map_err(|error| error.within(&here))
        };
        let evidence =
            claim.evidence.into_iter().enumerate().map(evidence).collect::<Result<_>>()?;
        Ok(Claim { id, text: claim.text.trim().to_owned(), evidence })
    };
    let claims = written.into_iter().flatten().enumerate().map(claim).collect::<Result<_>>();
    claims.map_err(|error| error.locate(name, &text))
}

impl Evidence {
    fn new(file: RelPath, written: WrittenEvidence) -> Result<Self> {
        let row = match &written.row {
            Some(Value::Map(map)) if map.values().all(Value::is_scalar) => {
                let pairs = map.iter().map(|(column, value)| format!("{column}={}", value.word()));
                Some(pairs.collect::<Vec<_>>().join(", "))
            }
            Some(row) if !row.is_scalar() => {
                return Err(Error::invalid("`row` takes a value, or a map of column to value"));
            }
            row => row.as_ref().map(Value::word),
        };
        if row.is_some() != written.column.is_some() {
            return Err(Error::invalid("`row` and `column` go together")
                .hint("give both, or neither to cite the whole file; `row: {}` is every row"));
        }
        let (column, selector) =
            (written.column.map(|c| c.word()), written.row.unwrap_or_default());
        Ok(Self {
            file,
            row,
            column,
            selector,
            trace: Trace::Unchecked,
            cells: Vec::new(),
            job: None,
        })
    }

    /// Fills in the cells. Fails if the table lacks a column that the claim names.
    pub(super) fn select(&mut self, table: &Table, key_width: usize, meter: &Meter) -> Result<()> {
        let column = table.column(self.column.as_deref().unwrap_or_default())?;
        let wanted = match &self.selector {
            Value::Map(map) => {
                let condition =
                    |(name, value): (&std::sync::Arc<str>, _)| Ok((table.column(name)?, value));
                map.iter().map(condition).collect::<Result<_>>()?
            }
            first => vec![(0, first)],
        };
        let wanted: Vec<_> =
            wanted.iter().map(|(at, value)| (*at, value.word(), value.number())).collect();
        meter.charge(table.rows.len() * wanted.len().max(1) * 16)?;
        let matches = |row: &&csv::StringRecord| {
            wanted.iter().all(|(at, text, number)| {
                row[*at] == *text || (number.is_some() && row[*at].parse().ok() == *number)
            })
        };
        let cell = |row: &csv::StringRecord| Cell {
            line: row.position().map_or(0, csv::Position::line),
            row: table::key(row, key_width.min(column.max(1))),
            value: row[column].to_owned(),
        };
        let paid =
            |cell: Cell| meter.charge(1024 + cell.row.len() + cell.value.len()).map(|()| cell);
        self.cells =
            table.rows.iter().filter(matches).map(cell).map(paid).collect::<Result<_>>()?;
        self.trace = if self.cells.is_empty() { Trace::NoEvidence } else { Trace::Found };
        Ok(())
    }
}
