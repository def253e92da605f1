//! One compressed tar file of the results behind the tables, small enough to commit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tar::{Builder, HeaderMode};

const LEVEL: i32 = 15;
/// Methods often give the same rows, megabytes apart. This is the longest reach that `zstd` reads
/// without a flag.
const WINDOW_LOG: u32 = 27;

/// Each file keeps its path, and loses its time and owner.
pub fn write(paths: &[PathBuf], out: &Path) -> Result<()> {
    let mut files = BTreeSet::new();
    for path in paths {
        list(path, &mut files).with_context(|| format!("cannot read {}", path.display()))?;
    }
    let mut compressed = zstd::Encoder::new(Vec::new(), LEVEL)?;
    compressed.window_log(WINDOW_LOG)?;
    compressed.long_distance_matching(true)?;
    compressed.include_checksum(true)?;
    let mut tar = Builder::new(compressed);
    tar.mode(HeaderMode::Deterministic);
    tar.sparse(false);
    for path in files {
        File::open(&path)
            .and_then(|mut file| tar.append_file(&path, &mut file))
            .with_context(|| format!("cannot archive {}", path.display()))?;
    }
    let bytes = tar.into_inner()?.finish()?;
    fs::write(out, bytes).with_context(|| format!("cannot write {}", out.display()))
}

fn list(path: &Path, files: &mut BTreeSet<PathBuf>) -> std::io::Result<()> {
    if fs::metadata(path)?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| list(&entry?.path(), files))
    } else {
        files.insert(path.into());
        Ok(())
    }
}
