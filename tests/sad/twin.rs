//! Both architectures and the SAD loss against the PyTorch twin in `benchmarks/twin`.

use std::path::Path;
use std::process::Command;

use sad_domain::{Domain, Role, Task, Tokens, stream};
use sad_lists::DeepCoder;
use sad_lists_symbolic::{DeepCoderSearch, LambdaBeamSearch};
use sad_models::{Backend, Compact, Model, Network, Paper, checkpoint, expected_tokens};
use sad_robustfill_symbolic::RobustFillSearch;
use sad_symbolic::Symbolic;
use sad_train::{Batch, Lesson, Reward};
use serde_json::{Value, json};
use tch::{Kind, Tensor};

use crate::common::{model, records, sad, succeed, tiny};

#[test]
#[ignore = "needs a Python with benchmarks/requirements.txt, named by SAD_TWIN_PYTHON"]
fn reference_logits_loss_and_gradients_match_the_twin() {
    let cases = tempfile::tempdir().unwrap();
    let case = |name: &str| cases.path().join(name);
    let reward = |supervised: bool, centre: bool| json!({"supervised": supervised, "centre_advantage": centre});
    let mut full_size = tiny("paper");
    for (key, value) in
        [("width", 512), ("mlp", 1024), ("heads", 4), ("layers", 3), ("decoder_layers", 3)]
    {
        full_size[key] = value.into();
    }
    let with_lengths = |stride: i64, memory_distance: i64| {
        let mut config = tiny("paper");
        for (key, value) in
            [("stride", stride), ("distance", stride), ("memory_distance", memory_distance)]
        {
            config["lengths"][key] = value.into();
        }
        config
    };
    write_case::<DeepCoderSearch>(&case("deepcoder-full-size"), &full_size, reward(true, false));
    write_case::<DeepCoderSearch>(&case("deepcoder-no-sup"), &tiny("paper"), reward(false, false));
    write_case::<LambdaBeamSearch>(&case("lambdabeam-centred"), &tiny("paper"), reward(true, true));
    write_case::<RobustFillSearch>(
        &case("robustfill"),
        &with_lengths(200, 800),
        reward(true, false),
    );
    write_case::<RobustFillSearch>(
        &case("robustfill-short"),
        &with_lengths(20, 80),
        reward(true, false),
    );

    let folders = cases.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
    println!("{}", succeed(twin("parity.py").args(folders)));
}

#[test]
#[ignore = "needs a Python with benchmarks/requirements.txt, named by SAD_TWIN_PYTHON"]
fn reference_compact_log_probabilities_match_the_twin() {
    let folder = tempfile::tempdir().unwrap();
    let sampling = json!({"lengths": [1, 5], "per_search": 5, "thinning": 0.99});
    let config = json!({"tasks": 100, "sampling": sampling});
    let words = "generate --domain deepcoder --seed 2 --part test --split twin --out tests";
    succeed(&mut sad(folder.path(), &format!("{words} --config {config}")));
    let tasks = folder.path().join("tests/tasks.jsonl");
    let steps = |line: &str| {
        let line: Value = serde_json::from_str(line).unwrap();
        let inputs = [0, 1, 2].map(|at| line["inputs"][at].as_str().unwrap().parse().unwrap());
        let program = DeepCoder::parse_program(&inputs[0], line["program"].as_str().unwrap());
        let task = Task::<DeepCoder>::from_program(&inputs, program.unwrap()).unwrap();
        task.records().collect::<Vec<_>>()
    };
    let records: Vec<_> =
        std::fs::read_to_string(&tasks).unwrap().lines().flat_map(steps).collect();

    for lesson in [Lesson::StatementFromTarget, Lesson::Subgoal] {
        let model: Model<_, Compact<DeepCoder>> = model(&tiny("compact"), lesson.role(), 1);
        checkpoint::save(folder.path(), &model, &[], Value::Null).unwrap();
        let Batch { inputs, labels, .. } =
            Batch::<_, Compact<DeepCoder>>::new(records.clone(), lesson);
        let network = model.frozen();
        let ours = (network.logits(&inputs, &network.encode(&inputs), &labels))
            .log_softmax(1, Kind::Float)
            .gather(1, &Tensor::from_slice(&expected_tokens(&labels)).unsqueeze(1), false)
            .view(-1);
        let theirs = succeed(twin("score.py").arg(&tasks).arg(folder.path()));
        let theirs = Tensor::from_slice(&serde_json::from_str::<Vec<f32>>(&theirs).unwrap());
        assert!(ours.allclose(&theirs, 0.0, 1e-4, false), "{}", (ours - theirs).abs().max());
    }
}

