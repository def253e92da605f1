//! The paper's Transformer and the compact model, behind one interface: [`Network`].
//!
//! Both encode a state and a goal, then write a label token by token. They differ in how they
//! spell those, so the spelling is part of the interface. Nothing here trains or searches.

mod bags;
mod buckets;
pub mod checkpoint;
mod compact;
mod config;
mod decoder;
mod dropout;
mod grid;
mod layers;
mod offers;
mod packing;
mod paper;
mod product;
mod runtime;
mod weights;

use sad_domain::{Domain, EOS, Example, Role, Token};
use tch::Tensor;

use decoder::Memory;

pub use compact::{Compact, HasCompact};
pub use config::{Architecture, Config, Lengths};
pub use decoder::Cache;
pub use layers::take_operations;
pub use paper::Paper;
pub use runtime::{Backend, DeviceName, Libtorch, NoCuda, Runtime, load_cuda};
pub use weights::{Model, Parameter, Source};

/// The logit added to a choice that is ruled out.
pub const MASKED: f32 = -1e10;

/// A model over its current weights. Every `examples` and `goal` has [`Domain::VISIBLE`] items,
/// and no label holds its EOS.
pub trait Network<D: Domain>: Sized + 'static {
    /// A state and a goal, ready to encode.
    type Input: Send + Sync;
    /// Encoded inputs.
    type Memory;

    fn build(config: &Config, role: Role, source: &mut Source) -> Self;

    fn input(examples: &[Example<D>], goal: &[D::Value]) -> Self::Input;
    /// The input whose goal is whatever a decomposer drew, well-formed or not.
    fn input_from_sample(examples: &[Example<D>], sample: &[Token]) -> Self::Input;

    fn spell_subgoal(examples: &[Example<D>], subgoal: &[D::Value]) -> Vec<Token>;
    fn read_subgoal(examples: &[Example<D>], label: &[Token]) -> Option<Vec<D::Value>>;
    fn spell_statement(examples: &[Example<D>], statement: &D::Statement) -> Vec<Token>;
    fn read_statement(examples: &[Example<D>], label: &[Token]) -> Option<D::Statement>;

    /// The most tokens that decoding may write, EOS included.
    fn longest_label(&self) -> usize;

    fn encode(&self, inputs: &[Self::Input]) -> Self::Memory;

    /// Logits in f32, `[query, vocabulary]`.
    ///
    /// Without a cache, the queries are every prefix of one label for each input, in order. With
    /// one, there is one query for each of its rows, and the cache grows by that position.
    fn decode(
        &self,
        inputs: &[Self::Input],
        memory: &Self::Memory,
        queries: &[Query],
        cache: Option<&mut Cache>,
    ) -> Tensor;

    /// Teacher-forced logits for each label's tokens and its EOS, laid end to end.
    fn logits(
        &self,
        inputs: &[Self::Input],
        memory: &Self::Memory,
        labels: &[Vec<Token>],
    ) -> Tensor {
        let queries: Vec<_> = (labels.iter().enumerate())
            .flat_map(|(input, label)| {
                (0..=label.len()).map(move |end| Query { input, prefix: &label[..end] })
            })
            .collect();
        self.decode(inputs, memory, &queries, None)
    }
}

/// Asks for the token after `prefix`, given one of the encoded inputs.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    pub input: usize,
    pub prefix: &'a [Token],
}

/// The tokens that [`Network::logits`] should predict: each label and its EOS, end to end.
pub fn expected_tokens(labels: &[Vec<Token>]) -> Vec<i64> {
    labels.iter().flat_map(|label| label.iter().chain(&[EOS])).map(|&token| token.into()).collect()
}

/// The examples' targets: a decomposer's goal, and a joint synthesizer's in training.
pub fn targets<D: Domain>(examples: &[Example<D>]) -> Vec<D::Value> {
    examples.iter().map(|example| example.target.clone()).collect()
}
