//! The evaluation stage, and the searches that it shares with `sad solve`.

mod method;
mod stage;
mod steps;

pub use method::{Method, Oracle, Problem, Searcher};
pub use stage::{Args, run};
