//! The report: an outline filled with built verdicts, tables and figures, as PDF and HTML.
//!
//! Both templates get the same document as data, so no text in it is ever read as markup.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use sad_tables::Sheet;
use serde::{Deserialize, Serialize};

use crate::claims::Verdicts;
use crate::files::{read_json, read_text, read_yaml};
use crate::names::Name;
use crate::output::{CONTENTS_FILE, Contents, Origin, Output, Target};
use crate::settings::Settings;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outline {
    title: String,
    subtitle: String,
    reproduction: Notice,
    no_reproduction: Notice,
    compact: Vec<Caveat>,
    sections: Vec<Section<Entry>>,
}

/// Shown if any of its domains has a compact model.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Caveat {
    domains: Vec<String>,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Notice {
    headline: String,
    text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Section<T> {
    title: String,
    blocks: Vec<T>,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "one of `text`, `table`, `figure` or `claims`")]
enum Entry {
    Text { text: String },
    Table { table: String },
    Figure { figure: String },
    Claims { claims: View },
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum View {
    Summary,
    Details,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Block {
    Text { text: String },
    Table { number: usize, sheet: Sheet },
    Figure { number: usize, caption: String, svg: String },
    Claims { view: View },
}

#[derive(Serialize)]
struct Document {
    title: String,
    subtitle: String,
    origin: String,
    notice: Notice,
    caveats: Vec<String>,
    verdicts: Verdicts,
    sections: Vec<Section<Block>>,
}

/// What the earlier stages built.
#[derive(Default)]
struct Parts {
    verdicts: Option<Verdicts>,
    tables: BTreeMap<String, Sheet>,
    /// Caption and SVG.
    figures: BTreeMap<String, (String, String)>,
}

pub fn build(target: Target, settings: &Settings, parts: &[PathBuf], source: &Path) -> Result<()> {
    let mut output = Output::new(target);
    let mut parts = Parts::read(parts, output.origin())?;
    parts.tables.insert("settings".into(), settings.table().sheet());
    let verdicts = parts.verdicts.take().context("no folder in --parts has the verdicts")?;
    ensure!(
        verdicts.reproduction == settings.is_reproduction(output.origin()),
        "the claims were judged under other settings; judge them again"
    );
    let path = source.join("outline.yaml");
    let outline: Outline = read_yaml(&path)?;
    let document = Document {
        title: outline.title,
        subtitle: outline.subtitle,
        origin: output.origin().sentence(),
        notice: if verdicts.reproduction { outline.reproduction } else { outline.no_reproduction },
        caveats: outline.compact.iter().filter_map(|caveat| caveat.text(settings)).collect(),
        verdicts,
        sections: parts.fill(outline.sections).with_context(|| path.display().to_string())?,
    };

    let path = source.join("report.html");
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_auto_escape_callback(|_| AutoEscape::Html);
    let html = templates.render_str(&read_text(&path)?, Serde(&document));
    output.file("report.html".into(), html.with_context(|| path.display().to_string())?);

    let path = source.join("report.typ");
    let data = [("document.json".into(), serde_json::to_vec(&document)?)];
    let pdf = sad_typeset::pdf(&read_text(&path)?, data.into());
    output.file("report.pdf".into(), pdf.with_context(|| path.display().to_string())?);
    output.write_files()
}

impl Caveat {
    fn text(&self, settings: &Settings) -> Option<String> {
        let compact = self.domains.iter().filter(|domain| settings.is_compact(domain));
        let names: Vec<String> = compact.map(|domain| Name::new(domain).label().into()).collect();
        let (last, others) = names.split_last()?;
        let list = match others {
            [] => last.clone(),
            _ => format!("{} and {last}", others.join(", ")),
        };
        Some(self.text.replace("{domains}", &list))
    }
}

impl Parts {
    fn read(folders: &[PathBuf], origin: &Origin) -> Result<Self> {
        let mut parts = Self::default();
        for folder in folders {
            let contents: Contents = read_json(&folder.join(CONTENTS_FILE))?;
            ensure!(
                contents.origin == *origin,
                "{} is from another run; rebuild it. Its own: {} This run's: {}",
                folder.display(),
                contents.origin.sentence(),
                origin.sentence()
            );
            let again = |name: &str| format!("{}: another part has `{name}` too", folder.display());
            for (name, sheet) in contents.tables {
                ensure!(parts.tables.insert(name.clone(), sheet).is_none(), again(&name));
            }
            for (name, caption) in contents.figures {
                let svg = read_text(&folder.join(format!("{name}.svg")))?;
                ensure!(parts.figures.insert(name.clone(), (caption, svg)).is_none(), again(&name));
            }
            parts.verdicts = parts.verdicts.or(contents.verdicts);
        }
        Ok(parts)
    }

    fn fill(&self, sections: Vec<Section<Entry>>) -> Result<Vec<Section<Block>>> {
        let (mut tables, mut figures) = (0, 0);
        let absent = |what: &str, name: &str| format!("no folder in --parts has {what} `{name}`");
        let mut block = |entry| -> Result<Block> {
            Ok(match entry {
                Entry::Text { text } => Block::Text { text },
                Entry::Claims { claims } => Block::Claims { view: claims },
                Entry::Table { table } => {
                    let sheet = self.tables.get(&table).with_context(|| absent("table", &table))?;
                    tables += 1;
                    Block::Table { number: tables, sheet: sheet.clone() }
                }
                Entry::Figure { figure } => {
                    let found =
                        self.figures.get(&figure).with_context(|| absent("figure", &figure));
                    let (caption, svg) = found?.clone();
                    figures += 1;
                    Block::Figure { number: figures, caption, svg }
                }
            })
        };
        let filled = sections.into_iter().map(|Section { title, blocks }| {
            Ok(Section {
                title,
                blocks: blocks.into_iter().map(&mut block).collect::<Result<_>>()?,
            })
        });
        filled.collect()
    }
}
