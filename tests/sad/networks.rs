//! What both architectures promise on every domain.

use sad_domain::{Domain, Role, Tokens};
use sad_lists::{DeepCoder, LambdaBeam};
use sad_lists_symbolic::DeepCoderSearch;
use sad_models::checkpoint::{self, Checkpoint};
use sad_models::{Backend, Cache, Compact, MASKED, Model, Network, Paper, Query, expected_tokens};
use sad_robustfill::RobustFill;
use sad_symbolic::Symbolic;
use sad_train::{Batch, Lesson};
use serde_json::json;
use tch::{Kind, Tensor};

use crate::common::{model, on_every_network, records, tiny};

const LESSONS: [Lesson; 2] = [Lesson::Subgoal, Lesson::StatementFromTarget];

fn assert_close(a: &Tensor, b: &Tensor) {
    assert!(a.allclose(b, 1e-5, 1e-5, false), "differ by {}", (a - b).abs().max());
}

#[test]
fn the_papers_model_has_the_published_number_of_parameters() {
    fn check<D: Tokens>(role: Role, input: usize, output: usize) {
        let mut config = tiny("paper");
        for (key, value) in
            [("width", 512), ("mlp", 1024), ("heads", 4), ("layers", 3), ("decoder_layers", 3)]
        {
            config[key] = value.into();
        }
        let model =
            Model::<D, Paper<D>>::new(serde_json::from_value(config).unwrap(), role, Backend::CPU)
                .unwrap();
        assert_eq!(model.weights.numel(), 25_209_216 + 512 * input + 1025 * output);
    }
    check::<DeepCoder>(Role::Decomposer, 153, 153);
    check::<DeepCoder>(Role::Synthesizer, 153, 153);
    check::<LambdaBeam>(Role::Synthesizer, 147, 147);
    check::<RobustFill>(Role::Decomposer, 87, 87);
    check::<RobustFill>(Role::Synthesizer, 87, 316);
}

#[test]
fn labels_read_back_and_are_never_masked() {
    fn check<S: Symbolic, N: Network<S::Domain>>(architecture: &str) {
        let records = records::<S>(600);
        for record in &records {
            let examples = &record.examples;
            let subgoal = N::read_subgoal(examples, &N::spell_subgoal(examples, &record.subgoal));
            assert_eq!(subgoal.as_ref(), Some(&record.subgoal));
            let statement =
                N::read_statement(examples, &N::spell_statement(examples, &record.statement));
            assert_eq!(statement.as_ref(), Some(&record.statement));
        }
        for lesson in LESSONS {
            let network = model::<S::Domain, N>(&tiny(architecture), lesson.role(), 1).frozen();
            let Batch { inputs, labels, .. } = Batch::<_, N>::new(records.clone(), lesson);
            let expected = Tensor::from_slice(&expected_tokens(&labels)).unsqueeze(1);
            let least = network
                .logits(&inputs, &network.encode(&inputs), &labels)
                .gather(1, &expected, false)
                .min();
            assert!(
                least.double_value(&[]) > f64::from(MASKED / 2.0),
                "{} {lesson:?}",
                S::Domain::NAME
            );
        }
    }
    on_every_network!(check);
}

#[test]
fn cached_and_uncached_decoding_agree() {
    fn check<S: Symbolic, N: Network<S::Domain>>(architecture: &str) {
        for lesson in LESSONS {
            let network = model::<S::Domain, N>(&tiny(architecture), lesson.role(), 1).frozen();
            let Batch { inputs, labels, .. } = Batch::<_, N>::new(records::<S>(9), lesson);
            let memory = network.encode(&inputs);
            let lengths: Vec<_> = labels.iter().map(|label| label.len() as i64 + 1).collect();
            let whole = network.logits(&inputs, &memory, &labels).split_with_sizes(lengths, 0);

            // As in a beam, rows share inputs, change places and end at different times.
            let mut rows: Vec<usize> = (0..inputs.len()).chain([0, 3]).collect();
            let mut cache = Cache::default();
            for position in 0.. {
                let queries: Vec<_> = rows
                    .iter()
                    .map(|&input| Query { input, prefix: &labels[input][..position] })
                    .collect();
                let expected: Vec<_> =
                    rows.iter().map(|&input| whole[input].get(position as i64)).collect();
                let cached = network.decode(&inputs, &memory, &queries, Some(&mut cache));
                let [cached, expected] =
                    [cached, Tensor::stack(&expected, 0)].map(|logits| logits.log_softmax(1, None));
                assert_close(&cached, &expected);
                let parents: Vec<_> = (0..rows.len())
                    .rev()
                    .filter(|&row| labels[rows[row]].len() > position)
                    .collect();
                if parents.is_empty() {
                    break;
                }
                cache.select(&parents.iter().map(|&row| row as i64).collect::<Vec<_>>());
                rows = parents.iter().map(|&row| rows[row]).collect();
            }
        }
    }
    on_every_network!(check);
}

