//! The stage from its arguments to its files.

use std::collections::BTreeSet;

use sad_dataset::Dataset;
use sad_domain::{Domain, Record};
use sad_generate::{Args, Part, run};
use sad_lists::{DeepCoder, State};
use sad_lists_symbolic::DeepCoderSearch;
use sad_results::{DESCRIPTION_FILE, Description, TEST_FILE};
use sad_taskfile::{read_tasks, show_task};
use tempfile::TempDir;

fn args(folder: &TempDir, part: Part, size: &str, sampling: &str) -> Args {
    Args {
        part,
        split: (part == Part::Test).then(|| "in-distribution".into()),
        seed: 0,
        config: format!(r#"{{{size}, "sampling": {{{sampling}}}}}"#),
        out: folder.path().join("out"),
    }
}

fn records(part: Part, size: u64) -> Vec<Record<DeepCoder>> {
    let (folder, size) = (TempDir::new().unwrap(), format!(r#""records": {size}"#));
    let args = args(&folder, part, &size, r#""lengths": [1, 2], "per_search": 8"#);
    run::<DeepCoderSearch>(&args).unwrap();
    let dataset = Dataset::open(&args.out).unwrap();
    (0..dataset.len()).map(|index| dataset.record(index).unwrap()).collect()
}

#[test]
fn a_test_set_has_exactly_its_tasks_mixed_over_lengths() {
    let folder = TempDir::new().unwrap();
    let args =
        args(&folder, Part::Test, r#""tasks": 23"#, r#""lengths": [1, 4], "per_search": 10"#);
    run::<DeepCoderSearch>(&args).unwrap();

    let tasks = read_tasks::<DeepCoder>(&args.out.join(TEST_FILE)).unwrap();
    assert!(tasks.iter().map(|(index, _)| *index).eq(0..23));
    let lengths: Vec<_> = tasks.iter().map(|(_, task)| task.program.len()).collect();
    assert_eq!(lengths[..10], [3, 4, 1, 2, 3, 4, 1, 2, 3, 4]);
    for (_, task) in &tasks {
        assert_eq!((task.examples.len(), task.hidden.is_some()), (3, true));
        let inputs: Vec<_> = task.examples.iter().map(|example| example.state).collect();
        assert_eq!(Part::of::<DeepCoder>(&inputs), Part::Test);
    }

    let bytes = std::fs::read(args.out.join(DESCRIPTION_FILE)).unwrap();
    let description: Description = serde_json::from_slice(&bytes).unwrap();
    assert_eq!((&*description.domain, &*description.split), ("deepcoder", "in-distribution"));
    assert!(tasks.iter().map(|(_, task)| show_task(task)).eq(description.tasks));

    let error = run::<DeepCoderSearch>(&args).unwrap_err();
    assert!(error.to_string().contains("is not empty"));
}

#[test]
fn a_dataset_has_its_own_inputs_and_only_training_shuffles_names() {
    for (part, first_names) in [(Part::Train, 10), (Part::Validation, 1)] {
        let records = records(part, 400);
        assert!((400..=401).contains(&records.len()));
        let names: BTreeSet<_> = records.iter().map(|r| r.examples[0].state.names()[0]).collect();
        assert_eq!(names.len(), first_names);
        for record in records {
            let inputs = record.examples.iter().map(|e| State::new(e.state.inputs()).unwrap());
            assert_eq!(Part::of::<DeepCoder>(&inputs.collect::<Vec<_>>()), part);
        }
    }
}

#[test]
fn neither_order_nor_the_hidden_input_moves_inputs_to_another_part() {
    let mut parts = Vec::new();
    for n in 0..50 {
        let part = |texts: &[String]| {
            let mut inputs: Vec<State> = texts.iter().map(|text| text.parse().unwrap()).collect();
            DeepCoder::normalise(&mut inputs).unwrap();
            Part::of::<DeepCoder>(&inputs)
        };
        let first = part(&[1, 2, 3, 4].map(|k| format!("x0 = [ {n} ] | x1 = {k}")));
        assert_eq!(first, part(&[3, 1, 2, 5].map(|k| format!("x7 = {k} | x4 = [ {n} ]"))));
        parts.push(first);
    }
    assert!([Part::Train, Part::Validation, Part::Test].iter().all(|part| parts.contains(part)));
}

#[test]
fn a_config_that_cannot_be_met_is_an_error() {
    let (good, one) = (r#""lengths": [1, 1], "per_search": 1"#, r#""records": 1"#);
    for (size, sampling, cause) in [
        (r#""tasks": 5"#, good, "takes `records`"),
        (r#""records": 0"#, good, "at least 1"),
        (r#""record": 5"#, good, "unknown field `record`"),
        (one, r#""lengths": [2, 1], "per_search": 1"#, "`lengths` is [2, 1]"),
        (one, r#""lengths": [1, 1], "per_search": 0"#, "`per_search` is 0"),
        (one, r#""lengths": [1, 4], "per_search": 1, "thinning": 1"#, "`thinning` is 1"),
        (one, r#""lengths": [1, 1], "per_search": 500"#, "could not supply 500 programs"),
        (one, r#""lengths": [6, 6], "per_search": 1"#, "within the domain's limit"),
    ] {
        let folder = TempDir::new().unwrap();
        let error =
            run::<DeepCoderSearch>(&args(&folder, Part::Train, size, sampling)).unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}
