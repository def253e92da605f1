//! A trained model as the search uses it: prompts in, values and statements out.

use std::path::Path;

use anyhow::Result;
use sad_domain::{Domain, Example, Role, Token, Tokens};
use sad_models::checkpoint::Checkpoint;
use sad_models::{Architecture, Backend, Compact, HasCompact, Network, Paper};

use crate::tokens::{Start, beam_search};

/// One candidate's question to a model. The model sees the first [`Domain::VISIBLE`] examples.
pub struct Prompt<'a, D: Domain> {
    pub examples: &'a [Example<D>],
    pub goal: Goal<D>,
    pub score: f64,
}

/// The targets, or a subgoal.
#[derive(Debug, Clone, PartialEq)]
pub enum Goal<D: Domain> {
    Values(Vec<D::Value>),
    /// A decomposer's label that does not spell one value for each example.
    Malformed(Vec<Token>),
}

impl<D: Domain> Goal<D> {
    pub fn values(&self) -> Option<&[D::Value]> {
        if let Self::Values(values) = self { Some(values) } else { None }
    }
}

/// An entry of a model's beam.
pub struct Written<T> {
    /// Which of its task's prompts this answers.
    pub prompt: usize,
    pub item: T,
    pub score: f64,
}

/// Each method takes the prompts of many tasks, and gives each task's beam, best first. A
/// statement that is ill-formed is `None`.
pub trait Writer<D: Domain> {
    fn subgoals(&self, tasks: &[Vec<Prompt<D>>], width: usize) -> Vec<Vec<Written<Goal<D>>>>;
    fn statements(
        &self,
        tasks: &[Vec<Prompt<D>>],
        width: usize,
    ) -> Vec<Vec<Written<Option<D::Statement>>>>;
}

/// Loads the model in a training's folder.
pub fn load<D: Tokens + HasCompact>(
    folder: &Path,
    role: Role,
    backend: Backend,
) -> Result<Box<dyn Writer<D>>> {
    let checkpoint = Checkpoint::open(folder)?;
    Ok(match checkpoint.header.model.architecture {
        Architecture::Paper => {
            Box::new(Trained(checkpoint.model::<D, Paper<D>>(role, backend)?.frozen()))
        }
        Architecture::Compact => {
            Box::new(Trained(checkpoint.model::<D, Compact<D>>(role, backend)?.frozen()))
        }
    })
}

struct Trained<N>(N);

impl<D: Domain, N: Network<D>> Writer<D> for Trained<N> {
    fn subgoals(&self, tasks: &[Vec<Prompt<D>>], width: usize) -> Vec<Vec<Written<Goal<D>>>> {
        write(&self.0, tasks, width, |examples, label| {
            N::read_subgoal(examples, label)
                .map_or_else(|| Goal::Malformed(label.to_vec()), Goal::Values)
        })
    }

    fn statements(
        &self,
        tasks: &[Vec<Prompt<D>>],
        width: usize,
    ) -> Vec<Vec<Written<Option<D::Statement>>>> {
        write(&self.0, tasks, width, N::read_statement)
    }
}

fn write<D: Domain, N: Network<D>, T>(
    network: &N,
    tasks: &[Vec<Prompt<D>>],
    width: usize,
    read: impl Fn(&[Example<D>], &[Token]) -> T,
) -> Vec<Vec<Written<T>>> {
    let prompts = tasks.iter().flatten();
    let inputs: Vec<_> = prompts
        .map(|prompt| match &prompt.goal {
            Goal::Values(values) => N::input(&prompt.examples[..D::VISIBLE], &values[..D::VISIBLE]),
            Goal::Malformed(label) => N::input_from_sample(&prompt.examples[..D::VISIBLE], label),
        })
        .collect();
    let mut numbers = 0..;
    let starts: Vec<Vec<_>> = (tasks.iter())
        .map(|prompts| {
            prompts
                .iter()
                .zip(&mut numbers)
                .map(|(prompt, input)| Start { input, score: prompt.score })
                .collect()
        })
        .collect();
    let beams = beam_search(network, &inputs, &starts, width);
    (beams.into_iter().zip(tasks).zip(&starts))
        .map(|((beam, prompts), starts)| {
            let written = beam.into_iter().map(|finished| {
                let prompt = finished.input - starts[0].input;
                let item = read(&prompts[prompt].examples[..D::VISIBLE], &finished.label);
                Written { prompt, item, score: finished.score }
            });
            written.collect()
        })
        .collect()
}
