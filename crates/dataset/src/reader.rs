//! Random access to a dataset's records.

use std::fs::{self, File};
use std::marker::PhantomData;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sad_domain::{Domain, Record, Task};

use crate::{FORMAT, META_FILE, Meta, task_bytes, tasks_file};

/// Step records, ordered by program length, then task, then step. Readers do the shuffling.
#[derive(Debug)]
pub struct Dataset<D> {
    parts: Vec<Part>,
    len: u64,
    domain: PhantomData<D>,
}

/// The tasks of one length.
#[derive(Debug)]
struct Part {
    path: PathBuf,
    file: File,
    length: u8,
    first_record: u64,
}

impl<D: Domain> Dataset<D> {
    pub fn open(folder: &Path) -> Result<Self> {
        let meta_path = folder.join(META_FILE);
        let meta = read_meta::<D>(&meta_path).with_context(|| meta_path.display().to_string())?;
        let (mut parts, mut len) = (Vec::new(), 0);
        for (length, tasks) in meta.tasks {
            let path = tasks_file(folder, length);
            let file = File::open(&path).with_context(|| path.display().to_string())?;
            let size = file.metadata()?.len();
            let expected = tasks.saturating_mul(task_bytes::<D>(length) as u64);
            ensure!(
                size == expected,
                "{} has {size} bytes, but its {tasks} tasks need {expected}; generate it again",
                path.display()
            );
            parts.push(Part { path, file, length, first_record: len });
            len += tasks * u64::from(length);
        }
        Ok(Self { parts, len, domain: PhantomData })
    }

    /// The number of step records.
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn record(&self, index: u64) -> Result<Record<D>> {
        ensure!(index < self.len, "there is no record {index} in a dataset of {}", self.len);
        let part = &self.parts[self.parts.partition_point(|part| part.first_record <= index) - 1];
        let (within, length) = (index - part.first_record, u64::from(part.length));
        let (task, step) = (within / length, within % length);
        let place = || format!("{}, task {task}", part.path.display());

        let mut bytes = vec![0; task_bytes::<D>(part.length)];
        let offset = task * bytes.len() as u64;
        part.file.read_exact_at(&mut bytes, offset).with_context(place)?;
        unpack::<D>(&bytes)
            .and_then(|task| task.records().nth(step as usize))
            .with_context(|| format!("{} is damaged; generate the dataset again", place()))
    }
}

fn read_meta<D: Domain>(path: &Path) -> Result<Meta> {
    let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
    // Another format may have other fields, so its number is checked before they are read.
    let format = json["format"].as_u64().context("it has no `format`, so this is no dataset")?;
    ensure!(
        format == FORMAT,
        "it has format {format}, but this program reads format {FORMAT}; \
         use the version that wrote it, or generate it again"
    );
    let meta: Meta = serde_json::from_value(json)?;
    ensure!(meta.domain == D::NAME, "it holds {} tasks, not {} tasks", meta.domain, D::NAME);
    Ok(meta)
}

fn unpack<D: Domain>(bytes: &[u8]) -> Option<Task<D>> {
    let (inputs, program) = bytes.split_at(D::INPUT_BYTES);
    let program = program.chunks(D::STATEMENT_BYTES).map(D::unpack_statement);
    Task::from_program(&D::unpack_inputs(inputs)?, program.collect::<Option<_>>()?)
}
