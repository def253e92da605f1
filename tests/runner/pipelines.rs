//! The language of pipeline.yaml: what it means, and how it is refused.

use crate::harness::*;

#[test]
fn a_bad_pipeline_exits_2_with_the_place_and_the_fix() {
    // Each case is the body of a second stage, from line 5.
    let cases: &[(&str, &[&str])] = &[
        (
            "run: x\n    dep: [y]",
            &["pipeline.yaml:6: stages.b.dep: unknown key `dep`", "did you mean `deps`?"],
        ),
        ("run: x\n    run: y", &["pipeline.yaml:6:", "duplicate key `run`"]),
        ("outs: [y]", &["pipeline.yaml:4: stages.b: the stage has no `run`"]),
        ("run: echo ${{ sedes }}", &["pipeline.yaml:5: stages.b.run:", "did you mean `seeds`?"]),
        ("run: echo ${{ 1 if true else typo }}", &["unknown name `typo`"]),
        ("run: echo ${{ train.rl }}", &["unknown key `rl`", "did you mean `lr`?"]),
        ("run: echo ${{ 'x' ~ train.rl }}", &["unknown key `rl`"]),
        ("run: echo ${{ train.rl == 1 }}", &["unknown key `rl`"]),
        ("run: echo ${{ dict(a=train.rl) }}", &["unknown key `rl`"]),
        ("run: echo ${{ [train.rl] | join(',') }}", &["unknown key `rl`"]),
        ("run: echo ${{ seeds[5] }}", &["undefined"]),
        ("run: echo ${{ 1 + }}", &["syntax error"]),
        ("run: echo ${{ 1", &["no closing `}}`"]),
        ("run: echo ${{ outs('aa') }}", &["unknown stage `aa`", "did you mean `a`?"]),
        ("run: echo ${{ outs('a', sed=1) }}", &["unknown axis `sed`", "did you mean `seed`?"]),
        ("run: echo ${{ outs('a', seed=3) }}", &["no job of `a` has seed=3"]),
        ("run: echo\n    outs: [\"${{ outs('b')[0] }}.x\"]", &["defined by themselves"]),
        ("run: echo\n    outs: [out/${{ 1 }}]", &["pipeline.yaml:6:", "put quotes around"]),
        (
            "run: echo\n    deps: [inptu.txt]",
            &["pipeline.yaml:6: stages.b.deps:", "did you mean `input.txt`?"],
        ),
        ("run: echo\n    deps: ['*.txt']", &["deps are not patterns"]),
        ("run: echo\n    outs: [../x]", &["`../x` leaves the project"]),
        ("run: echo\n    deps: [/x]", &["`/x` leaves the project"]),
        ("run: echo\n    outs: [.]", &["does not name a file"]),
        ("run: echo\n    outs: [out]", &["overlaps `out` of b"]),
        (
            "run: echo\n    outs: [x]\n    matrix: {n: [1, 2]}",
            &["put every axis of the matrix in the path"],
        ),
        ("run: echo\n    outs: [pipeline.yaml]", &["would overwrite"]),
        ("run: echo\n    outs: [.git/hooks/x]", &["would overwrite"]),
        ("run: echo\n    outs: [d]\n    deps: [d/x]", &["overlaps a dep of b itself"]),
        (
            "run: echo\n    outs: [x]\n    deps: [y]\n  c: {run: echo, outs: [y], deps: [x]}",
            &["cycle: b needs `y` from c, c needs `x` from b"],
        ),
        ("run: echo\n    matrix: {n: [1, 1]}", &["holds `1` twice"]),
        ("run: echo\n    matrix: {n: 3}", &["stages.b.matrix.n: expected a list or a map"]),
        ("run: echo\n    resources: {gpu: 1}", &["did you mean `gpus`?"]),
        ("run: echo\n    resources: {gpus: 1.5}", &["a whole number of GPUs"]),
        ("run: echo\n    resources: {cpus: 0}", &["a whole number from 1"]),
        ("run: echo\n    timeout: soon", &["a time such as"]),
        ("run: echo\n    env: {CUDA_VISIBLE_DEVICES: 0}", &["ask for devices"]),
        (
            "run: echo\n    tools: {t: [missing, version]}",
            &["stages.b.tools: cannot find the program `missing`"],
        ),
        ("run: echo\n    tools: {t: echo oops >&2; false}", &["failed", "oops"]),
        ("run: echo `cat ${{ 'a b' }}`", &["would not stay data"]),
        ("run: echo $(( ${{ 'x[$(id)]' }} ))", &["takes whole numbers"]),
        ("run: echo \"$(case a in a) echo ${{ '$(id)' }};; esac)\"", &["would not stay data"]),
        ("run: \"cat <<E\\n${{ 'E' }}\\nid\\nE\"", &["would not stay data"]),
    ];
    let project = Project::new("");
    project.write("input.txt", "");
    for (stage, expected) in cases {
        let head = "params: {seeds: [1], train: {lr: 1}}\nstages:\n  a: {matrix: {seed: [1]}, run: mark a; touch out/1, outs: [out/1]}";
        project.write("pipeline.yaml", format!("{head}\n  b:\n    {stage}\n"));
        let output = project.repro("run");
        assert_eq!(output.code, 2, "{stage}\n{}", output.stderr);
        expected.iter().fold(output, |output, text| output.says(text));
    }
    assert_eq!(project.marks(), NOTHING);
}

