//! `repro export`, and audits of bundles from someone else.

use std::fs;

use tar::EntryType;

use crate::audit::{TABLE, paper};
use crate::harness::*;

/// A directory with no project in it, holding `b.tar`.
fn reviewer(bundle: &[u8]) -> Project {
    let reviewer = Project::new("");
    reviewer.remove("pipeline.yaml");
    reviewer.write("b.tar", bundle);
    reviewer
}

fn export(project: &Project, arguments: &str) -> Vec<u8> {
    project.repro(&format!("export {arguments}")).exits(0).says("wrote repro-default.tar");
    fs::read(project.path("repro-default.tar")).unwrap()
}

#[test]
fn a_bundle_audits_on_its_own() {
    let (project, commit) = paper();
    let bundle = export(&project, "");
    project.remove("out");
    assert!(export(&project, "") == bundle);

    let reviewer = reviewer(&bundle);
    reviewer.repro("audit b.tar").exits(0).says("intact: yes (3 files").says("current: yes");
    reviewer.repro("audit --bundle b.tar C1").exits(0).says("word = a").says(&commit);
    reviewer.repro("audit b.tar --rerun").exits(2).says("runs nothing from a bundle");
    Running::new(reviewer.command("tar").args(["xf", "b.tar"])).wait().exits(0);
    reviewer.repro("-C repro-default audit --rerun").exits(0).says("rerun: 3 of 3");
}

#[test]
fn a_bundle_may_leave_out_large_files_but_not_evidence() {
    let (project, _) = paper();
    let output = reviewer(&export(&project, "--max-size 0")).repro("audit b.tar").exits(0);
    output.says("C1: traced").says("out/default/1.txt").says("intact: as far as checked");
}

#[test]
fn export_refuses_a_broken_project_and_spares_other_files() {
    let (project, _) = paper();
    project.repro("export data.txt").exits(2).says("is not a bundle");
    project.write(TABLE, "edited");
    project.repro("export").exits(1).says(TABLE);
    assert!(!project.has("repro-default.tar"));
}

#[test]
fn auditing_a_bundle_starts_no_program() {
    let project =
        Project::new("stages: {a: {run: echo > out, tools: {t: mark asked; echo 1}, outs: [out]}}");
    project.run("");
    let reviewer = reviewer(&export(&project, ""));
    reviewer.repro("audit b.tar").exits(0).says("no program was run");
    assert_eq!(reviewer.marks(), NOTHING);
}

#[test]
fn an_altered_bundle_fails() {
    let bundle = export(&paper().0, "");
    let replaced = |from: &str, to: &str| {
        let at = bundle.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        [&bundle[..at], to.as_bytes(), &bundle[at + from.len()..]].concat()
    };
    let cases = [
        (replaced("word\n1,0.1,a", "word\n1,0.1,b"), 1, "tables/default/scores.csv: differs"),
        (replaced("Seed 2 learns", "Seed 2 soars!"), 1, "claims.yaml: differs"),
        (bundle[..bundle.len() / 2].to_vec(), 1, "b.tar"),
        (replaced("{\"format\":1,", "{\"format\":9,"), 2, "the bundle has format 9"),
    ];
    for (bytes, code, message) in cases {
        reviewer(&bytes).repro("audit b.tar").exits(code).says(message);
    }
}

#[test]
fn a_bundle_cannot_write_outside_its_temporary_directory() {
    let mut reviewer = reviewer(b"");
    let home = reviewer.home.to_str().unwrap().to_owned();
    reviewer.set_env("TMPDIR", &home);
    let cases = [
        (EntryType::Regular, "x/../../planted".to_owned(), "leaves the bundle"),
        (EntryType::Regular, format!("{home}/planted"), "leaves the bundle"),
        (EntryType::Symlink, "x/link".to_owned(), "not a plain file"),
        (EntryType::Link, "x/link".to_owned(), "not a plain file"),
        (EntryType::Regular, "x/.repro/format".to_owned(), "is in a store"),
    ];
    for (kind, name, message) in cases {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_link_name(&home).unwrap();
        header.set_size(0);
        header.set_cksum();
        reviewer.write("b.tar", header.as_bytes());
        reviewer.repro("audit --bundle b.tar").exits(1).says(message);
        assert!(!reviewer.home.join("planted").exists());
    }
}

#[test]
fn exporting_outdated_results_comes_with_a_warning() {
    let project = study();
    project.repro("export").exits(0).never_says("warning");
    project.write("data.txt", "other");
    project.repro("export").exits(0).says("its audit fails, with 3 jobs outdated");
    project.repro("audit repro-default.tar").exits(1);
}
