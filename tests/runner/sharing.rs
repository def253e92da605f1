//! `push`, `pull`, and runs that take results from a remote: a folder, and a real S3 server.

use std::fs;
use std::path::PathBuf;

use crate::harness::*;

/// A training that needs a GPU and leaves large weights, and a figure that reads only its score.
const PAPER: &str = r#"
params: {colour: red, seeds: [1, 2]}
stages:
  train:
    matrix: {seed: "${{ seeds }}"}
    vars: {out: "models/${{ seed }}"}
    run: |
      echo training; mkdir ${{ out }}
      echo score ${{ seed }} $(cat ~/noise) > ${{ out }}/score
      (echo ${{ seed }}; head -c 17000000 /dev/zero) > ${{ out }}/weights
    outs: ["${{ out }}"]
    resources: {gpus: 1}
  figure:
    vars: {scores: "${{ outs('train') | inside('score') }}"}
    run: (echo ${{ colour }}; cat ${{ scores }}) > figure.txt
    deps: ["${{ scores }}"]
    outs: [figure.txt]
  report:
    run: cat figure.txt > report.txt
    deps: [figure.txt]
    outs: [report.txt]
"#;

type Variables = Vec<(String, String)>;

fn laptop(variables: &Variables) -> Project {
    let mut project = Project::new(PAPER);
    project.env = variables.clone();
    write(&project.home.join("noise"), "");
    project
}

/// Has run the paper, and pushed it.
fn gpu_host(variables: &Variables, noise: &str) -> Project {
    let mut project = laptop(variables);
    project.set_env("CUDA_VISIBLE_DEVICES", "0");
    write(&project.home.join("noise"), noise);
    assert_eq!(project.run("--remote=").len(), 4);
    project.repro("push").exits(0).says("pushed 4 results");
    project
}

/// What a clone has: the pipeline and the lock file.
fn clone_of(host: &Project, variables: &Variables) -> Project {
    let project = laptop(variables);
    project.write("locks/default.lock", host.read("locks/default.lock"));
    project
}

fn folder() -> (tempfile::TempDir, Variables) {
    let folder = tempfile::tempdir().unwrap();
    let remote = folder.path().join("the cache").display().to_string();
    (folder, vec![("REPRO_REMOTE".into(), remote)])
}

fn in_remote(variables: &Variables, bytes: &str) -> PathBuf {
    let hex = blake3::hash(bytes.as_bytes()).to_hex();
    PathBuf::from(format!("{}/objects/{}/{hex}", variables[0].1, &hex[..2]))
}

fn s3(bucket: &str, prefix: &str) -> Variables {
    let given = |name: &str| std::env::var(name).expect("scripts/with-servers sets it");
    [
        ("REPRO_REMOTE", format!("s3://{bucket}/{}/{prefix}", std::process::id())),
        ("AWS_ENDPOINT_URL", given("REPRO_TEST_S3")),
        ("AWS_ACCESS_KEY_ID", given("REPRO_TEST_S3_KEY")),
        ("AWS_SECRET_ACCESS_KEY", given("REPRO_TEST_S3_SECRET")),
    ]
    .map(|(name, value)| (name.into(), value))
    .into()
}

fn store_bytes(project: &Project) -> u64 {
    project.files(".repro").iter().map(|file| file.metadata().unwrap().len()).sum()
}

fn a_co_author_edits_a_figure(variables: &Variables) {
    let host = gpu_host(variables, "");
    host.repro("push").exits(0).says("pushed 0 results").says("0 files").says("it had 4 already");
    for laptop in [clone_of(&host, variables), laptop(variables)] {
        assert_eq!(
            laptop.states(),
            [
                "train@seed=1: remote",
                "train@seed=2: remote",
                "figure: remote",
                "report: restorable"
            ]
        );
        assert_eq!(laptop.run(""), NOTHING);
        assert_eq!(laptop.read("report.txt"), host.read("report.txt"));
        assert_eq!(laptop.read("locks/default.lock"), host.read("locks/default.lock"));

        assert_eq!(laptop.run("--set colour=blue"), ["figure", "report"]);
        assert_eq!(laptop.read("report.txt"), "blue\nscore 1\nscore 2\n");
        assert!(store_bytes(&laptop) < 100_000 && !laptop.has("models"));
        assert_eq!(laptop.run("--set colour=green --offline"), ["figure", "report"]);
        laptop.repro("logs train@seed=1").exits(0).says("training");
        laptop.repro("audit").exits(0);

        // A job that is named is brought.
        assert_eq!(laptop.run("train@seed=2"), NOTHING);
        assert!(
            laptop.read("models/2/weights") == host.read("models/2/weights")
                && !laptop.has("models/1")
        );
    }
}