#[test]
fn bad_files_are_refused_with_their_cause() {
    let huge =
        "stages: {a: {run: echo, matrix: {x: '${{ range(1000) }}', y: '${{ range(1000) }}'}}}";
    let doubling: String =
        (1..60).map(|n| format!("v{n}: '${{{{ [v{0}, v{0}] }}}}', ", n - 1)).collect();
    let cases = [
        (Vec::new(), "there are no stages"),
        (b"stage: {}".to_vec(), "did you mean `stages`?"),
        (b"- a".to_vec(), "expected a map with"),
        (b"stages:\n\ta: 1".to_vec(), "indent with spaces"),
        ("params:\u{a0}{}\nstages: {}".into(), "no-break space"),
        (b"\xff\xfes\0".to_vec(), "save it as UTF-8"),
        (
            b"params: {seeds: 1}\nprofiles: {p: {seed: 2}}\nstages: {a: {run: x}}".to_vec(),
            "did you mean `seeds`?",
        ),
        (
            b"params: {t: {steps: 1}}\nprofiles: {default: {t: {step: 2}}}\nstages: {a: {run: x}}"
                .to_vec(),
            "profiles.default.t.step: unknown key `step`\nhint: did you mean `steps`?",
        ),
        (b"profiles: {../p: {}}\nstages: {a: {run: x}}".to_vec(), "cannot name a profile"),
        (b"params: {x: .nan}".to_vec(), "must be finite"),
        (vec![b'#'; 3 << 20], "limit of 2 MiB"),
        (vec![b'['; 100_000], "limit of 64 levels"),
        (huge.into(), "limit of 200000 jobs"),
        (
            format!("stages: {{a: {{run: echo, vars: {{v0: {}, {doubling}}}}}}}", "x".repeat(999))
                .into(),
            "limit of 32 MiB",
        ),
        (
            format!("stages: {{a: {{run: 'echo ${{{{ 1{} }}}}'}}}}", "+1".repeat(50_000)).into(),
            "limit of 4096 bytes",
        ),
    ];
    let project = Project::new("");
    for (text, expected) in cases {
        project.write("pipeline.yaml", text);
        project.repro("status").exits(2).says("pipeline.yaml").says(expected);
    }
}

/// The words that `run` hands to a program, one in each pair of brackets.
fn words(params: &str, run: &str) -> String {
    let project = Project::new(&format!("params: {params}\nstages:\n  a:\n    run: {run}\n"));
    project.install("show", "#!/bin/sh\nfor word; do printf '[%s]' \"$word\"; done");
    project.run("");
    project.repro("logs a").exits(0).stdout
}

