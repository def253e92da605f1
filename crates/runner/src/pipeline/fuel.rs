//! Makes an expression pay fuel for the whole size of each value that it passes on.
//!
//! minijinja charges for what it allocates, but its lists are lazy and share their items:
//! `[range(99999)] * 99999` is nearly free to make, and takes hours to print or compare. Once
//! each operand is paid for in full, an operation's work is bounded by the fuel spent.

use std::cell::Cell;

use minijinja::machinery::ast::{BinOpKind, CallArg, Expr};
use minijinja::machinery::parse_expr;
use minijinja::value::{Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, Error, ErrorKind, State, Value as Jinja, filters};

use super::jinja::{MAX_VALUE_BYTES, Shared};
use crate::meter::STEP;

/// The filter that pays for a value, and hands it on.
const PAY: &str = "repro_pay";

thread_local! {
    /// As of the last payment, since only a filter can see it.
    static USED: Cell<usize> = const { Cell::new(0) };
}

pub(super) fn install(environment: &mut Environment) {
    environment.set_fuel(Some((MAX_VALUE_BYTES / STEP) as u64));
    environment.add_filter(PAY, pay);
    environment.add_filter("without", super::jinja::without);
    let for_each_item = [
        ("inside", Jinja::from_function(super::jinja::inside)),
        ("map", Jinja::from_function(filters::map)),
        ("select", Jinja::from_function(filters::select)),
        ("reject", Jinja::from_function(filters::reject)),
        ("selectattr", Jinja::from_function(filters::selectattr)),
        ("rejectattr", Jinja::from_function(filters::rejectattr)),
    ];
    for (name, filter) in for_each_item {
        // These use their arguments once for each item.
        environment.add_filter(name, move |state: &mut State, args: Rest<ValueOrKwargs>| {
            let args: Vec<Jinja> = args.iter().map(|arg| Jinja::clone(arg)).collect();
            let items = args.first().and_then(Jinja::len).unwrap_or(1);
            args.iter().skip(1).try_for_each(|arg| charge(state, arg, items))?;
            filter.call(state, &args)
        });
    }
    // It compares its default once for each item.
    environment.remove_filter("groupby");
}

/// The work of the expression that this thread ran last, in bytes.
pub(super) fn used() -> usize {
    USED.get() * STEP
}

fn pay(state: &State, value: Jinja) -> Result<Jinja, Error> {
    charge(state, &value, 1)?;
    USED.set(state.fuel_levels().map_or(0, |(used, _)| used as usize));
    // A lazy slice would skip its first items again each time that it is read.
    Ok(match value.kind() {
        ValueKind::Iterable => value.try_iter()?.collect(),
        _ => value,
    })
}

fn charge(state: &State, value: &Jinja, times: usize) -> Result<(), Error> {
    let mut budget = MAX_VALUE_BYTES;
    spend(value, &mut budget).ok_or(ErrorKind::OutOfFuel)?;
    state.consume_fuel(((MAX_VALUE_BYTES - budget) / STEP * times) as u64)
}

fn spend(value: &Jinja, budget: &mut usize) -> Option<()> {
    if let Some(Shared(shared)) = value.downcast_object_ref() {
        return shared.spend(budget);
    }
    *budget = budget.checked_sub(STEP / 2 + value.as_str().map_or(0, str::len))?;
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter().ok()?.try_for_each(|item| spend(&item, budget))
        }
        ValueKind::Map => (value.as_object()?.try_iter_pairs()?)
            .try_for_each(|(key, item)| spend(&key, budget).and_then(|()| spend(&item, budget))),
        _ => Some(()),
    }
}

/// `source` with a payment after each part that can be larger than its operands, and at the end.
pub(super) fn with_payments(source: &str) -> Result<String, Error> {
    let mut insertions = Insertions::default();
    insertions.visit(&parse_expr(source)?, false);
    insertions.0.sort_by_key(|(at, _)| *at);
    let (mut text, mut done) = ("(".to_owned(), 0);
    for (at, insertion) in insertions.0 {
        text.extend([&source[done..at as usize], &insertion]);
        done = at as usize;
    }
    Ok(format!("{text}{})|{PAY}", &source[done..]))
}

/// Offsets in the source, each with the text that goes there.
#[derive(Default)]
struct Insertions(Vec<(u32, String)>);

impl Insertions {
    /// A value that is only `looked_into` is free: `a.b[c]` pays for what it finds, not for `a`.
    fn visit(&mut self, expr: &Expr, looked_into: bool) {
        let (open, close) = match expr {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) if looked_into => ("", "".into()),
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) | Expr::Slice(_) | Expr::Call(_) => {
                ("(", format!("|{PAY})"))
            }
            Expr::BinOp(op) if matches!(op.op, BinOpKind::Mul) => ("(", format!(")|{PAY}")),
            Expr::Filter(_) => ("", format!("|{PAY}")),
            _ => ("", String::new()),
        };
        self.0.push((start(expr), open.to_owned()));
        if let Some(base) = base(expr) {
            self.visit(base, !matches!(expr, Expr::Slice(_)));
        }
        operands(expr).into_iter().for_each(|operand| self.visit(operand, false));
        self.0.push((expr.span().end_offset, close));
    }
}

/// What stands before a `.`, `[` or `(`.
fn base<'a>(expr: &'a Expr<'a>) -> Option<&'a Expr<'a>> {
    match expr {
        Expr::GetAttr(get) => Some(&get.expr),
        Expr::GetItem(get) => Some(&get.expr),
        Expr::Slice(slice) => Some(&slice.expr),
        Expr::Call(call) => Some(&call.expr),
        _ => None,
    }
}

/// In a chain such as `a.b[c]`, only the first link's span starts where the chain does.
fn start(expr: &Expr) -> u32 {
    let links = std::iter::successors(Some(expr), |link| base(link));
    links.map(|link| link.span().start_offset).min().unwrap_or_default()
}

/// The parts other than the base.
fn operands<'a>(expr: &'a Expr<'a>) -> Vec<&'a Expr<'a>> {
    let values = |args: &'a [CallArg<'a>]| {
        args.iter().map(|arg| match arg {
            CallArg::Pos(value) | CallArg::Kwarg(_, value) => value,
            CallArg::PosSplat(value) | CallArg::KwargSplat(value) => value,
        })
    };
    match expr {
        Expr::Var(_) | Expr::Const(_) | Expr::GetAttr(_) => Vec::new(),
        Expr::GetItem(get) => vec![&get.subscript_expr],
        Expr::Slice(slice) => slice.start.iter().chain(&slice.stop).chain(&slice.step).collect(),
        Expr::Call(call) => values(&call.args).collect(),
        Expr::UnaryOp(op) => vec![&op.expr],
        Expr::BinOp(op) => vec![&op.left, &op.right],
        Expr::Compare(all) => all.ops.iter().map(|op| &op.expr).chain([&all.expr]).collect(),
        Expr::IfExpr(choice) => {
            [&choice.true_expr, &choice.test_expr].into_iter().chain(&choice.false_expr).collect()
        }
        Expr::Filter(filter) => filter.expr.iter().chain(values(&filter.args)).collect(),
        Expr::Test(test) => values(&test.args).chain([&test.expr]).collect(),
        Expr::List(list) => list.items.iter().collect(),
        Expr::Tuple(tuple) => tuple.items.iter().collect(),
        Expr::Map(map) => map.keys.iter().chain(&map.values).collect(),
    }
}
