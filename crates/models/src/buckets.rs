//! The buckets of relative positions, as in T5 (Raffel et al., 2020): exact when near,
//! logarithmic when far. An offset is the key's position minus the query's.

pub(crate) const BUCKETS: i64 = 32;

pub(crate) struct Buckets {
    distance: i64,
    /// The bucket of each offset in `-distance..=distance`. Farther ones share the last.
    by_offset: Vec<i64>,
}

impl Buckets {
    pub fn bidirectional(distance: i64) -> Self {
        let half = BUCKETS / 2;
        Self::tabulate(distance, |offset| {
            bucket(offset.abs(), half, distance) + if offset > 0 { half } else { 0 }
        })
    }

    pub fn causal(distance: i64) -> Self {
        // With a bucket for every offset, as for RobustFill's short subgoals, all are exact.
        if distance < BUCKETS {
            return Self::tabulate(distance, |offset| (-offset).max(0));
        }
        Self::tabulate(distance, |offset| bucket((-offset).max(0), BUCKETS, distance))
    }

    pub fn of(&self, offset: i64) -> i64 {
        self.by_offset[(offset.clamp(-self.distance, self.distance) + self.distance) as usize]
    }

    /// The buckets of `keys` consecutive keys from 0, for each of the queries: `[query * keys]`.
    pub fn grid(&self, queries: std::ops::Range<usize>, keys: usize) -> Vec<i64> {
        queries
            .flat_map(|query| (0..keys).map(move |key| self.of(key as i64 - query as i64)))
            .collect()
    }

    fn tabulate(distance: i64, bucket: impl Fn(i64) -> i64) -> Self {
        Self { distance, by_offset: (-distance..=distance).map(bucket).collect() }
    }
}

fn bucket(gap: i64, buckets: i64, distance: i64) -> i64 {
    let exact = buckets / 2;
    if gap < exact {
        return gap;
    }
    let log = |value: i64| (value as f64 / exact as f64).ln();
    // The small term keeps a gap that lies exactly on a boundary from rounding down.
    (exact + (exact as f64 * log(gap) / log(distance) + 1e-9) as i64).min(buckets - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn far_offsets_share_buckets() {
        let buckets = Buckets::bidirectional(60);
        assert_eq!(
            [-20, -60, -500, 0, 1, 20].map(|offset| buckets.of(offset)),
            [11, 15, 15, 0, 17, 27]
        );
        let buckets = Buckets::causal(60);
        assert_eq!([5, 0, -15, -30, -60].map(|offset| buckets.of(offset)), [0, 0, 15, 23, 31]);
        assert_eq!([-17, -20, -99].map(|offset| Buckets::causal(20).of(offset)), [17, 20, 20]);
    }
}
