//! Finds the local packages and reads what their manifests say about how they are built.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use semver::VersionReq;
use toml::{Table, Value};

use crate::record::Record;

pub struct Package {
    pub name: String,
    pub version: String,
    pub dir: PathBuf,
    pub library: PathBuf,
    pub build_script: Option<PathBuf>,
    /// A digest of the edition and the feature table.
    pub settings: String,
    pub has_default_features: bool,
    /// Normal and build dependencies, optional ones and those of every platform included.
    pub dependencies: Vec<Dependency>,
}

pub struct Dependency {
    /// The table and key that declare it.
    pub role: String,
    pub package: String,
    /// Set for a local package.
    pub dir: Option<PathBuf>,
    pub requirement: Option<VersionReq>,
    /// Holds `default` unless default features are off.
    pub features: BTreeSet<String>,
}

/// The workspace's members and every package that they reach by path.
pub fn read_packages(root: &Path) -> Result<Vec<Package>> {
    let manifest = read_toml(&root.join("Cargo.toml"))?;
    let mut pending = Vec::from_iter(manifest.get("package").map(|_| root.to_owned()));
    let excluded = strings(at(&manifest, &["workspace", "exclude"]));
    let prefix = glob::Pattern::escape(root.to_str().context("the workspace path is not UTF-8")?);
    for pattern in strings(at(&manifest, &["workspace", "members"])) {
        for dir in glob::glob(&format!("{prefix}/{pattern}"))? {
            let dir = dir?;
            let is_excluded = excluded.iter().any(|path| dir.starts_with(root.join(path)));
            if dir.join("Cargo.toml").is_file() && !is_excluded {
                pending.push(real_path(&dir)?);
            }
        }
    }
    let root = Root { dir: root, manifest };
    let mut packages: Vec<Package> = Vec::new();
    while let Some(dir) = pending.pop() {
        if packages.iter().all(|package| package.dir != dir) {
            let file = dir.join("Cargo.toml");
            let package = (root.package(dir, &read_toml(&file)?))
                .with_context(|| format!("in {}", file.display()))?;
            pending.extend(package.dependencies.iter().filter_map(|used| used.dir.clone()));
            packages.push(package);
        }
    }
    Ok(packages)
}

/// The manifest that members inherit from.
struct Root<'a> {
    dir: &'a Path,
    manifest: Value,
}

impl Root<'_> {
    fn package(&self, dir: PathBuf, manifest: &Value) -> Result<Package> {
        let field = |key| match at(manifest, &["package", key, "workspace"]) {
            Some(_) => text(&self.manifest, &["workspace", "package", key]),
            None => text(manifest, &["package", key]),
        };
        let build_script = match at(manifest, &["package", "build"]) {
            Some(Value::String(path)) => Some(dir.join(path)),
            Some(Value::Boolean(false)) => None,
            _ => Some(dir.join("build.rs")).filter(|path| path.is_file()),
        };
        let mut settings = Record::default();
        settings.add_all("edition", field("edition"));
        settings.add_all("library edition", text(manifest, &["lib", "edition"]));
        for (feature, enables) in entries(manifest.get("features")) {
            settings.add("feature", feature);
            settings.add_all("enables", strings(Some(enables)));
        }
        Ok(Package {
            name: field("name").context("the package has no name")?.to_owned(),
            version: field("version").unwrap_or_default().to_owned(),
            library: dir.join(text(manifest, &["lib", "path"]).unwrap_or("src/lib.rs")),
            build_script,
            settings: settings.digest(),
            has_default_features: at(manifest, &["features", "default"]).is_some(),
            dependencies: self.dependencies(&dir, manifest)?,
            dir,
        })
    }

    fn dependencies(&self, dir: &Path, manifest: &Value) -> Result<Vec<Dependency>> {
        let forwarded: Vec<(&str, &str)> = entries(manifest.get("features"))
            .flat_map(|(_, enables)| strings(Some(enables)))
            .filter_map(|enabled| enabled.split_once('/'))
            .map(|(key, feature)| (key.trim_end_matches('?'), feature))
            .collect();
        let mut found = Vec::new();
        for (platform, tables) in
            [("", manifest)].into_iter().chain(entries(manifest.get("target")))
        {
            for table in ["dependencies", "build-dependencies", "build_dependencies"] {
                for (key, declared) in entries(tables.get(table)) {
                    let mut dependency = (self.dependency(dir, key, declared))
                        .with_context(|| format!("dependency `{key}`"))?;
                    dependency.role = format!("{platform} {table} {}", dependency.role);
                    let features = forwarded.iter().filter(|(to, _)| *to == key);
                    dependency.features.extend(features.map(|(_, name)| name.to_string()));
                    found.push(dependency);
                }
            }
        }
        found.sort_by(|a, b| a.role.cmp(&b.role));
        Ok(found)
    }

    fn dependency(&self, dir: &Path, key: &str, declared: &Value) -> Result<Dependency> {
        let (dir, base) = match declared.get("workspace") {
            Some(_) => {
                let inherited = at(&self.manifest, &["workspace", "dependencies", key]);
                (self.dir, inherited.context("it is not in [workspace.dependencies]")?)
            }
            None => (dir, declared),
        };
        let flag = |value: &Value, key: &str| value.get(key).and_then(Value::as_bool);
        let defaults = |value| flag(value, "default-features").or(flag(value, "default_features"));
        let mut features = strings(base.get("features"));
        features.extend(strings(declared.get("features")));
        if defaults(base) != Some(false) || defaults(declared) == Some(true) {
            features.insert("default");
        }
        let optional = if flag(declared, "optional") == Some(true) { "?" } else { "" };
        let requirement = base.as_str().or(text(base, &["version"]));
        Ok(Dependency {
            role: format!("{key}{optional}"),
            package: text(base, &["package"]).unwrap_or(key).to_owned(),
            dir: text(base, &["path"]).map(|path| real_path(&dir.join(path))).transpose()?,
            requirement: requirement.map(VersionReq::parse).transpose()?,
            features: features.into_iter().map(str::to_owned).collect(),
        })
    }
}

pub fn real_path(path: &Path) -> Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot find {}", path.display()))
}

pub fn read_toml(path: &Path) -> Result<Value> {
    let read = || anyhow::Ok(fs::read_to_string(path)?.parse::<Table>()?);
    read().map(Value::Table).with_context(|| format!("cannot read {}", path.display()))
}

fn at<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter().try_fold(value, |value, key| value.get(key))
}

pub fn text<'a>(value: &'a Value, keys: &[&str]) -> Option<&'a str> {
    at(value, keys)?.as_str()
}

pub fn strings(array: Option<&Value>) -> BTreeSet<&str> {
    array.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
}

/// Sorted here, because another crate may turn on toml's `preserve_order`.
fn entries(table: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    let mut entries: Vec<_> = table.and_then(Value::as_table).into_iter().flatten().collect();
    entries.sort_by_key(|(key, _)| *key);
    entries.into_iter().map(|(key, value)| (key.as_str(), value))
}
