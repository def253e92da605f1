//! The claims file, and what each of its tests means.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use sad_tables::guard;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Column names and the values that they must have.
pub type Selection = BTreeMap<String, Key>;

/// A value that selects rows, as a CSV spells it.
#[derive(Debug, Clone, Deserialize)]
#[serde(from = "Value")]
pub struct Key(pub String);

impl From<Value> for Key {
    fn from(value: Value) -> Self {
        Self(value.as_str().map_or_else(|| value.to_string(), guard))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub id: String,
    pub text: String,
    pub evidence: Vec<Evidence>,
    pub measures: Vec<Measure>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    pub file: String,
    pub row: Selection,
    pub column: String,
}

/// A column of the evidence, the rows that the claim is about, and what each must pass.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measure {
    pub what: String,
    pub column: String,
    #[serde(default = "one")]
    pub decimals: usize,
    /// Show the values as p-values, whatever `decimals` says.
    #[serde(default)]
    pub p_value: bool,
    pub cases: Vec<Case>,
    /// Without tests, the values are only shown.
    #[serde(default)]
    pub tests: Vec<Test>,
    /// One case that holds is enough.
    #[serde(default)]
    pub any: bool,
    /// Makes this measure a precondition. A case of it that does not hold leaves open each case of
    /// the claim that does not differ from it in any of these columns.
    pub precondition_by: Option<Vec<String>>,
}

fn one() -> usize {
    1
}

#[derive(Deserialize)]
pub struct Case {
    pub published: Option<Published>,
    #[serde(flatten)]
    pub row: Selection,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a number, a range [low, high] or text")]
pub enum Published {
    Number(f64),
    Range(f64, f64),
    Text(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Test {
    #[serde(default)]
    pub of: Subject,
    above: Option<f64>,
    at_least: Option<f64>,
    below: Option<f64>,
    /// The distance allowed from the published value or range.
    within: Option<f64>,
    #[serde(default)]
    scale: Scale,
    #[serde(default)]
    miss: Miss,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    #[default]
    Value,
    Interval,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Scale {
    #[default]
    Any,
    Paper,
}

/// What it means when the subject lies outside the bounds.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Miss {
    #[default]
    Fails,
    /// For a stand-in for the claimed quantity, or a test whose miss shows nothing.
    Inconclusive,
    /// For "there is a task": a small study that finds none refutes nothing.
    FailsInReproduction,
}

/// In order of precedence: of several outcomes that must all hold, the greatest decides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    NotTestable,
    Holds,
    Inconclusive,
    Fails,
}

/// Our value in one case, and its interval.
#[derive(Clone, Copy, Default)]
pub struct Observed {
    pub value: Option<f64>,
    pub interval: Option<(f64, f64)>,
}

impl Outcome {
    pub fn label(self) -> &'static str {
        ["not testable at this scale", "holds", "inconclusive", "fails"][self as usize]
    }

    pub fn all(outcomes: impl IntoIterator<Item = Self>) -> Self {
        outcomes.into_iter().max().unwrap_or(Self::NotTestable)
    }

    pub fn any(outcomes: impl IntoIterator<Item = Self>) -> Self {
        let judged = outcomes.into_iter().filter(|&outcome| outcome != Self::NotTestable);
        judged.min().unwrap_or(Self::NotTestable)
    }
}

impl Published {
    fn range(&self) -> Option<(f64, f64)> {
        match *self {
            Self::Number(value) => Some((value, value)),
            Self::Range(low, high) => Some((low, high)),
            Self::Text(_) => None,
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Number(value) => value.to_string(),
            Self::Range(low, high) => format!("{low} to {high}"),
            Self::Text(text) => text.clone(),
        }
    }
}

impl Measure {
    /// Refuses tests that could never decide anything.
    pub fn check(&self) -> Result<()> {
        ensure!(!self.cases.is_empty(), "it has no cases");
        for column in self.precondition_by.iter().flatten() {
            ensure!(!self.tests.is_empty(), "a precondition needs a test");
            let keyed = self.cases.iter().all(|case| case.row.contains_key(column));
            ensure!(keyed, "`precondition_by` names `{column}`, which a case lacks");
        }
        let numeric = |case: &Case| case.published.as_ref().and_then(Published::range).is_some();
        for test in &self.tests {
            let bounded = test.above.or(test.at_least).or(test.below).or(test.within).is_some();
            ensure!(bounded, "a test needs `above`, `at_least`, `below` or `within`");
            let comparable = test.within.is_none() || self.cases.iter().all(numeric);
            ensure!(comparable, "`within` needs a `published` number or range in every case");
        }
        Ok(())
    }

