//! Outputs in the store and the working tree: nothing bad is served, and nothing is destroyed.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::harness::*;

#[test]
fn an_edited_output_is_reported_set_aside_and_restored() {
    let project = study();
    let table = project.read("tables/default.csv");
    let edited = table.replace("0.1", "0.9");
    write_stealthily(&project.path("tables/default.csv"), &edited);
    project.repro("status").says("restorable  table  (tables/default.csv was edited");
    project
        .repro("run")
        .exits(0)
        .says("was edited; set aside as .repro/set-aside/")
        .says("1 restored");
    assert_eq!(project.read("tables/default.csv"), table);
    assert_eq!(project.set_aside(), [edited]);
}

#[test]
fn files_in_the_way_are_set_aside() {
    let project = Project::new(STUDY);
    project.write("data.txt", "a\n");
    project.write("out", "a file where a directory belongs");
    project.write("tables/default.csv/notes", "a directory where a file belongs");
    project.repro("run").exits(0).says("out was not made by repro");
    assert_eq!(project.set_aside().len(), 2);
    project.repro("gc").exits(0).says("yours to delete");
    assert_eq!(project.set_aside().len(), 2);
}

#[test]
fn a_source_that_becomes_an_out_is_set_aside() {
    let project = study();
    project.write(
        "pipeline.yaml",
        format!("{STUDY}  data: {{run: echo z > data.txt, outs: [data.txt]}}"),
    );
    project.run("");
    assert_eq!(project.set_aside(), ["a\nb\n"]);
}

#[test]
fn a_damaged_object_is_never_served() {
    for damage in [Some(""), Some("1,0.1,X\n"), None] {
        let project = study();
        let object = project.object("1,0.1,a\n");
        damage.map_or_else(|| fs::remove_file(&object).unwrap(), |bytes| write(&object, bytes));
        project.remove("out/default/1.txt");
        assert_eq!(
            project.states(),
            ["train@seed=1: will_run", "train@seed=2: fresh", "table: may_run"]
        );
        assert_eq!(project.run(""), ["train@seed=1"]);
        assert_eq!(project.read("out/default/1.txt"), "1,0.1,a\n");
        project.repro("audit").exits(0);
    }
}

#[test]
fn a_large_damaged_object_is_caught_while_restoring() {
    let project = Project::new("stages: {a: {run: head -c 17M /dev/zero > big, outs: [big]}}");
    project.run("");
    write(&project.object(vec![0; LARGE]), vec![1; LARGE]);
    project.remove("big");
    project.repro("run").exits(0).says("its stored result is damaged").says("1 ran");
    assert!(fs::read(project.path("big")).unwrap() == vec![0; LARGE]);
}

#[test]
fn the_working_tree_repairs_the_store() {
    let project = study();
    write(&project.object("1,0.1,a\n"), "1,0.1,X\n");
    assert_eq!(project.run("--force table"), ["table"]);
    assert!(!project.read("tables/default.csv").contains('X'));
    project.repro("audit").exits(0);
}

#[test]
fn a_damaged_record_or_memo_costs_only_time() {
    let project = study();
    project.remove("locks");
    for file in [project.files(".repro/records"), project.files(".repro/memo")].concat() {
        write(&file, &fs::read(&file).unwrap()[..40]);
    }
    assert_eq!(project.run(""), WHOLE_STUDY);
    project.repro("audit").exits(0);
}

#[test]
fn either_the_lock_file_or_the_store_is_enough() {
    let project = study();
    let lock = project.read("locks/default.lock");
    project.remove("locks");
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.read("locks/default.lock"), lock);
    project.remove(".repro");
    assert_eq!(project.run(""), NOTHING);
    // Results that only the tree had are taken into the store before they are replaced.
    assert_eq!(project.run("--set train.lr=2"), WHOLE_STUDY);
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.read("locks/default.lock"), lock);
    assert_eq!(project.set_aside(), NOTHING);
}

#[test]
fn a_failed_job_caches_nothing_and_replaces_nothing() {
    let cases = [
        ("echo bad > out; exit 3", "exited with status 3"),
        ("echo bad > out; kill -9 $$", "ran out of memory"),
        ("false | cat > out", "exited with status 1"),
        ("echo $UNSET > out", "UNSET: unbound variable"),
        ("echo bad > other", "exited 0 without writing `out`"),
        ("ln -s nowhere out", "is dangling"),
        ("mkdir out; mkfifo out/pipe", "neither a plain file nor a directory"),
        ("[no-such-program]", "cannot find the program"),
    ];
    let project = Project::new("stages: {a: {run: echo good > out, outs: [out]}}");
    project.run("");
    let lock = project.read("locks/default.lock");
    for (command, message) in cases {
        project
            .write("pipeline.yaml", format!("stages:\n  a:\n    run: {command}\n    outs: [out]"));
        for _ in 0..2 {
            project.repro("run").exits(if command.starts_with('[') { 2 } else { 1 }).says(message);
        }
        assert_eq!(project.read("out"), "good\n");
        assert_eq!(project.read("locks/default.lock"), lock);
    }
    assert_eq!(project.files(".repro/records").len(), 1);
}

