//! What makes a job run again, and what does not.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::harness::*;

#[test]
fn reruns_stop_where_bytes_stop_changing() {
    let project = study();
    let cases: &[(&str, &[&str])] = &[
        ("a\nb\n", &[]),
        ("b\na\n", &["train@seed=1", "train@seed=2"]), // The same first word, so the same models.
        ("c\n", &WHOLE_STUDY),
        ("a\nb\n", &[]), // Undone.
    ];
    for &(words, expected) in cases {
        project.write("data.txt", words);
        assert_eq!(project.run(""), expected, "{words:?}");
    }
    assert_eq!(project.read("tables/default.csv"), "seed,lr,word\n1,0.1,a\n2,0.1,a\n");
}

#[test]
fn a_new_seed_runs_alone_and_a_dropped_one_leaves() {
    let project = study();
    assert_eq!(project.run("--set seeds=[1,2,3]"), ["table", "train@seed=3"]);
    assert_eq!(project.run("--set seeds=[1]"), ["table"]);
    assert_eq!(project.files("out"), [project.path("out/default/1.txt")]);
    assert!(!project.read("locks/default.lock").contains("seed=2"));
    assert_eq!(project.run(""), NOTHING);
    assert!(project.has("out/default/2.txt"));
}

#[test]
fn harmless_edits_run_nothing() {
    let mut project = study();
    let lock = project.read("locks/default.lock");
    let later = SystemTime::now() + Duration::from_secs(86_400);
    for file in ["data.txt", "out/default/1.txt"] {
        fs::File::open(project.path(file)).unwrap().set_modified(later).unwrap();
    }
    project.edit("pipeline.yaml", "{lr: 0.1, steps: 3}", "{steps: 3,   lr: 1e-1} # a comment");
    project.edit(
        "pipeline.yaml",
        "    deps: [data.txt]",
        "    resources: {cpus: 2}\n    retries: 1\n    deps: [./data.txt]",
    );
    project.write(
        "pipeline.yaml",
        format!("\u{feff}{}", project.read("pipeline.yaml").replace('\n', "\r\n")),
    );
    let moved = project.root.with_file_name("elsewhere");
    fs::rename(&project.root, &moved).unwrap();
    project.root = moved;
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.read("locks/default.lock"), lock);
    assert_eq!(project.run("--set unused=1"), NOTHING);
    project.edit("pipeline.yaml", "  table:", "  renamed:");
    assert_eq!(project.run(""), NOTHING);
}

#[test]
fn line_ends_in_data_count() {
    let project = study();
    project.write("data.txt", "a\r\nb\r\n");
    assert_eq!(project.run(""), WHOLE_STUDY);
}

#[test]
fn a_rewrite_of_the_same_size_and_mtime_is_seen() {
    let project =
        Project::new("stages: {copy: {run: cat data/a/b/c > out, deps: [data], outs: [out]}}");
    project.write("data/a/b/c", "0");
    for round in 1..=6 {
        // Every other round, the stamp has had time to be trusted.
        std::thread::sleep(Duration::from_millis(round % 2 * 60));
        project.run("");
        write_stealthily(&project.path("data/a/b/c"), round.to_string());
        project.repro("status").says("dep data/a/b/c: ");
        assert_eq!(project.run(""), ["copy"]);
        assert_eq!(project.read("out"), round.to_string());
    }
}

#[test]
fn falsy_params_are_stable_and_distinct() {
    let project =
        Project::new("params: {p: 1}\nstages: {a: {run: 'echo ${{ [p] }} > out', outs: [out]}}");
    for value in ["0", "false", "null", "[]", "[0,[1]]", "{}", "''", "0.0"] {
        assert_eq!(project.run(&format!("--set p={value}")), ["a"], "{value}");
        assert_eq!(project.run(&format!("--set p={value}")), NOTHING, "{value}");
    }
}

#[test]
fn only_declared_variables_reach_a_job_and_its_key() {
    let mut project = Project::new(
        r#"
stages:
  a:
    run: echo "$MODE ${TOKEN-unset} ${OTHER-unset} $LC_TIME" > out
    env: {MODE: fast, TOKEN: null}
    outs: [out]
"#,
    );
    project.set_env("OTHER", "1");
    project.set_env("LC_TIME", "C");
    project.run("");
    assert_eq!(project.read("out"), "fast unset unset C\n");
    project.set_env("OTHER", "2");
    assert_eq!(project.run(""), NOTHING);
    project.set_env("TOKEN", "hunter2");
    project.repro("run").exits(0).says("env TOKEN: ").never_says("hunter2");
    assert_eq!(project.read("out"), "fast hunter2 unset C\n");
    assert!(!project.read("locks/default.lock").contains("hunter2"));
    project.edit("pipeline.yaml", "fast", "slow");
    project.repro("run").exits(0).says("env MODE: fast -> slow");
}

