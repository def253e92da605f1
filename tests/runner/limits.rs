//! Small files that ask for endless work are refused, within limits on memory and CPU time.

use crate::harness::*;

/// The kernel's limits only turn a runaway into a failed test.
fn refuse(project: &Project, arguments: &str) -> Output {
    let script = format!("ulimit -v 1500000 -t 60; exec \"$0\" {arguments}");
    Running::new(project.command("bash").args(["-c", &script, env!("CARGO_BIN_EXE_repro")])).wait()
}

#[test]
fn an_expression_cannot_grow_past_the_limit_on_the_way_to_a_small_value() {
    let cases = [
        "'%9999999999d' | format(1)",
        "[1] | slice(9999999999) | length",
        "('x' * 99999) | replace('x', 'y' * 99999) | length",
        "('x' * 99999999) | length",
        "([range(99999)] * 99999) | string | length",
        "(99999 * [range(99999)]) ~ ''",
        "[range(99999)] * 99999 == [range(99999)] * 99999",
        "2 in [1] * 99999999",
        "([1] * 99999999)[99999998:]",
        "[1] | batch(9999, [1] | batch(9999, 1)) | string | length",
        "range(99999) | select('in', range(-99999, 0)) | length",
        "[range(9999)] | map('map', 'replace', range(9999), '') | length",
    ];
    let project = Project::new("");
    for case in cases {
        project.write("pipeline.yaml", format!("stages:\n  a:\n    run: echo ${{{{ {case} }}}}"));
        refuse(&project, "status").exits(2).says("pipeline.yaml:3:").says("limit of 32 MiB");
    }
}

#[test]
fn work_adds_up_over_jobs_vars_and_aliases() {
    let repeat =
        |count, item: &dyn Fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let stage = |body: String| format!("stages: {{a: {{run: echo, {body}}}}}");
    let large = "\"${{ ('x' * 5000000) | length }}\"";
    let long_key = "k".repeat(1000);
    let cases = [
        (
            stage(format!("matrix: {{n: '${{{{ range(9999) }}}}'}}, vars: {{v: {large}}}")),
            "of work",
        ),
        (stage(format!("vars: {{{}}}", repeat(200, &|n| format!("v{n}: {large}")))), "of work"),
        (stage(format!("vars: {{{}}}", repeat(999, &|n| format!("v{n}: 1")))), "256 axes and vars"),
        (
            stage(format!(
                "vars: {{v: [&e '${{{{ \"{}\" }}}}', {}]}}",
                "x".repeat(4000),
                repeat(5000, &|_| "*e".into())
            )),
            "of work",
        ),
        (
            format!("params: {{{long_key}: {{{}}}}}\n", repeat(40_000, &|n| format!("{n}: 1")))
                + &stage(String::new()),
            "dotted names are over the limit",
        ),
    ];
    let project = Project::new("");
    for (text, expected) in cases {
        project.write("pipeline.yaml", text);
        refuse(&project, "status").exits(2).says("pipeline.yaml:1:").says(expected);
    }
}

#[test]
fn claims_cannot_cite_cells_without_end() {
    let project =
        Project::new("claims: c.yaml\nstages: {a: {run: seq 0 99999 > t.csv, outs: [t.csv]}}");
    let evidence = "*e, ".repeat(5000);
    let claim = format!(
        "- {{id: C, text: t, evidence: [&e {{file: t.csv, row: {{}}, column: 0}}, {evidence}]}}"
    );
    project.write("c.yaml", claim);
    project.run("");
    refuse(&project, "audit").exits(1).says("finding the cited cells is over the limit");
}
