//! `repro audit` on a project with claims.

use crate::harness::*;

pub const TABLE: &str = "tables/default/scores.csv";

const CLAIMS: &str = r#"
- id: C1
  text: Seed 2 learns.
  verdict: a field for another program
  evidence:
    - &cell {file: "tables/${{ profile }}/scores.csv", row: 2, column: word}
    - {<<: *cell, row: {lr: 1e-1}, column: seed}
- id: C2
  text: So does seed 9.
  evidence: [{<<: *cell, row: {seed: 9}}]
"#;

/// The study with its table in a directory, and claims; built from a commit, which is returned.
pub fn paper() -> (Project, String) {
    let pipeline = STUDY
        .replace(
            "> tables/${{ profile }}.csv",
            "> t; mkdir tables/${{ profile }}; mv t tables/${{ profile }}/scores.csv",
        )
        .replace("tables/${{ profile }}.csv", "tables/${{ profile }}");
    let project = Project::new(&format!("claims: claims.yaml\n{pipeline}"));
    project.write("claims.yaml", CLAIMS);
    project.write("data.txt", "a\n");
    project.write(".gitignore", "/out\n");
    let commit = project.commit();
    project.run("");
    project.commit();
    (project, commit[..10].to_owned())
}

#[test]
fn a_sound_project_passes() {
    let (project, _) = paper();
    let expected = "profile default\nclaims:\n  C1: traced to 3 cells\n  C2: no evidence in this profile\n\
                    intact: yes (3 files of 3 jobs hashed)\ncurrent: yes\n";
    assert_eq!(project.repro("audit").exits(0).stdout, expected);
    project.write("claims.yaml", format!("\u{feff}{}", CLAIMS.replace('\n', "\r\n")));
    assert_eq!(project.repro("audit").exits(0).stdout, expected);
    assert_eq!(project.json("audit C1")["claims"][0]["evidence"][0]["cells"][0]["value"], "a");
    project.repro("audit --profile big").exits(1).says("nothing to audit");
    project.repro("audit C3").exits(2).says("did you mean `C1`?");
}

#[test]
fn a_claims_chain_is_a_tree_down_to_sources_and_commits() {
    let (project, commit) = paper();
    let output = project.repro("audit C1").exits(0).never_says("C2");
    let expected = [
        "C1: Seed 2 learns.\n└─ tables/default/scores.csv\n   line 2 [1] seed = 1\n",
        "   line 3 [2] word = a, seed = 2\n",
        &format!("   made by table: intact, current\n   at commit {commit}, on linux"),
        "   ├─ out/default/1.txt (",
        "   │  made by train@seed=1: intact, current\n",
        "   │  └─ data.txt (",
    ];
    expected.iter().fold(output, |output, text| output.says(text));
    project.repro("audit out/default/1.txt").exits(0).says("1 file of 1 job");
}

#[test]
fn tampering_is_named() {
    let hex = |text: &str| blake3::hash(text.as_bytes()).to_string();
    type Tamper<'a> = &'a dyn Fn(&Project);
    let cases: &[(Tamper, &str)] = &[
        (
            &|p| write_stealthily(&p.path(TABLE), p.read(TABLE).replace(",a", ",b")),
            "tables/default/scores.csv: differs",
        ),
        (&|p| p.write("tables/default/extra.csv", ""), "tables/default/extra.csv: is not among"),
        (&|p| p.write("out/default/1.txt", "x"), "out/default/1.txt: differs"),
        (
            &|p| write(&p.object("1,0.1,a\n"), "1,0.1,b\n"),
            "the stored copy of out/default/1.txt is damaged",
        ),
        (&|p| write(&p.object("training 1\n"), "x"), "the log of train@seed=1 is damaged"),
        (&|p| write(&p.files(".repro/records")[0], "{}"), "the stored record of"),
        (
            &|p| p.edit("locks/default.lock", "echo training 1", "echo"),
            "locks/default.lock: the entry for train@seed=1 was edited",
        ),
        (&|p| p.edit("locks/default.lock", "linux", "plan9"), "was edited"),
        (&|p| p.forge("train@seed=1", "training", "x"), "the entry for train@seed=1 was edited"),
        (
            &|p| {
                p.write("out/default/1.txt", "x");
                p.edit("locks/default.lock", &hex("1,0.1,a\n"), &hex("x"));
            },
            "the entry for train@seed=1 was edited",
        ),
        (
            &|p| {
                let lock = p.read("locks/default.lock");
                p.edit(
                    "locks/default.lock",
                    lock.lines().find(|line| line.contains("\"table\"")).unwrap(),
                    "",
                );
            },
            "no recorded job made it",
        ),
        (
            &|p| p.edit("claims.yaml", "column: word", "column: wrod"),
            "unknown column `wrod` (did you mean `word`?)",
        ),
    ];
    for (tamper, message) in cases {
        let (project, _) = paper();
        tamper(&project);
        project.repro("audit").exits(1).says(message).says("intact: NO");
        project.repro("audit C1 --intact").exits(1).says(message);
    }
}

