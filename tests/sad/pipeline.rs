//! The real pipeline.yaml under the real runner: what an edit reruns, and what it must not.

use std::path::Path;
use std::process::Command;

use sad_fingerprint::Workspace;
use serde_json::Value;
use tempfile::TempDir;

use crate::common::{refusal, sad, succeed};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn copy_of(paths: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    succeed(
        Command::new("cp")
            .current_dir(ROOT)
            .args(["-r", "--parents"])
            .args(paths)
            .arg(folder.path()),
    );
    folder
}

fn project() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    succeed(Command::new(env!("CARGO_BIN_EXE_repro")).arg("init").arg(folder.path()));
    folder
}

fn repro(project: &TempDir, words: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_repro"));
    serde_json::from_str(&succeed(
        command.current_dir(project).args(words.split(' ')).arg("--json"),
    ))
    .unwrap()
}

/// The jobs that a run executes, sorted.
fn ran(project: &TempDir, words: &str) -> Vec<String> {
    let mut jobs: Vec<String> =
        serde_json::from_value(repro(project, &format!("run {words}"))["ran"].take()).unwrap();
    jobs.sort();
    jobs
}

fn edit(file: &Path, old: &str, new: &str) {
    let text = std::fs::read_to_string(file).unwrap();
    assert!(text.contains(old), "{} no longer holds `{old}`", file.display());
    std::fs::write(file, text.replacen(old, new, 1)).unwrap();
}

#[test]
fn a_param_reruns_only_the_jobs_that_use_it() {
    let project = project();
    let run = |sets: &str| {
        ran(&project, &format!("t-tests solver --profile smoke --set domains=[deepcoder]{sets}"))
    };
    assert!(run(" --set seeds=[10]").len() > 20);
    assert_eq!(run(" --set seeds=[10]"), [""; 0]);

    let added = run("");
    assert!(added.iter().all(|job| job.contains("seed=20") || job == "t-tests"), "{added:?}");
    assert_eq!(added.iter().filter(|job| job.starts_with("train")).count(), 6);

    let mut retrained = run(" --set sad.entropy_weight=0.001");
    retrained.retain(|job| job.starts_with("train") || job.starts_with("generate"));
    let rewarded = [10, 20].map(|seed| ["no-sup", "sad", "sad-subgoal"].map(|name| (seed, name)));
    let job = |&(seed, name)| format!("train-decomp@domain=deepcoder,seed={seed},name={name}");
    assert_eq!(retrained, rewarded.as_flattened().iter().map(job).collect::<Vec<_>>());
    assert_eq!(run(""), [""; 0]);

    let searched = run(" --set search.beam=3");
    assert!(
        searched.iter().all(|job| !job.starts_with("train") && !job.contains("enumerate")),
        "{searched:?}"
    );
}

#[test]
fn solve_uses_the_built_models_as_evaluation_does() {
    let project = project();
    let sets = "--set domains=[robustfill] --set seeds=[20,10] --set train.steps.synthesizer=150 --set search.batch=3";
    ran(
        &project,
        &format!(
            "solver@method=synthesizer evaluate@method=synthesizer,seed=20 --profile smoke {sets}"
        ),
    );
    let built = project.path().join("artifacts/smoke/robustfill");
    let words = "solve --domain robustfill --method synthesizer --profile smoke data/in-distribution/tasks.jsonl";
    let solved = |lines: &str| -> Vec<bool> {
        lines
            .lines()
            .take(10)
            .map(|line| !serde_json::from_str::<Value>(line).unwrap()["program"].is_null())
            .collect()
    };
    let by_hand = solved(&succeed(&mut sad(&built, words)));
    assert!(by_hand.contains(&true));
    assert_eq!(
        by_hand,
        solved(
            &std::fs::read_to_string(built.join("seed-20/results/synthesizer/tasks.jsonl"))
                .unwrap()
        )
    );
}

