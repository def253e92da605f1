//! `status`, `graph`, `logs` and progress.

use crate::harness::*;

#[test]
fn status_gives_root_causes_with_old_and_new_values() {
    let project = study();
    assert_eq!(
        project.repro("status").exits(0).stdout,
        "profile default\n  fresh       train (2 jobs)\n  fresh       table\n3 jobs: 3 fresh\n"
    );
    let output = project.repro("status --set train.lr=0.2").says("will run    train (2 jobs)  ~");
    output
        .says("(param train.lr: 0.1 -> 0.2)")
        .says("(upstream: param train.lr: 0.1 -> 0.2)")
        .says("1 may run; about ");
    let output =
        project.repro("run --dry-run --set seeds=[2,3]").exits(0).never_says("train@seed=2");
    output
        .says("will run    train@seed=3  ~")
        .says("removes what no job declares: out/default/1.txt");
    assert_eq!(project.run(""), NOTHING);
}

#[test]
fn a_change_inside_a_json_word_names_the_param() {
    let project =
        Project::new("params: {t: {a: 1, b: 1}}\nstages: {s: {run: 'echo --config ${{ t }} x'}}");
    project.run("");
    project.repro("status --set t.b=2").says("(param t.b: 1 -> 2)");
    project.edit("pipeline.yaml", " x'", " x y'");
    project.repro("status").says("(command: added y)");
}

#[test]
fn status_judges_dependants_by_what_their_inputs_will_be() {
    let project = study();
    project.write("out/default/1.txt", "edited");
    assert_eq!(
        project.states(),
        ["train@seed=1: restorable", "train@seed=2: fresh", "table: fresh"]
    );
    project.remove(".repro");
    assert_eq!(
        project.states(),
        ["train@seed=1: will_run", "train@seed=2: fresh", "table: may_run"]
    );
    project.repro("run --dry-run").exits(0);
    assert!(!project.has(".repro"));
}

#[test]
fn graph_prints_mermaid_and_dot() {
    let project = study();
    let mermaid = "flowchart TD\n  n0[\"train (2 jobs)\"]\n  n1[\"table\"]\n  n0 --> n1\n";
    assert_eq!(project.repro("graph").exits(0).stdout, mermaid);
    let odd = r#"--jobs --set seeds=['<b>"']"#;
    project.repro(&format!("graph {odd}")).exits(0).says("#60;b#62;").never_says("<b>");
    project.repro(&format!("graph --format dot {odd}")).exits(0).says("n0 -> n1").says("&#34;");
}

#[test]
fn logs_are_kept_with_results_and_shown_while_running() {
    let project = study();
    assert_eq!(project.repro("logs train@seed=2").exits(0).stdout, "training 2\n");
    project.repro("logs train").exits(0).says("==> train@seed=1 <==\ntraining 1\n");
    project.repro("logs table").exits(0).says("printed nothing");
    project.repro("logs table --profile big").exits(1).says("has no log");

    project.write("pipeline.yaml", "stages: {a: {run: echo so far; gate g}}");
    let run = project.start("run");
    project.await_gate("g", 1);
    project.repro("logs a").exits(0).says("so far");
    project.open_gate("g");
    run.wait().exits(0);
}

#[test]
fn progress_is_plain_lines_on_stderr() {
    let project = study();
    let output = project.repro("run --force -j1").exits(0).never_says("\u{1b}");
    assert_eq!(output.stdout, "");
    output.says("start table (forced)\n[3/3] ran table in ");
    assert_eq!(project.repro("run --force --quiet").stderr.lines().count(), 1);
}

#[test]
fn on_a_terminal_a_job_gets_a_bar_with_its_time_left() {
    let mut project = Project::new(
        r#"stages: {train: {run: 'for i in 1 2 3 4 5 6; do echo $i 9 > "$REPRO_PROGRESS_FILE"; sleep 0.2; done; gate g'}}"#,
    );
    project.set_env("TERM", "xterm");
    let screen = project.home.join("screen");
    let line = format!("stty cols 100 rows 24; '{}' run", env!("CARGO_BIN_EXE_repro"));
    let run = Running::new(project.command("script").args(["-qefc", &line]).arg(&screen));
    let shows_bar = |line: &str| line.contains(" left [=") && line.contains("6/9 train");
    eventually(|| std::fs::read_to_string(&screen).unwrap_or_default().lines().any(shows_bar));
    project.open_gate("g");
    run.wait().exits(0).says("ran train in ");
}

#[test]
fn a_longer_or_shorter_list_is_the_cause_of_an_aggregates_rerun() {
    let project = study();
    project.repro("status table --set seeds=[1,3,2]").says("(param seeds: [1,2] -> [1,3,2])");
    project.repro("status table --set seeds=[2]").says("(param seeds: [1,2] -> [2])");
}

#[test]
fn hashes_in_a_tools_answer_are_cut_short_and_outdated_jobs_share_a_line() {
    let stage = "{matrix: {n: [1, 2]}, run: 'echo ${{ n }}', tools: {t: cat version}}";
    let project = Project::new(&format!("stages: {{a: {stage}}}"));
    project.write("version", "a".repeat(64) + "+lib-1");
    project.run("");
    project.write("version", "b".repeat(64) + "+lib-1");
    let cause = "program t: aaaaaaaaaa+lib-1 -> bbbbbbbbbb+lib-1";
    project.repro("status").says(cause);
    project.repro("audit").exits(1).says(&format!("a (2 jobs), made at no commit\n    {cause}"));
    project.repro("audit --all").says("a@n=1, made").says("a@n=2, made");
}

#[test]
fn a_broken_pipe_is_explained() {
    Project::new("stages: {a: {run: yes | head -1}}").repro("run").exits(1).says("such as `head`");
}

#[test]
fn an_audit_with_nothing_to_trace_says_so() {
    let project = study();
    project.repro("audit --profile big").exits(1).says("use --profile default");
    project.edit("pipeline.yaml", "stages:", "claims: c.yaml\nstages:");
    project.write("c.yaml", "");
    project.repro("audit").exits(0).says("holds no claim");
}
