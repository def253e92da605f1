//! `--executor slurm` against real daemons, which `scripts/with-servers` starts.

use std::fs;

use crate::harness::*;

const RUN: &str = "run --executor slurm --poll 1s";

/// Tells the test its id, saves a checkpoint when asked to stop, and starts from one if it is there.
/// Slurm may signal the gate first, so the script lingers for its own signal.
const RESUMABLE: &str = r#"
params: {v: 1, gpus: 0}
stages:
  train:
    run: |
      saved="$REPRO_CHECKPOINT_DIR/step"
      trap 'echo resumed > "$saved"; echo half > out; exit 0' TERM
      mark start ${{ v }}
      printenv SLURM_JOB_ID > ~/id || true
      gate g & wait $! || sleep 1
      cat "$saved" > out || echo scratch > out
    outs: [out]
    resources: {gpus: "${{ gpus }}", time: 10m}
"#;

/// Its Slurm commands are logged on their way to the real ones.
fn cluster(pipeline: &str) -> Project {
    let mut project = Project::new(pipeline);
    project
        .set_env("SLURM_CONF", &std::env::var("SLURM_CONF").expect("scripts/with-servers sets it"));
    for command in ["sbatch", "squeue", "scancel"] {
        wrap(&project, command, "");
    }
    project
}

/// `first` may call the real command as `real`.
fn wrap(project: &Project, command: &str, first: &str) {
    let real = format!("real() {{ \"$(type -ap {command} | grep -m1 -v \"^$HOME\")\" \"$@\"; }}");
    let script = format!("#!/bin/bash\n{real}\necho {command} >> ~/calls\n{first}\nreal \"$@\"\n");
    // By renaming, since a run may be calling the old one.
    project.install("new", &script);
    fs::rename(project.home.join("bin/new"), project.home.join("bin").join(command)).unwrap();
}

fn calls(project: &Project, command: &str) -> usize {
    let calls = fs::read_to_string(project.home.join("calls")).unwrap_or_default();
    calls.lines().filter(|line| *line == command).count()
}

#[track_caller]
fn shell(project: &Project, script: &str) -> String {
    Running::new(project.command("bash").args(["-ec", script])).wait().exits(0).stdout
}

fn state(project: &Project) -> String {
    shell(project, "squeue -h -t all -o %T -j $(cat ~/id)").trim().to_owned()
}

/// Leaves the job at its gate in Slurm, with no runner.
fn orphan(pipeline: &str) -> Project {
    let project = cluster(pipeline);
    let run = project.start(RUN);
    project.await_gate("g", 1);
    run.signal(libc::SIGKILL);
    run.wait();
    project
}

#[test]
#[ignore = "needs Slurm"]
fn servers_give_the_keys_and_results_of_a_local_run() {
    let project = cluster(&STUDY.replace("  table:\n", "  table:\n    resources: {local: true}\n"));
    project.write("data.txt", "a\nb\n");
    project.repro(RUN).exits(0).says("submitted train@seed=1 as Slurm job").says("3 ran");
    assert_eq!(calls(&project, "sbatch"), 2);
    assert_eq!(project.read("locks/default.lock"), study().read("locks/default.lock"));
    assert_eq!(project.run(""), NOTHING);
    project.repro("logs train@seed=2").exits(0).says("training 2");
    project.repro("audit").exits(0);
    assert_eq!(project.files(".repro/jobs").len(), 0);
}