#[test]
fn expressions_keep_their_types() {
    let params = "{lr: 2e-4, no: no, n: 3, list: [a, b c], none_: [], m: {z: 1, a: [true, null]}, by: {10: x}}";
    let cases = [
        ("${{ lr }} ${{ no }} ${{ n + 1 }} ${{ n / 2 }}", "[0.0002][no][4][1.5]"),
        ("${{ list }} ${{ none_ }} ${{ '' }}", "[a][b c][]"),
        (
            "${{ m }} ${{ dict(lr=lr, no=no) }}",
            r#"[{"a":[true,null],"z":1}][{"lr":0.0002,"no":"no"}]"#,
        ),
        (
            "${{ list[-1] ~ n }} ${{ 'a' in list }} ${{ m.q is defined }} ${{ by[10] }}",
            "[b c3][true][false][x]",
        ),
        ("${{ 1 if n > 5 else list | length }} ${{ profile }} ${{ overrides }}", "[2][default]"),
        (
            "${{ (m.a)[:1][0] }} ${{ 2 * -n * by|length }} ${{ 'a' is in list[:1] }} ${{ 'é'~n }}",
            "[true][-6][true][é3]",
        ),
        (
            "${{ m | items | rejectattr('0', 'eq', 'a') | map('first') }} ${{ range(n)[1:] * 2 }}",
            "[z][1][2][1][2]",
        ),
        (
            "${{ [m] | map(attribute='z') }} ${{ 'a,b' | split(',') | reverse | zip(list) | last }}",
            "[1][a][b c]",
        ),
        ("${{ '%03d' | format(n) }} ${{ m.q | default(n) }} ${{ 1 < n <= n }}", "[003][3][true]"),
        ("${{ '${{' }} ${{ {'a':{'b':'}}'}} }}", r#"[${{][{"a":{"b":"}}"}}]"#),
    ];
    for (arguments, expected) in cases {
        assert_eq!(words(params, &format!("show {arguments}")), expected);
    }
    let argv = r#"[show, "${{ list }}", "${{ none_ }}", "-n=${{ n }}", {k: "${{ n }}"}, $HOME]"#;
    assert_eq!(words(params, argv), r#"[a][b c][-n=3][{"k":3}][$HOME]"#);
}

#[test]
fn a_value_stays_data_wherever_it_stands() {
    let value = "it's \"$(mark a)\" `mark b`; \\ $HOME * !x\nnext ' line";
    let params = serde_json::json!({ "v": value, "n": 2 }).to_string();
    let cases = [
        ("show ${{ v }}", "[V]"),
        ("show a/${{ v }}.bin", "[a/V.bin]"),
        ("show 'a ${{ v }} b'", "[a V b]"),
        ("show \"a '${{ v }}' b\"", "[a 'V' b]"),
        ("show \"$(show ${{ v }} \"${{ v }}\")\"", "[[V][V]]"),
        ("x=${{ v }}; show \"$x${{ n }}\" $((${{ n }} + 1))", "[V2][3]"),
        ("# it's ${{ v }}\nshow \\' ${{ v }}", "['][V]"),
        ("cat <<E\nit's ${{ v }}\nE\nshow ${{ v }}", "it's V\n[V]"),
        ("cat <<'E'\n\"${{ v }}\nE\nshow ${{ v }}", "\"V\n[V]"),
        ("cat <<< ${{ v }}; show \"${x:-'}'}\" > /dev/null", "V\n"),
        ("show ${{ n }}>&1", "[2]"),
    ];
    for (script, expected) in cases {
        let run = serde_json::Value::from(script).to_string();
        assert_eq!(words(&params, &run), expected.replace('V', value), "{script}");
    }
}

#[test]
fn an_override_of_text_is_literal() {
    let project =
        Project::new("params: {v: x}\nstages: {a: {run: 'printf %s ${{ v }} > out', outs: [out]}}");
    for value in ["a: b", "it's #1", "[x]", "1.10", "$(mark a)\nb", ""] {
        project.start_with(&["run", "--set", &format!("v={value}")]).wait().exits(0);
        assert_eq!(project.read("out"), value);
        project.repro("audit").exits(0);
    }
}

#[test]
fn matrices_vars_and_outs_work_in_any_order() {
    let project = Project::new(
        r#"
default_profile: quick
x-shared: &shared {run: "echo ${{ config }} > ${{ out }}", outs: [wrong]}
params:
  sizes: {small: [1], large: [2, 3]}
stages:
  gather:
    vars: {inputs: "${{ outs('fit', kind='large') + outs('fit', n=[1]) + outs('never') }}"}
    run: cat ${{ inputs }} > ${{ outs('gather') }}
    deps: ["${{ inputs }}"]
    outs: ["${{ outs('fit')[0] }}.all"]
  fit:
    outs: ["${{ out }}"]
    <<: *shared
    matrix: {kind: "${{ sizes }}", n: "${{ sizes[kind] }}"}
    vars:
      out: ${{ profile }}/${{ kind }}-${{ n }}
      config: {n: "${{ n }}", set: "${{ overrides }}"}
  never: {matrix: {n: []}, run: exit 1, outs: [never]}
  chain:
    matrix: {n: [0, 1]}
    run: touch c${{ n }}
    deps: ${{ outs('chain', n=n - 1) if n else [] }}
    outs: c${{ n }}
"#,
    );
    let fits = ["fit@kind=large,n=2", "fit@kind=large,n=3", "fit@kind=small,n=1", "gather"];
    assert_eq!(project.run("gather"), fits);
    let line = |n| format!("{{\"n\":{n},\"set\":[]}}\n");
    assert_eq!(project.read("quick/large-2.all"), [2, 3, 1].map(line).concat());
    assert_eq!(
        project.run("--profile quick chain@n=1 fit@n=3,kind=large"),
        ["chain@n=0", "chain@n=1"]
    );
    project.run("--set sizes.small=[1] --set sizes.large=[4]");
    assert!(project.read("quick/small-1").contains(r#"["sizes.large=[4]","sizes.small=[1]"]"#));
}

#[test]
fn a_script_may_be_longer_than_one_argument() {
    assert_eq!(words("{}", "printf %s ${{ ['x' * 999] * 200 }} | wc -c"), "199800\n");
}

#[test]
fn a_profile_may_add_keys_to_a_map() {
    let params =
        "{t: {beta1: 1, gpu: 1}}\nprofiles: {default: {t: {beta2: 2, gpu: 1, gru: 3, new: 4}}}";
    assert_eq!(words(params, "show ${{ t | length }}"), "[5]");
}
