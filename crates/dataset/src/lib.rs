//! A training set on disk: `meta.json`, and one file of fixed-width tasks per program length.
//!
//! A task is its packed inputs followed by its packed statements. Values are recomputed on
//! reading, so a set is small and memory does not grow with it. `meta.json` is written last: a
//! folder that has it is complete.

mod reader;
mod writer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sad_domain::Domain;
use serde::{Deserialize, Serialize};

pub use reader::Dataset;
pub use writer::{Writer, create_empty_folder};

const META_FILE: &str = "meta.json";
/// Raise this with any change to the layout here or to a domain's packing.
const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Meta {
    format: u64,
    domain: String,
    /// How many tasks there are of each program length.
    tasks: BTreeMap<u8, u64>,
}

fn tasks_file(folder: &Path, length: u8) -> PathBuf {
    folder.join(format!("length-{length}.bin"))
}

fn task_bytes<D: Domain>(length: u8) -> usize {
    D::INPUT_BYTES + usize::from(length) * D::STATEMENT_BYTES
}
