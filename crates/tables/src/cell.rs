//! Columns, cells, and how each is spelled in CSV and for people.

use crate::guard;

const ABSENT: &str = "–";

/// What a column holds. The numbers are the decimals shown to people.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A short name that helps to identify the row.
    Label,
    /// Sentences.
    Prose,
    /// Text in which every character counts.
    Code,
    Number(usize),
    /// A p-value.
    P,
    /// A mean and its standard deviation: CSV fields `NAME` and `NAME_sd`.
    Spread(usize),
    /// An estimate and its interval: CSV fields `NAME`, `NAME_low` and `NAME_high`.
    Interval(usize),
}

#[derive(Debug, Clone, Copy)]
pub struct Column {
    pub(crate) name: &'static str,
    /// `None` keeps the column out of the sheet.
    pub(crate) heading: Option<&'static str>,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// Text as CSV has it, and as people see it.
    Text { id: String, shown: String },
    /// A value, then its standard deviation or the ends of its interval.
    Numbers([Option<f64>; 3]),
}

impl Kind {
    /// A column with this CSV name and this heading.
    pub const fn column(self, name: &'static str, heading: &'static str) -> Column {
        Column { name, heading: Some(heading), kind: self }
    }

    /// A column that only the CSV has.
    pub const fn csv_only(self, name: &'static str) -> Column {
        Column { name, heading: None, kind: self }
    }

    /// Spells a cell for people.
    pub fn show(self, cell: &Cell) -> String {
        let (value, second, third) = match cell {
            Cell::Text { shown, .. } => return shown.replace(char::is_control, " "),
            Cell::Numbers([None, ..]) => return ABSENT.into(),
            Cell::Numbers([Some(value), second, third]) => (*value, *second, *third),
        };
        let n = show_number;
        match (self, second, third) {
            (Kind::P, ..) => show_p(value),
            (Kind::Spread(d), Some(sd), _) => format!("{} ± {}", n(value, d), n(sd, d)),
            (Kind::Interval(d), Some(low), Some(high)) => {
                format!("{} [{}, {}]", n(value, d), n(low, d), n(high, d))
            }
            (Kind::Number(d) | Kind::Spread(d) | Kind::Interval(d), ..) => n(value, d),
            (Kind::Label | Kind::Prose | Kind::Code, ..) => csv_number(value),
        }
    }

    fn suffixes(self) -> &'static [&'static str] {
        match self {
            Kind::Spread(_) => &["", "_sd"],
            Kind::Interval(_) => &["", "_low", "_high"],
            _ => &[""],
        }
    }
}

impl Column {
    pub(crate) fn fields(&self) -> Vec<String> {
        self.kind.suffixes().iter().map(|suffix| format!("{}{suffix}", self.name)).collect()
    }

    pub(crate) fn csv(&self, cell: &Cell) -> Vec<String> {
        match cell {
            Cell::Text { id, .. } => vec![guard(id)],
            Cell::Numbers(numbers) => numbers[..self.kind.suffixes().len()]
                .iter()
                .map(|number| number.map(csv_number).unwrap_or_default())
                .collect(),
        }
    }
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self::named(text.to_string(), text.to_string())
    }

    pub fn named(id: impl Into<String>, shown: impl Into<String>) -> Self {
        Self::Text { id: id.into(), shown: shown.into() }
    }

    pub fn count(count: usize) -> Self {
        Self::number(count as f64)
    }

    pub fn number(value: impl Into<Option<f64>>) -> Self {
        Self::spread(value.into(), None)
    }

    pub fn spread(mean: Option<f64>, sd: Option<f64>) -> Self {
        Self::numbers([mean, sd, None])
    }

    pub fn interval(value: Option<f64>, ends: Option<(f64, f64)>) -> Self {
        Self::numbers([value, ends.map(|ends| ends.0), ends.map(|ends| ends.1)])
    }

    /// A ratio over zero is no value, so whatever is not finite is absent.
    fn numbers(numbers: [Option<f64>; 3]) -> Self {
        Self::Numbers(numbers.map(|number| number.filter(|number| number.is_finite())))
    }
}

/// Nine significant digits: more than any result has, and too few to show rounding in a sum.
fn csv_number(value: f64) -> String {
    let rounded: f64 = format!("{value:.8e}").parse().expect("a number's own spelling");
    match rounded.abs() {
        0.0 => "0".into(),
        1e-5..1e12 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}

/// A number for people: a true minus sign, and none on zero.
pub fn show_number(value: f64, decimals: usize) -> String {
    let digits = format!("{:.decimals$}", value.abs());
    let negative = value < 0.0 && digits.contains(|digit| ('1'..='9').contains(&digit));
    if negative { format!("−{digits}") } else { digits }
}

/// A p-value for people.
pub fn show_p(p: f64) -> String {
    if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") }
}