#[test]
fn a_directory_is_restored_exactly() {
    let project = Project::new(
        "stages: {a: {run: mkdir -p d/empty d/sub; echo 1 > d/sub/f; echo 2 > d/x; chmod +x d/x; chmod a-w d/sub, outs: [d]}}",
    );
    project.run("");
    project.remove("d/empty");
    project.remove("d/x");
    project.write("d/sub/stray", "mine");
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.files("d"), [project.path("d/sub/f"), project.path("d/x")]);
    assert!(project.path("d/empty").is_dir());
    assert_ne!(project.path("d/x").metadata().unwrap().permissions().mode() & 0o100, 0);
    assert!(project.set_aside().contains(&"mine".to_owned()));
}

#[test]
fn an_output_that_is_a_link_is_stored_as_its_target() {
    let project = Project::new(
        r#"
stages:
  a: {run: ln -s in soft; ln in hard; mkdir d; ln -s "$HOME/outside" d/far, deps: [in], outs: [soft, hard, d]}
  b: {run: cat soft hard d/far > out, deps: [soft, hard, d], outs: [out]}
"#,
    );
    write(&project.home.join("outside"), "far");
    for text in ["1", "2"] {
        project.write("in", text);
        assert_eq!(project.run(""), ["a", "b"]);
        assert_eq!(project.read("out"), format!("{text}{text}far"));
        assert_eq!(project.run(""), NOTHING);
    }
    assert!(!project.home.join("outside").metadata().unwrap().permissions().readonly());
    write(&project.home.join("outside"), "changed");
    project.repro("audit").exits(0);
}

#[test]
fn nothing_is_written_or_deleted_through_a_link() {
    let project = study();
    let precious = project.home.join("precious/2.txt");
    write(&precious, "2,0.1,a\n");
    project.remove("tables/default.csv");
    symlink(&precious, project.path("tables/default.csv")).unwrap();
    project.run("");
    assert!(!project.path("tables/default.csv").is_symlink());

    project.remove("out/default");
    symlink(precious.parent().unwrap(), project.path("out/default")).unwrap();
    project.repro("run").exits(2).says("behind the symbolic link `out/default`");
    project.edit("pipeline.yaml", "\"out/", "\"models/");
    project.repro("run").exits(0).says("left in place");
    assert_eq!(fs::read_to_string(precious).unwrap(), "2,0.1,a\n");
}

#[test]
fn an_out_that_holds_a_source_is_refused() {
    let project = Project::new(
        "stages:\n  a: {run: mkdir data, outs: [data]}\n  b: {run: cp data/raw b, deps: [data/raw], outs: [b]}",
    );
    project.write("data/raw", "irreplaceable");
    project.repro("run").exits(2).says("`data` holds `data/raw`, a source of b");
    assert_eq!(project.read("data/raw"), "irreplaceable");
}

#[test]
fn other_profiles_files_are_never_touched() {
    let project = study();
    project.run("--profile big");
    project.run("--set seeds=[1]");
    assert_eq!(project.files("out/big").len(), 3);
    assert_eq!(project.run("--profile big"), NOTHING);

    // Profiles that share paths take turns in the tree.
    project.edit("pipeline.yaml", "out/${{ profile }}/", "out/");
    project.run("--profile big");
    project.run("--set seeds=[1,2,3]");
    project.run("");
    assert!(project.has("out/3.txt"));
    assert_eq!(project.run("--profile big"), NOTHING);
    project.repro("audit").exits(0).says("another profile's");
    assert_eq!(project.set_aside(), NOTHING);
}

#[test]
fn an_out_may_turn_from_a_file_into_a_directory_and_back() {
    let project = Project::new("stages: {a: {run: echo 1 > x, outs: [x]}}");
    project.run("");
    project.write("pipeline.yaml", "stages: {a: {run: echo 2 > x/y, outs: [x/y]}}");
    project.run("a");
    assert_eq!(project.read("x/y"), "2\n");
    project.write("pipeline.yaml", "stages: {b: {run: echo 1 > x, outs: [x]}}");
    assert_eq!(project.run(""), NOTHING);
    assert_eq!(project.read("x"), "1\n");
    assert_eq!(project.set_aside(), NOTHING);
}

#[test]
fn the_store_may_be_on_another_file_system() {
    let Ok(elsewhere) = tempfile::tempdir_in("/dev/shm") else { return };
    let project = Project::new(STUDY);
    symlink(elsewhere.path(), project.path(".repro")).unwrap();
    project.write("data.txt", "a\n");
    project.run("");
    project.write("tables/default.csv", "mine");
    project.repro("run --set train.lr=2").exits(0).says("tables/default.csv.set-aside-");
    assert_eq!(project.run(""), NOTHING);
    project.repro("audit").exits(0);
}

#[test]
fn a_huge_output_is_taken_in_whole_with_little_memory() {
    let project =
        Project::new("stages: {a: {run: truncate -s 260M big; echo end >> big, outs: [big]}}");
    let limited = format!("ulimit -d 100000; exec '{}' run", env!("CARGO_BIN_EXE_repro"));
    Running::new(project.command("bash").args(["-c", &limited])).wait().exits(0);
    project.repro("audit").exits(0).says("intact: yes");
}
