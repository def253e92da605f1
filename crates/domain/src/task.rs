//! Tasks, and the steps that take their examples toward a solution.

use crate::Domain;

/// One example part-way through a program.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Example<D: Domain> {
    pub state: D::State,
    /// Lists: the final output. RobustFill: the output still to produce.
    pub target: D::Value,
}

/// Examples, and a program that satisfies them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task<D: Domain> {
    pub examples: Vec<Example<D>>,
    /// A further example that no search sees. Training tasks have none.
    pub hidden: Option<Example<D>>,
    pub program: Vec<D::Statement>,
}

/// One step of a task, taken after running the steps before it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record<D: Domain> {
    pub examples: Vec<Example<D>>,
    /// The statement's result on each example.
    pub subgoal: Vec<D::Value>,
    pub statement: D::Statement,
}

impl<D: Domain> Task<D> {
    /// Runs `program` to get the outputs, or gives `None` if it fails on an input.
    /// An input after the visible ones becomes the hidden example.
    pub fn from_program(inputs: &[D::State], program: Vec<D::Statement>) -> Option<Self> {
        let example = |state: &D::State| {
            Some(Example { target: D::run(state, &program)?, state: state.clone() })
        };
        let mut examples = inputs.iter().map(example).collect::<Option<Vec<_>>>()?;
        let hidden = if examples.len() > D::VISIBLE { examples.pop() } else { None };
        Some(Self { examples, hidden, program })
    }

    /// One record for each statement. It ends early if the program does not fit the examples.
    pub fn records(&self) -> impl Iterator<Item = Record<D>> {
        self.program.iter().scan(self.examples.clone(), |examples, statement| {
            let subgoal = evaluate(examples, statement)?;
            let next = advance(examples, &subgoal)?;
            let examples = std::mem::replace(examples, next);
            Some(Record { examples, subgoal, statement: statement.clone() })
        })
    }
}

/// A statement's result on every example, or `None` if it fails on any.
pub fn evaluate<D: Domain>(
    examples: &[Example<D>],
    statement: &D::Statement,
) -> Option<Vec<D::Value>> {
    examples.iter().map(|example| D::evaluate(&example.state, statement)).collect()
}

/// The examples after a step that gave `values`, or `None` if it is a dead end on any.
pub fn advance<D: Domain>(examples: &[Example<D>], values: &[D::Value]) -> Option<Vec<Example<D>>> {
    examples.iter().zip(values).map(|(example, value)| D::advance(example, value)).collect()
}

/// Whether the steps taken so far produce every output.
pub fn is_solved<D: Domain>(examples: &[Example<D>]) -> bool {
    examples.iter().all(D::is_solved)
}

/// Whether a whole program gives an untouched example's output.
pub fn satisfies<D: Domain>(example: &Example<D>, program: &[D::Statement]) -> bool {
    D::run(&example.state, program).as_ref() == Some(&example.target)
}
