//! A job reads exactly what its key names, whatever happens to the project meanwhile.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};

use crate::harness::*;

#[test]
fn an_edit_during_the_run_reaches_no_job() {
    let project = Project::new(
        r#"
stages:
  first: {run: gate g; cat in > a, deps: [in], outs: [a]}
  later: {run: cat a in > b, deps: [a, in], outs: [b]}
"#,
    );
    project.write("in", "old\n");
    let run = project.start("run");
    project.await_gate("g", 1);
    project.write("in", "new\n");
    project.open_gate("g");
    run.wait().exits(0);
    assert_eq!(project.read("b"), "old\nold\n");
    assert_eq!(project.run(""), ["first", "later"]);
    assert_eq!(project.read("b"), "new\nnew\n");
    project.write("in", "old\n");
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.read("b"), "old\nold\n");
}

const READS_BIG: &str = r#"
stages:
  read:
    matrix: {n: [1, 2]}
    run: echo 1 > "$REPRO_CHECKPOINT_DIR/step"; gate g${{ n }}; stat -c %i big > ${{ n }}; head -c1 big >> ${{ n }}
    deps: [big]
    outs: ["${{ n }}"]
"#;

#[test]
fn a_large_dep_is_linked_and_shared_and_not_hashed_again() {
    let project = Project::new(READS_BIG);
    project.write("big", vec![b'a'; LARGE]);
    let run = project.start("run -j2");
    project.await_gate("g1", 1);
    project.open_gate("g2");
    eventually(|| project.has("2"));
    project.open_gate("g1");
    run.wait().exits(0);
    assert_eq!(project.read("1"), format!("{}\na", project.path("big").metadata().unwrap().ino()));
    project.repro("run -v").exits(0).says("nothing to do").never_says("name=\"big\"");
}

#[test]
fn a_large_dep_that_is_edited_and_reverted_voids_the_result() {
    let project = Project::new(READS_BIG);
    project.write("big", vec![b'a'; LARGE]);
    let run = project.start("run read@n=1");
    project.await_gate("g1", 1);
    write_stealthily(&project.path("big"), vec![b'b'; LARGE]);
    write_stealthily(&project.path("big"), vec![b'a'; LARGE]);
    project.open_gate("g1");
    run.wait().exits(1).says("`big` changed while the job ran").says("checkpoint is in doubt");
    assert!(!project.has("1"));
    project.repro("run read@n=1").exits(0).says("1 ran").never_says("from its checkpoint");
}

#[test]
fn a_large_dep_that_is_replaced_leaves_the_job_its_own() {
    let project = Project::new(READS_BIG);
    project.write("big", vec![b'a'; LARGE]);
    let run = project.start("run read@n=1");
    project.await_gate("g1", 1);
    project.remove("big");
    project.write("big", vec![b'b'; LARGE]);
    project.open_gate("g1");
    run.wait().exits(0);
    assert!(project.read("1").ends_with('a'));
    assert_eq!(project.run("read@n=1"), ["read@n=1"]);
}

#[test]
fn a_job_that_writes_to_a_linked_output_fails_and_spoils_nothing() {
    let project = Project::new(
        r#"
stages:
  make: {run: head -c 17M /dev/zero > big, outs: [big]}
  use: {run: chmod u+w big; echo x >> big; wc -c < big > size, deps: [big], outs: [size]}
"#,
    );
    project.repro("run").exits(1).says("`big` changed while the job ran");
    project.edit("pipeline.yaml", "chmod u+w big; echo x >> big; ", "");
    assert_eq!(project.run(""), ["use"]);
    assert_eq!(project.read("size"), format!("{LARGE}\n"));
    project.repro("audit").exits(0);
}

/// Prints its version, which comes from the binary, and a number from a library beside it.
fn build_tool(project: &Project, version: u32) {
    let bin = project.home.join("bin");
    if !bin.join("libnear.so").exists() {
        project.compile("int near() { return 7; }", &bin.join("libnear.so"), &["-shared", "-fPIC"]);
    }
    let source = format!(
        "#include <stdio.h>\nint near();\nint main(int argc, char **argv) {{ \
         if (argc > 2) freopen(argv[2], \"w\", stdout); printf(\"v{version} %d\\n\", near()); }}"
    );
    let flags = [&format!("-L{}", bin.display()), "-lnear", "-Wl,-rpath,$ORIGIN", "-w"];
    project.compile(&source, &bin.join("tool"), &flags);
}

#[test]
fn a_rebuild_during_the_run_does_not_reach_later_jobs() {
    let stages = [
        "{run: [tool, to, out]",
        "{run: tool > out",
        "{run: [tool, to, out], tools: {tool: [tool]}",
        "{run: env tool > out, tools: {tool: [tool]}",
    ];
    for stage in stages {
        let first = "first: {run: gate g; touch a, outs: [a]}";
        let project =
            Project::new(&format!("stages:\n  {first}\n  use: {stage}, deps: [a], outs: [out]}}"));
        build_tool(&project, 1);
        let run = project.start("run");
        project.await_gate("g", 1);
        build_tool(&project, 2);
        project.open_gate("g");
        run.wait().exits(0);
        assert_eq!(project.read("out"), "v1 7\n", "{stage}");
        assert_eq!(project.run(""), ["use"]);
        assert_eq!(project.read("out"), "v2 7\n", "{stage}");
    }
}

