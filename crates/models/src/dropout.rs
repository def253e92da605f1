//! Dropout. On a CPU, libtorch draws a 64-bit number for every element, one at a time, which
//! takes a tenth of a training step; here 16 bits do, drawn in bulk.

use rand::Rng;
use sad_domain::stream;
use tch::{Device, Kind, Tensor};

pub(crate) trait Dropout {
    /// Like libtorch's own, it follows `tch::manual_seed`.
    fn with_dropout(self, rate: f64) -> Tensor;
}

impl Dropout for Tensor {
    fn with_dropout(self, rate: f64) -> Tensor {
        if rate == 0.0 || self.device() != Device::Cpu {
            return self.dropout(rate, true);
        }
        let seed = Tensor::randint(i64::MAX, [], (Kind::Int64, Device::Cpu)).int64_value(&[]);
        let mut draws = vec![0u16; self.numel()];
        stream(seed as u64, "dropout", 0).fill(&mut draws[..]);
        let dropped = (rate * 65536.0).round() as u16;
        let scale = 65536.0 / (65536.0 - f32::from(dropped));
        let mask: Vec<_> =
            draws.iter().map(|&draw| if draw < dropped { 0.0 } else { scale }).collect();
        &self * Tensor::from_slice(&mask).to_kind(self.kind()).view_as(&self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropout_zeroes_its_share_and_keeps_the_mean() {
        let ones = || Tensor::ones([1000, 1000], tch::kind::FLOAT_CPU);
        let (first, second) = (ones().with_dropout(0.1), ones().with_dropout(0.1));
        let mean = |values: &Tensor| values.mean(Kind::Double).double_value(&[]);
        // Each bound is over six standard errors.
        assert!((mean(&first.eq(0.0)) - 0.1).abs() < 0.002);
        assert!((mean(&first) - 1.0).abs() < 0.003);
        assert!((mean(&(first + second).eq(0.0)) - 0.01).abs() < 0.001);
    }
}
