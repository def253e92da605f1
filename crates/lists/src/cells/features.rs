//! A cell's features: how three elements at one position relate, to each other and to those
//! before them. They are the goal's `t`, the bag's variable's `x` and the newest variable's `y`.
//!
//! An int stands at every position, so that it can be compared with each element of a list.

use std::sync::LazyLock;

use sad_domain::Contents;

use super::View;
use super::regression::{self, Fit, TERMS};
use crate::packing::EXAMPLES;
use crate::{MAX_INT, MAX_LENGTH, Value};

/// A cell's first pairs are symbols too, so the model learns what each pair of integers suggests.
pub(super) const SYMBOLS: usize = 8;
pub(super) const ALPHABET: usize = CODES * CODES;
pub(super) const NUMBERS: usize =
    SINGLES * SINGLE + PAIRS * PAIR + 3 * PLACE + AGREEMENT + FLAGS + regression::NUMBERS;

/// Nothing, then each integer.
const CODES: usize = 2 + 2 * MAX_INT as usize;
const SINGLES: usize = 4;
const SINGLE: usize = 8;
const PAIRS: usize = 18;
const PAIR: usize = 6;
const PLACE: usize = 5;
const AGREEMENT: usize = 6;
const FLAGS: usize = 11;

type Number = Option<i32>;

/// One position of one example. Each array is for the goal, the variable and the newest variable.
struct Cell<'a> {
    values: [&'a Value; 3],
    position: usize,
    here: [Number; 3],
    before: [Number; 3],
}

/// A bag has the positions at which the goal or its variable has an element, and each example's
/// first.
pub(super) fn contents(view: &View) -> Contents {
    let bags = view.rows[0].variables.len();
    let most = bags * EXAMPLES * MAX_LENGTH;
    let mut contents = Contents {
        cells: Vec::with_capacity(bags),
        symbols: Vec::with_capacity(most * SYMBOLS),
        numbers: Vec::with_capacity(most * NUMBERS),
    };
    let mut cells = Vec::with_capacity(EXAMPLES * MAX_LENGTH);
    for bag in 0..bags {
        cells.clear();
        for row in &view.rows {
            let values = [&row.goal, &row.variables[bag], &row.variables[0]];
            let positions = values[0].items().len().max(values[1].items().len()).max(1);
            cells.extend((0..positions).map(|position| Cell::new(values, position)));
        }
        contents.cells.push(cells.len());
        let fit = Fit::new(cells.iter().filter_map(Cell::point));
        for cell in &cells {
            let pairs = cell.pairs().map(|(a, b)| code(a) * CODES + code(b));
            contents.symbols.extend(pairs[..SYMBOLS].iter().map(|&pair| pair as u16));
            let mut write = |numbers: &[f32]| contents.numbers.extend_from_slice(numbers);
            let [t, x, y] = cell.here;
            [t, x, y, minus(t, cell.before[0])].iter().for_each(|&n| write(&SINGLE_TABLE[code(n)]));
            pairs.iter().for_each(|&pair| write(&PAIR_TABLE[pair]));
            cell.values.iter().for_each(|value| write(&place(value, cell.position)));
            write(&cell.agreement(&cells));
            write(&cell.flags(bag));
            write(&cell.point().map_or([0.0; _], |point| fit.describe(point)));
        }
    }
    contents
}

