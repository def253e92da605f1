//! Relative paths that cannot leave the directory they are joined to.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, Deref};
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub const PIPELINE_FILE: &str = "pipeline.yaml";
pub(crate) const STORE_DIR: &str = ".repro";
pub(crate) const LOCKS_DIR: &str = "locks";

/// Names joined by `/`: never empty, absolute, or holding `.`, `..` or NUL.
///
/// Every path from a pipeline, lock file, record or bundle passes through this type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Arc<str>")]
pub struct RelPath(Arc<str>);

impl RelPath {
    /// Accepts what people write: `./a//b/` is `a/b`.
    pub fn new(text: &str) -> Result<Self> {
        if is_normal(text) {
            return Ok(Self(text.into()));
        }
        if text.starts_with('/') || text.split('/').any(|name| name == "..") {
            return Err(Error::invalid(format!("`{text}` leaves the project")).hint(
                "write paths from the project's root, without `..`; \
                 to read data kept elsewhere, put a symbolic link to it in the project",
            ));
        }
        let names: Vec<&str> = text.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        Self::try_from(Arc::from(names.join("/"))).map_err(|_| {
            Error::invalid(format!("{text:?} does not name a file or directory in the project"))
        })
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn shared(&self) -> Arc<str> {
        self.0.clone()
    }

    pub(crate) fn join(&self, inner: &Self) -> Self {
        Self(format!("{self}/{inner}").into())
    }

    /// The directories above this path, outermost first.
    pub(crate) fn parents(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.match_indices('/').map(|(end, _)| &self.0[..end])
    }

    /// The rest of this path, if it lies strictly inside `directory`.
    pub(crate) fn inside(&self, directory: &str) -> Option<Self> {
        Some(Self(self.0.strip_prefix(directory)?.strip_prefix('/')?.into()))
    }

    /// Whether this is `other` or lies inside it.
    pub(crate) fn is_under(&self, other: &str) -> bool {
        self.0.strip_prefix(other).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }

    /// Whether the path belongs to repro or git, so that no job may own it.
    pub(crate) fn is_reserved(&self) -> bool {
        let first = self.0.split('/').next().unwrap_or_default();
        [PIPELINE_FILE, STORE_DIR, LOCKS_DIR].iter().any(|name| first.eq_ignore_ascii_case(name))
            || self.0.split('/').any(|name| name.eq_ignore_ascii_case(".git"))
    }

    /// The entry of `map` that is this path or a directory above it.
    pub(crate) fn owner_in<'a, V>(&self, map: &'a BTreeMap<Self, V>) -> Option<(&'a Self, &'a V)> {
        map.get_key_value(self).or_else(|| self.parents().find_map(|dir| map.get_key_value(dir)))
    }

    /// The entries of `map` that lie strictly inside this path.
    pub(crate) fn contents_in<'a, V>(
        &self,
        map: &'a BTreeMap<Self, V>,
    ) -> impl Iterator<Item = (&'a Self, &'a V)> + use<'a, V> {
        // `0` is the character after `/`.
        let (first, end) = (format!("{self}/"), format!("{self}0"));
        map.range::<str, _>((Bound::Included(first.as_str()), Bound::Excluded(end.as_str())))
    }
}

fn is_normal(text: &str) -> bool {
    !text.contains('\0') && text.split('/').all(|name| !matches!(name, "" | "." | ".."))
}

impl TryFrom<Arc<str>> for RelPath {
    type Error = String;

    fn try_from(text: Arc<str>) -> Result<Self, String> {
        if is_normal(&text) {
            Ok(Self(text))
        } else {
            Err(format!("{text:?} is not a plain path inside the project"))
        }
    }
}

impl Deref for RelPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl AsRef<Path> for RelPath {
    fn as_ref(&self) -> &Path {
        Path::new(&*self.0)
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}
