//! The cells that a claim's evidence names. A verdict can read no others, so the audit, which
//! traces the same list, covers all that it rests on.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use sad_tables::guard;

use super::spec::{Case, Evidence, Key, Observed, Selection};
use crate::files::read_csv;
use crate::names::Scoring;
use crate::output::Origin;

const PROFILE: &str = "${{ profile }}";
const SCORING: &str = "scoring";

type Row = BTreeMap<String, String>;

/// For each column named in the evidence, the rows selected with it.
pub struct Cells(BTreeMap<String, Vec<Row>>);

impl Evidence {
    pub fn path(&self, origin: &Origin) -> String {
        self.file.replace(PROFILE, &origin.profile)
    }
}

impl Cells {
    pub fn read(evidence: &[Evidence], project: &Path, origin: &Origin) -> Result<Self> {
        let mut columns: BTreeMap<String, Vec<Row>> = BTreeMap::new();
        for entry in evidence {
            let (path, selected) =
                (entry.path(origin), columns.entry(entry.column.clone()).or_default());
            for row in read_csv::<Row>(&project.join(&path))? {
                for (column, expected) in origin.columns() {
                    let found = field(&row, column).context(path.clone())?;
                    ensure!(
                        found == guard(expected),
                        "{path} was built with {column} `{found}`, not `{expected}`; rebuild it"
                    );
                }
                field(&row, &entry.column).context(path.clone())?;
                if matches(&row, &entry.row).context(path.clone())? {
                    selected.push(row);
                }
            }
        }
        Ok(Self(columns))
    }

    /// Whether the column has a value for each scoring.
    pub fn is_scored(&self, column: &str) -> bool {
        self.0.get(column).into_iter().flatten().any(|row| row.contains_key(SCORING))
    }

    pub fn has_interval(&self, column: &str) -> bool {
        ["low", "high"].iter().all(|end| self.0.contains_key(&format!("{column}_{end}")))
    }

    pub fn observe(&self, column: &str, case: &Case, scoring: Option<Scoring>) -> Result<Observed> {
        let mut selection = case.row.clone();
        selection.extend(scoring.map(|scoring| (SCORING.into(), Key(scoring.id().into()))));
        let end = |end: &str| self.number(&format!("{column}_{end}"), &selection);
        let interval = if self.has_interval(column) { end("low")?.zip(end("high")?) } else { None };
        Ok(Observed { value: self.number(column, &selection)?, interval })
    }

    /// The selected cell's number, or `None` if the row is absent or the cell is empty.
    fn number(&self, column: &str, selection: &Selection) -> Result<Option<f64>> {
        let rows =
            self.0.get(column).with_context(|| format!("`{column}` is not in the evidence"))?;
        let mut found = Vec::new();
        for row in rows {
            found.extend(matches(row, selection)?.then(|| row[column].as_str()));
        }
        match found[..] {
            [] | [""] => Ok(None),
            [text] => {
                let number = text.parse().ok().filter(|number: &f64| number.is_finite());
                number.map(Some).with_context(|| format!("`{column}` holds `{text}`, not a number"))
            }
            _ => bail!("the case {selection:?} selects {} rows, not one", found.len()),
        }
    }
}

fn field<'a>(row: &'a Row, column: &str) -> Result<&'a str> {
    row.get(column).map(String::as_str).with_context(|| format!("no column `{column}`"))
}

fn matches(row: &Row, selection: &Selection) -> Result<bool> {
    let same =
        |all, (column, Key(value)): (&String, &Key)| Ok(all & (field(row, column)? == value));
    selection.iter().try_fold(true, same)
}
