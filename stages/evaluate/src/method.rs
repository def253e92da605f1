//! A method: how statements are proposed, and the settings of its search.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use rand::Rng;
use sad_domain::{Example, Role, Tokens, stream};
use sad_models::{HasCompact, Runtime};
use sad_search::{Guidance, Proposal, Solver, load, search};
use sad_symbolic::{Statement, Symbolic, Value};
use serde::Deserialize;

/// Each kind holds only the settings that it uses, so a change to one reruns no other.
#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Method {
    Models {
        decomposer: Option<PathBuf>,
        synthesizer: PathBuf,
        oracle: Option<Oracle>,
        beam: NonZeroUsize,
        /// Tasks searched at once.
        batch: NonZeroUsize,
        runtime: Runtime,
    },
    /// The same search, with `beam` random well-typed statements at each step.
    Random { beam: NonZeroUsize },
    /// Symbolic search that evaluates at most `budget` statements for each task.
    Enumerate { budget: u64 },
}

impl Method {
    /// How many problems to give [`Searcher::solve`] at once.
    pub fn batch(&self) -> usize {
        if let Self::Models { batch, .. } = self { batch.get() } else { 1 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Oracle {
    GroundTruth,
    Beam,
}

/// A method with its models loaded.
pub enum Searcher<S: Symbolic> {
    Models { solver: Solver<S::Domain>, oracle: Option<Oracle> },
    Random { beam: usize, seed: u64 },
    Enumerate { budget: u64 },
}

/// A task as a search gets it.
pub struct Problem<S: Symbolic> {
    pub index: u64,
    pub examples: Vec<Example<S::Domain>>,
    /// The true subgoal of each step. Only oracles are shown it.
    pub truth: Vec<Vec<Value<S>>>,
}

impl<S: Symbolic<Domain: Tokens + HasCompact>> Searcher<S> {
    pub fn new(method: &Method, seed: u64) -> Result<Self> {
        Ok(match *method {
            Method::Models { ref decomposer, ref synthesizer, oracle, beam, runtime, .. } => {
                let backend = runtime.start()?;
                let solver = Solver {
                    decomposer: decomposer
                        .as_ref()
                        .map(|folder| load(folder, Role::Decomposer, backend))
                        .transpose()?,
                    synthesizer: load(synthesizer, Role::Synthesizer, backend)?,
                    width: beam.get(),
                };
                Self::Models { solver, oracle }
            }
            Method::Random { beam } => Self::Random { beam: beam.get(), seed },
            Method::Enumerate { budget } => Self::Enumerate { budget },
        })
    }

    /// `observe` is as for [`Solver::solve`].
    pub fn solve(
        &self,
        problems: &[Problem<S>],
        observe: impl FnMut(usize, &[Example<S::Domain>], &[Value<S>]),
    ) -> Vec<Option<Vec<Statement<S>>>> {
        let tasks: Vec<_> = problems.iter().map(|problem| &problem.examples[..]).collect();
        match *self {
            Self::Models { ref solver, oracle } => {
                let truths: Vec<_> = problems.iter().map(|problem| problem.truth.clone()).collect();
                let guidance = match oracle {
                    None => Guidance::None,
                    Some(Oracle::GroundTruth) => Guidance::Truth(&truths),
                    Some(Oracle::Beam) => Guidance::BeamOracle(&truths),
                };
                solver.solve(&tasks, &guidance, observe)
            }
            Self::Random { beam: width, seed } => {
                let mut streams: Vec<_> =
                    problems.iter().map(|problem| stream(seed, "random", problem.index)).collect();
                search(&tasks, |_, beams| {
                    let mut proposals = Vec::new();
                    for beam in beams {
                        let random = &mut streams[beam.task];
                        let draw = |_| {
                            let candidate = random.random_range(0..beam.candidates.len());
                            let statement =
                                S::random_statement(&beam.candidates[candidate].examples, random);
                            Proposal { candidate, statement, score: 0.0 }
                        };
                        proposals.push((0..width).map(draw).collect());
                    }
                    proposals
                })
            }
            Self::Enumerate { budget } => {
                tasks.iter().map(|examples| S::solve(examples, budget)).collect()
            }
        }
    }
}
