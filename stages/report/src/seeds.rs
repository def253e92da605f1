//! One quantity, measured once for each seed. Seeds are the unit of every mean and test.

use std::collections::BTreeMap;

use sad_plots::Point;
use sad_statistics::{Paired, mean, sd};
use sad_tables::Cell;

/// The level of every interval.
const CONFIDENCE: f64 = 0.95;

#[derive(Debug, Clone, Default)]
pub struct PerSeed(BTreeMap<u64, f64>);

impl PerSeed {
    /// Leaves out the seeds that have no value.
    pub fn new(values: impl IntoIterator<Item = (u64, Option<f64>)>) -> Self {
        Self(values.into_iter().filter_map(|(seed, value)| Some((seed, value?))).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = (u64, f64)> {
        self.0.iter().map(|(&seed, &value)| (seed, value))
    }

    pub fn seeds(&self) -> usize {
        self.0.len()
    }

    pub fn mean(&self) -> Option<f64> {
        mean(&self.values())
    }

    pub fn sd(&self) -> Option<f64> {
        sd(&self.values())
    }

    /// The values of the seeds that `other` has too.
    pub fn shared_with(&self, other: &Self) -> Self {
        Self::new(self.iter().map(|(seed, value)| (seed, other.0.get(&seed).map(|_| value))))
    }

    /// The mean, given to each of `other`'s seeds.
    pub fn repeated_for(&self, other: &Self) -> Self {
        Self::new(other.iter().map(|(seed, _)| (seed, self.mean())))
    }

    /// The difference for each seed that both have.
    pub fn minus(&self, other: &Self) -> Self {
        Self::new(self.iter().map(|(seed, value)| (seed, other.0.get(&seed).map(|o| value - o))))
    }

    /// The t-test of the mean against zero.
    pub fn test(&self) -> Option<Paired> {
        Paired::new(&self.values())
    }

    pub fn spread(&self) -> Cell {
        Cell::spread(self.mean(), self.sd())
    }

    pub fn interval(&self) -> Cell {
        Cell::interval(self.mean(), self.test().and_then(|test| test.interval(CONFIDENCE)))
    }

    pub fn point(&self, x: f64) -> Option<Point> {
        Some(Point { x, y: self.mean()?, error: self.sd() })
    }

    /// Why there is no interval, or nothing if there is one.
    pub fn caveat(&self) -> &'static str {
        match self.test().map(|test| test.sd) {
            None => "Where no seed has both values, there is nothing to compare.",
            Some(None) => "A t-test needs two seeds: with one there is no interval and no p.",
            Some(Some(0.0)) => {
                "Where every seed gives the same difference there is no t and no interval, \
                 and any p is the exact sign test's (1 for a difference of zero)."
            }
            Some(Some(_)) => "",
        }
    }

    fn values(&self) -> Vec<f64> {
        self.0.values().copied().collect()
    }
}

/// The percentage of `flags` that are true, if there are any.
pub fn share(flags: impl IntoIterator<Item = bool>) -> Option<f64> {
    let (yes, all) =
        flags.into_iter().fold((0, 0), |(yes, all), f| (yes + usize::from(f), all + 1));
    percent(yes, all)
}

pub fn percent(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| 100.0 * part as f64 / whole as f64)
}
