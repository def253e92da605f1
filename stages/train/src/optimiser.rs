//! AdamW over a model's flat weights, optionally with Muon (Jordan et al., 2024) on its hidden
//! matrices. A step reads nothing back from the device.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use sad_domain::Domain;
use sad_models::{Model, Network};
use serde::{Deserialize, Serialize};
use tch::Tensor;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Settings {
    rate: f64,
    /// Muon's rate, for updates scaled to AdamW's size. Without it, AdamW updates everything.
    muon_rate: Option<f64>,
    schedule: Schedule,
    warmup: u64,
    betas: [f64; 2],
    epsilon: f64,
    /// Decoupled, on all parameters.
    weight_decay: f64,
    /// The gradient's largest global norm.
    clip: f64,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Schedule {
    /// The paper's: linear warm-up, then the inverse square root of the step.
    SquareRoot,
    /// What the authors' code applies: the base rate from the first step.
    Constant,
    /// Linear warm-up, flat, then linear decay over the second half.
    LinearDecay,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        let positive = [self.rate, self.muon_rate.unwrap_or(1.0), self.epsilon, self.clip];
        ensure!(
            positive.iter().all(|&value| value > 0.0),
            "`rate`, `muon_rate`, `epsilon` and `clip` must be positive"
        );
        ensure!(
            self.betas.iter().all(|beta| (0.0..1.0).contains(beta)),
            "`betas` must be at least 0 and below 1"
        );
        ensure!(self.weight_decay >= 0.0, "`weight_decay` must not be negative");
        Ok(())
    }

    /// The share of the base rate at a step, counted from 1.
    fn scale(&self, step: u64, steps: u64) -> f64 {
        let warmed = step as f64 / self.warmup.max(1) as f64;
        match self.schedule {
            Schedule::SquareRoot => warmed.min(warmed.recip().sqrt()),
            Schedule::Constant => 1.0,
            Schedule::LinearDecay => {
                warmed.min(1.0).min(2.0 * (steps + 1 - step) as f64 / steps as f64)
            }
        }
    }
}

/// Both moments are laid out like the weights.
pub(crate) struct Optimiser {
    pub settings: Settings,
    pub steps: u64,
    pub first_moment: Tensor,
    pub second_moment: Tensor,
}

impl Optimiser {
    /// Applies step number `step`, counted from 1, and uses `gradient` up.
    pub fn step<D: Domain, N: Network<D>>(
        &mut self,
        model: &mut Model<D, N>,
        mut gradient: Tensor,
        step: u64,
    ) {
        let Settings {
            rate, muon_rate, betas: [beta1, beta2], epsilon, weight_decay, clip, ..
        } = self.settings;
        gradient *= (gradient.dot(&gradient).sqrt() / clip).clamp_min(1.0).reciprocal();
        let _ = self.first_moment.lerp_(&gradient, 1.0 - beta1);
        let nesterov =
            muon_rate.map(|muon_rate| (muon_rate, gradient.lerp(&self.first_moment, beta1)));
        let _ = self.second_moment.lerp_(&gradient.square_(), 1.0 - beta2);

        let debias = |beta: f64| 1.0 - beta.powf(step as f64);
        let mut spread = self.second_moment.sqrt_out(&gradient);
        spread += epsilon * debias(beta2).sqrt();
        let mut update = self.first_moment.div_out(&spread, &spread);
        let rate_now = rate * self.settings.scale(step, self.steps);
        update *= rate_now * debias(beta2).sqrt() / debias(beta1);
        if let Some((muon_rate, momentum)) = nesterov {
            replace_hidden_updates(model, &update, &momentum, rate_now * muon_rate / rate);
        }
        model.weights *= 1.0 - rate_now * weight_decay;
        model.weights -= update;
    }
}

/// Muon: each hidden matrix moves along its momentum, orthogonalised.
fn replace_hidden_updates<D: Domain, N: Network<D>>(
    model: &Model<D, N>,
    update: &Tensor,
    momentum: &Tensor,
    rate: f64,
) {
    // Matrices of one shape, up to transposition, are orthogonalised together.
    let mut by_shape = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
    for ((parameter, update), momentum) in
        model.parameters.iter().zip(model.views(update)).zip(model.views(momentum))
    {
        if parameter.is_hidden_matrix() {
            let wide = |matrix: Tensor| {
                if parameter.shape[0] > parameter.shape[1] { matrix.tr() } else { matrix }
            };
            let update = wide(update);
            let (updates, momenta) = by_shape.entry(update.size()).or_default();
            updates.push(update);
            momenta.push(wide(momentum));
        }
    }
    for (shape, (updates, momenta)) in by_shape {
        // An orthogonal matrix's entries have an RMS of 1/sqrt(columns); AdamW's have about 0.2.
        let directions =
            orthogonalise(&Tensor::stack(&momenta, 0)) * (0.2 * rate * (shape[1] as f64).sqrt());
        updates
            .into_iter()
            .zip(directions.unbind(0))
            .for_each(|(mut update, direction)| update.copy_(&direction));
    }
}

/// Five Newton-Schulz steps on `[matrix, rows, columns]`, which bring all singular values near 1.
fn orthogonalise(matrices: &Tensor) -> Tensor {
    let mut x =
        matrices / (matrices.square().sum_dim_intlist(&[1, 2][..], true, None).sqrt() + 1e-12);
    for _ in 0..5 {
        let gram = x.bmm(&x.transpose(1, 2));
        x = x.baddbmm(&gram.baddbmm(&gram, &gram, -4.7750, 2.0315), &x, 3.4445, 1.0);
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schedules_warm_up_and_decay() {
        let scales = |schedule, warmup, steps, at: [u64; 3]| {
            let settings = Settings {
                rate: 1.0,
                muon_rate: None,
                schedule,
                warmup,
                betas: [0.9, 0.98],
                epsilon: 1e-9,
                weight_decay: 0.0,
                clip: 1.0,
            };
            at.map(|step| settings.scale(step, steps))
        };
        assert_eq!(
            scales(Schedule::SquareRoot, 16_000, 500_000, [4000, 16_000, 64_000]),
            [0.25, 1.0, 0.5]
        );
        assert_eq!(scales(Schedule::Constant, 16_000, 500_000, [1, 16_000, 64_000]), [1.0; 3]);
        assert_eq!(scales(Schedule::LinearDecay, 10, 100, [5, 51, 100]), [0.5, 1.0, 0.02]);
    }

    #[test]
    fn orthogonalising_evens_out_singular_values() {
        let matrix = Tensor::from_slice(&[5.0f32, 0.0, 0.0, 0.0, 0.3, 0.4]).view([1, 2, 3]);
        let values =
            Vec::<f32>::try_from(orthogonalise(&matrix).get(0).svd(true, false).1).unwrap();
        assert!(values.iter().all(|value| (0.6..1.3).contains(value)), "{values:?}");
    }
}
