//! Follows external crates through `Cargo.lock`.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use semver::Version;
use toml::Value;

use crate::manifest::{Dependency, read_toml, strings, text};
use crate::record::Record;

pub struct Lock(Vec<Entry>);

/// The fields are in sorting order: the source's address must not decide it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    name: String,
    pub version: String,
    /// A registry's checksum or a git commit. A package at a local path has neither.
    content: Option<String>,
    source: Option<String>,
    /// Each is `NAME`, `NAME VERSION` or `NAME VERSION (SOURCE)`.
    dependencies: Vec<String>,
}

impl Lock {
    pub fn read(path: &Path) -> Result<Self> {
        let lock = read_toml(path)?;
        let packages = lock.get("package").and_then(Value::as_array).into_iter().flatten();
        let entries: Option<Vec<_>> = packages.map(Entry::new).collect();
        let incomplete = || format!("{}: a package lacks its name or version", path.display());
        entries.map(Self).with_context(incomplete)
    }

    /// The entries that a local package's dependency stands for. The lock lists dev-dependencies
    /// among the others, so the version requirement has to tell two of one name apart.
    pub fn resolve(&self, user: &str, dependency: &Dependency) -> Result<BTreeSet<&Entry>> {
        let fits = |entry: &&Entry| {
            entry.name == dependency.package
                && dependency.requirement.as_ref().is_none_or(|requirement| {
                    Version::parse(&entry.version).is_ok_and(|v| requirement.matches(&v))
                })
        };
        let found: BTreeSet<_> = (self.0.iter())
            .filter(|entry| entry.name == user && entry.source.is_none())
            .flat_map(|entry| &entry.dependencies)
            .flat_map(|reference| self.find(reference))
            .filter(fits)
            .collect();
        let name = &dependency.package;
        ensure!(!found.is_empty(), "Cargo.lock is out of date: `{user}` has no fitting `{name}`");
        Ok(found)
    }

    /// A digest of `pending` and everything beneath it.
    pub fn digest<'a>(&'a self, mut pending: Vec<&'a Entry>) -> Result<String> {
        let mut closure = BTreeSet::new();
        while let Some(entry) = pending.pop() {
            if closure.insert(entry) {
                for reference in &entry.dependencies {
                    let before = pending.len();
                    pending.extend(self.find(reference));
                    ensure!(pending.len() > before, "Cargo.lock has no entry for `{reference}`");
                }
            }
        }
        let mut record = Record::default();
        for entry in &closure {
            let content = entry.content.as_ref().with_context(|| {
                format!("`{}` has no checksum in Cargo.lock: is it patched to a path?", entry.name)
            })?;
            record.add("name", &entry.name);
            record.add("version", &entry.version);
            record.add("content", content);
            // With two versions of a crate in the closure, it matters who uses which.
            let used = entry.dependencies.iter().flat_map(|reference| self.find(reference));
            for used in used {
                if closure.iter().filter(|other| other.name == used.name).count() > 1 {
                    record.add("uses", format!("{} {}", used.name, used.version));
                }
            }
        }
        Ok(record.digest())
    }

    /// Ignores the source in `reference`, which at worst finds one entry too many.
    fn find<'a>(&'a self, reference: &'a str) -> impl Iterator<Item = &'a Entry> {
        let mut words = reference.split(' ');
        let (name, version) = (words.next().unwrap_or_default(), words.next());
        (self.0.iter()).filter(move |e| e.name == name && version.is_none_or(|v| v == e.version))
    }
}

impl Entry {
    fn new(package: &Value) -> Option<Self> {
        let source = text(package, &["source"]);
        let commit = source.and_then(|source| Some(source.rsplit_once('#')?.1));
        Some(Self {
            name: text(package, &["name"])?.to_owned(),
            version: text(package, &["version"])?.to_owned(),
            content: text(package, &["checksum"]).or(commit).map(str::to_owned),
            source: source.map(str::to_owned),
            dependencies: strings(package.get("dependencies"))
                .into_iter()
                .map(Into::into)
                .collect(),
        })
    }
}
