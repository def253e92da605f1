//! The commands that people run by hand.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::common::{refusal, sad, succeed};

const SORTED: &str = r#"{"index": 4, "inputs": ["x0 = [ 3 1 2 ]", "x0 = [ 9 4 ]"], "outputs": ["[ 1 2 3 ]", "[ 4 9 ]"]"#;

fn with_tasks(text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tasks.jsonl"), text).unwrap();
    folder
}

fn output(words: &str, tasks: &str) -> String {
    succeed(sad(with_tasks(tasks).path(), words).arg("tasks.jsonl"))
}

#[test]
fn an_archive_depends_only_on_paths_and_contents_and_overwrites_no_input() {
    let folder = tempfile::tempdir().unwrap();
    let here = folder.path();
    std::fs::create_dir(here.join("d")).unwrap();
    ["d/a", "d/b"].iter().for_each(|name| std::fs::write(here.join(name), name).unwrap());
    succeed(&mut sad(here, "archive --out first.tar.zst d"));
    succeed(Command::new("chmod").arg("+x").arg(here.join("d/a")));
    succeed(&mut sad(here, "archive --out d/second.tar.zst ./d/b d"));
    let read = |name| std::fs::read(here.join(name)).unwrap();
    assert_eq!(read("first.tar.zst"), read("d/second.tar.zst"));

    for (words, cause) in [
        ("--out d/a d/b", "must end in .tar.zst"),
        ("--out d/second.tar.zst d", "is among the files"),
        ("--out x.tar.zst ../d", "must be a relative path"),
        ("--out x.tar.zst d/c", "cannot read ./d/c"),
    ] {
        assert!(refusal(&mut sad(here, &format!("archive {words}"))).contains(cause), "{words}");
    }
    assert_eq!(read("d/a"), b"d/a");
}

#[test]
fn exec_prints_null_where_a_program_fails() {
    let task = r#"{"index": 0, "inputs": ["x0 = [ 3 ]", "x0 = [ ]"], "program": "x0 = INPUT | x1 = Head x0"}"#;
    assert_eq!(output("exec --domain deepcoder", task), "{\"index\":0,\"outputs\":[\"3\",null]}\n");
}

#[test]
fn enumerate_counts_the_values_of_each_length() {
    // The counts are those of ExeDec's enumerator.
    let task = r#"{"index": 0, "inputs": ["x0 = [ 5 8 1 ]", "x0 = [ 2 ]", "x0 = [ 5 2 ]"]}"#;
    let counts = output("enumerate --domain deepcoder --max-length 2", task);
    assert_eq!(counts, "{\"index\":0,\"all\":[27,274],\"distinct\":[21,235]}\n");
}

#[test]
fn solving_by_enumeration_needs_no_models_and_never_reads_the_program() {
    let tasks = format!("{SORTED}, \"program\": 7}}\n");
    for domain in ["deepcoder", "lambdabeam"] {
        let solved = output(&format!("solve --domain {domain} --method enumerate"), &tasks);
        assert_eq!(solved, "{\"index\":4,\"program\":\"x0 = INPUT | x1 = Sort x0\"}\n");
    }
    let unsolved = output("solve --domain deepcoder --method enumerate --budget 1", &tasks);
    assert_eq!(unsolved, "{\"index\":4,\"program\":null}\n");

    let strings = r#"{"index": 0, "inputs": ["ab cd", "x yz"], "outputs": ["AB CD", "X YZ"]}"#;
    // Ids 8 and 111 are ToCase and ALL_CAPS.
    assert_eq!(
        output("solve --domain robustfill --method enumerate", strings),
        "{\"index\":0,\"program\":\"8 111\"}\n"
    );
}

