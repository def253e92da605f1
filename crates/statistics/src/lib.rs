//! Statistics over seeds: means, the paired t-test, intervals, equivalence and Holm's correction.
//!
//! Whatever the data cannot support is `None`, never NaN.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// Differences of equal percentages disagree in their last bits, which is not variance.
const ROUNDING: f64 = 1e-9;

/// The mean of at least one value.
pub fn mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.mean())
}

/// The sample standard deviation of at least two values.
pub fn sd(values: &[f64]) -> Option<f64> {
    (values.len() > 1).then(|| values.std_dev())
}

/// The least-squares slope through points with at least two different x.
pub fn slope(points: &[(f64, f64)]) -> Option<f64> {
    let (x, y): (Vec<f64>, Vec<f64>) = points.iter().copied().unzip();
    (sd(&x)? > 0.0).then(|| x.iter().covariance(y.iter()) / x.iter().variance())
}

/// Student's t-test of whether the mean of some differences is zero. With one difference per
/// seed, this is the paired test.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Paired {
    pub n: usize,
    pub mean: f64,
    /// `None` for a single difference, and exactly 0 where all are equal.
    pub sd: Option<f64>,
}

impl Paired {
    /// Summarises at least one difference.
    pub fn new(differences: &[f64]) -> Option<Self> {
        let snap = |x: f64| if x.abs() < ROUNDING { 0.0 } else { x };
        let (mean, sd) = (snap(mean(differences)?), sd(differences).map(snap));
        Some(Self { n: differences.len(), mean, sd })
    }

    /// The t statistic, where the differences vary.
    pub fn t(&self) -> Option<f64> {
        Some(self.mean / self.standard_error()?)
    }

    /// Cohen's d_z, the mean difference in standard deviations, where the differences vary.
    pub fn effect(&self) -> Option<f64> {
        Some(self.t()? / (self.n as f64).sqrt())
    }

    /// The two-sided p-value, given two or more differences.
    ///
    /// Equal differences have no t. Its limit would give p = 0 to two seeds that tie by chance,
    /// so they get the exact sign test's p instead, and 1 if they are all zero.
    pub fn p(&self) -> Option<f64> {
        self.sd?;
        Some(match self.t() {
            Some(t) => 2.0 * self.distribution().sf(t.abs()),
            None if self.mean == 0.0 => 1.0,
            None => 0.5f64.powi(self.n as i32 - 1),
        })
    }

    /// The confidence interval of the mean at a level such as 0.95, where the differences vary.
    pub fn interval(&self, level: f64) -> Option<(f64, f64)> {
        let half = self.standard_error()? * self.distribution().inverse_cdf(0.5 + level / 2.0);
        Some((self.mean - half, self.mean + half))
    }

    /// The p-value of two one-sided tests that the mean lies within `margin` of zero, where the
    /// differences vary.
    pub fn equivalence_p(&self, margin: f64) -> Option<f64> {
        let t = (margin - self.mean.abs()) / self.standard_error()?;
        Some(self.distribution().sf(t))
    }

    fn standard_error(&self) -> Option<f64> {
        self.sd.filter(|&sd| sd > 0.0).map(|sd| sd / (self.n as f64).sqrt())
    }

    fn distribution(&self) -> StudentsT {
        StudentsT::new(0.0, 1.0, self.n as f64 - 1.0).expect("an SD takes two values")
    }
}

/// Holm's adjustment of a family of p-values, in their order. Absent ones do not count.
pub fn holm(family: &[Option<f64>]) -> Vec<Option<f64>> {
    let mut ranked: Vec<_> = (0..).zip(family).filter_map(|(i, p)| Some((i, (*p)?))).collect();
    ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
    let mut adjusted = vec![None; family.len()];
    let mut highest = 0.0f64;
    for (rank, &(i, p)) in ranked.iter().enumerate() {
        highest = highest.max(p * (ranked.len() - rank) as f64).min(1.0);
        adjusted[i] = Some(highest);
    }
    adjusted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn close(actual: Option<f64>, expected: f64) {
        let actual = actual.expect("a value");
        assert!((actual - expected).abs() <= 1e-7 * expected.abs(), "{actual} is not {expected}");
    }

    /// From SciPy 1.17.1: `ttest_rel(a, b)` and its `confidence_interval(0.95)`; the larger p of
    /// `ttest_1samp(a - b, ∓2)`, one-sided; NumPy's `mean() / std(ddof=1)` of `a - b`.
    #[test]
    fn paired_tests_match_scipy() {
        let check = |a: &[f64], b: &[f64], [t, p, low, high, equivalence, effect]: [f64; 6]| {
            let differences: Vec<f64> = a.iter().zip(b).map(|(a, b)| a - b).collect();
            let test = Paired::new(&differences).unwrap();
            close(test.t(), t);
            close(test.p(), p);
            close(test.interval(0.95).map(|i| i.0), low);
            close(test.interval(0.95).map(|i| i.1), high);
            close(test.equivalence_p(2.0), equivalence);
            close(test.effect(), effect);
        };
        check(
            &[74.1, 73.2, 75.0, 73.8, 74.6],
            &[67.0, 67.9, 66.1, 68.2, 66.4],
            [9.973764535, 0.0005677482344, 5.065808624, 8.974191376, 0.9989782568, 4.460403099],
        );
        check(
            &[41.0, 38.0, 44.0],
            &[40.0, 41.0, 42.5],
            [-0.1170411472, 0.9175213901, -6.29364684, 5.960313506, 0.1634054663, -0.06757373784],
        );
        check(
            &[12.0, 30.0],
            &[10.0, 21.0],
            [1.571428571, 0.3607910255, -38.97171658, 49.97171658, 0.75, 1.111167799],
        );
    }

    #[test]
    fn equal_differences_get_the_sign_test_and_no_interval() {
        let tied = Paired::new(&[0.3 - 0.2, 0.1, 70.1 - 70.0, 0.1, 0.1]).unwrap();
        // SciPy 1.17.1: `binomtest(5, 5).pvalue`.
        assert_eq!(tied.p(), Some(0.0625));
        assert_eq!((tied.t(), tied.interval(0.95), tied.equivalence_p(2.0)), (None, None, None));
        assert_eq!(Paired::new(&[0.0, 0.0]).unwrap().p(), Some(1.0));
    }

    #[test]
    fn too_few_values_give_nothing() {
        assert_eq!((Paired::new(&[]), mean(&[]), sd(&[1.0])), (None, None, None));
        let one = Paired::new(&[3.0]).unwrap();
        assert_eq!((one.mean, one.p(), one.interval(0.95), one.effect()), (3.0, None, None, None));
        assert_eq!(slope(&[(1.0, 2.0), (1.0, 3.0)]), None);
    }

    #[test]
    fn slope_matches_scipy() {
        // SciPy 1.17.1: `linregress([1, 2, 3, 5], [90, 71, 55, 12]).slope`.
        close(slope(&[(1.0, 90.0), (2.0, 71.0), (3.0, 55.0), (5.0, 12.0)]), -19.428571428571427);
    }

    #[test]
    fn holm_steps_down_and_never_decreases() {
        let family = [Some(0.25), None, Some(0.0625), Some(0.3125), Some(0.875)];
        assert_eq!(holm(&family), [Some(0.75), None, Some(0.25), Some(0.75), Some(0.875)]);
        assert_eq!(holm(&[Some(0.75), Some(0.875)]), [Some(1.0), Some(1.0)]);
    }
}
