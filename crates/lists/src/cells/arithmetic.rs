//! The arithmetic that a decomposer is spared: what an operation puts in one cell.
//!
//! Unlike the interpreter, this never looks past the cell being written. So a decomposer cannot
//! learn from it how a whole result turns out, nor whether a statement fails further on.

use crate::interpreter::cut;
use crate::{Function, Lambda, Operand, Operation, Statement, Value};

pub(super) enum Cell {
    /// The integer may be out of range.
    Holds(i32),
    /// The list has no more elements.
    End,
}

/// `before` is the integer in the cell before, if there is one. `None` where the operation is
/// undefined.
#[inline]
pub(super) fn next_cell(
    rule: &Statement,
    variables: &[Value],
    position: usize,
    before: Option<i32>,
) -> Option<Cell> {
    let arguments = rule.arguments();
    let items = |index: usize| variables[usize::from(arguments[index])].items();
    let elements = |index| items(index).iter().map(|&x| i32::from(x));
    let here = |index| elements(index).nth(position);
    let int = |index| i32::from(items(index)[0]);

    let k = i32::from(match rule.operand() {
        Some(Operand::Literal(k)) => k,
        Some(Operand::Variable(variable)) => variables[usize::from(variable)].items()[0],
        None => rule.lambda().map_or(0, Lambda::constant),
    });
    let function = rule.lambda().map(Lambda::function);
    let apply = |x, k| match function {
        Some(Function::Arithmetic(arithmetic)) => arithmetic.apply(x, k).map(Cell::Holds),
        _ => None,
    };
    let holds = |x: &i32| matches!(function, Some(Function::Test(test)) if test.holds(*x, k));
    let or_end = |element: Option<i32>| Some(element.map_or(Cell::End, Cell::Holds));

    match rule.operation() {
        Operation::Map => here(0).map_or(Some(Cell::End), |x| apply(x, k)),
        Operation::ZipWith => here(0).zip(here(1)).map_or(Some(Cell::End), |(x, y)| apply(x, y)),
        Operation::Scanl1 => match (before, here(0)) {
            (Some(y), Some(x)) => apply(y, x),
            (_, first_or_none) => or_end(first_or_none),
        },
        Operation::If => {
            let choice = here(0).zip(here(1).zip(here(2)));
            or_end(choice.map(|(c, (x, y))| if holds(&c) { x } else { y }))
        }
        Operation::Filter => or_end(elements(0).filter(holds).nth(position)),
        Operation::Reverse => or_end(elements(0).nth_back(position)),
        Operation::Sort => {
            let up_to = |&x: &i32| elements(0).filter(|&other| other <= x).count();
            or_end(elements(0).filter(|x| up_to(x) > position).min())
        }
        Operation::Take => or_end(here(1).filter(|_| position < cut(int(0), items(1).len()))),
        Operation::Drop => or_end(elements(1).nth(cut(int(0), items(1).len()) + position)),
        Operation::Access => match usize::try_from(int(0)) {
            Ok(index) => elements(1).nth(index),
            Err(_) => elements(1).nth_back(int(0).unsigned_abs() as usize - 1),
        }
        .map(Cell::Holds),
        Operation::Head => elements(0).next().map(Cell::Holds),
        Operation::Last => elements(0).next_back().map(Cell::Holds),
        Operation::Minimum => elements(0).min().map(Cell::Holds),
        Operation::Maximum => elements(0).max().map(Cell::Holds),
        Operation::Sum => Some(Cell::Holds(elements(0).sum())),
        Operation::Count => Some(Cell::Holds(elements(0).filter(holds).count() as i32)),
        scalar => scalar.arithmetic()?.apply(int(0), int(arguments.len() - 1)).map(Cell::Holds),
    }
}
