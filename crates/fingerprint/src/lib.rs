//! Digests of workspace crates, for a build script that gives each stage an identity.
//!
//! A fingerprint covers every local crate that the named packages reach through normal and build
//! dependencies: the tokens of its library and build script, the files that they embed, its
//! edition and features, and the locked external crates beneath it. Comments, formatting, tests
//! and the checkout's location stay out. Where there is doubt, a needless change beats a missed
//! one, and code that cannot be followed is an error.
//!
//! Out of sight are the compiler and its flags, whatever a build script or procedural macro reads
//! while it runs, and features of an external crate that only an unrelated crate asks for. If such
//! a feature brings a dependency, `Cargo.lock` lists it under that external crate and it does enter.

mod formatting;
mod lock;
mod manifest;
mod record;
mod source;
mod tokens;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};

use crate::lock::Lock;
use crate::manifest::Package;
use crate::record::Record;

/// The local crates of a Cargo workspace, each read once.
pub struct Workspace {
    crates: BTreeMap<String, Crate>,
    lock: Lock,
    watched: BTreeSet<PathBuf>,
}

struct Crate {
    package: Package,
    /// A failure is kept for later, since it matters only to fingerprints that reach this crate.
    code: Result<String>,
}

impl Workspace {
    /// Reads the workspace whose `Cargo.toml` and `Cargo.lock` are in `root`.
    pub fn load(root: &Path) -> Result<Self> {
        let root = &manifest::real_path(root)?;
        let lock_file = root.join("Cargo.lock");
        let lock = Lock::read(&lock_file)?;
        let mut watched = BTreeSet::from([root.join("Cargo.toml"), lock_file]);
        let mut crates = BTreeMap::new();
        for package in manifest::read_packages(root)? {
            // A whole directory shows a new build.rs too, but the root's holds `target`.
            if package.dir != *root {
                watched.insert(package.dir.clone());
            }
            let code = source::digest(&package, &mut watched);
            let name = package.name.clone();
            let earlier = crates.insert(name.clone(), Crate { package, code });
            ensure!(earlier.is_none(), "two local packages are named `{name}`");
        }
        Ok(Self { crates, lock, watched })
    }

    /// The hex digest of `packages` and all that they depend on. Their order is irrelevant.
    pub fn fingerprint(&self, packages: &[&str]) -> Result<String> {
        let mut pending = packages.to_vec();
        let mut local = BTreeMap::new();
        let mut external = Vec::new();
        while let Some(name) = pending.pop() {
            if local.contains_key(name) {
                continue;
            }
            let Crate { package, code } = (self.crates.get(name))
                .with_context(|| format!("the workspace has no package named `{name}`"))?;
            let code = code.as_ref().map_err(|e| anyhow!("cannot fingerprint `{name}`: {e:#}"))?;
            let mut record = Record::default();
            record.add("code", code);
            record.add("settings", &package.settings);
            record.add_all("enabled", self.features_asked_of(package));
            for dependency in &package.dependencies {
                record.add("dependency", &dependency.role);
                record.add("package", &dependency.package);
                record.add_all("feature", &dependency.features);
                if dependency.dir.is_some() {
                    pending.push(&dependency.package);
                } else {
                    let locked = self.lock.resolve(name, dependency)?;
                    record.add_all("locked", locked.iter().map(|entry| &entry.version));
                    external.extend(locked);
                }
            }
            local.insert(name, record.digest());
        }
        let mut record = Record::default();
        for (name, digest) in local {
            record.add("crate", name);
            record.add("digest", digest);
        }
        record.add("external", self.lock.digest(external)?);
        Ok(record.digest())
    }

    /// The files and directories to name in `cargo:rerun-if-changed`. All of them exist.
    pub fn watched(&self) -> Vec<PathBuf> {
        let covered = |path: &Path| path.ancestors().skip(1).any(|dir| self.watched.contains(dir));
        self.watched.iter().filter(|path| !covered(path)).cloned().collect()
    }

    /// Cargo builds a crate once with the union of its features, whoever asked for them.
    fn features_asked_of(&self, package: &Package) -> BTreeSet<&String> {
        (self.crates.values())
            .flat_map(|user| &user.package.dependencies)
            .filter(|dependency| dependency.dir.as_ref() == Some(&package.dir))
            .flat_map(|dependency| &dependency.features)
            .filter(|feature| *feature != "default" || package.has_default_features)
            .collect()
    }
}