#[test]
#[ignore = "runs the whole smoke profile twice"]
fn reference_smoke_runs_give_the_same_bytes_whatever_the_parallelism() {
    let [first, second] = ["1", "2"].map(|jobs| {
        let project = project();
        assert!(
            ran(&project, &format!("all --profile smoke -j {jobs}")).contains(&"report".to_owned())
        );
        repro(&project, "audit --profile smoke");
        project
    });
    for folder in ["artifacts", "paper"] {
        succeed(
            Command::new("diff")
                .arg("-rq")
                .arg(first.path().join(folder))
                .arg(second.path().join(folder)),
        );
    }
}

#[test]
#[ignore = "needs Slurm"]
fn servers_take_a_chain_from_data_to_evaluation_to_the_bytes_of_a_local_run() {
    let job = "evaluate@domain=lambdabeam,seed=10,method=sad --profile smoke";
    let [local, cluster] = ["local", "slurm"].map(|executor| {
        let project = project();
        assert_eq!(ran(&project, &format!("{job} --executor {executor}")).len(), 7);
        project
    });
    let jobs = succeed(Command::new("squeue").args(["--states=all", "--format=%T %Z"]));
    let ours = format!("COMPLETED {}", cluster.path().display());
    assert!(jobs.matches(&ours).count() >= 6, "{jobs}");
    let lock = |project: &TempDir| {
        std::fs::read_to_string(project.path().join("locks/smoke.lock")).unwrap()
    };
    assert_eq!(lock(&local), lock(&cluster));
}

#[test]
fn others_build_on_a_finished_run() {
    let (host, sets) = (project(), "--profile smoke --set domains=[lambdabeam] --set seeds=[10]");
    ran(&host, &format!("all {sets}"));
    a_co_author_redraws_the_figures_without_weights_or_training_data(&host, sets);
    a_clone_with_the_archive_checks_the_results_and_rebuilds_the_tables(&host);
}

fn a_co_author_redraws_the_figures_without_weights_or_training_data(host: &TempDir, sets: &str) {
    let laptop = project();
    repro(host, "push cache");
    edit(&laptop.path().join("paper/source/report.html"), "</html>", "</html>\n");
    let remote = format!("{sets} --remote {}/cache", host.path().display());
    assert_eq!(ran(&laptop, &format!("figures --force {remote}")), ["figures"]);
    assert_eq!(ran(&laptop, &format!("all {remote}")), ["report"]);

    let made = host.path().join("artifacts/smoke/lambdabeam");
    let has = |file: &str| {
        let hex = blake3::hash(&std::fs::read(made.join(file)).unwrap()).to_hex();
        laptop.path().join(format!(".repro/objects/{}/{hex}", &hex[..2])).exists()
    };
    assert!(has("seed-10/results/sad/tasks.jsonl") && has("seed-10/decomposers/sad/curve.csv"));
    assert!(!has("seed-10/decomposers/sad/model.safetensors") && !has("data/train/length-1.bin"));
    assert!(laptop.path().join("paper/smoke/tables").exists());
}

fn a_clone_with_the_archive_checks_the_results_and_rebuilds_the_tables(host: &TempDir) {
    let clone = project();
    let mut copy = Command::new("cp");
    succeed(copy.current_dir(host).args(["-r", "locks", "paper"]).arg(clone.path()));
    let archive = std::fs::File::open(clone.path().join("paper/smoke/results/lambdabeam.tar.zst"));
    tar::Archive::new(zstd::Decoder::new(archive.unwrap()).unwrap()).unpack(&clone).unwrap();
    repro(&clone, "audit --profile smoke --rerun C1");

    let results = "artifacts/smoke/lambdabeam/seed-10/results/sad/tasks.jsonl";
    edit(&clone.path().join(results), r#""visible":false"#, r#""visible":true"#);
    let mut audit = Command::new(env!("CARGO_BIN_EXE_repro"));
    let audit = audit.current_dir(&clone).args(["audit", "--profile=smoke", "--intact"]);
    let output = audit.output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stdout).unwrap().contains(results));
}