#[test]
fn a_run_repairs_an_edited_entry_from_the_store() {
    let (project, _) = paper();
    project.edit("locks/default.lock", "linux", "plan9");
    assert_eq!(project.run(""), NOTHING);
    project.repro("audit").exits(0);
}

#[test]
fn old_results_are_intact_but_not_current() {
    let (project, commit) = paper();
    project.edit("pipeline.yaml", "lr: 0.1", "lr: 0.2");
    let output =
        project.repro("audit").exits(1).says("intact: yes").says("current: NO (3 jobs outdated)");
    output
        .says(&format!("train (2 jobs), made at commit {commit}\n    param train.lr: 0.1 -> 0.2"));
    project.repro("audit --intact").exits(0).says("current: NO");

    project.run("train");
    project.repro("audit").exits(1).says("intact: yes").says("current: NO (1 job outdated)");
    project.repro("audit C1").exits(1).says("since replaced").says("with uncommitted changes");
    project.run("");
    project.edit("pipeline.yaml", "seeds: [1, 2]\n", "seeds: [1, 3]\n");
    project
        .repro("audit")
        .exits(1)
        .says("the pipeline has no such job now")
        .says("no result yet (1):\n    train@seed=3");
}

#[test]
fn overrides_are_shown_and_used() {
    let (project, _) = paper();
    project.run("--set seeds=[1]");
    project
        .repro("audit")
        .exits(0)
        .says("profile default with --set seeds=[1]")
        .says("for 1 citation");
}

#[test]
fn a_fresh_clone_checks_what_is_committed_and_lists_the_rest() {
    let (mut project, _) = paper();
    project.git("clone -q . ../clone");
    project.root.set_file_name("clone");
    let output = project.repro("audit").exits(0).says("C1: traced").says("current: yes");
    let unchecked =
        "not in the working tree or the store (2):\n    out/default/1.txt\n    out/default/2.txt\n";
    output.says(unchecked).says("intact: as far as checked");
    assert!(!project.has(".repro"));
    project.edit(TABLE, ",a", ",b");
    project.repro("audit").exits(1).says("tables/default/scores.csv: differs").says("C1: BROKEN");
    project.git("checkout -q .");
    project.repro("audit --rerun").exits(0).says("rerun: 3 of 3 jobs gave the same bytes");
    project.remove("data.txt");
    project
        .repro("audit")
        .exits(0)
        .says("`data.txt` does not exist")
        .says("current: as far as checked");
}

#[test]
fn intact_starts_no_program_and_a_missing_one_is_only_unchecked() {
    let project =
        Project::new("stages: {a: {run: tool > out, tools: {tool: [tool]}, outs: [out]}}");
    project.install("tool", "#!/bin/sh\nmark tool; echo 1");
    project.run("");
    project.marks();
    project.repro("audit --intact").exits(0);
    assert_eq!(project.marks(), NOTHING);
    std::fs::remove_file(project.home.join("bin/tool")).unwrap();
    project
        .repro("audit")
        .exits(0)
        .says("cannot find the program `tool`")
        .says("current: as far as checked");
}

#[test]
fn rerun_finds_a_job_that_does_not_reproduce_and_changes_nothing() {
    let project = Project::new(
        "stages:\n  noisy: {run: echo $$ > n, outs: [n]}\n  steady: {run: cp n s, deps: [n], outs: [s]}",
    );
    project.run("");
    let before = [project.read("n"), project.read("locks/default.lock")];
    project.repro("audit --rerun s").exits(0).says("rerun: 1 of 1 job");
    project
        .repro("audit --rerun")
        .exits(1)
        .says("n: differs when noisy is run again")
        .says("rerun: 1 of 2 jobs");
    assert_eq!([project.read("n"), project.read("locks/default.lock")], before);
    project.repro("audit").exits(0);
}

#[test]
fn bad_claims_are_refused_with_their_line() {
    let (project, _) = paper();
    let cases = [
        ("id: C2", "id: C1", "claims.yaml:8: [1]: a second claim `C1`"),
        ("${{ profile }}", "${{ profil }}", "did you mean `profile`?"),
        ("\"tables/", "\"../", "leaves the project"),
        ("column: word", "colum: word", "`row` and `column` go together"),
        ("  text: Seed 2 learns.\n", "", "claims.yaml:2: [0]: missing field `text`"),
    ];
    for (from, to, message) in cases {
        project.write("claims.yaml", CLAIMS.replace(from, to));
        project.repro("audit").exits(2).says(message);
    }
}
