//! The evaluation stage, and solving a user's tasks with the same searches.

mod method;
mod solve;
mod stage;
mod steps;

pub use solve::{SolveArgs, solve};
pub use stage::{Args, run};