fn twin(script: &str) -> Command {
    let mut command =
        Command::new(std::env::var("SAD_TWIN_PYTHON").expect("SAD_TWIN_PYTHON is set"));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("benchmarks/twin");
    command.env_remove("LD_LIBRARY_PATH").arg(folder.join(script));
    command
}

fn write_case<S: Symbolic<Domain: Tokens>>(folder: &Path, config: &Value, mut settings: Value) {
    settings["entropy_weight"] = 0.01.into();
    settings["sampling"] = "teacher-forced".into();
    let reward: Reward = serde_json::from_value(settings.clone()).unwrap();
    let decomposer: Model<_, Paper<S::Domain>> = model(config, Role::Decomposer, 1);
    let synthesizer: Model<_, Paper<S::Domain>> = model(config, Role::Synthesizer, 2);
    // Make separators likely, so that samples have several parts, some empty and some surplus.
    let bias =
        decomposer.parameters.iter().position(|parameter| parameter.name == "logits.bias").unwrap();
    let _ = decomposer.views(&decomposer.weights)[bias].get(S::Domain::SEPARATOR.into()).fill_(3.0);
    for (name, model) in [("decomposer", &decomposer), ("synthesizer", &synthesizer)] {
        checkpoint::save(folder, model, &[], Value::Null).unwrap();
        std::fs::rename(folder.join(checkpoint::FILE), folder.join(format!("{name}.safetensors")))
            .unwrap();
    }

    let subgoals = Batch::new(records::<S>(12), Lesson::Subgoal);
    let statements = Batch::new(subgoals.records.clone(), Lesson::StatementFromTarget);
    let (network, weights) = decomposer.trainable();
    let sad = reward.loss(
        &network,
        &synthesizer.frozen(),
        &subgoals,
        &mut stream(1, "twin", 0),
        Backend::CPU,
    );
    sad.loss.backward();

    let logits =
        |network: Paper<S::Domain>,
         Batch { inputs, labels, .. }: &Batch<S::Domain, Paper<S::Domain>>| {
            let lengths: Vec<_> = labels.iter().map(|label| label.len() as i64 + 1).collect();
            let rows = network
                .logits(inputs, &network.encode(inputs), labels)
                .split_with_sizes(lengths, 0);
            Tensor::pad_sequence(&rows, true, 0.0, "right")
        };
    let mut results = vec![
        ("decomposer_logits".to_owned(), logits(decomposer.frozen(), &subgoals)),
        ("synthesizer_logits".to_owned(), logits(synthesizer.frozen(), &statements)),
    ];
    let names = decomposer.parameters.iter().map(|parameter| format!("grad.{}", parameter.name));
    results.extend(names.zip(decomposer.views(&weights.grad())));
    Tensor::write_safetensors(&results, folder.join("results.safetensors")).unwrap();

    let record = |at: usize| {
        let examples = subgoals.records[at].examples.iter();
        json!({
            "states": examples.clone().map(|example| S::Domain::state_tokens(&example.state)).collect::<Vec<_>>(),
            "targets": examples.map(|example| S::Domain::value_tokens(&example.target)).collect::<Vec<_>>(),
            "subgoal": subgoals.labels[at],
            "statement": statements.labels[at],
            "sample": sad.samples[at],
        })
    };
    let mut case = json!({
        "value_vocabulary": S::Domain::VALUE_VOCABULARY,
        "statement_vocabulary": S::Domain::STATEMENT_VOCABULARY,
        "separator": S::Domain::SEPARATOR,
        "loss": sad.loss.double_value(&[]),
        "records": (0..subgoals.records.len()).map(record).collect::<Vec<_>>(),
    });
    for (source, keys) in [
        (config, &["width", "mlp", "heads", "layers"][..]),
        (&config["lengths"], &["stride", "distance", "memory_distance"]),
        (&settings, &["supervised", "entropy_weight", "centre_advantage"]),
    ] {
        keys.iter().for_each(|key| case[key] = source[key].clone());
    }
    std::fs::write(folder.join("case.json"), case.to_string()).unwrap();
}
