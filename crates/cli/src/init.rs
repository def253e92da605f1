//! `repro init`: writes a project from a template, and never over anything.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use repro_runner::{Error, Result, list, shown};

/// Each file's path in the project, and its text.
pub type Template = &'static [(&'static str, &'static str)];

pub struct Templates {
    pub paper: Template,
    pub minimal: Template,
}

pub const SCHEMA: &str = include_str!("../../../pipeline.schema.json");

/// Files that are already as they should be are left alone, so an interrupted `init` can be repeated.
pub fn init(directory: &Path, template: Template) -> Result<()> {
    let files = template.iter().chain(&[("pipeline.schema.json", SCHEMA)]);
    let files = files.map(|(name, text)| (directory.join(name), *text));
    let files: Vec<_> = files
        .filter(|(path, text)| !fs::read(path).is_ok_and(|old| old == text.as_bytes()))
        .collect();
    let taken = files.iter().filter(|(path, _)| path.symlink_metadata().is_ok());
    let taken: Vec<_> = taken.map(|(path, _)| shown(path)).collect();
    if !taken.is_empty() {
        return Err(Error::invalid(format!(
            "nothing was written, as it would replace {}",
            list(&taken, 5)
        ))
        .hint("name another directory, as in `repro init new-project`"));
    }
    for (path, text) in files {
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(directory))?;
            File::create_new(&path)?.write_all(text.as_bytes())
        };
        write()
            .map_err(|error| Error::failed(format!("cannot write {}: {error}", shown(&path))))?;
    }
    Ok(())
}
