//! The stages after evaluation: tables, figures, a verdict on each claim, and the report.
//!
//! Each stage fills one folder, and its bytes depend on neither the time nor the order of its
//! arguments. Any subset of domains, methods and seeds is a valid input.

mod analysis;
mod archive;
mod claims;
mod document;
mod figures;
mod files;
mod method_diagram;
mod models;
mod names;
mod output;
mod seeds;
mod settings;
mod study;
mod test_sets;

use std::path::PathBuf;

use anyhow::Result;

use crate::models::Models;
use crate::output::{Output, Target};
use crate::settings::SettingsArgs;
use crate::study::Study;
use crate::test_sets::TestSets;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Tabulate task accuracy and compare the methods with paired t-tests
    TTests {
        #[command(flatten)]
        target: Target,
        /// Evaluation folders
        #[arg(long, value_name = "DIR", num_args = 0.., required = true)]
        results: Vec<PathBuf>,
    },
    /// Tabulate what removing the supervised loss does, in testing and in training
    Ablation {
        #[command(flatten)]
        target: Target,
        /// Evaluation folders
        #[arg(long, value_name = "DIR", num_args = 0.., required = true)]
        results: Vec<PathBuf>,
        /// Training folders
        #[arg(long, value_name = "DIR", num_args = 0..)]
        models: Vec<PathBuf>,
    },
    /// Build the other tables: steps, lengths, solutions, examples and cost
    Tables {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        inputs: Inputs,
        /// The published values to set ours beside
        #[arg(long, value_name = "FILE", default_value = "paper/published.yaml")]
        published: PathBuf,
    },
    /// Draw every figure, as SVG and PDF
    Figures {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Judge each claim by the table cells that its evidence names
    Claims {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        settings: SettingsArgs,
        /// The claims and their tests
        #[arg(long, value_name = "FILE", default_value = "paper/claims.yaml")]
        claims: PathBuf,
        /// The folder that the evidence's paths start from
        #[arg(long, value_name = "DIR", default_value = ".")]
        project: PathBuf,
    },
    /// Assemble verdicts, tables and figures into report.pdf and report.html
    Report {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        settings: SettingsArgs,
        /// The folders that t-tests, ablation, tables, figures and claims wrote
        #[arg(long, value_name = "DIR", num_args = 1.., required = true)]
        parts: Vec<PathBuf>,
        /// The folder with outline.yaml, report.typ and report.html
        #[arg(long, value_name = "DIR", default_value = "paper/source")]
        source: PathBuf,
    },
    /// Compress results into one .tar.zst file, whose bytes depend only on their paths and contents
    Archive {
        /// The file to write
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Files and folders inside the current folder
        #[arg(required = true)]
        paths: Vec<PathBuf>,
    },
}

#[derive(Debug, clap::Args)]
pub struct Inputs {
    /// Evaluation folders
    #[arg(long, value_name = "DIR", num_args = 0.., required = true)]
    results: Vec<PathBuf>,
    /// Test-set folders
    #[arg(long, value_name = "DIR", num_args = 0..)]
    tests: Vec<PathBuf>,
    /// Training folders
    #[arg(long, value_name = "DIR", num_args = 0..)]
    models: Vec<PathBuf>,
}

impl Inputs {
    fn read(&self) -> Result<(Study, TestSets, Models)> {
        let study = Study::read(&self.results)?;
        let tests = TestSets::read(&self.tests, &study)?;
        Ok((study, tests, Models::read(&self.models)?))
    }
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::TTests { target, results } => {
                let mut output = Output::new(target);
                analysis::t_tests(&Study::read(&results)?, &mut output);
                output.write()
            }
            Self::Ablation { target, results, models } => {
                let mut output = Output::new(target);
                analysis::ablation(&Study::read(&results)?, &Models::read(&models)?, &mut output);
                output.write()
            }
            Self::Tables { target, inputs, published } => {
                let mut output = Output::new(target);
                let (study, tests, models) = inputs.read()?;
                analysis::tables(&study, &tests, &models, &published, &mut output)?;
                output.write()
            }
            Self::Figures { target, inputs } => {
                let mut output = Output::new(target);
                let (study, tests, models) = inputs.read()?;
                figures::draw(&study, &tests, &models, &mut output)?;
                output.write()
            }
            Self::Claims { target, settings, claims, project } => {
                let mut output = Output::new(target);
                claims::judge(&claims, &project, &settings.read()?, &mut output)?;
                output.write()
            }
            Self::Report { target, settings, parts, source } => {
                document::build(target, &settings.read()?, &parts, &source)
            }
            Self::Archive { out, paths } => archive::write(&paths, &out),
        }
    }
}
