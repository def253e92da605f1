//! A content-addressed DAG runner. It knows nothing of any paper, and prints nothing.
//!
//! Each layer uses only those before it:
//!
//! 1. [`pipeline`] turns the text of pipeline.yaml into a checked graph of jobs.
//! 2. `store` names bytes by digest and results by key, here and in a remote, and reads and writes lock files.
//! 3. [`plan`] builds each job's manifest and decides whether it has a result.
//! 4. [`run`] executes jobs, here or through Slurm, and restores them.
//! 5. The other modules are commands that look at results or look after them.

pub mod audit;
pub mod diff;
mod error;
mod files;
pub mod gc;
mod git;
pub mod keep;
pub mod logs;
mod meter;
mod path;
pub mod pipeline;
pub mod plan;
mod project;
pub mod push;
pub mod run;
mod signals;
mod store;
mod table;

pub use error::{Error, ErrorKind, Result, list, shown};
pub use path::{PIPELINE_FILE, RelPath};
pub use project::{Project, find_root};
pub use store::{Content, Contents, Digest, Keep, Manifest, Origin, Record, Traffic};
