//! Which jobs start when, with which cores and GPUs, and what follows a failure.

use crate::harness::*;

fn crowd(jobs: usize, resources: &str) -> Project {
    Project::new(&format!(
        r#"
stages:
  job:
    matrix: {{n: "${{{{ range({jobs}) }}}}"}}
    run: mark "+ $REPRO_CPUS [$CUDA_VISIBLE_DEVICES]"; gate g; mark -; touch o/${{{{ n }}}}
    outs: ["o/${{{{ n }}}}"]
    resources: {resources}
"#
    ))
}

/// Checks that `expected` start together, and that no more than that ever run at once.
fn check_wave(project: &Project, arguments: &str, expected: &[&str]) {
    let run = project.start(arguments);
    project.await_gate("g", expected.len());
    project.open_gate("g");
    run.wait().exits(0);
    let mut marks = project.marks();
    let running = marks.iter().scan(0, |count, mark| {
        *count += if mark == "-" { -1 } else { 1 };
        Some(*count)
    });
    assert_eq!(running.max(), Some(expected.len() as i32));
    marks[..expected.len()].sort();
    assert_eq!(marks[..expected.len()], *expected);
}

#[test]
fn cores_are_budgeted_and_clamped() {
    check_wave(&crowd(5, "{}"), "run -j3", &["+ 1 []"; 3]);
    check_wave(&crowd(4, "{cpus: 2}"), "run -j5", &["+ 2 []"; 2]);
    check_wave(&crowd(2, "{cpus: 64}"), "run -j3", &["+ 3 []"]);
}

#[test]
fn gpus_come_from_the_inherited_list_and_stay_out_of_the_key() {
    let cases: &[(&str, &[&str])] = &[
        ("{gpus: 1}", &["+ 1 [3]", "+ 1 [GPU-b]"]),
        ("{gpus: 2}", &["+ 1 [3,GPU-b]"]),
        ("{gpus: 0.5}", &["+ 1 [3]", "+ 1 [3]", "+ 1 [GPU-b]", "+ 1 [GPU-b]"]),
        ("{gpus: 0}", &["+ 1 []"; 5]),
    ];
    for (resources, expected) in cases {
        let mut project = crowd(5, resources);
        project.install("nvidia-smi", "#!/bin/sh\nexit 1");
        project.set_env("CUDA_VISIBLE_DEVICES", "3,GPU-b");
        check_wave(&project, "run -j8", expected);
        // A laptop has the same keys, and needs no GPU to restore the results.
        project.set_env("CUDA_VISIBLE_DEVICES", "");
        project.remove("o");
        assert_eq!(project.run(""), NOTHING);
    }
}

#[test]
fn without_a_list_gpus_come_from_nvidia_smi() {
    let project = crowd(1, "{gpus: 1}");
    project.install("nvidia-smi", "#!/bin/sh\necho '0, GPU-a, Model X'");
    project.repro("run").exits(1).says("needs 1 GPU, and this run has 0");
    assert_eq!(project.marks(), NOTHING);
    project.open_gate("g");
    let mut command = project.command(env!("CARGO_BIN_EXE_repro"));
    Running::new(command.env_remove("CUDA_VISIBLE_DEVICES").arg("run")).wait().exits(0);
    project.repro("audit job").exits(0).says("GPU 0 (Model X)");
}

#[test]
fn the_longest_path_starts_first() {
    let project = Project::new(
        r#"
stages:
  alone: {run: mark alone; touch a, outs: [a]}
  head: {run: mark head; touch h, outs: [h]}
  tail: {run: mark tail; touch t, deps: [h], outs: [t]}
  slow: {run: mark slow; touch s, outs: [s]}
"#,
    );
    project.run("-j1");
    assert_eq!(project.marks()[0], "head");
    let records = project.files(".repro/records");
    let slow = records
        .iter()
        .find(|file| std::fs::read_to_string(file).unwrap().contains("slow"))
        .unwrap();
    let record = std::fs::read_to_string(slow).unwrap();
    write(
        slow,
        seal(&format!(
            "{}\"seconds\":7200.0,\"log\":null",
            &record[..record.find("\"seconds\"").unwrap()]
        )),
    );
    project.repro("run --force --dry-run").says("slow  ~2h").says("about 2h");
    project.run("-j1 --force");
    assert_eq!(project.marks()[0], "slow");
}

const TWO_FAIL: &str = r#"
stages:
  bad:
    matrix: {n: [1, 2]}
    run: seq 100; echo boom ${{ n }} >&2; exit 4
    outs: ["bad/${{ n }}"]
  after: {run: touch after, deps: [bad], outs: [after]}
  good: {run: touch good, outs: [good]}
"#;

#[test]
fn a_failure_stops_new_jobs_unless_told_to_keep_going() {
    let project = Project::new(TWO_FAIL);
    project.repro("run -j1").exits(1).says("1 failed, 3 not run");
    let output = project.repro("run -j1 --keep-going").exits(1).never_says("| 50\n");
    let output = output
        .says("error: bad@n=1: exited with status 4")
        .says("  | 100\n  | boom 1\nlog: .repro/jobs/");
    output.says("  | boom 2\n").says("1 ran, 2 failed, 1 not run");
    assert!(project.has("good") && !project.has("after"));
    project.repro("logs bad@n=2").exits(0).says("\n50\n").says("boom 2");
}

#[test]
fn a_failure_lets_running_jobs_finish() {
    let project = Project::new(
        "stages:\n  bad: {run: gate b; false}\n  long: {run: gate g; touch out, outs: [out]}",
    );
    let mut run = project.start("run -j2");
    project.await_gate("g", 1);
    project.open_gate("b");
    run.await_stderr("failed bad");
    project.open_gate("g");
    run.wait().exits(1);
    assert!(project.has("out"));
}

#[test]
fn retries_start_clean_but_for_the_checkpoint() {
    let project = Project::new(
        r#"
stages:
  flaky:
    run: test ! -e out; echo x >> "$REPRO_CHECKPOINT_DIR/n"; wc -l < "$REPRO_CHECKPOINT_DIR/n" > out; grep 3 out
    outs: [out]
    retries: 1
"#,
    );
    project.repro("run").exits(1).says("retry 1 of 1");
    project.repro("run --force").exits(1);
    project.edit("pipeline.yaml", "retries: 1", "retries: 2");
    project.repro("run --force").exits(0).says("retry 2 of 2");
    assert_eq!(project.read("out"), "3\n");
}

#[test]
fn a_timeout_fails_even_a_job_that_then_exits_0() {
    let project = Project::new(
        "stages: {a: {run: \"trap 'touch out; exit 0' TERM; gate g & wait\", outs: [out], timeout: 300ms}}",
    );
    project.repro("run").exits(1).says("timed out after 300ms");
    assert!(!project.has("out"));
}

#[test]
fn a_job_is_over_only_when_its_helpers_are() {
    let project = Project::new("stages: {a: {run: echo 1 > >(sleep 0.2; cat > out), outs: [out]}}");
    project.run("");
    assert_eq!(project.read("out"), "1\n");
    project.write("pipeline.yaml", "stages: {a: {run: gate g & touch out, outs: [out]}}");
    project.repro("run").exits(0).says("stopped the processes it left running");
    assert!(!is_alive(project.await_gate("g", 1)[0]));
}
