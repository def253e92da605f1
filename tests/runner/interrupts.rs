//! Signals, dead runners, and several runners at once.

use crate::harness::*;

/// Saves a checkpoint when asked to stop, and starts from one if it is there.
const RESUMABLE: &str = r#"
params: {v: 1}
stages:
  train:
    run: |
      saved="$REPRO_CHECKPOINT_DIR/step"
      trap 'sleep 0.1; echo resumed > "$saved"; mark saved; touch out; exit 0' TERM
      mark start ${{ v }}
      exec > /dev/null 2>&1
      gate g & wait
      cat "$saved" > out || echo scratch > out
    outs: [out]
"#;

#[test]
fn a_signal_lets_the_job_checkpoint_and_leaves_no_process() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        let project = Project::new(RESUMABLE);
        let run = project.start("run");
        let child = project.await_gate("g", 1)[0];
        run.signal(signal);
        run.wait().exits(128 + signal).says("1 not run");
        assert!(!is_alive(child) && !project.has("out"));
        project.open_gate("g");
        project.repro("run").exits(0).says("from its checkpoint");
        assert_eq!(project.read("out"), "resumed\n");
    }
}

#[test]
fn a_checkpoint_belongs_to_one_key() {
    let project = Project::new(RESUMABLE);
    let run = project.start("run");
    project.await_gate("g", 1);
    run.signal(libc::SIGINT);
    run.wait();
    project.open_gate("g");
    project.run("--set v=2");
    assert_eq!(project.read("out"), "scratch\n");
    project.repro("gc").exits(0).says("kept the unfinished work of train");
    project.run("");
    assert_eq!(project.read("out"), "resumed\n");
    assert_eq!(project.files(".repro/jobs").len(), 0);
}

#[test]
fn a_job_that_will_not_stop_is_killed() {
    for (grace, impatient) in [("100ms", false), ("1h", true)] {
        let project = Project::new("stages: {a: {run: trap '' TERM; gate g}}");
        let mut run = project.start(&format!("run --grace {grace}"));
        let child = project.await_gate("g", 1)[0];
        run.signal(libc::SIGINT);
        if impatient {
            run.await_stderr("interrupt again");
            run.signal(libc::SIGINT);
        }
        run.wait().exits(130);
        assert!(!is_alive(child));
    }
}

#[test]
fn a_process_that_left_the_group_is_stopped_too() {
    let project = Project::new("stages: {a: {run: setsid gate g & gate g}}");
    let run = project.start("run");
    let children = project.await_gate("g", 2);
    run.signal(libc::SIGTERM);
    run.wait().exits(143);
    assert!(!children.into_iter().any(is_alive));
}

#[test]
fn nohup_is_respected() {
    let project = Project::new("stages: {a: {run: gate g}}");
    let run = Running::new(project.command("nohup").args([env!("CARGO_BIN_EXE_repro"), "run"]));
    project.await_gate("g", 1);
    run.signal(libc::SIGHUP);
    project.open_gate("g");
    run.wait().exits(0);
}

#[test]
fn a_job_that_outlives_its_runner_is_stopped_before_any_other_starts() {
    for (arguments, start, out) in
        [("run", "start 1", "resumed\n"), ("run --set v=2", "start 2", "scratch\n")]
    {
        let project = Project::new(RESUMABLE);
        let run = project.start("run");
        let survivor = project.await_gate("g", 1)[0];
        run.signal(libc::SIGKILL);
        run.wait();
        assert!(is_alive(survivor));
        let run = project.start(arguments);
        project.await_gate("g", 2);
        assert!(!is_alive(survivor));
        project.open_gate("g");
        run.wait().exits(0).says("stopping what an earlier attempt left running");
        assert_eq!(project.marks(), ["start 1", "saved", start]);
        assert_eq!(project.read("out"), out);
    }
}

#[test]
fn two_runs_execute_a_job_once_and_lose_no_record() {
    let project = Project::new(
        r#"
stages:
  shared: {run: mark shared; gate g; echo 1 > s, outs: [s]}
  a: {run: cp s a, deps: [s], outs: [a]}
  b: {run: cp s b, deps: [s], outs: [b]}
  c: {run: touch c, outs: [c]}
"#,
    );
    let first = project.start("run a");
    project.await_gate("g", 1);
    let mut second = project.start("run b");
    second.await_stderr("shared: waiting for another run");
    assert_eq!(project.run("c"), ["c"]);
    project.repro("gc").exits(1).says("a run is using the store");
    project.repro("gc --dry-run").exits(0);
    project.open_gate("g");
    first.wait().exits(0);
    second.wait().exits(0);
    assert_eq!(project.marks(), ["shared"]);
    project.repro("audit").exits(0).says("4 files of 4 jobs").never_says("could not check");
}

#[test]
fn a_crowd_of_runs_shares_the_work() {
    let project = Project::new(
        r#"
stages:
  job: {matrix: {n: "${{ range(30) }}"}, run: "mark ${{ n }}; mkdir o/${{ n }}; echo ${{ n }} > o/${{ n }}/f", outs: ["o/${{ n }}"]}
  sum: {run: mark sum; cat o/*/f | wc -l > sum, deps: [o], outs: [sum]}
"#,
    );
    let runs = [(); 4].map(|()| project.start("run -j3"));
    runs.into_iter().for_each(|run| drop(run.wait().exits(0)));
    assert_eq!(project.marks().len(), 31);
    assert_eq!(project.set_aside(), NOTHING);
    project.repro("audit").exits(0).says("31 files of 31 jobs");
}

#[test]
fn a_finished_job_waits_for_the_lock_on_the_tree() {
    let project = Project::new("stages: {a: {run: gate g; echo 1 > out, outs: [out]}}");
    let run = project.start("run");
    project.await_gate("g", 1);
    let lock = std::fs::File::open(project.path(".repro/tree.lock")).unwrap();
    lock.lock().unwrap();
    project.open_gate("g");
    eventually(|| !project.files(".repro/records").is_empty());
    assert!(!project.has("out"));
    lock.unlock().unwrap();
    run.wait().exits(0);
    assert_eq!(project.read("out"), "1\n");
}

#[test]
fn a_dead_runs_outputs_are_known_as_outputs() {
    let project = Project::new(
        r#"
params: {seeds: [1, 2]}
stages:
  train: {matrix: {n: "${{ seeds }}"}, run: "touch o/${{ n }}", outs: ["o/${{ n }}"]}
  list: {run: gate g; ls o > list, deps: [o], outs: [list]}
"#,
    );
    let run = project.start("run");
    project.await_gate("g", 1);
    drop(run);
    project.open_gate("g");
    project.run("--set seeds=[1]");
    assert_eq!(project.read("list"), "1\n");
}
