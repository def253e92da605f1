//! What each statement computes on one example.

use crate::{Arithmetic, Dialect, Function, Lambda, Operand, Operation, Statement, Test, Value};

/// `None` if the statement is ill-typed, is undefined on these values or leaves the range.
pub(crate) fn evaluate(dialect: Dialect, values: &[Value], statement: &Statement) -> Option<Value> {
    if !statement.fits(values) {
        return None;
    }
    let arguments = statement.arguments();
    let items = |index: usize| values[usize::from(arguments[index])].items();
    let elements = |index| items(index).iter().map(|&x| i32::from(x));
    let first = || elements(0).next();
    let lambda_beam = dialect == Dialect::LambdaBeam;

    let k = i32::from(match statement.operand() {
        Some(Operand::Literal(k)) => k,
        Some(Operand::Variable(position)) => values[usize::from(position)].items()[0],
        None => statement.lambda().map_or(0, Lambda::constant),
    });
    let function = statement.lambda().map(Lambda::function);
    let apply = |x, k| match function {
        Some(Function::Arithmetic(arithmetic)) => arithmetic.apply(x, k),
        _ => None,
    };
    let holds = |x: &i32| matches!(function, Some(Function::Test(test)) if test.holds(*x, k));

    match statement.operation() {
        Operation::Head => Value::int(first()?),
        Operation::Last => Value::int(elements(0).next_back()?),
        Operation::Take => Value::list(elements(1).take(cut(first()?, items(1).len()))),
        Operation::Drop if lambda_beam && items(1).is_empty() => None,
        Operation::Drop => Value::list(elements(1).skip(cut(first()?, items(1).len()))),
        Operation::Access => {
            let n = first()?;
            let index = if lambda_beam && n < 0 { n + items(1).len() as i32 } else { n };
            Value::int(elements(1).nth(usize::try_from(index).ok()?)?)
        }
        Operation::Minimum => Value::int(elements(0).min()?),
        Operation::Maximum => Value::int(elements(0).max()?),
        Operation::Reverse => Value::list(elements(0).rev()),
        Operation::Sort => {
            let mut sorted: Vec<_> = elements(0).collect();
            sorted.sort_unstable();
            Value::list(sorted)
        }
        Operation::Sum => Value::int(elements(0).sum()),
        Operation::Map => Value::try_list(elements(0).map(|x| apply(x, k))),
        Operation::Filter => Value::list(elements(0).filter(holds)),
        Operation::Count => Value::int(elements(0).filter(holds).count() as i32),
        Operation::ZipWith => {
            Value::try_list(elements(0).zip(elements(1)).map(|(x, y)| apply(x, y)))
        }
        Operation::Scanl1 => {
            let mut previous = None;
            Value::try_list(elements(0).map(|x| {
                previous = previous.map_or(Some(x), |y| apply(y, x));
                previous
            }))
        }
        Operation::If => {
            let choices = elements(0).zip(elements(1).zip(elements(2)));
            Value::list(choices.map(|(c, (x, y))| if holds(&c) { x } else { y }))
        }
        scalar => {
            let second = elements(arguments.len() - 1).next()?;
            Value::int(scalar.arithmetic()?.apply(first()?, second)?)
        }
    }
}

/// A slice bound as Python reads it: a negative one counts from the end.
pub(crate) fn cut(index: i32, len: usize) -> usize {
    let distance = index.unsigned_abs() as usize;
    if index < 0 { len.saturating_sub(distance) } else { distance.min(len) }
}

impl Arithmetic {
    /// `None` for a division by zero. Division rounds down.
    pub(crate) fn apply(self, x: i32, k: i32) -> Option<i32> {
        Some(match self {
            Self::Add => x + k,
            Self::Subtract => x - k,
            Self::Multiply => x * k,
            Self::Divide => (x * k.signum()).checked_div_euclid(k.abs())?,
            Self::Min => x.min(k),
            Self::Max => x.max(k),
            Self::Square => x * x,
        })
    }
}

impl Test {
    pub(crate) fn holds(self, x: i32, k: i32) -> bool {
        match self {
            Self::Greater => x > k,
            Self::Less => x < k,
            Self::Equal => x == k,
            Self::Even => x % 2 == 0,
            Self::Odd => x % 2 != 0,
        }
    }
}
