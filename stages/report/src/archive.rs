//! One compressed tar file of the results behind the tables, small enough to commit.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tar::{Builder, Header};

const LEVEL: i32 = 15;
/// Methods often give the same rows, megabytes apart. This is the longest reach that `zstd` reads
/// without a flag.
const WINDOW_LOG: u32 = 27;

/// Each file keeps its path, and loses its time, owner and mode.
pub fn write(paths: &[PathBuf], out: &Path) -> Result<()> {
    let shown = out.display();
    ensure!(shown.to_string().ends_with(".tar.zst"), "--out must end in .tar.zst, not be {shown}");
    let mut files = BTreeSet::new();
    for path in paths {
        let parts = path.components().filter(|part| *part != Component::CurDir);
        let is_inside = parts.clone().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "{} must be a relative path without `..`", path.display());
        list(Path::new(".").join(PathBuf::from_iter(parts)), &mut files)?;
    }
    if let Ok(old) = out.canonicalize() {
        let is_out = |file: &PathBuf| file.canonicalize().is_ok_and(|file| file == old);
        ensure!(!files.iter().any(is_out), "{shown} is among the files to archive");
    }

    let mut compressed = zstd::Encoder::new(Vec::new(), LEVEL)?;
    compressed.window_log(WINDOW_LOG)?;
    compressed.long_distance_matching(true)?;
    compressed.include_checksum(true)?;
    let mut tar = Builder::new(compressed);
    for path in files {
        let mut append = || {
            let (file, mut header) = (File::open(&path)?, Header::new_gnu());
            header.set_size(file.metadata()?.len());
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            tar.append_data(&mut header, &path, file)
        };
        append().with_context(|| format!("cannot archive {}", path.display()))?;
    }
    let bytes = tar.into_inner()?.finish()?;
    fs::write(out, bytes).with_context(|| format!("cannot write {shown}"))
}

fn list(path: PathBuf, files: &mut BTreeSet<PathBuf>) -> Result<()> {
    let cannot_read = || format!("cannot read {}", path.display());
    let kind = fs::metadata(&path).with_context(cannot_read)?;
    if kind.is_dir() {
        for entry in fs::read_dir(&path).with_context(cannot_read)? {
            list(entry.with_context(cannot_read)?.path(), files)?;
        }
    } else if kind.is_file() {
        files.insert(path);
    } else {
        bail!("{} is neither a file nor a folder", path.display());
    }
    Ok(())
}
