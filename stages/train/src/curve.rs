//! The training curve: each step's measures, averaged over windows.

use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use tch::Tensor;

/// What one step measures, as scalars.
pub(crate) struct Measures {
    pub loss: Tensor,
    pub supervised_loss: Tensor,
    pub accuracy: Tensor,
    /// Under the SAD loss: the entropy, and the synthesizer's loss and accuracy.
    pub reward: Option<[Tensor; 3]>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Curve {
    rows: Vec<Row>,
    /// Of the steps since the last row.
    sums: [f64; 6],
    count: u64,
    has_reward: bool,
    /// Steps whose measures are still on the device.
    #[serde(skip)]
    pending: Vec<(u64, Tensor)>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    step: u64,
    loss: f32,
    supervised_loss: f32,
    accuracy: f32,
    entropy: Option<f32>,
    synthesizer_loss: Option<f32>,
    synthesizer_accuracy: Option<f32>,
    validation_loss: f32,
    validation_accuracy: f32,
}

/// Reading a measure waits for the device, so it is done for this many steps at once.
const MOST_PENDING: usize = 32;

impl Curve {
    pub fn push(&mut self, step: u64, measures: Measures) -> Result<()> {
        let Measures { loss, supervised_loss, accuracy, reward } = measures;
        self.has_reward = reward.is_some();
        let values: Vec<_> = [loss, supervised_loss, accuracy]
            .into_iter()
            .chain(reward.into_iter().flatten())
            .collect();
        self.pending.push((step, Tensor::stack(&values, 0)));
        if self.pending.len() >= MOST_PENDING { self.settle() } else { Ok(()) }
    }

    /// Reads the pending measures, and fails at the first loss that is not finite.
    pub fn settle(&mut self) -> Result<()> {
        for (step, values) in self.pending.drain(..) {
            let values = Vec::<f64>::try_from(values)?;
            if !values[0].is_finite() {
                bail!("the loss is {} at step {step}; try a lower `rate`", values[0]);
            }
            self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
            self.count += 1;
        }
        Ok(())
    }

    /// Ends the window, and gives a line for the log.
    pub fn close_window(
        &mut self,
        step: u64,
        [validation_loss, validation_accuracy]: [f64; 2],
    ) -> Result<String> {
        self.settle()?;
        if !validation_loss.is_finite() {
            bail!("the validation loss is {validation_loss} at step {step}; try a lower `rate`");
        }
        let count = std::mem::take(&mut self.count) as f64;
        let [loss, supervised_loss, accuracy, reward @ ..] =
            std::mem::take(&mut self.sums).map(|sum| (sum / count) as f32);
        let [entropy, synthesizer_loss, synthesizer_accuracy] =
            reward.map(|mean| self.has_reward.then_some(mean));
        self.rows.push(Row {
            step,
            loss,
            supervised_loss,
            accuracy,
            entropy,
            synthesizer_loss,
            synthesizer_accuracy,
            validation_loss: validation_loss as f32,
            validation_accuracy: validation_accuracy as f32,
        });
        Ok(format!(
            "step {step}: loss {loss:.4}, token accuracy {accuracy:.3}, validation loss {validation_loss:.4}"
        ))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut writer = csv::Writer::from_path(path)?;
        self.rows.iter().try_for_each(|row| writer.serialize(row))?;
        Ok(writer.flush()?)
    }
}