#[test]
fn a_records_logits_do_not_depend_on_its_batch_even_under_an_empty_goal() {
    fn check<S: Symbolic, N: Network<S::Domain>>(architecture: &str) {
        let network = model::<S::Domain, N>(&tiny(architecture), Role::Synthesizer, 1).frozen();
        let Batch { records, mut inputs, labels } =
            Batch::<_, N>::new(records::<S>(6), Lesson::StatementFromTarget);
        inputs[2] = N::input_from_sample(&records[2].examples, &[]);
        let logits = |at: std::ops::Range<usize>| {
            network.logits(&inputs[at.clone()], &network.encode(&inputs[at.clone()]), &labels[at])
        };
        let alone: Vec<_> = (0..inputs.len()).map(|at| logits(at..at + 1)).collect();
        assert_close(&logits(0..inputs.len()), &Tensor::cat(&alone, 0));
    }
    on_every_network!(check);
}

#[test]
fn gradients_in_bf16_are_near_those_in_f32() {
    fn check<S: Symbolic, N: Network<S::Domain>>(architecture: &str) {
        let mut model = model::<S::Domain, N>(&tiny(architecture), Role::Synthesizer, 1);
        let Batch { inputs, labels, .. } =
            Batch::<_, N>::new(records::<S>(128), Lesson::StatementFromTarget);
        let [exact, rough] = [Kind::Float, Kind::BFloat16].map(|kind| {
            model.backend.kind = kind;
            let (network, weights) = model.trainable();
            let logits = network.logits(&inputs, &network.encode(&inputs), &labels);
            logits
                .cross_entropy_for_logits(&Tensor::from_slice(&expected_tokens(&labels)))
                .backward();
            model.views(&weights.grad())
        });
        // On lists, PyTorch's autocast puts the compact twin's gradients up to 0.14 off too.
        let has_bags = architecture == "compact" && S::Domain::NAME != RobustFill::NAME;
        let tolerance = if has_bags { 0.25 } else { 0.1 };
        for ((exact, rough), parameter) in exact.iter().zip(rough).zip(&model.parameters) {
            let [error, size] =
                [exact - rough, exact.copy()].map(|tensor| tensor.norm().double_value(&[]));
            assert!(
                error <= tolerance * size,
                "{} {}: {error} of {size}",
                S::Domain::NAME,
                parameter.name
            );
        }
    }
    on_every_network!(check);
}

#[test]
fn the_compact_model_reads_states_longer_than_any_in_training() {
    let mut record = records::<DeepCoderSearch>(1).remove(0);
    let inputs = record.examples[0].state.values().len();
    while record.examples[0].state.values().len() < 9 {
        record.examples = sad_domain::advance(&record.examples, &record.subgoal).unwrap();
    }
    // The statement reads only inputs, which stay in view.
    assert!(record.statement.reads().all(|(position, _)| position < inputs));
    let label = Compact::<DeepCoder>::spell_statement(&record.examples, &record.statement);
    assert_eq!(
        Compact::<DeepCoder>::read_statement(&record.examples, &label),
        Some(record.statement)
    );
}

#[test]
fn a_checkpoint_gives_back_its_tensors_and_refuses_other_uses() {
    type Net = Compact<DeepCoder>;
    let folder = tempfile::tempdir().unwrap();
    let saved = model::<DeepCoder, Net>(&tiny("compact"), Role::Synthesizer, 7);
    let moment = &saved.weights * 3;
    checkpoint::save(folder.path(), &saved, &[("moment", &moment)], json!({"step": 4})).unwrap();

    let checkpoint = Checkpoint::open(folder.path()).unwrap();
    let loaded = checkpoint.model::<DeepCoder, Net>(Role::Synthesizer, Backend::CPU).unwrap();
    assert!(loaded.weights.equal(&saved.weights));
    assert!(checkpoint.group(&loaded, "moment").unwrap().equal(&moment));
    assert_eq!(checkpoint.header.training, json!({"step": 4}));
    let error = checkpoint.model::<DeepCoder, Net>(Role::Decomposer, Backend::CPU).err().unwrap();
    assert!(error.to_string().contains("where a Decomposer for deepcoder is needed"), "{error}");

    // Another encoding's tensors have other shapes.
    let mut relabelled = Checkpoint::open(folder.path()).unwrap();
    relabelled.header.domain = LambdaBeam::NAME.into();
    let error = relabelled.model::<_, Compact<LambdaBeam>>(Role::Synthesizer, Backend::CPU);
    let error = error.map(|_: Model<LambdaBeam, _>| ()).unwrap_err();
    assert!(error.to_string().contains("another network or encoding"), "{error}");

    let path = folder.path().join(checkpoint::FILE);
    let mut bytes = std::fs::read(&path).unwrap();
    let error_for = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        format!("{:#}", Checkpoint::open(folder.path()).err().unwrap())
    };
    assert!(error_for(&bytes[..bytes.len() - 1]).contains("damaged"));
    let marker = br#"format\":1"#;
    let at = bytes.windows(marker.len()).position(|window| window == marker).unwrap();
    bytes[at + marker.len() - 1] = b'2';
    assert!(error_for(&bytes).contains("it has format 2"));
}
