//! JSON Lines as people save them, with the file and line in every error.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sad_domain::SyntaxError;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The most bytes in one line.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The object on one line.
pub(crate) struct Fields(Map<String, Value>);

/// Applies `parse` to each line that is not blank. The index defaults to the task's position.
/// Callers stop at the first error.
pub(crate) fn read<T>(
    path: &Path,
    parse: impl Fn(&Fields) -> Result<T>,
) -> Result<impl Iterator<Item = Result<(u64, T)>>> {
    let mut file = BufReader::new(File::open(path).with_context(|| path.display().to_string())?);
    let lines = std::iter::from_fn(move || next_line(&mut file).transpose()).zip(1u64..);
    let tasks = lines.filter(|(line, _)| !line.as_ref().is_ok_and(|text| text.trim().is_empty()));
    let mut tasks = tasks.peekable();
    ensure!(tasks.peek().is_some(), "{} holds no tasks", path.display());
    Ok(tasks.zip(0..).map(move |((line, number), position)| {
        let task = line.and_then(|text| {
            let fields = Fields::new(&text)?;
            Ok((fields.optional("index")?.unwrap_or(position), parse(&fields)?))
        });
        task.map_err(|cause| anyhow!("{}:{number}: {cause:#}", path.display()))
    }))
}

fn next_line(file: &mut impl BufRead) -> Result<Option<String>> {
    let mut bytes = Vec::new();
    let size = file.take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut bytes)?;
    ensure!(size <= MAX_LINE_BYTES, "the line is longer than the limit of {MAX_LINE_BYTES} bytes");
    let text = str::from_utf8(&bytes).context("the text is not UTF-8")?;
    Ok((size > 0).then(|| text.trim_start_matches('\u{feff}').trim_end().into()))
}

impl Fields {
    fn new(text: &str) -> Result<Self> {
        match serde_json::from_str(text) {
            Ok(Value::Object(fields)) => Ok(Self(fields)),
            Ok(_) => bail!("expected one JSON object on each line"),
            // The parser saw this line alone, so its own line number would mislead.
            Err(error) => bail!(
                "expected one JSON object on each line: {}",
                error.to_string().replace("at line 1 column", "at column")
            ),
        }
    }

    /// `None` if the field is missing or null.
    pub(crate) fn optional<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let value = self.0.get(name).filter(|value| !value.is_null());
        value.map(T::deserialize).transpose().with_context(|| format!("`{name}`"))
    }

    pub(crate) fn required<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        self.optional(name)?.with_context(|| format!("`{name}` is missing"))
    }

    /// A list of texts, each parsed.
    pub(crate) fn parsed<T: FromStr<Err = SyntaxError>>(&self, name: &str) -> Result<Vec<T>> {
        let parse = |(position, text): (usize, &String)| {
            text.parse().with_context(|| format!("`{name}[{position}]`"))
        };
        self.required::<Vec<String>>(name)?.iter().enumerate().map(parse).collect()
    }
}
