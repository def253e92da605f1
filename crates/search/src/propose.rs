//! Where a step's statements come from: a subgoal for each candidate, then the synthesizer.

use sad_domain::{Domain, Example, advance};
use sad_models::targets;

use crate::programs::{Beam, Proposal, search};
use crate::writer::{Goal, Prompt, Writer, Written};

/// The models of a method.
pub struct Solver<D: Domain> {
    /// Without one, the synthesizer is given the target itself.
    pub decomposer: Option<Box<dyn Writer<D>>>,
    pub synthesizer: Box<dyn Writer<D>>,
    pub width: usize,
}

/// What the search may know of each task's true subgoals, `[task][step][example]`.
pub enum Guidance<'a, D: Domain> {
    None,
    /// Every candidate gets the step's true subgoal, and the search ends with the true program.
    Truth(&'a [Vec<Vec<D::Value>>]),
    /// If the decomposer proposes the step's true subgoal for any candidate, all of them get it.
    BeamOracle(&'a [Vec<Vec<D::Value>>]),
}

/// A goal for the synthesizer, and the candidate that it is meant for.
struct Subgoal<D: Domain> {
    candidate: usize,
    values: Vec<D::Value>,
    score: f64,
}

impl<D: Domain> Solver<D> {
    /// Each task's program, if one is found. A task needs at least [`Domain::VISIBLE`] examples:
    /// the models see that many, and a program must satisfy all. `observe` gets a task's number
    /// and, at each step, its best subgoal and the examples that the subgoal is meant for.
    pub fn solve(
        &self,
        tasks: &[&[Example<D>]],
        guidance: &Guidance<D>,
        mut observe: impl FnMut(usize, &[Example<D>], &[D::Value]),
    ) -> Vec<Option<Vec<D::Statement>>> {
        search(tasks, |step, beams| {
            let subgoals = self.subgoals(step, beams, guidance);
            let mut prompts = Vec::new();
            for (beam, subgoals) in beams.iter().zip(&subgoals) {
                let prompt = |subgoal: &Subgoal<D>| Prompt {
                    examples: &beam.candidates[subgoal.candidate].examples,
                    goal: Goal::Values(subgoal.values.clone()),
                    score: subgoal.score,
                };
                if let Some(best) = subgoals.first() {
                    observe(beam.task, &beam.candidates[best.candidate].examples, &best.values);
                }
                prompts.push(subgoals.iter().map(prompt).collect());
            }
            (self.synthesizer.statements(&prompts, self.width).into_iter().zip(&subgoals))
                .map(|(statements, subgoals)| {
                    let proposals = statements.into_iter().filter_map(|written| {
                        let candidate = subgoals[written.prompt].candidate;
                        Some(Proposal { candidate, statement: written.item?, score: written.score })
                    });
                    proposals.collect()
                })
                .collect()
        })
    }

    /// The decomposer's beam for each task. Without a decomposer, each prompt's only subgoal is
    /// its own goal.
    pub fn decompose(&self, tasks: &[Vec<Prompt<D>>]) -> Vec<Vec<Written<Goal<D>>>> {
        let Some(decomposer) = &self.decomposer else {
            let copy = |(prompt, Prompt { goal, score, .. }): (usize, &Prompt<D>)| Written {
                prompt,
                item: goal.clone(),
                score: *score,
            };
            return tasks
                .iter()
                .map(|prompts| prompts.iter().enumerate().map(copy).collect())
                .collect();
        };
        decomposer.subgoals(tasks, self.width)
    }

    /// Each beam's legal subgoals, best first.
    fn subgoals(
        &self,
        step: usize,
        beams: &[Beam<D>],
        guidance: &Guidance<D>,
    ) -> Vec<Vec<Subgoal<D>>> {
        if let Guidance::Truth(truths) = guidance {
            let for_all = |beam: &Beam<D>| {
                let Some(truth) = truths[beam.task].get(step) else { return Vec::new() };
                let scores = beam.candidates.iter().map(|candidate| candidate.score).enumerate();
                scores
                    .map(|(candidate, score)| Subgoal { candidate, values: truth.clone(), score })
                    .collect()
            };
            return beams.iter().map(for_all).collect();
        }
        let prompts: Vec<Vec<_>> = (beams.iter())
            .map(|beam| {
                let candidates = beam.candidates.iter();
                candidates
                    .map(|c| Prompt {
                        examples: &c.examples,
                        goal: Goal::Values(targets(&c.examples)),
                        score: c.score,
                    })
                    .collect()
            })
            .collect();
        (self.decompose(&prompts).into_iter().zip(beams))
            .map(|(written, beam)| {
                let mut subgoals: Vec<_> = (written.into_iter())
                    .filter_map(|w| {
                        Some(Subgoal {
                            candidate: w.prompt,
                            values: w.item.values()?.to_vec(),
                            score: w.score,
                        })
                    })
                    .filter(|subgoal| {
                        self.decomposer.is_none()
                            || is_legal::<D>(
                                &beam.candidates[subgoal.candidate].examples,
                                &subgoal.values,
                            )
                    })
                    .collect();
                if let Guidance::BeamOracle(truths) = guidance
                    && let Some(truth) = truths[beam.task].get(step)
                    && subgoals.iter().any(|subgoal| subgoal.values == *truth)
                {
                    // One for each candidate, its best: copies would crowd the synthesizer's beam.
                    let mut seen = std::collections::HashSet::new();
                    subgoals.retain(|subgoal| seen.insert(subgoal.candidate));
                    subgoals.iter_mut().for_each(|subgoal| subgoal.values.clone_from(truth));
                }
                subgoals
            })
            .collect()
    }
}

/// Whether a step could give this subgoal and change something: for strings, a prefix of every
/// target and not empty everywhere.
fn is_legal<D: Domain>(examples: &[Example<D>], subgoal: &[D::Value]) -> bool {
    advance(examples, subgoal).is_some_and(|next| next != examples[..next.len()])
}