#[test]
fn a_program_that_cannot_be_pinned_voids_the_result_when_it_changes() {
    let project = Project::new("stages: {a: {run: tool > out; gate g; tool >> out, outs: [out]}}");
    project.install("tool", "#!/bin/sh\necho 1");
    let run = project.start("run");
    project.await_gate("g", 1);
    project.install("tool", "#!/bin/sh\necho 2");
    project.open_gate("g");
    run.wait().exits(1).says("the program `tool`").says("changed during the run");
    assert!(!project.has("out"));
}

#[test]
fn a_binary_that_is_overwritten_in_place_is_not_started() {
    let project = Project::new(
        "stages:\n  first: {run: gate g; touch a, outs: [a]}\n  use: {run: [tool, to, out], deps: [a], outs: [out]}",
    );
    let tool = project.home.join("bin/tool");
    build_tool(&project, 2);
    let newer = std::fs::read(&tool).unwrap();
    build_tool(&project, 1);
    let run = project.start("run");
    project.await_gate("g", 1);
    write_stealthily(&tool, newer);
    project.open_gate("g");
    run.wait().exits(1).says("changed during the run");
    assert!(!project.has("out"));
}

#[test]
fn an_undeclared_file_is_absent_and_the_error_says_so() {
    let project = Project::new("stages: {a: {run: cat data/x > out, outs: [out]}}");
    project.write("data/x", "1");
    project.repro("run").exits(1).says("a job sees only its `deps`; does it need `data/x`?");
}

#[test]
fn deps_may_lie_in_outs_or_hold_them() {
    let project = Project::new(
        r#"
params: {seeds: [1, 2], note: x}
stages:
  train:
    matrix: {seed: "${{ seeds }}"}
    run: mkdir runs/${{ seed }}; cd runs/${{ seed }}; echo ${{ seed }} > score; echo ${{ note }} > note
    outs: ["runs/${{ seed }}"]
  inside: {run: find runs -type f > inside, deps: [runs/1/score], outs: [inside]}
  around: {run: find runs | sort > around, deps: [runs], outs: [around]}
"#,
    );
    project.write("runs/README", "");
    project.run("");
    assert_eq!(project.read("inside"), "runs/1/score\n");
    assert!(project.read("around").contains("runs/2/score\nruns/README"));
    assert_eq!(project.run("--set note=y"), ["around", "train@seed=1", "train@seed=2"]);
    // A run of one target leaves the dropped seed in the tree, and still the job must not see it.
    assert_eq!(project.run("--set seeds=[1] around"), ["around"]);
    assert!(project.has("runs/2") && !project.read("around").contains("runs/2"));
    assert_eq!(project.run("--set seeds=[1]"), NOTHING);
    assert!(!project.has("runs/2") && project.has("runs/README"));
    project.edit("pipeline.yaml", "runs/1/score", "runs/1/scores");
    project.repro("run").exits(2).says("did you mean `runs/1/score`?");
}

#[test]
fn an_output_that_no_job_makes_any_more_is_not_a_source() {
    let project = study();
    project.edit("pipeline.yaml", r#"deps: ["${{ outs('train') }}"]"#, "deps: [out/default/2.txt]");
    project
        .repro("run --set seeds=[1]")
        .exits(2)
        .says("came from train@seed=2, and no job makes it now");
}

#[test]
fn a_linked_input_counts_by_its_target() {
    let project =
        Project::new("stages: {a: {run: cat link d/link > out, deps: [link, d], outs: [out]}}");
    let target = project.home.join("target");
    write(&target, "1");
    project.write("d/plain", "");
    for link in ["link", "d/link"] {
        symlink(&target, project.path(link)).unwrap();
    }
    project.run("");
    write(&target, "2");
    project.run("");
    assert_eq!(project.read("out"), "22");
    for (name, to, problem) in
        [("d/gone", "nowhere", "dangling"), ("d/up", ".", "loop"), ("d/self", "self", "loop")]
    {
        symlink(to, project.path(name)).unwrap();
        project.repro("run").exits(2).says(name).says(problem);
        project.remove(name);
    }
}

#[test]
fn odd_names_work_or_are_named() {
    let project = Project::new(
        r#"
params: {names: ["a b", "한글", "[x]", "-n", "it's", "a,b=c"]}
stages:
  copy:
    matrix: {name: "${{ names }}"}
    run: cat in/${{ name }} > "out dir/${{ name }}"
    deps: ["in/${{ name }}"]
    outs: ["out dir/${{ name }}"]
  list: {run: ls in > list, deps: [in], outs: [list]}
"#,
    );
    let names = ["a b", "한글", "[x]", "-n", "it's", "a,b=c"];
    names.iter().for_each(|name| project.write(&format!("in/{name}"), name));
    project.run("");
    names.iter().for_each(|name| assert_eq!(project.read(&format!("out dir/{name}")), *name));
    assert_eq!(project.run(""), NOTHING);
    write(&project.path("in").join(OsStr::from_bytes(b"caf\xe9")), "");
    project.repro("run").exits(2).says(r"caf\xE9").says("is not UTF-8");
}