impl<'a> Cell<'a> {
    fn new(values: [&'a Value; 3], position: usize) -> Self {
        let here = values.map(|value| element(value, position));
        let before = values.map(|value| element(value, position.checked_sub(1)?));
        Self { values, position, here, before }
    }

    fn pairs(&self) -> [(Number, Number); PAIRS] {
        let Self { values, position, here: [t, x, y], before: [t0, x0, _] } = *self;
        let xs = values[1].items();
        let [t_length, x_length, y_length] = values.map(|value| value.items().len());
        let item = |index: Option<usize>| Some(i32::from(*xs.get(index?)?));
        let length = |length: usize| Some(length as i32);
        let int = |value: &Value| if let Value::Int(n) = *value { Some(n.into()) } else { None };
        let rise = minus(t, t0);
        [
            (x, t),
            (y, t),
            (x, y),
            (x, rise),
            (x, minus(t, y)),
            (t0, t),
            (y, rise),
            (x, minus(t, y.map(|y| -y))),
            (x, ratio(t, y)),
            (x, ratio(t, t0)),
            (x0, x),
            (x0, t0),
            (minus(x, x0), rise),
            // The variable read backwards, and with its end set against the goal's.
            (item(x_length.checked_sub(position + 1)), t),
            (item((x_length + position).checked_sub(t_length)), t),
            (length(x_length), length(t_length)),
            (length(y_length), length(t_length)),
            (int(values[1]).or(int(values[2])), length(t_length)),
        ]
    }

    /// For `x` and `t`, `y` and `t`, and `x` and `y`: how far they move together between this cell
    /// and the bag's others, and whether the second ever fails to be a rising function of the first.
    fn agreement(&self, cells: &[Self]) -> [f32; AGREEMENT] {
        let mut features = [0.0; AGREEMENT];
        for other in cells {
            let [t, x, y] = [0, 1, 2].map(|n| minus(self.here[n], other.here[n]).map(i32::signum));
            for (features, steps) in features.chunks_mut(2).zip([x.zip(t), y.zip(t), x.zip(y)]) {
                let Some((first, second)) = steps else { continue };
                features[0] += (first * second) as f32 / cells.len() as f32;
                if second != 0 && second != first {
                    features[1] = 1.0;
                }
            }
        }
        features
    }

    /// Nothing here tells inputs from results, so no feature depends on how many steps were taken.
    fn flags(&self, bag: usize) -> [f32; FLAGS] {
        let lacks = |value: usize, element: usize| {
            let items = self.values[value].items();
            self.here[element].is_some_and(|n| items.iter().all(|&item| i32::from(item) != n))
        };
        let missing = [(0, 1), (1, 0), (0, 2), (2, 0), (2, 1), (1, 2)].map(|(a, b)| lacks(a, b));
        let mut flags = [self.position as f32 / 2.0; FLAGS];
        let others = [self.position == 0, self.position == 1, bag == 0, bag == 1];
        flags.iter_mut().zip(missing.into_iter().chain(others)).for_each(|(f, is)| *f = is.into());
        flags
    }

    /// The terms on which `t` is regressed, and `t`.
    fn point(&self) -> Option<([i32; TERMS], i32)> {
        let [t, x, y] = self.here;
        Some(([1, x?, y.unwrap_or(0), self.before[0].unwrap_or(0)], t?))
    }
}

fn element(value: &Value, position: usize) -> Number {
    match value {
        Value::Int(n) => Some((*n).into()),
        Value::List(list) => list.get(position).map(|&n| n.into()),
    }
}

fn minus(a: Number, b: Number) -> Number {
    Some(a? - b?)
}

/// Only where it is whole.
fn ratio(a: Number, b: Number) -> Number {
    (a?.checked_rem(b?)? == 0).then(|| a?.checked_div(b?))?
}

/// No variable can hold a number out of range, so that counts as nothing.
fn code(n: Number) -> usize {
    n.filter(|n| n.abs() <= MAX_INT.into()).map_or(0, |n| (n + i32::from(MAX_INT) + 1) as usize)
}

fn place(value: &Value, position: usize) -> [f32; PLACE] {
    let items = value.items();
    match (value, items.get(position)) {
        // Where the int points, if it is a count or an index.
        (&Value::Int(n), _) => {
            [true, (position as i8) < n, position as i8 == n, false, false].map(f32::from)
        }
        (_, None) => [0.0; PLACE],
        (_, Some(x)) => [
            false,
            position + 1 == items.len(),
            items.iter().all(|other| other <= x),
            items.iter().all(|other| other >= x),
            items.is_sorted(),
        ]
        .map(f32::from),
    }
}

fn numbers() -> impl Iterator<Item = Number> {
    [None].into_iter().chain((-MAX_INT..=MAX_INT).map(|n| Some(n.into())))
}

static SINGLE_TABLE: LazyLock<Vec<[f32; SINGLE]>> =
    LazyLock::new(|| numbers().map(|n| n.map_or([0.0; _], single)).collect());

static PAIR_TABLE: LazyLock<Vec<[f32; PAIR]>> = LazyLock::new(|| {
    let row = |a: Number| numbers().map(move |b| a.zip(b).map_or([0.0; _], pair));
    numbers().flat_map(row).collect()
});

fn single(n: i32) -> [f32; SINGLE] {
    let is_square = n.checked_isqrt().is_some_and(|root| root * root == n);
    let [even, thirds, quarters] = [2, 3, 4].map(|k| f32::from(n % k == 0));
    [1.0, n as f32 / 20.0, signed_log(n), sign(n), even, thirds, quarters, is_square.into()]
}

fn pair((a, b): (i32, i32)) -> [f32; PAIR] {
    let size = |n: i32| (n.abs() as f32).max(0.5).ln();
    [
        sign(b - a),
        signed_log(b - a),
        signed_log(b + a),
        sign(a * b),
        size(b) - size(a),
        if b == 0 || b.checked_rem(a) == Some(0) { 0.5 } else { -0.5 },
    ]
}

fn sign(n: i32) -> f32 {
    n.signum() as f32
}

fn signed_log(n: i32) -> f32 {
    sign(n) * (n.abs() as f32).ln_1p() / 2.0
}
