//! A stage's folder. Everything in it names the profile and the overrides that it came from.
//!
//! Files are gathered in memory and written last, so bad input leaves an old folder as it was.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use sad_plots::Figure;
use sad_tables::{Sheet, Table};
use serde::{Deserialize, Serialize};

use crate::claims::Verdicts;

/// Lists what a folder offers to the report.
pub const CONTENTS_FILE: &str = "contents.json";

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The profile that the inputs were built with
    #[arg(long, value_name = "NAME")]
    profile: String,
    /// The settings changed on top of that profile
    #[arg(long, value_name = "TEXT", num_args = 0..)]
    overrides: Vec<String>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub profile: String,
    /// Sorted and joined, or empty.
    pub overrides: String,
}

#[derive(Serialize, Deserialize)]
pub struct Contents {
    pub origin: Origin,
    pub verdicts: Option<Verdicts>,
    pub tables: BTreeMap<String, Sheet>,
    /// Each figure's caption. Its image is `NAME.svg`.
    pub figures: BTreeMap<String, String>,
}

pub struct Output {
    folder: PathBuf,
    pub contents: Contents,
    files: Vec<(String, Vec<u8>)>,
}

impl Origin {
    pub fn sentence(&self) -> String {
        match self.overrides.as_str() {
            "" => format!("Profile: {}.", self.profile),
            overrides => format!("Profile: {}, with {overrides}.", self.profile),
        }
    }

    /// The last columns of every CSV.
    pub fn columns(&self) -> [(&str, &str); 2] {
        [("profile", &self.profile), ("overrides", &self.overrides)]
    }
}

impl Output {
    pub fn new(Target { profile, mut overrides, out }: Target) -> Self {
        overrides.retain(|text| !text.is_empty());
        overrides.sort();
        let origin =
            Origin { profile, overrides: overrides.join("; ").replace(char::is_control, " ") };
        let (tables, figures) = Default::default();
        let contents = Contents { origin, verdicts: None, tables, figures };
        Self { folder: out, contents, files: vec![] }
    }

    pub fn origin(&self) -> &Origin {
        &self.contents.origin
    }

    pub fn file(&mut self, name: String, bytes: impl Into<Vec<u8>>) {
        self.files.push((name, bytes.into()));
    }

    pub fn table(&mut self, table: Table) {
        let (name, mut sheet) = (&table.name, table.sheet());
        sheet.caption = format!("{} {}", sheet.caption, self.origin().sentence());
        self.file(format!("{name}.csv"), table.csv(&self.origin().columns()));
        self.file(format!("{name}.md"), sheet.markdown());
        self.file(format!("{name}.tex"), sheet.latex(name));
        self.contents.tables.insert(table.name, sheet);
    }

    pub fn figure(&mut self, name: &str, caption: &str, mut figure: Figure) -> Result<()> {
        figure.footer.push(self.origin().sentence());
        let svg = figure.svg().with_context(|| format!("cannot draw figure `{name}`"))?;
        self.file(format!("{name}.pdf"), sad_typeset::svg_to_pdf(&svg)?);
        self.file(format!("{name}.svg"), svg);
        self.contents.figures.insert(name.into(), caption.into());
        Ok(())
    }

    /// Writes the files and the list of contents.
    pub fn write(mut self) -> Result<()> {
        self.file(CONTENTS_FILE.into(), serde_json::to_vec(&self.contents)?);
        self.write_files()
    }

    pub fn write_files(self) -> Result<()> {
        let folder = &self.folder;
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        for (name, bytes) in self.files {
            let path = folder.join(name);
            fs::write(&path, bytes).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}
