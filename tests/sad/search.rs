//! The token beam against a plain one, and the program beam against scripted models.

use sad_domain::{Domain, EOS, Example, Role, Token};
use sad_lists::DeepCoder;
use sad_models::{MASKED, Network};
use sad_robustfill::RobustFill;
use sad_search::{Finished, Goal, Guidance, Prompt, Solver, Start, Writer, Written, beam_search};
use sad_symbolic::Symbolic;
use sad_train::{Batch, Lesson};
use tch::Kind;

use crate::common::{model, on_every_network, records, tiny};

/// One task at a time, without a cache, and never stopping before the length cap.
fn plain_beam<D: Domain, N: Network<D>>(
    network: &N,
    inputs: &[N::Input],
    starts: &[Start],
    width: usize,
) -> Vec<Finished> {
    let mut live: Vec<_> = starts
        .iter()
        .map(|s| Finished { input: s.input, label: Vec::new(), score: s.score })
        .collect();
    let mut finished = Vec::new();
    for _ in 0..network.longest_label() {
        let mut extensions = Vec::new();
        for Finished { input, label, score } in live.drain(..) {
            let alone = &inputs[input..=input];
            let logits =
                network.logits(alone, &network.encode(alone), std::slice::from_ref(&label));
            let scores = Vec::<f32>::try_from(logits.get(-1).log_softmax(0, Kind::Float)).unwrap();
            for (token, gain) in (0 as Token..).zip(scores).filter(|(_, gain)| *gain > MASKED / 2.0)
            {
                extensions.push(Finished {
                    input,
                    label: [&label[..], &[token]].concat(),
                    score: score + f64::from(gain),
                });
            }
        }
        extensions.sort_by(|a, b| b.score.total_cmp(&a.score));
        for mut extension in extensions.into_iter().take(2 * width) {
            if extension.label.pop_if(|token| *token == EOS).is_some() {
                finished.push(extension);
            } else if live.len() < width {
                live.push(extension);
            }
        }
    }
    finished.sort_by(|a, b| b.score.total_cmp(&a.score));
    finished.truncate(width);
    finished
}

#[test]
fn the_batched_cached_beam_equals_a_plain_one() {
    fn check<S: Symbolic, N: Network<S::Domain>>(architecture: &str) {
        let model = model::<S::Domain, N>(&tiny(architecture), Role::Synthesizer, 3);
        // An untrained model without a grammar would hardly ever end a label.
        let bias =
            model.parameters.iter().position(|parameter| parameter.name == "logits.bias").unwrap();
        let _ = model.views(&model.weights)[bias].get(EOS.into()).fill_(2.5);
        let network = model.frozen();
        let inputs = Batch::<_, N>::new(records::<S>(4), Lesson::StatementFromTarget).inputs;
        let start = |input, score| Start { input, score };
        let groups =
            [vec![start(0, 0.0)], vec![], vec![start(1, -0.5), start(2, -0.7), start(3, -9.0)]];
        for (beam, starts) in beam_search(&network, &inputs, &groups, 4).iter().zip(&groups) {
            let expected = plain_beam(&network, &inputs, starts, 4);
            assert_eq!(expected.is_empty(), starts.is_empty());
            assert_eq!(beam.len(), expected.len());
            for (found, expected) in beam.iter().zip(expected) {
                assert_eq!((found.input, &found.label), (expected.input, &expected.label));
                assert!((found.score - expected.score).abs() < 1e-4);
            }
        }
    }
    on_every_network!(check);
}