#[test]
fn mistakes_are_named() {
    let good = format!("{SORTED}}}\n");
    let bad = format!("{good}{}\n", good.replace("4,", "5,").replace("9 4", "99 4"));
    for (words, tasks, cause) in [
        ("solve --domain deepcoder --method enumerate", &bad, "tasks.jsonl:2"),
        (
            "solve --domain deepcoder --method enumerate",
            &bad,
            "`99` is not an integer from -50 to 50",
        ),
        ("solve --method sad", &good, "no models for deepcoder"),
        ("solve --example 1->1", &good, "cannot be used with"),
        ("exec --domain deepcoder", &good, "program"),
        ("exec --domain lists", &good, "deepcoder, lambdabeam, robustfill"),
    ] {
        let message = refusal(sad(with_tasks(tasks).path(), words).arg("tasks.jsonl"));
        assert!(message.contains(cause), "{message}");
    }
}

/// The exit status, and stdout followed by stderr.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

fn solve(folder: &Path, words: &str, examples: &[&str]) -> (i32, String) {
    let examples = examples.iter().flat_map(|example| ["--example", example]);
    outcome(sad(folder, &format!("solve {words}")).args(examples))
}

fn enumerated(domain: &str, examples: &[&str]) -> (i32, String) {
    solve(Path::new("/"), &format!("--domain {domain} --method enumerate"), examples)
}

