//! The depth-first search through the programs of one length.
//!
//! It skips a step that fails on an example, repeats the column of a variable or of an earlier
//! sibling, or leaves too many results unread. Last steps go to the caller without the check for
//! repeats, which costs more than evaluating them does.

use std::ops::ControlFlow;

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use rand::Rng;
use rand::seq::SliceRandom;
use sad_domain::Random;
use sad_lists::{Dialect, State, Statement};

use crate::machine::{Machine, Outcome};
use crate::plan::{Coverage, Planner, Shape, Step};

/// Thinning applies to nodes that have at least this many statements.
const DEEP: usize = 3;

pub(crate) struct Search<'a, M: Machine> {
    /// Outcomes of last steps whose hash is above this are dropped unseen.
    pub ceiling: u64,
    /// The chance of abandoning a deep node.
    pub thinning: f64,
    /// Statements that may still be evaluated. The search stops at a node that could need more.
    pub budget: u64,
    machine: &'a M,
    dialect: Dialect,
    random: &'a mut Random,
    planner: Planner,
    root: Shape,
    variables: Vec<M::Column>,
    path: Vec<Step>,
    // Buffers, kept between nodes.
    outcomes: Vec<Outcome<M::Column>>,
    children: Vec<Vec<Outcome<M::Column>>>,
    siblings: HashTable<u32>,
}

/// The ways to end the program that the search has reached.
pub(crate) struct Endings<'a, Column> {
    pub outcomes: &'a mut Vec<Outcome<Column>>,
    /// The inputs and the results so far.
    pub variables: &'a [Column],
    pub prefix: Prefix<'a>,
    /// The search's own ceiling, which the caller may lower as it goes.
    pub ceiling: &'a mut u64,
    pub random: &'a mut Random,
}

/// A program that lacks its last step.
pub(crate) struct Prefix<'a>(Dialect, &'a [Step]);

impl Prefix<'_> {
    pub fn ending_in(&self, last: Step) -> Vec<Statement> {
        self.1.iter().chain([&last]).map(|step| step.statement(self.0)).collect()
    }
}

impl<'a, M: Machine> Search<'a, M> {
    /// The states must agree in their types, and there must be at least one.
    pub fn new(
        machine: &'a M,
        states: &[State],
        coverage: Coverage,
        random: &'a mut Random,
    ) -> Self {
        let column = |position: usize| {
            machine.column(&states.iter().map(|state| state.values()[position]).collect::<Vec<_>>())
        };
        Self {
            ceiling: u64::MAX,
            thinning: 0.0,
            budget: u64::MAX,
            machine,
            dialect: machine.dialect(),
            random,
            planner: Planner::new(machine.dialect(), coverage),
            root: Shape::of(&states[0]),
            variables: (0..states[0].values().len()).map(column).collect(),
            path: Vec::new(),
            outcomes: Vec::new(),
            children: Vec::new(),
            siblings: HashTable::new(),
        }
    }

    pub fn inputs(&self) -> &[M::Column] {
        &self.variables
    }

    /// Goes through the programs of `length` steps. It breaks if `visit` does or the budget ends.
    pub fn run(
        &mut self,
        length: usize,
        mut visit: impl FnMut(Endings<M::Column>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.children.resize_with(length, Vec::new);
        self.descend(self.root, length - 1, &mut visit)
    }

    /// `to_go` steps come before the last one.
    fn descend(
        &mut self,
        shape: Shape,
        to_go: usize,
        visit: &mut impl FnMut(Endings<M::Column>) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        self.evaluate(shape, to_go == 0)?;
        if self.outcomes.is_empty() {
            return ControlFlow::Continue(());
        }
        if to_go == 0 {
            return visit(Endings {
                outcomes: &mut self.outcomes,
                variables: &self.variables,
                prefix: Prefix(self.dialect, &self.path),
                ceiling: &mut self.ceiling,
                random: self.random,
            });
        }

        let mut children = std::mem::take(&mut self.children[to_go]);
        self.keep_new_outcomes(&mut children);
        let is_thinned = self.thinning > 0.0 && self.path.len() + 1 >= DEEP;
        let flow = children.drain(..).try_for_each(|child| {
            if is_thinned && self.random.random::<f32>() < self.thinning as f32 {
                return ControlFlow::Continue(());
            }
            self.variables.push(child.column);
            self.path.push(child.step);
            let flow = self.descend(shape.after(child.step), to_go - 1, visit);
            self.path.pop();
            self.variables.pop();
            flow
        });
        self.children[to_go] = children;
        flow
    }

    /// Fills `self.outcomes`, or breaks if the budget does not allow it.
    #[inline]
    fn evaluate(&mut self, shape: Shape, is_last: bool) -> ControlFlow<()> {
        let plan = self.planner.plan(shape, is_last);
        let Some(budget) = self.budget.checked_sub(plan.size) else {
            return ControlFlow::Break(());
        };
        self.budget = budget;
        let draw = if plan.is_sampled { self.random.random() } else { 0 };
        let ceiling = if is_last { self.ceiling } else { u64::MAX };
        self.outcomes.clear();
        self.machine.evaluate(&self.variables, plan.batches(draw), ceiling, &mut self.outcomes);
        ControlFlow::Continue(())
    }

    /// Takes the first outcome that has each column, unless a variable has it already.
    fn keep_new_outcomes(&mut self, children: &mut Vec<Outcome<M::Column>>) {
        self.siblings.clear();
        for outcome in by_shuffled_operations(&self.outcomes, self.random) {
            let entry = self.siblings.entry(
                outcome.hash,
                |&index| children[index as usize].column == outcome.column,
                |&index| children[index as usize].hash,
            );
            if let Entry::Vacant(entry) = entry
                && !self.variables.contains(&outcome.column)
            {
                entry.insert(children.len() as u32);
                children.push(outcome.clone());
            }
        }
    }
}

/// The outcomes as a node would have met them had it shuffled its operations first. Evaluating in
/// a fixed order is faster, and the order matters only among the outcomes that are kept.
pub(crate) fn by_shuffled_operations<'a, Column>(
    outcomes: &'a [Outcome<Column>],
    random: &mut Random,
) -> impl Iterator<Item = &'a Outcome<Column>> + use<'a, Column> {
    let mut runs = Vec::with_capacity(sad_lists::Operation::ALL.len());
    runs.extend(outcomes.chunk_by(|a, b| a.step.operation == b.step.operation));
    runs.shuffle(random);
    runs.into_iter().flatten()
}
