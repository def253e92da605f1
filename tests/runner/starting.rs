//! `init`, and what helps in an editor or a shell.

use crate::harness::*;

#[test]
fn the_minimal_project_runs_and_audits() {
    let project = Project::new("");
    project.repro("init --minimal a/b").exits(0);
    assert_eq!(project.run("-C a/b").len(), 3);
    project.repro("-C a/b audit long-words").exits(0).says("words = 3");
    assert_eq!(project.read("a/b/pipeline.schema.json"), project.repro("schema").stdout);
}

#[test]
fn init_replaces_nothing_and_can_be_repeated() {
    let project = Project::new("mine");
    project.repro("init").exits(2).says("it would replace pipeline.yaml");
    assert_eq!(project.files("."), [project.path("pipeline.yaml")]);
    project.remove("pipeline.yaml");
    project.repro("init").exits(0);
    project.remove("paper/claims.yaml");
    project.repro("init").exits(0);
    assert!(project.has("paper/claims.yaml"));
    project.repro("graph").exits(0).says("train-decomp");
}

#[test]
fn bash_completes_commands_and_flags() {
    let project = Project::new("");
    project.write("completions", project.repro("completions bash").exits(0).stdout);
    let script = "source completions; COMP_WORDS=(repro run --exe); COMP_CWORD=2; _repro repro --exe run; echo $COMPREPLY";
    let completed = Running::new(project.command("bash").args(["-c", script])).wait();
    assert_eq!(completed.stdout, "--executor\n");
}
