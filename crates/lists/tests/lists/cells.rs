//! The compact encoding: its rules against the interpreter, and what it must not give away.

use sad_domain::{Bags, Domain, Example, Record, Role, Task, Token};
use sad_lists::{DeepCoder, LambdaBeam, Lists, State, Value};

/// The steps of the fixtures' programs that run on three examples.
fn records<const B: bool>(lines: &str) -> Vec<Record<Lists<B>>> {
    let task = |line: &str| {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        let state = |example: usize| line["inputs"][example].as_str().unwrap().parse().unwrap();
        let inputs: [State; 3] = std::array::from_fn(state);
        let program = Lists::<B>::parse_program(&inputs[0], line["program"].as_str().unwrap());
        Task::<Lists<B>>::from_program(&inputs, program.unwrap())
    };
    let records: Vec<_> = lines
        .lines()
        .filter_map(task)
        .flat_map(|task| task.records().collect::<Vec<_>>())
        .collect();
    assert!(records.len() > 50, "{}", records.len());
    records
}

macro_rules! on_both_dialects {
    ($check:ident) => {
        records::<false>(include_str!("fixtures/deepcoder.jsonl")).iter().for_each($check);
        records::<true>(include_str!("fixtures/lambdabeam.jsonl")).iter().for_each($check);
    };
}

fn targets<D: Domain>(examples: &[Example<D>]) -> Vec<D::Value> {
    examples.iter().map(|example| example.target.clone()).collect()
}

/// The label that always takes a rule's offer, unless the rule runs out of them.
fn follow<D: Bags>(view: &D::View, role: Role, action: &D::Action) -> Option<Vec<Token>> {
    let mut label = Vec::new();
    loop {
        let allowed = D::hint(view, role, &label).allowed;
        let token = match allowed.count() {
            1 => allowed.tokens().next()?,
            _ => D::offer(view, role, action, &label)?,
        };
        assert!(allowed.contains(token));
        if token == sad_domain::EOS {
            return Some(label);
        }
        label.push(token);
    }
}

#[test]
fn each_rule_spells_a_statement_and_offers_what_the_interpreter_computes() {
    fn check<const B: bool>(Record { examples, .. }: &Record<Lists<B>>) {
        let view = Lists::<B>::view(examples, &targets(examples));
        let subgoal = |action| {
            let label = follow::<Lists<B>>(&view, Role::Decomposer, action);
            label.map(|label| Lists::<B>::read_subgoal(&label))
        };
        let (copy, rules) = Lists::<B>::rules(&view, Role::Decomposer).split_first().unwrap();
        assert_eq!(subgoal(&copy.action), Some(targets(examples)));
        assert_eq!(rules.len(), Lists::<B>::rules(&view, Role::Synthesizer).len());
        for rule in rules {
            let label = follow::<Lists<B>>(&view, Role::Synthesizer, &rule.action).unwrap();
            let statement = Lists::<B>::read_statement(examples, &label).unwrap();
            if let Some(values) = sad_domain::evaluate(examples, &statement) {
                assert_eq!(subgoal(&rule.action), Some(values), "{statement:?} on {examples:?}");
            }
        }
    }
    on_both_dialects!(check);
}

#[test]
fn the_goal_changes_no_rule_but_copying_and_no_allowed_token() {
    fn check<const B: bool>(Record { examples, subgoal, statement }: &Record<Lists<B>>) {
        let views = [subgoal, &vec![Value::Int(7); 3]].map(|goal| Lists::<B>::view(examples, goal));
        let offers = |view| {
            let rules = Lists::<B>::rules(view, Role::Decomposer)[1..].iter();
            let offers = |rule: &'static sad_domain::Rule<_>| {
                (&rule.gates, follow::<Lists<B>>(view, Role::Decomposer, &rule.action))
            };
            rules.map(offers).collect::<Vec<_>>()
        };
        assert_eq!(offers(&views[0]), offers(&views[1]));
        let label = Lists::<B>::spell_statement(examples, statement);
        for end in 0..=label.len() {
            let hint = |view| Lists::<B>::hint(view, Role::Synthesizer, &label[..end]).allowed;
            assert_eq!(hint(&views[0]), hint(&views[1]));
        }
    }
    on_both_dialects!(check);
}

#[test]
fn every_variable_has_a_bag_of_finite_features() {
    fn check<const B: bool>(Record { examples, subgoal, .. }: &Record<Lists<B>>) {
        let contents = Lists::<B>::contents(&Lists::<B>::view(examples, subgoal));
        let (sizes, cells) = (Lists::<B>::SIZES, contents.cells.iter().sum::<usize>());
        assert_eq!(contents.cells.len(), examples[0].state.values().len().min(6));
        assert_eq!(contents.symbols.len(), cells * sizes.symbols);
        assert_eq!(contents.numbers.len(), cells * sizes.numbers);
        assert!(contents.symbols.iter().all(|&symbol| usize::from(symbol) < sizes.alphabet));
        assert!(contents.numbers.iter().all(|number| number.abs() < 5.0));
    }
    on_both_dialects!(check);
}

fn examples<D: Domain<State = State, Value = Value>>(state: State) -> Vec<Example<D>> {
    vec![Example { state, target: "[ 7 1 -5 ]".parse().unwrap() }; 3]
}

#[test]
fn features_do_not_tell_how_many_steps_were_taken() {
    let contents = |state| {
        let examples = examples::<DeepCoder>(state);
        DeepCoder::contents(&DeepCoder::view(&examples, &targets(&examples)))
    };
    let input: State = "x0 = [ 2 0 -2 ]".parse().unwrap();
    let after_a_step = input.with("[ 3 1 -1 ]".parse().unwrap()).unwrap();
    assert_eq!(contents(after_a_step), contents(after_a_step.to_string().parse().unwrap()));
}

#[test]
fn a_bags_last_features_are_its_least_squares_line() {
    let examples = examples::<DeepCoder>("x0 = [ 2 0 -2 ] | x1 = 0".parse().unwrap());
    let contents = DeepCoder::contents(&DeepCoder::view(&examples, &targets(&examples)));
    // The goal is 1 + 3x, and the features squash n to n / (1 + n / 3).
    let line = &contents.numbers[contents.numbers.len() - 15..][..5];
    let expected = [0.75, 1.5, 0.0, 0.0, 0.0];
    assert!(line.iter().zip(expected).all(|(a, b)| (a - b).abs() < 0.02), "{line:?}");
}

#[test]
fn the_fifth_step_after_two_inputs_can_read_every_variable() {
    let input: State = "x0 = [ 1 ] | x1 = [ 2 ]".parse().unwrap();
    let text = "x0 = INPUT | x1 = INPUT | x2 = Map Add 1 x0 | x3 = Map Add 2 x1 | x4 = Map Add 3 x3 \
                | x5 = Map Add 4 x4 | x6 = If Less 0 x2 x5 x0";
    let program = LambdaBeam::parse_program(&input, text).unwrap();
    let task = Task::<LambdaBeam>::from_program(&[input; 3], program).unwrap();
    let Record { examples, statement, .. } = task.records().last().unwrap();
    let label = LambdaBeam::spell_statement(&examples, &statement);
    assert_eq!(LambdaBeam::read_statement(&examples, &label), Some(statement));
}

#[test]
fn any_tokens_read_as_a_subgoal() {
    for token in 0..DeepCoder::SIZES.subgoal_vocabulary as Token {
        for length in [0, 1, 7, 17, 40] {
            assert_eq!(DeepCoder::read_subgoal(&vec![token; length]).len(), 3);
        }
    }
}
