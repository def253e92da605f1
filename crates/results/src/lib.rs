//! The rows that generation and evaluation write and the report reads, as JSON Lines.
//!
//! Everything is already text, so the report needs no interpreter.

use serde::{Deserialize, Serialize};

/// A test set's folder holds one [`Description`] under this name.
pub const DESCRIPTION_FILE: &str = "description.json";
/// A test set's folder holds its tasks, in ExeDec's form, under this name.
pub const TEST_FILE: &str = "tasks.jsonl";
/// An evaluation's folder holds its [`TaskResult`]s under this name.
pub const TASKS_FILE: &str = "tasks.jsonl";
/// An evaluation's folder holds its [`StepResult`]s under this name. Methods that use an oracle
/// or no model leave it empty.
pub const STEPS_FILE: &str = "steps.jsonl";

/// A test set, spelled for people.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub domain: String,
    pub split: String,
    pub grammar: String,
    /// In order of task index.
    pub tasks: Vec<ShownTask>,
}

/// A task's visible examples and its ground-truth program.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShownTask {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    pub program: Vec<ShownStep>,
}

/// A statement and its result on each visible example.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShownStep {
    pub statement: String,
    pub primitives: Vec<String>,
    pub values: Vec<String>,
}

/// Which evaluation a row belongs to.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Run {
    pub domain: String,
    pub split: String,
    pub method: String,
    pub seed: u64,
}

/// What a method did on one test task.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskResult {
    #[serde(flatten)]
    pub run: Run,
    pub index: usize,
    /// Steps in the ground-truth program.
    pub length: usize,
    /// The program returned. A search returns only programs that pass the visible examples.
    pub program: Option<Vec<ShownStep>>,
    /// Whether a program was returned and gives every visible output.
    pub visible: bool,
    /// Whether it gives the hidden output as well.
    pub hidden: bool,
    /// The best-scoring legal subgoal at each step of the search, one value per example.
    pub subgoals: Vec<Vec<String>>,
    /// For each of those, whether some single statement gives it from its candidate's state.
    pub reachable: Vec<bool>,
}

/// What a method did on one step of a ground-truth program, given the steps before it.
///
/// The synthesizer alone counts as a decomposer whose only subgoal is the target.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    #[serde(flatten)]
    pub run: Run,
    pub index: usize,
    /// Counted from 0.
    pub step: usize,
    /// Whether this is the program's last step, where the true subgoal is the target.
    pub last: bool,
    /// The true subgoal is somewhere in the decomposer's beam.
    pub decomposed: bool,
    /// The true subgoal is the decomposer's first choice.
    pub decomposed_first: bool,
    /// The decomposer's first choice is the target.
    pub copied: bool,
    /// Given that first choice, a statement in the synthesizer's beam gives the true subgoal.
    pub synthesized: bool,
    /// The same, given the true subgoal.
    pub synthesized_from_truth: bool,
}
