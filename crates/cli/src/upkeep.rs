//! Renders `keep`, `diff`, `export`, `push` and `gc`.

use indicatif::BinaryBytes;
use repro_runner::audit::Export;
use repro_runner::diff::{Diff, FileDiff, JobDiff};
use repro_runner::gc::Collection;
use repro_runner::keep::Kept;
use repro_runner::list;
use repro_runner::push::Pushed;

use crate::output::{count, indent, section, time, traffic};
use crate::progress::failure_text;

pub fn kept(kept: &[Kept]) -> String {
    if kept.is_empty() {
        return "nothing to keep: no target has an outdated result".into();
    }
    let lines = kept.iter().map(|kept| format!("{}  ({})", kept.job, list(&kept.changes, 3)));
    section(&format!("kept {}", count(kept.len(), "job")), lines, true)
}

pub fn diff(diff: &Diff, all: bool) -> String {
    let file = |file: &FileDiff| match file.cells.is_empty() {
        true => file.digests.to_string(),
        false => section(&file.digests.what, file.cells.iter(), all),
    };
    let job = |job: &JobDiff| {
        let causes = (!job.causes.is_empty()).then(|| format!("  ({})", list(&job.causes, 3)));
        section(
            &format!("{}{}", job.job, causes.unwrap_or_default()),
            job.files.iter().map(file),
            all,
        )
    };
    // Tables first: they are what people compare.
    let mut changed: Vec<_> = diff.changed.iter().collect();
    changed.sort_by_key(|job| {
        (job.job.contains('@'), job.files.iter().all(|file| file.cells.is_empty()))
    });
    [
        format!("{} -> {}\n", diff.old, diff.new),
        section("params", diff.params.iter(), true),
        section(&format!("only in {}", diff.old), diff.only_old.iter(), all),
        section(&format!("only in {}", diff.new), diff.only_new.iter(), all),
        section("results", changed.into_iter().map(job), all),
        format!(
            "{} with other outputs, {} with the same",
            count(diff.changed.len(), "job"),
            diff.same
        ),
    ]
    .concat()
}

pub fn export(export: &Export) -> String {
    let (path, files) = (&export.path, count(export.files, "file"));
    let warning = match export.outdated {
        0 => String::new(),
        jobs => format!("warning: its audit fails, with {} outdated\n", count(jobs, "job")),
    };
    section("left out", export.left_out.iter(), false)
        + &format!("wrote {path}: {files}, {}\n", BinaryBytes(export.bytes))
        + &warning
        + &format!("to check it anywhere: repro audit {path}")
}

pub fn pushed(pushed: &Pushed) -> String {
    let mut text: String = pushed.failed.iter().map(failure_text).collect();
    if !pushed.elsewhere.is_empty() {
        text +=
            &format!("not pushed, as they were made elsewhere: {}\n", list(&pushed.elsewhere, 5));
    }
    text + &format!(
        "{}pushed {} to {} ({}); it had {} already",
        if pushed.interrupted.is_some() { "interrupted: " } else { "" },
        count(pushed.pushed.len(), "result"),
        pushed.remote,
        traffic(pushed.uploaded),
        pushed.present,
    )
}

pub fn collection(collection: &Collection) -> String {
    let mut lines = String::new();
    for (stage, garbage) in &collection.stages {
        let (results, bytes) = (count(garbage.results, "result"), BinaryBytes(garbage.bytes));
        lines += &format!("{stage}: {results}, {bytes}, took {}\n", time(garbage.seconds));
    }
    if collection.leftover_bytes > 0 {
        lines += &format!("leftovers: {}\n", BinaryBytes(collection.leftover_bytes));
    }
    let mut text = indent(&lines, "  ");
    text += &format!(
        "{} {}, which took {} to compute; lock files name the other {}\n",
        if collection.dry_run { "would free" } else { "freed" },
        BinaryBytes(collection.bytes),
        time(collection.stages.values().fold(0.0, |sum, garbage| sum + garbage.seconds)),
        count(collection.results_kept, "result"),
    );
    if !collection.checkpoints_kept.is_empty() {
        let jobs = list(&collection.checkpoints_kept, 5);
        text += &format!("kept the unfinished work of {jobs} (see --checkpoints)\n");
    }
    if collection.set_aside_bytes > 0 {
        let bytes = BinaryBytes(collection.set_aside_bytes);
        text += &format!(
            ".repro/set-aside holds {bytes} that repro did not make; it is yours to delete"
        );
    }
    text
}
