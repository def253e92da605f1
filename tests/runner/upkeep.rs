//! Lock files, and `keep`, `diff` and `gc`.

use std::os::unix::fs::symlink;

use crate::harness::*;

const LOCK: &str = "locks/default.lock";

#[test]
fn edits_to_different_jobs_merge_in_git() {
    let stage = |name| {
        format!("  {name}: {{run: cp {name}.in {name}, deps: [{name}.in], outs: [{name}]}}\n")
    };
    let project = Project::new(&format!("stages:\n{}", ["a", "b"].map(stage).concat()));
    let commit = |input: &str, text: &str| {
        project.write(input, text);
        project.run("");
        project.commit();
    };
    project.write("b.in", "0");
    commit("a.in", "0");
    project.git("checkout -q -b side");
    commit("a.in", "1");
    project.git("checkout -q main");
    commit("b.in", "2");
    project.git("merge -q --no-edit side");
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn a_bad_lock_file_is_named_and_nothing_runs() {
    let project = study();
    let lock = project.read(LOCK);
    let last = lock.trim_end().lines().last().unwrap();
    let cases = [
        (format!("{lock}<<<<<<< HEAD\n"), "conflict markers"),
        (format!("{lock}{last}\n"), "a second entry for train@seed=2"),
        (lock[..lock.len() - 30].to_owned(), "EOF while parsing"),
        (lock.replace("\"format\":1", "\"format\":2"), "a newer repro wrote it"),
        (lock.replace("out/default/1.txt", "../victim"), "not a plain path inside the project"),
        (
            lock.replace("out/default/1.txt", &format!("{}/victim", project.home.display())),
            "not a plain path inside the project",
        ),
        (lock.replace("out/default/1.txt", ".git/config"), "cannot be an output"),
    ];
    for (text, message) in cases {
        project.write(LOCK, text);
        for command in ["run --force", "audit", "gc"] {
            project.repro(command).exits(2).says("locks/default.lock:").says(message);
        }
    }
    project.write(LOCK, format!("\u{feff}{}", lock.replace('\n', "\r\n")));
    assert_eq!(project.run(""), NOTHING);
    project.repro("audit").exits(0);
}

#[test]
fn a_newer_store_is_refused() {
    let project = study();
    project.write(".repro/format", "2\n");
    project.repro("run").exits(2).says(".repro has format 2").says("upgrade repro");
}

#[test]
fn a_directory_of_other_files_is_not_taken_for_a_store() {
    let project = study();
    let (scratch, precious) = (project.home.join("scratch"), project.home.join("scratch/runs/old"));
    write(&precious, "");
    project.remove(".repro/runs");
    symlink(scratch.join("runs"), project.path(".repro/runs")).unwrap();
    project.repro("gc").exits(2).says("is not a store");
    project.remove(".repro");
    symlink(&scratch, project.path(".repro")).unwrap();
    project.repro("run --force").exits(2).says("is not a store");
    assert!(precious.exists());
}

#[test]
fn a_forged_entry_or_listing_cannot_reach_outside_the_project() {
    let project = Project::new("stages: {a: {run: mkdir d; echo 1 > d/f, outs: [d]}}");
    project.run("");
    let listing = |name: &str| {
        format!(
            r#"{{"{name}":{{"digest":"{}","size":2,"executable":false}}}}"#,
            blake3::hash(b"1\n")
        )
    };
    let (good, evil) = (listing("f"), listing("../../../../../home/planted"));
    let hex = |text: &str| blake3::hash(text.as_bytes()).to_string();
    write(&project.object(&evil), &evil);
    project.forge("a", &hex(&good), &hex(&evil));
    assert_eq!(project.run(""), NOTHING);
    assert!(!project.home.join("planted").exists());

    // An entry for a job that does not exist is an order to remove its outputs.
    write(&project.home.join("victim"), "1\n");
    symlink(&project.home, project.path("way-out")).unwrap();
    let body = format!(r#"{{"job":"x","key":"{0}","outs":{{"way-out/victim":"{0}"}}"#, hex("1\n"));
    project.write(LOCK, project.read(LOCK) + &seal(&body));
    project.run("");
    assert!(project.home.join("victim").exists());

    project.remove("locks");
    symlink(&project.home, project.path("locks")).unwrap();
    project.repro("run").exits(2).says("behind the symbolic link `locks`");
    assert!(!project.home.join("default.lock").exists());
}

#[test]
fn keep_carries_results_over_an_edit_and_audit_shows_it() {
    let project = study();
    project.edit("pipeline.yaml", "echo training", "echo fitting");
    project
        .repro("keep table --why no")
        .exits(2)
        .says("it needs train@seed=1, which is out of date");
    project.repro("keep train").exits(2).says("--why");
    project
        .repro("keep train --why reworded")
        .exits(0)
        .says("kept 2 jobs")
        .says("training -> fitting");
    assert_eq!(project.run(""), NOTHING);
    project.repro("keep train --why again").exits(0).says("nothing to keep");
    project.repro("gc").exits(0);
    project.remove("locks");
    assert_eq!(project.run(""), NOTHING);
    project
        .repro("audit")
        .exits(0)
        .says("train@seed=1: \"reworded\" (command: training -> fitting)");
    project.repro("audit table --intact").exits(0).says("KEPT: \"reworded\"");
    project.repro("logs train@seed=1").says("training 1");
    project.run("--force train");
    project.repro("audit").exits(0).never_says("reworded");
}

#[test]
fn diff_compares_profiles_and_revisions() {
    let project = study();
    project.run("--profile big");
    let output = project.repro("diff default big").exits(0).says("train.lr: 0.1 -> 0.5");
    output.says("only in big:\n  train@seed=3").says("tables/big.csv:\n      [1] lr: 0.1 -> 0.5");

    project.commit();
    project.write("data.txt", "z\n");
    project.run("");
    project.remove(".repro");
    let output = project.repro("diff HEAD").exits(0).says("HEAD:default -> default");
    output.says("train@seed=1  (dep data.txt: ").says("[2] word: a -> z");
    project.repro("diff HEAD:big big").exits(0).says("0 jobs with other outputs, 4 with the same");
    project.repro("diff bug").exits(2).says("did you mean `big`?");
}

#[test]
fn gc_keeps_what_any_branch_tag_or_profile_names() {
    let project = study();
    project.commit();
    project.git("tag -a v1 -m v1");
    project.run("--set train.lr=2");
    project.git("checkout -q -b side");
    project.commit();
    project.git("checkout -q main");
    project.run("--set train.lr=3");
    project.run("--set train.lr=4");
    project.commit();
    project.run("--profile big");

    let before = project.files(".repro/objects");
    project
        .repro("gc --dry-run")
        .exits(0)
        .says("train: 2 results, 12 B, took ")
        .says("would free 37 B");
    assert_eq!(project.files(".repro/objects"), before);
    project.repro("gc").exits(0).says("freed 37 B");
    for arguments in ["", "--set train.lr=2", "--set train.lr=4", "--profile big"] {
        assert_eq!(project.run(arguments), NOTHING, "{arguments}");
    }
    project.repro("logs train@seed=1").exits(0).says("training 1");
    assert_eq!(project.run("--set train.lr=3"), WHOLE_STUDY);
}

#[test]
fn gc_stops_at_an_unreadable_record() {
    let project = study();
    project.run("--set train.lr=2");
    let (objects, record) = (project.files(".repro/objects"), &project.files(".repro/records")[0]);
    write(record, "{");
    project
        .repro("gc")
        .exits(1)
        .says(record.file_name().unwrap().to_str().unwrap())
        .says("nothing was deleted");
    assert_eq!(project.files(".repro/objects"), objects);
}

#[test]
fn gc_keeps_what_another_project_with_the_same_store_uses() {
    let (owner, guest) = (study(), Project::new(STUDY));
    symlink(owner.path(".repro"), guest.path(".repro")).unwrap();
    guest.write("data.txt", "other\n");
    guest.run("");
    for project in [&owner, &guest] {
        project.repro("gc").exits(0).says("freed 0 B");
    }
    drop(guest);
    owner.repro("gc").exits(1).says("uses this store, and is not there");
}

#[test]
fn gc_takes_failed_jobs_and_on_request_their_checkpoints() {
    let project = Project::new(
        "stages:\n  a: {run: touch junk; false}\n  b: {run: touch \"$REPRO_CHECKPOINT_DIR/c\"; false}",
    );
    project.repro("run -k").exits(1);
    let left = |name: &str| project.files(".repro/jobs").iter().any(|file| file.ends_with(name));
    project.repro("gc").exits(0);
    assert!(!left("junk") && left("c"));
    project.repro("gc --checkpoints").exits(0);
    assert!(!left("c"));
}