#[test]
#[ignore = "needs Slurm"]
fn servers_get_a_jobs_resources_and_no_credentials() {
    let mut project = cluster(
        r#"
stages:
  a:
    run: |
      (scontrol show job $SLURM_JOB_ID; env) > out
      for id in $(pgrep -f "batch-job.*$SLURM_JOB_NAME"); do tr '\0' '\n' < /proc/$id/environ || true; done > batch
    env: [PASSED]
    outs: [out, batch]
    resources: {cpus: 3, memory: 1.5G, time: 2h, partition: high, flags: ["--comment=it's $(mine)"]}
"#,
    );
    project.set_env("PASSED", "a passed value");
    project.set_env("AWS_SECRET_ACCESS_KEY", "hush");
    project.repro(&format!("{RUN} --sbatch=--partition=low --sbatch --nice=7")).exits(0);
    let seen = project.read("out");
    for wanted in [
        "CPUs/Task=3",
        "MinMemoryNode=1.50G",
        "TimeLimit=02:00:00",
        "Partition=high",
        "Nice=7",
        "Comment=it's $(mine)",
        "REPRO_CPUS=3",
        "PASSED=a passed value",
    ] {
        assert!(seen.contains(wanted), "no {wanted} in {seen}");
    }
    let batch = project.read("batch");
    assert!(batch.contains("PASSED=") && !batch.contains("hush"), "{batch}");
}

#[test]
#[ignore = "needs Slurm"]
fn servers_report_failures_with_their_cause() {
    let project = cluster(
        "stages:
          fails: {run: mark try; echo oh dear; exit 3, retries: 1}
          omits: {run: 'true', outs: [out]}
          slow: {run: gate g, timeout: 1s}
          refused: {run: echo, resources: {partition: nowhere}}",
    );
    (project.repro(&format!("{RUN} --keep-going")).exits(1))
        .says("fails: exited with status 3")
        .says("| oh dear")
        .says("without writing `out`")
        .says("timed out after 1s")
        .says("invalid partition specified: nowhere")
        .says("4 failed")
        .never_says("left with Slurm");
    assert_eq!(project.marks(), ["try", "try"]);
}

#[test]
#[ignore = "needs Slurm"]
fn servers_cancel_running_and_queued_jobs_on_ctrl_c() {
    let held = "  held: {run: mark held, resources: {flags: [--hold]}}\n";
    let project = cluster(&format!("{RESUMABLE}{held}"));
    let mut run = project.start(RUN);
    let child = project.await_gate("g", 1)[0];
    run.await_stderr("Slurm is holding a job back: JobHeldUser");
    run.signal(libc::SIGINT);
    run.wait().exits(130).says("2 not run").never_says("left with Slurm");
    assert_eq!((state(&project), calls(&project, "scancel")), ("CANCELLED".into(), 1));
    assert!(!is_alive(child) && !project.has("out"));
    assert!(!shell(&project, "squeue -h -o %Z").contains(project.root.to_str().unwrap()));

    project.open_gate("g");
    project.repro(&format!("{RUN} train")).exits(0).says("from its checkpoint");
    assert_eq!(project.read("out"), "resumed\n");
}

#[test]
#[ignore = "needs Slurm"]
fn servers_keep_a_job_for_the_next_run_whatever_its_executor() {
    for (signal, next) in [(libc::SIGKILL, RUN), (libc::SIGHUP, "run")] {
        let project = cluster(RESUMABLE);
        let run = project.start(RUN);
        project.await_gate("g", 1);
        run.signal(signal);
        run.wait();
        project.repro("status").exits(0).says("left with Slurm: train");
        project.repro("gc --checkpoints").exits(0).says("kept the unfinished work of train");
        let mut run = project.start(next);
        run.await_stderr("reattached to train");
        project.open_gate("g");
        run.wait().exits(0).says("1 ran");
        assert_eq!(project.read("out"), "scratch\n");
        assert_eq!((project.marks().len(), calls(&project, "sbatch")), (1, 1));
    }
}

#[test]
#[ignore = "needs Slurm"]
fn servers_finish_a_job_with_no_runner_and_the_next_takes_its_result() {
    let project = orphan(RESUMABLE);
    project.open_gate("g");
    eventually(|| state(&project) == "COMPLETED");
    // Another version of the job leaves this one alone.
    project.repro("run --set v=2").exits(0).says("left with Slurm: train");
    wrap(&project, "squeue", "exit 1");
    project.repro(RUN).exits(0).says("reattached");
    assert_eq!(project.marks(), ["start 1", "start 2"]);
}