#[test]
fn examples_give_a_table_of_each_steps_values() {
    let lists = "\
step               example 1   example 2
x0 = INPUT         [ 3 1 2 ]   [ 5 -4 ]
x1 = Map (*2) x0   [ 6 2 4 ]   [ 10 -8 ]
x2 = Sort x1       [ 2 4 6 ]   [ -8 10 ]
";
    let examples = ["[3,1,2] -> [2,4,6]", "[5,-4] -> [-8,10]"];
    assert_eq!(solve(Path::new("/"), "--method enumerate", &examples), (0, lists.into()));

    let strings = r#"step               example 1   example 2
input              " ab cd"    "\"x\" y "
ToCase(ALL_CAPS)   " AB CD"    "\"X\" Y "
output             " AB CD"    "\"X\" Y "
"#;
    let examples = [r#"" ab cd" -> " AB CD""#, r#""\"x\" y "→"\"X\" Y ""#];
    assert_eq!(enumerated("robustfill", &examples), (0, strings.into()));
}

#[test]
fn other_ways_of_typing_an_example_read_the_same() {
    let lists = [
        "-3, [1,2] -> [-2,-1]",
        "-3,[1,2]->[-2,-1]",
        " -3 [ 1 2 ]  -->  [ -2 -1 ]\r\n",
        "(−3,\u{a0}[1, 2]) → [−2, −1]",
        "-3 | [1 2] => [-2 -1]",
        "x4 = -3 | x1 = [ 1 2 ] ↦ [ -2 -1 ]",
    ];
    let strings = [r#"a "b" c -> A "B" C"#, r#"  "a \"b\" c"⇒"A \"B\" C" "#];
    let quote_first = [r#""a" b -> "A" B"#, r#""\"a\" b" -> "\"A\" B""#];
    let ints = ["-3 -> -6", "-3->-6", "x0=-3-->-6"];
    for (domain, spellings, row) in [
        ("lambdabeam", &lists[..], "x0 = INPUT -3 x1 = INPUT [ 1 2 ]"),
        ("lambdabeam", &ints, "x0 = INPUT -3 x1 = Add x0 x0 -6"),
        ("robustfill", &strings, r#"input "a \"b\" c""#),
        ("robustfill", &quote_first, r#"input "\"a\" b""#),
    ] {
        let (status, table) = enumerated(domain, &spellings[..1]);
        assert!(table.split_whitespace().collect::<Vec<_>>().join(" ").contains(row), "{table}");
        for spelling in spellings {
            assert_eq!((status, enumerated(domain, &[spelling])), (0, (0, table.clone())));
        }
    }
}

#[test]
fn a_bad_example_is_named_with_its_cause() {
    for (domain, bad, cause) in [
        ("deepcoder", "[1] [2]", "expected `INPUT -> OUTPUT`"),
        ("deepcoder", "[2] -> [2] -> [3]", "more than one arrow"),
        ("deepcoder", "-> [2]", "the input: it has 0 values"),
        ("deepcoder", "[2] ->", "the output is missing"),
        ("deepcoder", "[99] -> [2]", "the input: `99` is not an integer from -50 to 50"),
        ("deepcoder", "[2 -> [2]", "does not end with `]`"),
        ("deepcoder", "[2] -> [1,2,3,4,5,6]", "the output: a list has 6 elements"),
        ("deepcoder", "1 2 3 4 5 6 7 8 9 10 -> 1", "it has 10 values; a program takes 1 to 9"),
        ("deepcoder", "2, [2] -> [2]", "does not have the same names and types"),
        ("deepcoder", "[2] -> 2", "the output has type int, but example 1's has type list"),
        ("deepcoder", "[1] -> [2]", "example 1 has the same input and another output"),
        ("deepcoder", "5 -> 25", "add `--domain lambdabeam`"),
        ("deepcoder", "Ada -> A", "add `--domain robustfill`"),
        ("robustfill", r#""a->b" -> b"#, "the input: character 2 is '-'"),
        ("robustfill", r#"a -> "→""#, "the output: character 1 is '→'"),
        ("robustfill", "a ->", "an empty string is \"\""),
    ] {
        let (status, message) = enumerated(domain, &["[1] -> [1]", bad]);
        assert!(message.starts_with(&format!("error: example 2, `{bad}`: ")), "{message}");
        assert!(status == 2 && message.contains(cause), "{status}: {message}");
    }
}

#[test]
fn finding_nothing_is_a_failure_but_not_a_mistake() {
    let words = "--method enumerate --budget 5";
    let (status, message) = solve(Path::new("/"), words, &["[3,1,2] -> [2,4,6]"]);
    assert!(message.contains("found no deepcoder program within 5 statements"), "{message}");
    assert_eq!(status, 1);
}

#[test]
fn the_hints_for_missing_models_get_them() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    let attempt = || solve(project, "--domain robustfill --profile smoke", &["ab cd -> AB CD"]);
    let follow_hint = || {
        let (status, message) = attempt();
        assert!(status == 2 && message.contains("`--method enumerate`"), "{message}");
        let words = message.split('`').find_map(|part| part.strip_prefix("repro run ")).unwrap();
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("\"$0\" run {words}"), env!("CARGO_BIN_EXE_repro")]);
        succeed(shell.current_dir(project));
        (words.to_owned(), attempt())
    };
    assert!(attempt().1.contains("`repro init`"));
    let pipeline = concat!(env!("CARGO_MANIFEST_DIR"), "/pipeline.yaml");
    std::fs::copy(pipeline, project.join("pipeline.yaml")).unwrap();

    // Models this small may or may not find the program, but they must get to search.
    let (_, searched) = follow_hint();
    let (status, text) = &searched;
    assert!(text.starts_with(["step", "error: found no"][*status as usize]), "{text}");

    let models = "artifacts/smoke/robustfill/seed-10";
    std::fs::remove_dir_all(project.join(models)).unwrap();
    let words = format!("{models}/decomposers/sad {models}/synthesizers/joint --profile smoke");
    assert_eq!(follow_hint(), (words, searched));
}

#[test]
fn completions_know_the_commands_and_their_options() {
    let script = succeed(&mut sad(Path::new("/"), "completions bash"));
    let ask = "COMP_WORDS=(sad solve --ex); COMP_CWORD=2; _sad sad --ex solve; echo $COMPREPLY";
    let answer = succeed(Command::new("bash").arg("-c").arg(format!("{script}\n{ask}")));
    assert_eq!(answer, "--example\n");
}

/// A folder that holds one shared library, compiled from C.
fn library(name: &str, source: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("source.c"), source).unwrap();
    let words = ["-shared", "-fPIC", "source.c", "-o", name];
    succeed(Command::new("cc").current_dir(&folder).args(words));
    folder
}

/// Runs `sad` as if its libtorch were 2.11.`patch`, in a folder with no other library.
fn with_libtorch(patch: u8, words: &str) -> (i32, String) {
    let source = format!(
        "long aoti_torch_abi_version() {{ return 2L << 56 | 11L << 48 | {patch}L << 40; }}"
    );
    let folder = library("libtorch_cpu.so", &source);
    outcome(sad(Path::new("/"), words).env("LD_PRELOAD", folder.path().join("libtorch_cpu.so")))
}

#[test]
fn the_doctor_names_the_libtorch_that_is_loaded() {
    let report = succeed(&mut sad(Path::new("/"), "doctor"));
    let file = Path::new(env!("LIBTORCH")).join("lib/libtorch_cpu.so").canonicalize().unwrap();
    let expected =
        format!("libtorch  {}\n          version 2.11.0\ncpu       works", file.display());
    assert!(report.contains(&expected), "{report}");

    let (status, report) = with_libtorch(0, "doctor --device cuda");
    assert!(status == 1 && report.contains("this libtorch is for the CPU alone"), "{report}");
}

#[test]
fn another_libtorch_than_the_fingerprints_is_refused() {
    for words in ["doctor", "fingerprint train deepcoder", "solve --example [1]->1"] {
        let (status, message) = with_libtorch(1, words);
        let expected = "libtorch_cpu.so is libtorch 2.11.1, but `sad` was built against 2.11.0";
        assert!(status != 0 && message.contains(expected), "{message}");
    }
}

#[test]
fn the_doctor_says_what_is_wrong_with_the_driver() {
    const DRIVER: &str = r#"
        int cuDriverGetVersion(int *version) { *version = VERSION; return 0; }
        int cuInit(unsigned flags) { return START; }
        int cuDeviceGetCount(int *count) { *count = 2; return 0; }
        int cuDeviceGet(int *gpu, int index) { *gpu = index; return 0; }
        int cuDeviceGetName(char *name, int size, int gpu) { name[0] = 'A' + gpu; return 0; }
        int cuDeviceTotalMem_v2(long *bytes, int gpu) { *bytes = 80L << 30; return 0; }
        int cuGetErrorString(int code, char **text) { *text = "mismatch"; return 0; }
    "#;
    for (version, start, visible, found, wrong) in [
        (11040, 0, None, "too old: it supports CUDA 11.4, and this libtorch needs", "no GPU"),
        (13000, 0, None, "gpu 0     A, 80 GiB\ngpu 1     B, 80 GiB", "too old"),
        (13000, 100, None, "the driver finds no GPU", "CUDA_VISIBLE_DEVICES"),
        (13000, 100, Some(""), "CUDA_VISIBLE_DEVICES is \"\"", "the driver finds no GPU"),
        (13000, 100, Some("7"), "CUDA_VISIBLE_DEVICES is \"7\"", "the driver finds no GPU"),
        (13000, 803, Some("0"), "does not start: mismatch (error 803)", "CUDA_VISIBLE_DEVICES"),
    ] {
        let source = format!("#define VERSION {version}\n#define START {start}\n{DRIVER}");
        let folder = library("libcuda.so.1", &source);
        let mut doctor = sad(Path::new("/"), "doctor");
        doctor.env_clear().env("LD_LIBRARY_PATH", folder.path());
        // This keeps libtorch itself from calling on a driver that is only a sketch.
        doctor.env("NVIDIA_TF32_OVERRIDE", "1");
        let report = succeed(doctor.envs(visible.map(|list| ("CUDA_VISIBLE_DEVICES", list))));
        assert!(report.contains("NVIDIA_TF32_OVERRIDE is set"), "{report}");
        assert!(report.contains(found) && !report.contains(wrong), "{report}");
    }
}
