//! A model's shape, as `pipeline.yaml` gives it and a checkpoint records it.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Architecture {
    Paper,
    Compact,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub architecture: Architecture,
    pub width: i64,
    pub mlp: i64,
    /// The compact model over bags has no attention, and ignores this.
    pub heads: i64,
    /// Layers in each encoder stack; over bags, the layers on cells.
    pub layers: usize,
    /// Over bags, the layers on whole bags.
    pub decoder_layers: usize,
    pub dropout: f64,
    /// The paper's model needs these; the compact one has no use for them.
    pub lengths: Option<Lengths>,
}

/// The sequence lengths that the paper's relative positions and decoding depend on.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lengths {
    /// Token `j` of example `e` has position `e * stride + j` in the decoder's memory.
    pub stride: i64,
    /// Where the buckets of relative positions end.
    pub distance: i64,
    /// The same, for the decoder's attention to its memory.
    pub memory_distance: i64,
    pub longest_subgoal: usize,
    pub longest_statement: usize,
}

impl Config {
    pub fn check(&self) -> Result<()> {
        let Self { width, mlp, heads, dropout, .. } = *self;
        ensure!(
            width > 0 && mlp > 0 && heads > 0 && self.layers > 0 && self.decoder_layers > 0,
            "the model's `width`, `mlp`, `heads`, `layers` and `decoder_layers` must be positive"
        );
        ensure!(
            width % heads == 0,
            "the model's `width` ({width}) must be a multiple of `heads` ({heads})"
        );
        ensure!(
            (0.0..1.0).contains(&dropout),
            "the model's `dropout` ({dropout}) must be at least 0 and below 1"
        );
        if self.architecture == Architecture::Paper {
            let usable = |lengths: Lengths| {
                lengths.stride > 0 && lengths.distance.min(lengths.memory_distance) > 16
            };
            ensure!(
                self.lengths.is_some_and(usable),
                "the paper's model needs `lengths`, with a positive `stride` and both distances above 16"
            );
        }
        Ok(())
    }
}
