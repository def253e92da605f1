//! The beam of partial programs: execute what is proposed, prune, and stop at a solution.

use sad_domain::{Domain, Example, advance, evaluate, is_solved};

/// A partial program, and where it has taken the examples.
#[derive(Debug, Clone)]
pub struct Candidate<D: Domain> {
    pub program: Vec<D::Statement>,
    pub examples: Vec<Example<D>>,
    /// The sum of the log-probabilities of all tokens so far, from both models.
    pub score: f64,
}

/// An unsolved task's candidates, best first. There is at least one.
pub struct Beam<D: Domain> {
    pub task: usize,
    pub candidates: Vec<Candidate<D>>,
}

/// A statement to append to a candidate.
pub struct Proposal<D: Domain> {
    pub candidate: usize,
    pub statement: D::Statement,
    pub score: f64,
}

/// Each task's program, if one is found. At every step, counted from 0, `propose` gives the
/// statements to try for each beam, best first.
pub fn search<D: Domain>(
    tasks: &[&[Example<D>]],
    mut propose: impl FnMut(usize, &[Beam<D>]) -> Vec<Vec<Proposal<D>>>,
) -> Vec<Option<Vec<D::Statement>>> {
    let mut solutions = vec![None; tasks.len()];
    let start = |examples: &[Example<D>]| Candidate {
        program: Vec::new(),
        examples: examples.to_vec(),
        score: 0.0,
    };
    let mut beams: Vec<_> =
        (0..tasks.len()).map(|task| Beam { task, candidates: vec![start(tasks[task])] }).collect();
    for step in 0.. {
        beams.retain(|beam| {
            !beam.candidates.is_empty() && step < D::max_steps(&tasks[beam.task][0].state)
        });
        if beams.is_empty() {
            break;
        }
        let proposals = propose(step, &beams);
        for (beam, proposals) in beams.iter_mut().zip(proposals) {
            beam.candidates = execute(&beam.candidates, proposals, tasks[beam.task]);
            if let Some(solved) =
                beam.candidates.iter().position(|candidate| is_solved(&candidate.examples))
            {
                solutions[beam.task] = Some(beam.candidates.swap_remove(solved).program);
                beam.candidates.clear();
            }
        }
    }
    solutions
}

/// A statement is never compared with its subgoal: the executed value is what counts.
fn execute<D: Domain>(
    parents: &[Candidate<D>],
    proposals: Vec<Proposal<D>>,
    start: &[Example<D>],
) -> Vec<Candidate<D>> {
    let mut candidates: Vec<Candidate<D>> = Vec::new();
    for Proposal { candidate, statement, score } in proposals {
        let parent = &parents[candidate];
        let values = evaluate(&parent.examples, &statement);
        let Some(examples) = values.and_then(|values| advance(&parent.examples, &values)) else {
            continue;
        };
        let has_produced_nothing = examples == start && !is_solved(&examples);
        if !has_produced_nothing && candidates.iter().all(|better| better.examples != examples) {
            candidates.push(Candidate {
                program: [&parent.program[..], &[statement]].concat(),
                examples,
                score,
            });
        }
    }
    candidates
}
