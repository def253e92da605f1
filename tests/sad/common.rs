//! Small models, generated records and the `sad` program.

use std::path::Path;
use std::process::{Command, Output};

use sad_domain::{Domain, Record, Role, Task, stream};
use sad_models::{Backend, Config, Model, Network};
use sad_symbolic::{Sampling, Symbolic};
use serde_json::{Value, json};

pub fn tiny(architecture: &str) -> Value {
    json!({
        "architecture": architecture, "width": 16, "mlp": 24, "heads": 2, "layers": 2, "decoder_layers": 2, "dropout": 0,
        "lengths": {"stride": 60, "distance": 60, "memory_distance": 180, "longest_subgoal": 30, "longest_statement": 9},
    })
}

pub fn model<D: Domain, N: Network<D>>(config: &Value, role: Role, seed: u64) -> Model<D, N> {
    let config: Config = serde_json::from_value(config.clone()).unwrap();
    let mut model = Model::new(config, role, Backend::CPU).unwrap();
    model.initialise(seed);
    model
}

/// Tasks of up to three steps, with shuffled names.
pub fn tasks<S: Symbolic>() -> impl Iterator<Item = Task<S::Domain>> {
    (0..).flat_map(|search| {
        let random = &mut stream(1, "test", search);
        let mut inputs = S::draw_inputs(random);
        let programs = S::programs(
            &inputs,
            &Sampling { lengths: [1, 3], per_search: 3, thinning: 0.0 },
            random,
        );
        S::shuffle_names(&mut inputs, random);
        programs.into_iter().map(move |program| Task::from_program(&inputs, program).unwrap())
    })
}

pub fn records<S: Symbolic>(count: usize) -> Vec<Record<S::Domain>> {
    tasks::<S>().flat_map(|task| task.records().collect::<Vec<_>>()).take(count).collect()
}

/// `words` is split at spaces.
pub fn sad(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sad"));
    command.current_dir(folder).args(words.split_whitespace());
    command
}

pub fn succeed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(
        status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&[stdout, stderr].concat())
    );
    String::from_utf8(stdout).unwrap()
}

/// The message of a command that must fail without a panic.
pub fn refusal(command: &mut Command) -> String {
    let Output { status, stderr, .. } = command.output().unwrap();
    let message = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(1 | 2)), "{command:?} ended with {status}: {message}");
    message
}

/// Runs a generic test on each domain with each architecture.
macro_rules! on_every_network {
    ($test:ident) => {{
        use sad_lists::{DeepCoder, LambdaBeam};
        use sad_lists_symbolic::{DeepCoderSearch, LambdaBeamSearch};
        use sad_models::{Compact, Paper};
        use sad_robustfill::RobustFill;
        use sad_robustfill_symbolic::RobustFillSearch;
        $test::<DeepCoderSearch, Paper<DeepCoder>>("paper");
        $test::<DeepCoderSearch, Compact<DeepCoder>>("compact");
        $test::<LambdaBeamSearch, Paper<LambdaBeam>>("paper");
        $test::<LambdaBeamSearch, Compact<LambdaBeam>>("compact");
        $test::<RobustFillSearch, Paper<RobustFill>>("paper");
        $test::<RobustFillSearch, Compact<RobustFill>>("compact");
    }};
}
pub(crate) use on_every_network;