#[test]
#[ignore = "needs Slurm"]
fn servers_get_nothing_twice_from_a_runner_that_dies_in_sbatch() {
    // Before Slurm hears of the job; and after, but before the runner hears the id.
    let after = "real \"$@\"; kill -9 $PPID; exit";
    for (dying, submissions) in [("kill -9 $PPID; exit", 2), (after, 1)] {
        let project = cluster("stages: {a: {run: mark a; touch out, outs: [out]}}");
        wrap(&project, "sbatch", dying);
        project.repro(RUN).exits(-1);
        wrap(&project, "sbatch", "");
        project.repro(RUN).exits(0);
        assert_eq!((project.marks().len(), calls(&project, "sbatch")), (1, submissions));
    }
}

#[test]
#[ignore = "needs Slurm"]
fn servers_share_a_job_between_two_runs() {
    let project = cluster(RESUMABLE);
    let first = project.start(RUN);
    project.await_gate("g", 1);
    let mut second = project.start("run");
    second.await_stderr("waiting for another run");
    project.open_gate("g");
    first.wait().exits(0);
    second.wait().exits(0);
    assert_eq!(project.marks(), ["start 1"]);
}

#[test]
#[ignore = "needs Slurm"]
fn servers_preempt_a_job_and_it_resumes() {
    let project = cluster(&RESUMABLE.replace("mark start", "mark gpus $CUDA_VISIBLE_DEVICES"));
    let mut run = project.start(&format!("{RUN} --set gpus=2"));
    project.await_gate("g", 1);
    shell(&project, "sbatch --partition=high --gres=gpu:1 --output=/dev/null --wrap=true");
    run.await_stderr("was preempted; starting it again");
    project.open_gate("g");
    run.wait().exits(0);
    assert_eq!(project.read("out"), "resumed\n");
    assert_eq!(project.marks(), ["gpus 0,1 1", "gpus 0,1 1"]);
    assert!(project.read("locks/default.lock").contains(r#""gpus":["0"#));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_stop_a_job_at_its_time_limit_and_only_a_checkpoint_earns_it_more() {
    let stuck =
        "  stuck: {run: echo $SLURM_JOB_ID > ~/stuck; gate never, resources: {time: 10m}}\n";
    let project = cluster(&format!("{RESUMABLE}{stuck}"));
    let mut run = project.start(&format!("{RUN} --keep-going"));
    project.await_gate("g", 1);
    project.await_gate("never", 1);
    shell(
        &project,
        "for id in $(cat ~/id ~/stuck); do scontrol update job=$id EndTime=now+1; done",
    );
    let said = run.await_stderr("train: reached its time limit; starting it again");
    project.open_gate("g");
    let end = run.wait().exits(1).says("1 ran, 1 failed");
    assert!((said + &end.stderr).contains("reached its time limit without saving a checkpoint"));
    assert_eq!(project.read("out"), "resumed\n");
}

#[test]
#[ignore = "needs Slurm"]
fn servers_cancel_a_job_by_hand_and_only_a_later_run_submits_it_again() {
    let project = cluster(&format!("{RESUMABLE}    retries: 3\n"));
    let run = project.start(RUN);
    project.await_gate("g", 1);
    shell(&project, "scancel $(cat ~/id)");
    run.wait().exits(1).says("was cancelled in Slurm");
    assert!(!project.has("out"));

    let project = orphan(RESUMABLE);
    shell(&project, "scancel $(cat ~/id)");
    eventually(|| state(&project) == "CANCELLED");
    project.open_gate("g");
    project.repro(RUN).exits(0).says("had failed or been cancelled");
    assert_eq!(project.read("out"), "resumed\n");
}

#[test]
#[ignore = "needs Slurm"]
fn servers_run_the_sources_and_programs_of_the_key_or_nothing() {
    let project = cluster(
        "stages:
          copy: {run: cat in > out, deps: [in], outs: [out], resources: {flags: [--hold]}}
          tool: {run: mine > made, outs: [made], resources: {flags: [--hold]}}",
    );
    project.write("in", "old");
    project.install("mine", "#!/bin/sh\necho old\n");
    let mut run = project.start(&format!("{RUN} --keep-going"));
    let id = |run: &mut Running| {
        run.await_stderr("as Slurm job ");
        run.await_stderr("\n").trim().to_owned()
    };
    let ids = [id(&mut run), id(&mut run)].join(",");
    project.write("in", "new");
    project.install("mine", "#!/bin/sh\nmark new\n");
    shell(&project, &format!("scontrol release {ids}"));
    run.wait().exits(1).says("tool: did not start, as its node differs from its key: program mine");
    assert_eq!((project.read("out"), project.marks().len()), ("old".into(), 0));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_results_are_refused_if_files_changed_while_no_runner_watched() {
    let project =
        cluster("stages: {a: {run: gate g; wc -c < big > out, deps: [big], outs: [out]}}");
    project.write("big", vec![0; LARGE]);
    let run = project.start(RUN);
    project.await_gate("g", 1);
    drop(run);
    project.write("big", vec![1; LARGE]);
    project.write("big", vec![0; LARGE]);
    project.open_gate("g");
    project.repro(RUN).exits(1).says("`big` changed while the job ran");

    let project = orphan(RESUMABLE);
    project.open_gate("g");
    eventually(|| state(&project) == "COMPLETED");
    let find = |end: &str| {
        project.files(".repro/jobs").into_iter().find(|file| file.to_str().unwrap().ends_with(end))
    };
    write(&find("work/out").unwrap(), "scr");
    // Or the run would wait for the file system to catch up.
    fs::File::open(find(".report").unwrap()).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    project.repro(RUN).exits(0).says("starting it again");
    assert_eq!((project.read("out"), project.marks().len()), ("scratch\n".into(), 2));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_that_are_busy_or_silent_are_waited_for() {
    let project = cluster(RESUMABLE);
    wrap(
        &project,
        "sbatch",
        "mkdir ~/once && { echo 'error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; }",
    );
    let mut run = project.start(RUN);
    run.await_stderr("will try again");
    project.await_gate("g", 1);
    wrap(&project, "squeue", "echo 'Socket timed out' >&2; exit 1");
    run.await_stderr("squeue failed: Socket timed out");
    project.open_gate("g");
    run.wait().exits(0);
    assert_eq!((project.marks().len(), calls(&project, "sbatch")), (1, 2));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_are_not_polled_for_jobs_that_end_by_themselves_nor_flooded() {
    let project = cluster(
        "stages:
          a:
            matrix: {n: '${{ range(6) | list }}'}
            run: gate g ${{ n }}",
    );
    let run = project.start("run --executor slurm --max-submitted 3 --poll 1h");
    project.await_gate("g", 3);
    assert_eq!(calls(&project, "sbatch"), 3);
    project.open_gate("g");
    run.wait().exits(0).says("6 ran");
    assert_eq!((calls(&project, "sbatch"), calls(&project, "squeue")), (6, 0));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_that_rename_or_lose_sight_of_a_job_do_not_get_it_twice() {
    let project = cluster(RESUMABLE);
    wrap(&project, "sbatch", "real \"$@\" --job-name=renamed; echo Welcome; exit");
    let mut run = project.start(RUN);
    run.await_stderr("as Slurm job ");
    assert!(run.await_stderr("\n").trim().parse::<u32>().is_ok());
    project.await_gate("g", 1);
    let asked = calls(&project, "squeue");
    eventually(|| calls(&project, "squeue") > asked + 2);
    wrap(&project, "squeue", "exit");
    run.await_stderr("Slurm does not list it, but it is still running");
    project.open_gate("g");
    run.wait().exits(0);
    assert_eq!((project.marks().len(), calls(&project, "sbatch")), (1, 1));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_signal_reaches_a_job_once_and_their_kill_ends_its_grace() {
    let pipeline = "
stages:
  a:
    run: |
      trap 'mark term' TERM
      echo $SLURM_JOB_ID > ~/id
      gate g & wait $! || true
      for _ in {1..15}; do sleep 0.2 || true; done
      mark saved";
    // To all its processes, and to the batch job alone.
    for stop in ["scancel $(cat ~/id)", "kill $(pgrep -f \"batch-jo[b].*$PWD\")"] {
        let project = cluster(pipeline);
        let run = project.start(&format!("{RUN} --grace 100ms"));
        project.await_gate("g", 1);
        drop(run);
        shell(&project, stop);
        eventually(|| ["CANCELLED", "FAILED"].contains(&&*state(&project)));
        assert_eq!(project.marks(), ["term", "saved"]);
    }
}

#[test]
#[ignore = "needs Slurm"]
fn servers_get_nothing_from_a_local_run_or_a_copy_of_the_project() {
    let project = orphan(RESUMABLE);
    shell(&project, "cp -a . ../copy");
    project.repro("-C ../copy status").exits(0).never_says("Slurm");
    shell(&project, "scancel $(cat ~/id)");
    project.open_gate("g");
    project.repro("run").exits(0).says("starting it again");
    assert_eq!((project.read("out"), calls(&project, "sbatch")), ("resumed\n".into(), 1));
}

#[test]
#[ignore = "needs Slurm"]
fn servers_jobs_are_all_followed_and_cancelled_whatever_the_limit() {
    let project = cluster("stages: {a: {matrix: {n: [1, 2, 3]}, run: 'gate g ${{ n }}'}}");
    shell(&project, r"mkdir 'a\b %j'; cp pipeline.yaml 'a\b %j'");
    let start = |most| {
        project.start_with(&["-C", r"a\b %j", "run", "--executor=slurm", "--max-submitted", most])
    };
    let run = start("3");
    let children = project.await_gate("g", 3);
    drop(run);
    let mut run = start("1");
    (0..3).for_each(|_| drop(run.await_stderr("reattached")));
    run.signal(libc::SIGINT);
    run.wait().exits(130).never_says("left with Slurm");
    assert!(!children.into_iter().any(is_alive));
}

#[test]
fn bad_resources_are_refused_before_anything_runs() {
    for (resources, message) in [
        ("memory: 16", "a size such as"),
        ("memory: lots", "a size such as"),
        ("time: 90", "a time with a unit"),
        ("time: '12:00:00'", "a time with a unit"),
        ("flags: --qos=long", "expected a list"),
        ("flags: [-p, gpu]", "not of the form --name"),
        ("flags: [--arr=1-3]", "cannot follow a job that has `--arr`"),
        ("local: 1", "`true` or `false`"),
        ("memmory: 1G", "did you mean `memory`"),
    ] {
        let project =
            Project::new(&format!("stages: {{a: {{run: echo, resources: {{{resources}}}}}}}"));
        project.repro("run").exits(2).says(message).says("pipeline.yaml:1");
    }
    let project = Project::new("stages: {a: {run: echo}}");
    project.repro("run --executor slurm --sbatch=--wait").exits(2).says("cannot follow");
}

#[test]
fn cluster_resources_are_in_no_key() {
    let project = study();
    let resources =
        "  train:\n    resources: {memory: 2 GiB, time: 1h 30m, partition: a, flags: [--x]}\n";
    project.edit("pipeline.yaml", "  train:\n", resources);
    assert_eq!(project.run("--executor slurm"), NOTHING);
}