#[test]
fn a_changed_program_is_named() {
    let project = Project::new(
        "stages:\n  a: {run: X=1 tool > a, outs: [a]}\n  b: {run: [./local.sh], outs: [b]}",
    );
    project.install("tool", "#!/bin/sh\necho 1");
    write_script(&project.path("local.sh"), "#!/bin/sh\necho 1 > b");
    project.run("");
    project.install("tool", "#!/bin/sh\necho 2");
    project.edit("local.sh", "1", "2");
    project.repro("run").exits(0).says("a (program tool: ").says("b (dep local.sh: ");
    assert_eq!([project.read("a"), project.read("b")], ["2\n", "2\n"]);
}

#[test]
fn the_program_is_found_behind_a_preamble_and_in_the_home_directory() {
    let scripts =
        ["set -x\n\ntool", "# c\n(tool)", "A=1 \\\n tool", "~/own", "\"$HOME\"/own", "${HOME}/own"];
    for script in scripts {
        let run = serde_json::Value::from(format!("{script} > out"));
        let mut project = Project::new(&format!("stages: {{a: {{run: {run}, outs: [out]}}}}"));
        let home = project.home.clone();
        project.set_env("HOME", home.to_str().unwrap());
        for version in ["1", "22"] {
            let text = format!("#!/bin/sh\nprintf {version}");
            project.install("tool", &text);
            write_script(&home.join("own"), &text);
            project.run("");
            assert_eq!(project.read("out"), version, "{script}");
        }
    }
}

#[test]
fn a_tools_answer_replaces_the_programs_bytes_and_is_remembered() {
    let project = Project::new(
        "stages: {a: {run: tool work > out, tools: {tool: [tool, version]}, outs: [out]}}",
    );
    let tool = |version: &str, comment: &str| {
        let script = format!("#!/bin/sh\n# {comment}\nmark $1; echo {version}; echo cc 9 >&2");
        project.install("tool", &script);
    };
    tool("v1", "first");
    project.run("");
    assert_eq!(project.marks(), ["version", "work"]);
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.marks(), NOTHING);
    tool("v1", "rebuilt");
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.marks(), ["version"]);
    tool("v2", "rebuilt");
    project.repro("run").exits(0).says("program tool: v1 -> v2");
    project.repro("audit out").exits(0).says("program tool: v2 (cc 9)");
}

#[test]
fn a_tools_string_is_asked_on_every_run() {
    let project =
        Project::new("stages: {a: {run: echo > out, tools: {lib: cat version}, outs: [out]}}");
    project.write("version", "1");
    project.run("");
    project.write("version", "2");
    project.repro("run").exits(0).says("program lib: 1 -> 2");
}

#[test]
fn a_program_beside_repro_is_found_first() {
    let project = Project::new("stages: {a: {run: tool > out, outs: [out]}}");
    let (repro, beside) = (env!("CARGO_BIN_EXE_repro"), project.home.join("dist/repro"));
    write_script(&project.home.join("dist/tool"), "#!/bin/sh\necho beside");
    project.install("tool", "#!/bin/sh\necho on PATH");
    Running::new(project.command("cp").arg(repro).arg(&beside)).wait().exits(0);
    Running::new(project.command(beside.to_str().unwrap()).arg("run")).wait().exits(0);
    assert_eq!(project.read("out"), "beside\n");
}

#[test]
fn clean_runs_give_the_same_lock_file_whatever_the_place_and_parallelism() {
    let lock = |jobs: &str| {
        let project = Project::new(STUDY);
        project.write("data.txt", "a\n");
        project.run(jobs);
        project.read("locks/default.lock")
    };
    assert_eq!(lock("-j1"), lock("-j4"));
}

/// A change here invalidates every user's results.
#[test]
fn the_key_of_a_known_job_is_pinned() {
    let project =
        Project::new("stages: {a: {run: echo > out, deps: [d], env: {A: 1}, outs: [out]}}");
    project.write("d/file", "x");
    project.run("");
    let file = blake3::hash(b"x");
    let listing = format!(r#"{{"file":{{"digest":"{file}","size":1,"executable":false}}}}"#);
    let manifest = format!(
        r#"{{"run":"echo > out","env":{{"A":"1"}},"programs":{{}},"deps":{{"d":"dir:{}"}},"outs":["out"]}}"#,
        blake3::hash(listing.as_bytes())
    );
    let key = blake3::hash(format!("repro manifest 1\n{manifest}").as_bytes());
    assert!(project.read("locks/default.lock").contains(&format!("\"key\":\"{key}\"")));
}

#[test]
fn targets_name_stages_jobs_and_paths() {
    let project = study();
    assert_eq!(project.run("--force train@seed=2"), ["train@seed=2"]);
    assert_eq!(project.run("--force table"), ["table"]);
    assert_eq!(project.run("--force -C out default/1.txt"), ["train@seed=1"]);
    assert_eq!(project.run("--force out"), ["train@seed=1", "train@seed=2"]);
    assert_eq!(project.run("--force all"), WHOLE_STUDY);
    project.repro("run tabel").exits(2).says("did you mean `table`?");
    project.repro("run train@seed=7").exits(2).says("no job of `train` has seed=7");
    project.repro("run --profile bug").exits(2).says("did you mean `big`?");
    project.repro("run --set train.lrr=1").exits(2).says("did you mean `lr`?");
    project.repro("run --set seeds=1").exits(2).says("write it as '[1]'");
}