fn everything_is_pulled(variables: &Variables) {
    let host = gpu_host(variables, "");
    for laptop in [clone_of(&host, variables), laptop(variables)] {
        assert_eq!(laptop.json("pull --only figure")["downloaded"]["files"], 1);
        laptop.repro("pull").exits(0).says("3 restored, 1 fresh");
        assert_eq!(laptop.json("pull")["downloaded"]["files"], 0);
        assert_eq!(laptop.json("run --remote=")["fresh"], 4);
        laptop.repro("audit").exits(0).says("intact: yes (6 files");
    }
}

#[test]
fn a_co_author_downloads_no_weights_and_retrains_nothing() {
    a_co_author_edits_a_figure(&folder().1);
}

#[test]
fn pull_brings_everything() {
    everything_is_pulled(&folder().1);
}

#[test]
#[ignore = "needs an S3 server"]
fn servers_serve_a_co_author() {
    a_co_author_edits_a_figure(&s3("private", "co-author"));
}

#[test]
#[ignore = "needs an S3 server"]
fn servers_serve_a_pull() {
    everything_is_pulled(&s3("private", "pull"));
}

#[test]
#[ignore = "needs an S3 server"]
fn servers_let_anyone_read_a_public_bucket_and_no_one_else_write() {
    let variables = s3("public", "paper");
    let host = gpu_host(&variables, "");
    let reviewer = clone_of(&host, &variables[..2].to_vec());
    reviewer.repro("pull").exits(0).says("4 restored");
    reviewer.run("--set colour=blue");
    reviewer.repro("push").exits(1).says("access was refused");
}

#[test]
#[ignore = "needs an S3 server"]
fn servers_credentials_reach_no_file_and_no_message() {
    let variables = s3("private", "credentials");
    let mut project = Project::new("stages: {a: {run: env | tee out, outs: [out]}}");
    project.env = variables.clone();
    let mut said = vec![
        project.repro("-v push").exits(0),
        project.repro("-v run").exits(0),
        project.repro("-v push").exits(0),
    ];
    project.set_env("AWS_SECRET_ACCESS_KEY", "wrong-secret");
    project.set_env("AWS_SESSION_TOKEN", "some-token");
    said.push(project.repro("-v pull").exits(1).says("access was refused"));
    let files = project
        .files(".")
        .into_iter()
        .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into());
    for text in said.into_iter().map(|said| said.stdout + &said.stderr).chain(files) {
        for secret in [&*variables[2].1, &variables[3].1, "wrong-secret", "some-token"] {
            assert!(!text.contains(secret), "{secret} in {text}");
        }
    }
}

#[test]
fn a_servers_error_is_shown_without_the_credentials_that_it_quotes() {
    use std::io::{BufRead, BufReader, Write};
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut project = Project::new("stages: {a: {run: mark a}}");
    project.set_env("AWS_ENDPOINT_URL", &format!("http://{}", server.local_addr().unwrap()));
    for name in ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"] {
        project.set_env(name, &format!("hush-{name}"));
    }
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ");
            let length = request.len();
            write!(
                client,
                "HTTP/1.1 400 Bad\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{request}"
            )
            .unwrap();
        }
    });
    project
        .repro("-v run --remote s3://bucket")
        .exits(1)
        .says("Credential=***")
        .says("--offline")
        .never_says("hush");
    assert_eq!(project.marks(), NOTHING);
}

#[test]
fn a_bad_or_absent_remote_is_an_error_and_never_a_reason_to_execute() {
    let project = Project::new("stages: {a: {run: mark a}}");
    for (url, status, message) in [
        ("nowhere", 1, "there is no shared cache at"),
        ("s3://key:hush@bucket/x", 2, "must hold no credentials"),
        ("https://key:hush@example.invalid/x", 2, "must be a folder or s3://"),
        ("me@host:cache", 2, "must be a folder or s3://"),
        ("s3:/bucket", 2, "must be a folder or s3://"),
        ("a", 2, "names jobs or their outputs"),
        ("s3://", 2, "must be written s3://BUCKET/PREFIX"),
    ] {
        project
            .repro(&format!("run --remote {url}"))
            .exits(status)
            .says(message)
            .never_says("hush");
    }
    project.write("newer/format", "2\n");
    project.repro("push newer").exits(2).says("upgrade repro");
    project.repro("push .").exits(2).says("is not a shared cache");
    project.repro("push empty").exits(0);
    project.repro("pull empty").exits(1).says("has no result for a");
    project.repro("pull").exits(2).says("no remote is set");
    assert_eq!(project.marks(), NOTHING);
}