#[test]
fn a_mistyped_key_of_a_method_or_a_decomposer_is_refused() {
    for (old, new, job) in [
        ("exedec: {decomposer:", "exedec: {decompser:", "evaluate@method=exedec"),
        (
            "joint, supervised: false",
            "joint, supervised: false, decompser: 1",
            "train-decomp@name=no-sup",
        ),
    ] {
        let project = project();
        edit(&project.path().join("pipeline.yaml"), old, new);
        let mut run = Command::new(env!("CARGO_BIN_EXE_repro"));
        run.current_dir(&project).args([
            "run",
            "--profile=smoke",
            &format!("{job},domain=lambdabeam,seed=10"),
        ]);
        assert!(refusal(&mut run).contains("unknown field `decompser`"));
    }
}

#[test]
fn the_paper_profile_trains_once_for_both_splits() {
    let plan = repro(&project(), "run all --profile paper --dry-run").to_string();
    let count = |prefix: &str| plan.matches(&format!("\"job\":\"{prefix}")).count();
    for domain in ["deepcoder", "lambdabeam", "robustfill"] {
        let stages = ["generate", "train-synth", "train-decomp", "evaluate"];
        assert_eq!(
            stages.map(|stage| count(&format!("{stage}@domain={domain}"))),
            [4, 2 * 5, 4 * 5, 9 * 5]
        );
    }
}

#[test]
fn the_paper_profile_has_the_settings_that_count_as_a_reproduction() {
    let plan = repro(&project(), "run claims --profile paper --dry-run");
    let claims =
        plan["jobs"].as_array().unwrap().iter().find(|job| job["job"] == "claims").unwrap();
    let settings = claims["command"].as_str().unwrap().split('\'').nth(1).unwrap();
    let pinned = std::fs::read_to_string(Path::new(ROOT).join("paper/settings.json")).unwrap();
    assert_eq!(settings.parse::<Value>().unwrap(), pinned.parse::<Value>().unwrap());
}

#[test]
fn a_source_edit_changes_only_the_fingerprints_that_depend_on_it() {
    let workspace = copy_of(&["Cargo.toml", "Cargo.lock", "build.rs", "src", "crates", "stages"]);
    let stages: [(&str, &[&str]); 5] = [
        ("generate", &["sad-generate", "sad-lists-symbolic"]),
        ("train", &["sad-train", "sad-lists"]),
        ("train robustfill", &["sad-train", "sad-robustfill"]),
        ("evaluate", &["sad-evaluate", "sad-lists-symbolic"]),
        ("report", &["sad-report"]),
    ];
    let fingerprints = || {
        let loaded = Workspace::load(workspace.path()).unwrap();
        stages.map(|(_, packages)| loaded.fingerprint(packages).unwrap())
    };
    let mut before = fingerprints();
    let program = succeed(&mut sad(workspace.path(), "fingerprint train deepcoder"));
    assert_eq!(program.trim(), format!("{}+libtorch-2.11.0", before[1]));

    let new_item = "\nconst EDIT: u8 = 0;\n\nuse ";
    for (file, old, new, expected) in [
        ("stages/train/src/trainer.rs", "\nuse ", "\n// A comment.\nuse ", &[][..]),
        ("stages/report/src/figures.rs", "\nuse ", new_item, &["report"]),
        ("crates/search/src/tokens.rs", "2 * width", "3 * width", &["evaluate"]),
        (
            "stages/train/src/reward.rs",
            "reinforcement -",
            "reinforcement +",
            &["train", "train robustfill"],
        ),
        ("crates/lists/src/interpreter.rs", "\nuse ", new_item, &["generate", "train", "evaluate"]),
    ] {
        edit(&workspace.path().join(file), old, new);
        let after = fingerprints();
        let changed: Vec<_> = (0..stages.len())
            .filter(|&at| before[at] != after[at])
            .map(|at| stages[at].0)
            .collect();
        assert_eq!(changed, expected, "{file}");
        before = after;
    }
}
