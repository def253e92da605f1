//! `sad generate`: makes one part of a domain's data.
//!
//! The bytes written depend on the arguments alone, not on the number of threads.

mod config;
mod part;
mod searches;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use sad_dataset::Writer;
use sad_domain::Domain;
use sad_results::{DESCRIPTION_FILE, Description, TEST_FILE};
use sad_symbolic::Symbolic;
use sad_taskfile::{show_task, write_task};

use config::Config;
pub use part::Part;
use searches::Searches;

#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// Which part to make. No two parts share a set of inputs
    #[arg(long)]
    pub part: Part,
    /// The test set's name, for `--part test`
    #[arg(long, value_name = "NAME")]
    pub split: Option<String>,
    /// Seed of every random draw
    #[arg(long, value_name = "N")]
    pub seed: u64,
    /// {"records": N, "sampling": {"lengths": [1, 4], "per_search": N, "thinning": 0}}, with
    /// "tasks" in place of "records" for a test set
    #[arg(long, value_name = "JSON")]
    pub config: String,
    /// The folder to write, which must be new or empty
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
}

pub fn run<S: Symbolic>(args: &Args) -> Result<()> {
    let config = Config::parse(&args.config, args.part).context("--config")?;
    let split = match (args.part, args.split.as_deref()) {
        (Part::Test, None) => bail!("--part test needs --split NAME"),
        (Part::Train | Part::Validation, Some(_)) => bail!("--split is only for --part test"),
        (_, split) => split.unwrap_or_default(),
    };
    let searches = Searches::<S>::new(args.seed, args.part, split, config)?;
    if args.part == Part::Test {
        return write_test_set(&searches, split, &args.out);
    }
    let mut writer = Writer::create(&args.out)?;
    searches.for_each(|task| writer.push(&task))?;
    writer.finish()
}

fn write_test_set<S: Symbolic>(searches: &Searches<S>, split: &str, folder: &Path) -> Result<()> {
    sad_dataset::create_empty_folder(folder)?;
    let (mut lines, mut tasks) = (Vec::new(), Vec::new());
    searches.for_each(|task| {
        write_task(&mut lines, tasks.len() as u64, &task)?;
        tasks.push(show_task(&task));
        Ok(())
    })?;
    let (domain, grammar) = (S::Domain::NAME.into(), S::GRAMMAR.into());
    let description = Description { domain, split: split.into(), grammar, tasks };
    let description = (serde_json::to_string(&description)? + "\n").into_bytes();
    for (name, bytes) in [(TEST_FILE, lines), (DESCRIPTION_FILE, description)] {
        let path = folder.join(name);
        fs::write(&path, bytes).with_context(|| path.display().to_string())?;
    }
    Ok(())
}
