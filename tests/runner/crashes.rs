//! Kills the runner and fails its system calls, at chosen and at random moments.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::harness::*;

/// Runs repro with faults.c preloaded. `None` if the fault never came to pass.
fn with_fault(
    project: &Project,
    arguments: &[&str],
    calls: &str,
    at: u32,
    errno: i32,
) -> Option<Output> {
    let (library, mark) = (project.home.join("faults.so"), project.home.join("faulted"));
    if !library.exists() {
        project.compile(include_str!("faults.c"), &library, &["-shared", "-fPIC", "-ldl"]);
    }
    let mut command = project.command(env!("CARGO_BIN_EXE_repro"));
    command.args(arguments).env("LD_PRELOAD", library).env("FAULT_MARK", &mark);
    command.env("FAULT_CALLS", calls).env("FAULT_AT", at.to_string());
    let output = Running::new(command.env("FAULT_ERRNO", errno.to_string())).wait();
    std::fs::remove_file(mark).ok().map(|()| output)
}

const TWO_STEPS: &str = r#"
params: {v: 0}
stages:
  a: {run: "mkdir d; echo ${{ v }} | tee d/x > f; echo y${{ v }} > d/y; echo log; mark a", outs: [d, f]}
  b: {run: cat d/x d/y f > out; mark b, deps: [d, f], outs: [out]}
"#;

#[test]
fn a_crash_or_a_full_disk_at_any_step_of_storing_loses_no_work() {
    for (calls, errno) in
        [("fsync fdatasync rename linkat unlink", 0), ("fsync fdatasync rename", libc::ENOSPC)]
    {
        let project = Project::new(TWO_STEPS);
        project.run("");
        project.marks();
        for step in 1.. {
            let set = format!("--set=v={step}");
            let Some(output) = with_fault(&project, &["run", &set], calls, step, errno) else {
                assert!(step > 10, "the faults were not injected");
                break;
            };
            if output.code == 1 {
                output.says("No space left on device").says("finished jobs are kept");
            }
            project.run(&set);
            assert_eq!(project.marks(), ["a", "b"], "at step {step}");
            assert_eq!(project.read("out"), format!("{step}\ny{step}\n{step}\n"));
            assert_eq!(project.set_aside(), NOTHING);
            project.repro("audit").exits(0).never_says("could not check");
        }
    }
}

#[test]
fn a_file_system_without_locks_gets_a_clear_error() {
    let project = Project::new(TWO_STEPS);
    let output = with_fault(&project, &["run"], "flock", 0, libc::ENOLCK).unwrap();
    output.exits(1).says("repro needs file locks");
    assert_eq!(project.marks(), NOTHING);
}

#[test]
fn a_file_system_without_hard_links_works() {
    let project = Project::new(
        r#"
stages:
  a: {run: cat source > big, deps: [source], outs: [big]}
  b: {run: wc -c < big > size, deps: [big], outs: [size]}
"#,
    );
    project.write("source", vec![1; LARGE]);
    with_fault(&project, &["run"], "linkat", 0, libc::EPERM).unwrap().exits(0);
    assert_eq!(project.read("size"), format!("{LARGE}\n"));
    assert_eq!(project.run(""), NOTHING);
}

/// Each job notes if another attempt at it is alive, and writes its outputs in several steps.
const BUSY_STUDY: &str = r#"
params: {v: 0}
stages:
  part:
    matrix: {n: [1, 2, 3, 4]}
    run: |
      exec 9> "$HOME/part${{ n }}"; flock -n 9 || mark overlap
      mark part@n=${{ n }}
      mkdir p/${{ n }}; echo ${{ v }} > p/${{ n }}/a; sleep 0.01; seq ${{ n }} > p/${{ n }}/b
    outs: ["p/${{ n }}"]
  pair:
    matrix: {n: [1, 2]}
    run: mark pair@n=${{ n }}; cat p/*/* > pair${{ n }}
    deps: ["${{ outs('part', n=[n, n + 2]) }}"]
    outs: ["pair${{ n }}"]
  sum: {run: mark sum; cat pair1 pair2 > sum, deps: [pair1, pair2], outs: [sum]}
"#;

/// `REPRO_TEST_CRASHES=200` makes this the full loop.
#[test]
fn after_random_kills_a_plain_run_finishes_and_repeats_no_finished_job() {
    let wanted = std::env::var("REPRO_TEST_CRASHES").map_or(20, |count| count.parse().unwrap());
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let project = Project::new(BUSY_STUDY);
    let started = Instant::now();
    project.run("-j2");
    let mut span = started.elapsed();
    let (mut crashes, mut version) = (0, 0);
    while crashes < wanted {
        version += 1;
        project.edit(
            "pipeline.yaml",
            &format!("{{v: {}}}", version - 1),
            &format!("{{v: {version}}}"),
        );
        let mut finished = HashSet::from(["overlap".to_owned()]);
        let mut check = |output: &Output| {
            let started = output.stderr.lines().filter_map(|line| line.strip_prefix("start "));
            let started = started.map(|line| line.split(' ').next().unwrap().to_owned());
            let marks = project.marks().into_iter().filter(|mark| mark == "overlap");
            let repeated: Vec<_> =
                started.chain(marks).filter(|job| finished.contains(job)).collect();
            assert_eq!(repeated, NOTHING, "{}", output.stderr);
            let ran = output.stderr.lines().filter_map(|line| line.split_once("] ran "));
            finished.extend(ran.map(|(_, rest)| rest.split(' ').next().unwrap().to_owned()));
        };
        for _ in 0..random.random_range(1..=3) {
            let run = project.start("run -j2");
            std::thread::sleep(span.mul_f64(random.random()));
            run.signal(libc::SIGKILL);
            let output = run.wait();
            check(&output);
            if output.code == -1 {
                crashes += 1;
            } else {
                output.exits(0);
                span = span.mul_f64(0.97).max(Duration::from_millis(20));
            }
        }
        check(&project.repro("run -j2").exits(0));
        let part = |n: u32| {
            format!("{version}\n") + &(1..=n).map(|i| format!("{i}\n")).collect::<String>()
        };
        assert_eq!(project.read("sum"), [1, 3, 2, 4].map(part).concat());
        assert_eq!(project.set_aside(), NOTHING);
        project.repro("audit").exits(0).never_says("could not check");
    }
}
