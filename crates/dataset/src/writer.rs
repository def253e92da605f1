//! Writing a dataset one task at a time.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sad_domain::{Domain, Task};

use crate::{FORMAT, META_FILE, Meta, task_bytes, tasks_file};

/// The folder is not a dataset until [`Writer::finish`] returns.
#[derive(Debug)]
pub struct Writer<D> {
    folder: PathBuf,
    /// For each length, its file and the number of tasks in it.
    parts: BTreeMap<u8, (BufWriter<File>, u64)>,
    domain: PhantomData<D>,
}

impl<D: Domain> Writer<D> {
    /// The folder must be new or empty.
    pub fn create(folder: &Path) -> Result<Self> {
        create_empty_folder(folder)?;
        Ok(Self { folder: folder.into(), parts: BTreeMap::new(), domain: PhantomData })
    }

    /// Stores the visible inputs and the program. A hidden example is left out.
    pub fn push(&mut self, task: &Task<D>) -> Result<()> {
        let length = u8::try_from(task.program.len()).context("a program has over 255 steps")?;
        let mut bytes = vec![0; task_bytes::<D>(length)];
        let (input_bytes, program_bytes) = bytes.split_at_mut(D::INPUT_BYTES);
        let inputs: Vec<_> = task.examples.iter().map(|example| example.state.clone()).collect();
        D::pack_inputs(&inputs, input_bytes);
        for (step, bytes) in task.program.iter().zip(program_bytes.chunks_mut(D::STATEMENT_BYTES)) {
            D::pack_statement(step, bytes);
        }

        let path = || tasks_file(&self.folder, length);
        let place = || path().display().to_string();
        let (file, tasks) = match self.parts.entry(length) {
            Entry::Occupied(part) => part.into_mut(),
            Entry::Vacant(part) => {
                part.insert((BufWriter::new(File::create_new(path()).with_context(place)?), 0))
            }
        };
        *tasks += 1;
        file.write_all(&bytes).with_context(place)
    }

    pub fn finish(self) -> Result<()> {
        let mut meta = Meta { format: FORMAT, domain: D::NAME.into(), tasks: BTreeMap::new() };
        for (length, (mut file, tasks)) in self.parts {
            file.flush().with_context(|| tasks_file(&self.folder, length).display().to_string())?;
            meta.tasks.insert(length, tasks);
        }
        let path = self.folder.join(META_FILE);
        fs::write(&path, serde_json::to_string_pretty(&meta)? + "\n")
            .with_context(|| path.display().to_string())
    }
}

/// Makes a folder to write into, and refuses one that already holds something.
pub fn create_empty_folder(folder: &Path) -> Result<()> {
    let entries = fs::create_dir_all(folder).and_then(|()| folder.read_dir());
    let is_empty = entries.with_context(|| folder.display().to_string())?.next().is_none();
    ensure!(is_empty, "{} is not empty; remove it or name another folder", folder.display());
    Ok(())
}
