//! A cell's features: the goal's and each variable's element there, and how the two relate.
//!
//! An int stands at every position, so that it can be compared with each element of a list.

use std::sync::LazyLock;

use super::{View, WINDOW};
use crate::{MAX_INT, MAX_LENGTH, Value};

/// The goal's element, then each variable's.
pub(super) const SYMBOLS: usize = 1 + WINDOW;
/// Nothing, then each integer.
pub(super) const ALPHABET: usize = 2 + 2 * MAX_INT as usize;
pub(super) const NUMBERS: usize = OWN + WINDOW * (OWN + RELATIONS);

const OWN: usize = 11;
const RELATIONS: usize = 15;

pub(super) fn fill(view: &View, symbols: &mut [u16], numbers: &mut [f32]) {
    let cells =
        view.rows.iter().flat_map(|row| (0..MAX_LENGTH).map(move |position| (row, position)));
    for (((row, position), symbols), numbers) in
        cells.zip(symbols.chunks_mut(SYMBOLS)).zip(numbers.chunks_mut(NUMBERS))
    {
        for (symbol, value) in symbols.iter_mut().zip([&row.goal].into_iter().chain(&row.variables))
        {
            *symbol = element(value, position).map_or(0, |x| (x + i32::from(MAX_INT) + 1) as u16);
        }
        numbers[..OWN].copy_from_slice(&own(&row.goal, position));
        for (numbers, variable) in numbers[OWN..].chunks_mut(OWN + RELATIONS).zip(&row.variables) {
            numbers[..OWN].copy_from_slice(&own(variable, position));
            numbers[OWN..].copy_from_slice(&relations(variable, &row.goal, position));
        }
    }
}

fn element(value: &Value, position: usize) -> Option<i32> {
    match value {
        Value::Int(n) => Some((*n).into()),
        Value::List(list) => list.get(position).map(|&n| n.into()),
    }
}

fn own(value: &Value, position: usize) -> [f32; OWN] {
    let mut features = [0.0; OWN];
    features[usize::from(matches!(value, Value::List(_)))] = 1.0;
    let Some(x) = element(value, position) else { return features };
    let items = value.items();
    let place = match value {
        // Where the int points, if it is a count or an index.
        Value::Int(_) => [(position as i32) < x, position as i32 == x, false],
        Value::List(_) => {
            let is = |extreme: Option<&i8>| extreme == Some(&items[position]);
            [position + 1 == items.len(), is(items.iter().max()), is(items.iter().min())]
        }
    };
    let rise = position
        .checked_sub(1)
        .and_then(|before| element(value, before))
        .map_or(0, |before| x - before);
    features[2..8].copy_from_slice(&[
        1.0,
        x as f32 / 20.0,
        signed_log(x),
        sign(x),
        f32::from(x % 2 != 0),
        sign(rise),
    ]);
    features[8..].copy_from_slice(&place.map(f32::from));
    features
}

fn relations(variable: &Value, goal: &Value, position: usize) -> [f32; RELATIONS] {
    let (xs, ts) = (variable.items(), goal.items());
    let (x, t) = (element(variable, position), element(goal, position));
    let holds =
        |items: &[i8], n: Option<i32>| f32::from(items.iter().any(|&item| Some(item.into()) == n));
    let mut features = [0.0; RELATIONS];
    features[..5].copy_from_slice(&[
        f32::from(xs.len() == ts.len()),
        sign(xs.len() as i32 - ts.len() as i32),
        // Whether the element went missing, and whether the goal's is new.
        f32::from(x.is_some()) - holds(ts, x),
        f32::from(t.is_some()) - holds(xs, t),
        f32::from(
            t.is_some() && xs.iter().rev().nth(position).map(|&mirrored| mirrored.into()) == t,
        ),
    ]);
    if let (Some(x), Some(t)) = (x, t) {
        let divides = |a: i32, b: i32| f32::from(a != 0 && b % a == 0);
        let before = position.checked_sub(1).and_then(|before| element(goal, before));
        features[5..].copy_from_slice(&[
            f32::from(t == x),
            sign(t - x),
            (t - x) as f32 / 20.0,
            signed_log(t - x),
            sign(t) * sign(x),
            if t != 0 && x != 0 {
                LOG[t.unsigned_abs() as usize] - LOG[x.unsigned_abs() as usize]
            } else {
                0.0
            },
            divides(x, t),
            f32::from(t == -x),
            // How the goal's step from its previous element compares with this element.
            before.map_or(0.0, |before| f32::from(t - before == x) - f32::from(t - before == -x)),
            before.map_or(0.0, |before| divides(before, t)),
        ]);
    }
    features
}

/// The natural logarithm of every size that a difference can have, plus one.
static LOG: LazyLock<Vec<f32>> =
    LazyLock::new(|| (0..=2 * MAX_INT + 1).map(|n| f32::from(n).ln()).collect());

fn sign(n: i32) -> f32 {
    n.signum() as f32
}

fn signed_log(n: i32) -> f32 {
    sign(n) * LOG[n.unsigned_abs() as usize + 1] / 2.0
}
