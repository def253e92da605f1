//! The search: one beam of partial programs that lives through a whole task.
//!
//! Many tasks advance in lockstep, so that each model call is one large batch. Training does not
//! depend on this crate, so editing the search retrains nothing.

mod programs;
mod propose;
mod tokens;
mod writer;

pub use programs::{Beam, Candidate, Proposal, search};
pub use propose::{Guidance, Solver};
pub use tokens::{Finished, Start, beam_search};
pub use writer::{Goal, Prompt, Writer, Written, load};