#[test]
fn the_pipelines_remote_starts_at_the_project_and_the_command_lines_wins() {
    let project =
        Project::new("remote: ../one\nstages: {a: {run: mark a; touch sub/out, outs: [sub/out]}}");
    project.run("--offline");
    project.repro("-C sub push").exits(0);
    project.repro("-C sub push two").exits(0);
    assert!(project.has("../one/records") && project.has("sub/two/records"));
}

#[test]
fn an_output_that_the_tree_has_is_never_left_stale() {
    let (_folder, variables) = folder();
    let host = gpu_host(&variables, "");
    let laptop = clone_of(&host, &variables);
    laptop.repro("pull --only figure").exits(0);
    host.run("--set colour=blue");
    host.repro("push").exits(0).says("pushed 2 results");
    assert_eq!(laptop.run("--set colour=blue"), NOTHING);
    assert_eq!(laptop.read("figure.txt"), host.read("figure.txt"));

    laptop.edit("pipeline.yaml", "  train:\n", "  train:\n    fetch: true\n");
    laptop.run("");
    assert!(laptop.has("models/1/weights"));
}

#[test]
fn a_result_that_was_downloaded_whole_enters_the_tree() {
    let (_folder, variables) = folder();
    let laptop = clone_of(&gpu_host(&variables, ""), &variables);
    laptop.edit("pipeline.yaml", "cat figure.txt", "tac figure.txt");
    assert_eq!(laptop.run(""), ["report"]);
    assert_eq!(laptop.states()[2..], ["figure: fresh", "report: fresh"]);
}

#[test]
fn each_lock_file_gets_its_own_result_of_a_job_that_is_not_deterministic() {
    let (_folder, variables) = folder();
    let hosts = [gpu_host(&variables, "a"), gpu_host(&variables, "b")];
    for host in &hosts {
        let laptop = clone_of(host, &variables);
        assert_eq!(laptop.run(""), NOTHING);
        assert_eq!(laptop.read("report.txt"), host.read("report.txt"));
    }
    let laptop = laptop(&variables);
    laptop.run("");
    assert_eq!(laptop.read("report.txt"), hosts[0].read("report.txt"));
}

#[test]
fn pull_needs_neither_the_program_nor_the_code_that_made_a_result() {
    let (_folder, variables) = folder();
    let pipeline = "stages: {a: {run: [mine], deps: [in], outs: [out]}, b: {run: mark b}}";
    let [mut host, mut reviewer] = [pipeline; 2].map(Project::new);
    (host.env, reviewer.env) = (variables.clone(), variables);
    host.install("mine", "#!/bin/sh\ncp in out\n");
    host.write("in", "made");
    host.run("a --offline");
    reviewer.write("in", "edited");
    reviewer.write("out", "my own");
    reviewer.write("locks/default.lock", host.read("locks/default.lock"));
    host.remove("locks");
    host.repro("push").exits(0);
    reviewer.repro("pull").exits(1).says("run `repro push` where it was made");
    host.run("a");
    host.repro("push").exits(0);
    reviewer.repro("pull").exits(0).says("the remote has no result for b");
    assert_eq!(
        (reviewer.read("out"), reviewer.set_aside()),
        ("made".into(), vec!["my own".into()])
    );
    assert_eq!(reviewer.marks(), NOTHING);
}

#[test]
fn damage_in_the_remote_is_never_served_and_push_repairs_it() {
    let (_folder, variables) = folder();
    let host = gpu_host(&variables, "");
    let object = in_remote(&variables, "score 1\n");
    for (damage, message, repair) in [
        (Some("score 9\n"), "the copy of `models/1/score` in", "push --verify"),
        (Some("sco"), "the copy of `models/1/score` in", "push"),
        (None, "`models/1/score` is missing from", "push"),
    ] {
        damage.map_or_else(|| fs::remove_file(&object).unwrap(), |text| write(&object, text));
        let laptop = clone_of(&host, &variables);
        laptop.repro("run --set colour=blue").exits(1).says(message);
        assert!(!laptop.has("figure.txt"));
        assert_eq!(host.json(repair)["uploaded"]["files"], 1);
        assert_eq!(laptop.run("--set colour=blue"), ["figure", "report"]);
    }
    for record in host.files(&format!("{}/records", variables[0].1)) {
        write(
            &record,
            fs::read_to_string(&record).unwrap().replace("\"dirty\":false", "\"dirty\":true"),
        );
    }
    laptop(&variables).repro("run").exits(1).says("is damaged");
    host.repro("push").exits(0).says("pushed 4 results");
    assert_eq!(laptop(&variables).run(""), NOTHING);
}

