//! Random inputs and random statements.

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom, SliceRandom};
use sad_domain::{Domain, Random};
use sad_lists::{DeepCoder, Dialect, Operation, State, Statement, Type, Value};

use crate::plan::{Shape, forms};

/// A list, and half the time an int or a second list, on the visible examples and the hidden one.
pub(crate) fn inputs(random: &mut Random) -> Vec<State> {
    let mut types = vec![Type::List];
    if random.random() {
        types.push(if random.random() { Type::Int } else { Type::List });
        types.shuffle(random);
    }
    let ranges: Vec<_> = (types.iter())
        .map(|&ty| {
            let elements = [0..=4, 0..=9, -10..=10, -50..=50][random.random_range(0..4)].clone();
            (ty, elements, if random.random() { 1..=3 } else { 0..=5 })
        })
        .collect();

    let mut states = Vec::new();
    while states.len() <= DeepCoder::VISIBLE {
        let values = ranges.iter().map(|(ty, elements, lengths)| match ty {
            Type::Int => Value::int(random.random_range(0..=5)),
            Type::List => {
                let length = random.random_range(lengths.clone());
                Value::list((0..length).map(|_| random.random_range(elements.clone())))
            }
        });
        let state = values.collect::<Option<Vec<_>>>().and_then(|values| State::new(&values));
        let state = state.expect("the ranges are within the limits");
        if !states.contains(&state) {
            states.push(state);
        }
    }
    states
}

/// Draws an operation together with its lambda, then the operand and each argument. Drawing
/// among whole statements would give little but `If`, which has three arguments.
pub(crate) fn statement(dialect: Dialect, state: &State, random: &mut Random) -> Statement {
    let shape = Shape::of(state);
    let has_arguments = |operation: Operation| {
        operation.argument_types().iter().all(|&ty| shape.positions(ty).next().is_some())
    };
    let forms: Vec<_> = forms(dialect).filter(|form| has_arguments(form.operation)).collect();
    let Some(&form) = forms.choose(random) else {
        // DeepCoder has no statement on ints alone, so the caller gets one that fails.
        return Statement::new(dialect, Operation::Head, None, None, &[0])
            .expect("it is well formed");
    };
    let mut step = form;
    if form.takes_operand() {
        step.operand = shape.operands().choose(random);
    }
    for (argument, &ty) in step.arguments.iter_mut().zip(form.operation.argument_types()) {
        *argument = shape.positions(ty).choose(random).expect("the form has its arguments");
    }
    step.statement(dialect)
}
