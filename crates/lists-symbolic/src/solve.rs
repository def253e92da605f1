//! Finds a shortest program for given outputs, by iterative deepening.

use std::ops::ControlFlow;

use sad_domain::stream;
use sad_lists::{Dialect, State, Statement, Value};

use crate::machine::{self, Hasher, Job, Machine};
use crate::plan::Coverage;
use crate::search::Search;

/// A statement that is evaluated again at a greater length counts against `budget` again.
pub(crate) fn shortest(
    dialect: Dialect,
    states: &[State],
    targets: &[Value],
    longest: usize,
    budget: u64,
) -> Option<Vec<Statement>> {
    let ty = targets.first()?.ty();
    if targets.len() != states.len() || targets.iter().any(|target| target.ty() != ty) {
        return None;
    }
    let hasher = Hasher::new(&mut stream(0, "solve", 0));
    machine::run(dialect, states.len(), hasher, Solve { states, targets, longest, budget })
}

struct Solve<'a> {
    states: &'a [State],
    targets: &'a [Value],
    longest: usize,
    budget: u64,
}

impl Job for Solve<'_> {
    type Output = Option<Vec<Statement>>;

    fn run<M: Machine>(self, machine: &M) -> Self::Output {
        let mut random = stream(0, "solve", 1);
        let coverage = Coverage::Complete(self.targets[0].ty());
        let mut search = Search::new(machine, self.states, coverage, &mut random);
        let target = machine.column(self.targets);
        search.ceiling = machine.hash(&target);
        search.budget = self.budget;

        let mut program = None;
        let _ = (1..=self.longest).try_for_each(|length| {
            search.run(length, |endings| {
                let found = endings.outcomes.iter().find(|outcome| outcome.column == target);
                program = found.map(|outcome| endings.prefix.ending_in(outcome.step));
                if program.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            })
        });
        program
    }
}