#[test]
fn a_record_is_published_only_after_its_objects_and_a_push_carries_on() {
    let (_folder, variables) = folder();
    let mut host = laptop(&variables);
    host.set_env("CUDA_VISIBLE_DEVICES", "0");
    host.run("--offline");
    let score = host.object("score 1\n");
    write(&score, "score 9\n");
    host.write("models/1/score", "score 9\n");
    host.repro("push")
        .exits(1)
        .says("`models/1/score` is missing or damaged here")
        .says("pushed 3 results");
    assert!(!in_remote(&variables, "score 1\n").exists());
    assert_eq!(
        laptop(&variables).states()[..2],
        ["train@seed=1: will_run", "train@seed=2: remote"]
    );

    // The tree's copy will do, and the weights went the first time.
    host.write("models/1/score", "score 1\n");
    assert_eq!(host.json("push")["uploaded"]["bytes"], 8);
    assert_eq!(laptop(&variables).run(""), NOTHING);

    let stranger = clone_of(&host, &folder().1);
    stranger.repro("push ../other").exits(0).says("made elsewhere: figure, report, train@seed=1");
}

#[test]
fn a_directory_of_many_files_is_read_in_part() {
    let (_folder, variables) = folder();
    let pipeline = "
params: {n: 7}
stages:
  many: {run: 'mkdir d; for n in {1..150}; do echo $n > d/$n; done', outs: [d]}
  one: {run: 'cp d/${{ n }} out', deps: ['d/${{ n }}'], outs: [out]}";
    let [mut host, mut laptop] = [pipeline; 2].map(Project::new);
    (host.env, laptop.env) = (variables.clone(), variables);
    host.run("--offline");
    host.repro("push").exits(0);
    // The listing, and the file.
    assert_eq!(laptop.json("run --set n=8")["downloaded"]["files"], 2);
    assert_eq!(laptop.read("out"), "8\n");
    laptop.repro("gc").exits(0);
    assert_eq!(laptop.run("--set n=9"), ["one"]);
}

#[test]
fn a_kept_result_is_still_found_in_the_remote() {
    let (_folder, variables) = folder();
    let laptop = clone_of(&gpu_host(&variables, "a"), &variables);
    laptop.run("");
    laptop.edit("pipeline.yaml", "echo training;", "echo learning;");
    laptop.repro("keep train --why wording").exits(0).says("kept 2 jobs");
    assert_eq!(laptop.run("--set colour=blue"), ["figure", "report"]);
    laptop.repro("audit --rerun figure").exits(0).says("ran figure");
}

#[test]
fn a_result_that_was_not_pushed_is_not_replaced_by_an_older_one() {
    let (_folder, variables) = folder();
    let host = gpu_host(&variables, "a");
    write(&host.home.join("noise"), "b");
    host.run("all --force");
    let laptop = clone_of(&host, &variables);
    for command in ["run", "pull"] {
        laptop.repro(command).exits(1).says("run `repro push` where it was made");
    }
    assert_eq!(laptop.read("locks/default.lock"), host.read("locks/default.lock"));

    // Once the older one has lost a file, it makes way for readers with no lock file too.
    fs::remove_file(in_remote(&variables, "score 1 a\n")).unwrap();
    fs::remove_file(in_remote(&variables, "score 2 a\n")).unwrap();
    host.repro("push --verify").exits(0);
    laptop.remove("locks");
    laptop.remove(".repro");
    assert_eq!(laptop.run(""), NOTHING);
    assert_eq!(laptop.read("report.txt"), host.read("report.txt"));
}

#[test]
fn pull_says_which_results_are_not_todays() {
    let (_folder, variables) = folder();
    let laptop = clone_of(&gpu_host(&variables, ""), &variables);
    laptop.edit("pipeline.yaml", "colour: red", "colour: blue");
    laptop
        .repro("pull")
        .exits(0)
        .says("code and params: figure, report")
        .says("2 restored, 2 outdated");
}
