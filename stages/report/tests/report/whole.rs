//! All stages together, from results to the report.

use crate::project::{PAPER_SETTINGS, Project, STAGES, TABLE_STAGES};
use crate::synthetic::{AWKWARD, DOMAINS, METHODS, Plan};

const SMALL: Plan =
    Plan { domains: &DOMAINS, methods: &METHODS, seeds: &[10, 20], tasks: 12, windows: 3 };

fn verdicts(project: &Project) -> Vec<String> {
    project.column("claims/verdicts", &[], "verdict")
}

fn assert_no_nan(project: &Project) {
    for (name, bytes) in project.outputs().iter().filter(|(name, _)| !name.ends_with(".pdf")) {
        let mut words = str::from_utf8(bytes).unwrap().split(|c: char| !c.is_alphabetic());
        assert!(!words.any(|word| ["NaN", "inf"].contains(&word)), "{name}");
    }
}

#[test]
fn outputs_name_their_origin_keep_text_as_text_and_ignore_argument_order() {
    let methods = [&METHODS[..], &[("<new> $method", 0.5)]].concat();
    let mut project = Plan { methods: &methods, ..SMALL }.project();
    project.overrides = vec!["train.steps=300".into(), AWKWARD.into()];
    project.settings = r#"{"domains": ["deepcoder", "lambdabeam"], "model": {
        "deepcoder": {"architecture": "paper"}, "lambdabeam": {"architecture": "compact"},
        "robustfill": {"architecture": "compact"}}}"#;
    project.build(&STAGES);
    let first = project.outputs();
    assert_no_nan(&project);
    for (name, bytes) in first.iter().filter(|(name, _)| !name.ends_with(".pdf")) {
        let text = str::from_utf8(bytes).unwrap();
        assert!(text.contains("quick") && text.contains("train.steps=300"), "{name}");
    }
    let html = project.read("report/report.html");
    assert!(
        html.contains("This run is not a reproduction.") && html.contains("&lt;new&gt; $method")
    );
    assert!(html.contains("The models for LambdaBeam are compact") && !html.contains("align each"));
    assert!(!html.contains("<b>") && !html.contains("<new>"));
    let outputs = project.column("tables/example-tasks", &["robustfill", "Example"], "values");
    assert_eq!(outputs, vec![format!("'{AWKWARD}"); 4]);

    project.inputs.iter_mut().chain([&mut project.overrides]).for_each(|list| list.reverse());
    project.build(&STAGES);
    for (name, bytes) in project.outputs() {
        assert!(first[&name] == bytes, "{name} changed");
    }
}

#[test]
fn verdicts_find_planted_effects() {
    let seeds = &[10, 20, 30, 40, 50];
    let project = Plan { domains: &DOMAINS[..2], seeds, tasks: 120, ..SMALL }.project();
    project.build(&TABLE_STAGES);
    project.build(&["claims"]);
    let verdicts = verdicts(&project);
    assert_eq!(verdicts.len(), 24);
    let expected: [(&str, &[usize]); 4] = [
        ("holds", &[1, 2, 6, 7, 12, 13, 17, 23, 24]),
        ("fails", &[4, 11]),
        // These need RobustFill.
        ("inconclusive", &[5, 10]),
        ("not testable at this scale", &[3, 14, 15, 16, 18, 19, 20]),
    ];
    for (verdict, claims) in expected {
        claims.iter().for_each(|claim| assert_eq!(verdicts[claim - 1], verdict, "C{claim}"));
    }
    assert_eq!(project.column("claims/verdicts", &["C1"], "remark"), ["In direction only."]);
    let gap = project.column("t-tests/t-tests", &["solver-blind", "hidden"], "difference");
    assert_eq!(project.column("claims/claim-values", &["C1", "hidden"], "ours"), gap);
    assert_eq!(
        project.column("claims/claim-values", &["C1", "hidden"], "published"),
        ["7", "8", "6", "4"]
    );
}

#[test]
fn only_the_unmodified_paper_profile_is_a_reproduction() {
    let mut project = SMALL.project();
    let changed = project.settings;
    for (profile, overrides, settings, expected) in [
        ("paper", &[][..], PAPER_SETTINGS, true),
        ("paper", &[], changed, false),
        ("paper", &["seeds=[10, 20]".to_string()], PAPER_SETTINGS, false),
        ("study", &[], PAPER_SETTINGS, false),
    ] {
        (project.profile, project.overrides, project.settings) =
            (profile, overrides.into(), settings);
        project.build(&TABLE_STAGES);
        project.build(&["claims"]);
        assert_eq!(
            project.column("claims/verdicts", &["C1"], "reproduction"),
            [expected.to_string()]
        );
        assert_eq!(verdicts(&project).iter().any(|v| v.starts_with("not testable")), !expected);
    }
}

#[test]
fn studies_without_evidence_decide_nothing() {
    let hopeless = METHODS.map(|(method, _)| (method, 0.0));
    let one_seed = Plan { domains: &DOMAINS[2..], seeds: &[10], tasks: 1, windows: 1, ..SMALL };
    for plan in
        [Plan { methods: &hopeless, windows: 0, ..SMALL }, one_seed, Plan { domains: &[], ..SMALL }]
    {
        let project = plan.project();
        project.build(&STAGES);
        assert_no_nan(&project);
        for (claim, verdict) in (1..).zip(verdicts(&project)) {
            assert!(!["holds", "fails"].contains(&verdict.as_str()), "C{claim} {verdict}");
        }
        assert_eq!(
            project.read("t-tests/t-tests.md").contains("needs two seeds"),
            plan.seeds.len() == 1
        );
    }
}

#[test]
#[ignore = "builds and keeps a report of the paper's size, for checking layout by eye"]
fn a_report_of_full_size() {
    let mut project =
        Plan { seeds: &[10, 20, 30, 40, 50], tasks: 1000, windows: 250, ..SMALL }.project();
    project.profile = "made-up";
    project.build(&STAGES);
    assert_no_nan(&project);
    println!("kept in {}", project.root.keep().display());
}