/// Answers each prompt from its first example's state and goal, as text. Later answers cost more.
struct Script(fn(&str, &str) -> Vec<&'static str>);

impl Script {
    fn write<D: Domain, T>(
        &self,
        tasks: &[Vec<Prompt<D>>],
        read: impl Fn(&Prompt<D>, &str) -> T,
    ) -> Vec<Vec<Written<T>>> {
        let answer = |prompts: &Vec<Prompt<D>>| {
            let mut beam = Vec::new();
            for (at, prompt) in prompts.iter().enumerate() {
                let answers = self.0(
                    &prompt.examples[0].state.to_string(),
                    &prompt.goal.values().unwrap()[0].to_string(),
                );
                let written = |(cost, text)| Written {
                    prompt: at,
                    item: read(prompt, text),
                    score: prompt.score - cost,
                };
                beam.extend((1..).map(f64::from).zip(answers).map(written));
            }
            beam.sort_by(|a, b| b.score.total_cmp(&a.score));
            beam
        };
        tasks.iter().map(answer).collect()
    }
}

impl<D: Domain> Writer<D> for Script {
    fn subgoals(&self, tasks: &[Vec<Prompt<D>>], _: usize) -> Vec<Vec<Written<Goal<D>>>> {
        self.write(tasks, |_, text| Goal::Values(vec![text.parse().unwrap(); D::VISIBLE]))
    }

    fn statements(
        &self,
        tasks: &[Vec<Prompt<D>>],
        _: usize,
    ) -> Vec<Vec<Written<Option<D::Statement>>>> {
        self.write(tasks, |prompt, text| {
            let state = &prompt.examples[0].state;
            let variables = state.to_string().matches(" = ").count();
            let inputs: String = (0..variables).map(|name| format!("x{name} = INPUT | ")).collect();
            let program = if variables == 0 {
                text.to_owned()
            } else {
                format!("{inputs}x{variables} = {text}")
            };
            D::parse_program(&state.to_string().parse().unwrap(), &program).unwrap().pop()
        })
    }
}

/// The program found, and the best subgoal at each step.
fn solve<D: Domain>(
    [input, output]: [&str; 2],
    decomposer: Option<Script>,
    synthesizer: Script,
    guidance: &Guidance<D>,
) -> (Option<String>, Vec<String>) {
    let examples =
        vec![
            Example::<D> { state: input.parse().unwrap(), target: output.parse().unwrap() };
            D::VISIBLE
        ];
    let decomposer = decomposer.map(|script| Box::new(script) as Box<dyn Writer<D>>);
    let solver = Solver { decomposer, synthesizer: Box::new(synthesizer), width: 10 };
    let mut subgoals = Vec::new();
    let program = solver
        .solve(&[&examples], guidance, |_, _, subgoal| subgoals.push(subgoal[0].to_string()))
        .remove(0);
    (program.map(|program| D::format_program(&examples[0].state, &program)), subgoals)
}

const DOUBLED: [&str; 2] = ["x0 = [ 3 1 ]", "[ 2 6 ]"];
const SORT_THEN_DOUBLE: &str = "x0 = INPUT | x1 = Sort x0 | x2 = Map (*2) x1";

#[test]
fn the_executed_value_counts_and_the_best_of_equal_traces_survives() {
    let decomposer = Script(|_, _| vec!["7"]);
    let synthesizer = Script(|state, _| match state {
        "x0 = [ 3 1 ]" => vec!["Sort x0", "Reverse x0"],
        _ => vec!["Sum x1", "Map (*2) x1"],
    });
    let (program, subgoals) =
        solve::<DeepCoder>(DOUBLED, Some(decomposer), synthesizer, &Guidance::None);
    assert_eq!((program.as_deref(), subgoals), (Some(SORT_THEN_DOUBLE), vec!["7".to_owned(); 2]));
}

#[test]
fn a_search_ends_at_the_step_limit_or_when_every_statement_fails() {
    let steps = |synthesizer| {
        solve::<DeepCoder>(["x0 = [ 30 1 ]", "[ ]"], None, synthesizer, &Guidance::None)
    };
    assert_eq!(steps(Script(|_, _| vec!["Sort x0"])), (None, vec!["[ ]".to_owned(); 9]));
    assert_eq!(steps(Script(|_, _| vec!["Map (*2) x0"])), (None, vec!["[ ]".to_owned()]));
}

#[test]
fn oracles_supply_the_true_subgoals() {
    let truth = [["[ 1 3 ]", "[ 2 6 ]"].map(|value| vec![value.parse().unwrap(); 3]).to_vec()];
    let cut_short = [truth[0][..1].to_vec()];
    let synthesizer = || {
        Script(|_, goal| match goal {
            "[ 1 3 ]" => vec!["Sort x0"],
            "[ 2 6 ]" => vec!["Map (*2) x1"],
            _ => vec![],
        })
    };
    let found =
        |decomposer, guidance| solve::<DeepCoder>(DOUBLED, decomposer, synthesizer(), &guidance);
    assert_eq!(found(None, Guidance::Truth(&truth)).0.as_deref(), Some(SORT_THEN_DOUBLE));
    assert_eq!(found(None, Guidance::Truth(&cut_short)).0, None);

    // The beam oracle only promotes a true subgoal that the decomposer wrote itself.
    let decomposer = || {
        Some(Script(|state, _| if state.contains("x1") { vec!["9"] } else { vec!["7", "[ 1 3 ]"] }))
    };
    assert_eq!(found(decomposer(), Guidance::None).1, ["7", "9"]);
    assert_eq!(found(decomposer(), Guidance::BeamOracle(&truth)).1, ["[ 1 3 ]", "9"]);
}

#[test]
fn string_subgoals_and_results_must_be_prefixes() {
    let decomposer = Script(|_, goal| if goal == "ab" { vec!["", "b", "a"] } else { vec!["b"] });
    // Ids 19 and 20 are the characters a and b, and 4 is Const.
    let synthesizer = Script(|_, _| vec!["4 20", "4 19"]);
    let (program, subgoals) =
        solve::<RobustFill>(["x", "ab"], Some(decomposer), synthesizer, &Guidance::None);
    assert_eq!(
        (program.as_deref(), subgoals),
        (Some("4 19|4 20"), vec!["a".to_owned(), "b".to_owned()])
    );
}