    /// The tests in words.
    pub fn rule(&self) -> String {
        let mut sentences: Vec<String> = self.tests.iter().map(Test::sentence).collect();
        sentences.extend(self.tests.is_empty().then(|| "Shown, not tested.".into()));
        sentences.extend(self.any.then(|| "One case is enough.".into()));
        let precondition = "This is a precondition: a miss leaves the cases that rest on it open.";
        sentences.extend(self.precondition_by.is_some().then(|| precondition.into()));
        sentences.join(" ")
    }

    /// Whether `case` rests on this measure's case `own`.
    pub fn governs(&self, own: &Case, case: &Case) -> bool {
        let agrees =
            |column: &String| case.row.get(column).is_none_or(|key| key.0 == own.row[column].0);
        self.precondition_by.as_ref().is_some_and(|columns| columns.iter().all(agrees))
    }
}

impl Test {
    pub fn applies(&self, reproduction: bool) -> bool {
        reproduction || self.scale == Scale::Any
    }

    /// Holds if the subject lies wholly within the bounds, and misses if it lies wholly outside.
    pub fn judge(&self, observed: Observed, case: &Case, reproduction: bool) -> Outcome {
        if !self.applies(reproduction) {
            return Outcome::NotTestable;
        }
        let subject = match self.of {
            Subject::Value => observed.value.map(|value| (value, value)),
            Subject::Interval => observed.interval,
        };
        let Some((low, high)) = subject else { return Outcome::Inconclusive };
        let near = self.within.zip(case.published.as_ref().and_then(Published::range));
        let high_enough = |x: f64| {
            self.above.is_none_or(|bound| x > bound)
                && self.at_least.is_none_or(|bound| x >= bound)
                && near.is_none_or(|(slack, (start, _))| x >= start - slack)
        };
        let low_enough = |x: f64| {
            self.below.is_none_or(|bound| x < bound)
                && near.is_none_or(|(slack, (_, end))| x <= end + slack)
        };
        let decisive = match self.miss {
            Miss::Fails => true,
            Miss::Inconclusive => false,
            Miss::FailsInReproduction => reproduction,
        };
        if high_enough(low) && low_enough(high) {
            Outcome::Holds
        } else if decisive && !(high_enough(high) && low_enough(low)) {
            Outcome::Fails
        } else {
            Outcome::Inconclusive
        }
    }

    fn sentence(&self) -> String {
        let bounds = [
            self.above.map(|bound| format!("above {bound}")),
            self.at_least.map(|bound| format!("at least {bound}")),
            self.below.map(|bound| format!("below {bound}")),
            self.within.map(|slack| match slack {
                0.0 => "the published one".into(),
                _ => format!("within {slack} of the published one"),
            }),
        ];
        let bounds = bounds.into_iter().flatten().collect::<Vec<_>>().join(" and ");
        let start = if self.scale == Scale::Paper { "In a reproduction, the" } else { "The" };
        let subject = if self.of == Subject::Value { "value" } else { "95% interval" };
        let end = match self.miss {
            Miss::Fails => "",
            Miss::Inconclusive => ", or the claim is left open",
            Miss::FailsInReproduction => "; a miss counts only in a reproduction",
        };
        format!("{start} {subject} must be {bounds}{end}.")
    }
}

#[cfg(test)]
mod tests {
    use super::Outcome::*;
    use super::*;

    #[test]
    fn tests_hold_inside_their_bounds_and_fail_outside() {
        let cases = [
            ("{of: interval, above: 0}", (1.0, 5.0), false, Holds),
            ("{of: interval, above: 0}", (0.0, 5.0), false, Inconclusive),
            ("{of: interval, above: 0}", (-5.0, -1.0), false, Fails),
            ("{of: interval, below: 2}", (1.0, 3.0), false, Inconclusive),
            ("{of: interval, above: 0, below: 2}", (-1.0, 3.0), false, Inconclusive),
            ("{at_least: 3}", (2.0, 4.0), false, Holds),
            ("{above: 3}", (2.0, 4.0), false, Fails),
            ("{within: 2, scale: paper}", (22.0, 22.0), false, NotTestable),
            ("{within: 2, scale: paper}", (22.0, 22.0), true, Holds),
            ("{within: 2, scale: paper}", (7.0, 7.0), true, Fails),
            ("{above: 5, miss: inconclusive}", (0.0, 0.0), true, Inconclusive),
            ("{above: 0, miss: fails-in-reproduction}", (0.0, 0.0), false, Inconclusive),
            ("{above: 0, miss: fails-in-reproduction}", (0.0, 0.0), true, Fails),
        ];
        let case = Case { published: Some(Published::Range(10.0, 20.0)), row: Selection::new() };
        for (text, (low, high), reproduction, expected) in cases {
            let test: Test = repro_yaml::from_str(text).unwrap();
            let observed =
                Observed { value: Some((low + high) / 2.0), interval: Some((low, high)) };
            assert_eq!(test.judge(observed, &case, reproduction), expected, "{text} {low} {high}");
            assert_eq!(test.judge(Observed::default(), &case, true), Inconclusive, "{text}");
        }
    }
}
