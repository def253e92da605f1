//! `${{ }}`: compiles each expression once, and evaluates it for each job with minijinja.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use minijinja::value::{Enumerator, Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Expression, UndefinedBehavior, Value as Jinja};
use repro_yaml::Step;

use super::outs::OutsTable;
use super::spec::step;
use super::value::{Map, Value};
use crate::{Error, Result};

pub(super) const BUILT_INS: &[&str] = &["profile", "overrides", "outs"];
/// Largest value of one expression or var, as [`Value::spend`] counts.
const MAX_VALUE_BYTES: usize = 32 << 20;
const MAX_EXPRESSION_BYTES: usize = 4096;

static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment
});

thread_local! {
    /// The last key that an expression looked for in vain, since minijinja does not name it.
    static LAST_MISS: RefCell<Option<(String, Arc<Map>)>> = const { RefCell::new(None) };
}

/// A YAML value with expressions at any depth.
pub(super) enum Template {
    Fixed(Value),
    /// One expression and nothing else: the value keeps its type.
    Whole(Expr),
    Text(Pieces),
    List(Vec<Template>),
    Map(Vec<(Arc<str>, Template)>),
}

/// Text cut at its expressions: one more literal than there are expressions.
pub(super) struct Pieces {
    pub literals: Vec<String>,
    pub exprs: Vec<Expr>,
}

pub(super) struct Expr {
    source: String,
    compiled: Expression<'static, 'static>,
    place: Vec<Step>,
}

/// Compiles templates, checking each name against those in scope, even in branches never taken.
#[derive(Default)]
pub(super) struct Compiler {
    pub known: BTreeSet<String>,
    /// The names that the templates compiled so far refer to.
    pub used: BTreeSet<String>,
}

impl Compiler {
    pub fn template(&mut self, value: &Value, place: &[Step]) -> Result<Template> {
        Ok(match value {
            Value::Text(text) if text.contains("${{") => {
                let mut pieces = self.pieces(text, place)?;
                match &pieces.literals[..] {
                    [before, after] if before.is_empty() && matches!(&**after, "" | "\n") => {
                        Template::Whole(pieces.exprs.remove(0))
                    }
                    _ => Template::Text(pieces),
                }
            }
            Value::List(items) => {
                let item = |(i, item)| self.template(item, &[place, &[Step::Index(i)]].concat());
                Template::List(items.iter().enumerate().map(item).collect::<Result<_>>()?)
            }
            Value::Map(map) => {
                let entry = |(key, value): (&Arc<str>, _)| {
                    Ok((key.clone(), self.template(value, &step(place, key))?))
                };
                Template::Map(map.iter().map(entry).collect::<Result<_>>()?)
            }
            other => Template::Fixed(other.clone()),
        })
    }

    pub fn pieces(&mut self, mut text: &str, place: &[Step]) -> Result<Pieces> {
        let mut pieces = Pieces { literals: Vec::new(), exprs: Vec::new() };
        while let Some((literal, rest)) = text.split_once("${{") {
            let end = expression_end(rest)
                .ok_or_else(|| Error::invalid("`${{` has no closing `}}`").within(place))?;
            pieces.literals.push(literal.to_owned());
            pieces.exprs.push(self.expr(rest[..end].trim(), place).map_err(|e| e.within(place))?);
            text = &rest[end + 2..];
        }
        pieces.literals.push(text.to_owned());
        Ok(pieces)
    }

    fn expr(&mut self, source: &str, place: &[Step]) -> Result<Expr> {
        if source.len() > MAX_EXPRESSION_BYTES {
            let limit = format!("an expression is over the limit of {MAX_EXPRESSION_BYTES} bytes");
            return Err(Error::invalid(limit).hint("move its data to `params` or `vars`"));
        }
        let compiled = JINJA
            .compile_expression_owned(source.to_owned())
            .map_err(|error| jinja_error(&error).context(quoted(source)))?;
        for name in compiled.undeclared_variables(false).into_iter().collect::<BTreeSet<_>>() {
            if !self.known.contains(&name) && !JINJA.globals().any(|(global, _)| global == name) {
                let error = Error::unknown("name", &name, &self.known).context(quoted(source));
                return Err(match self.known.contains(source) {
                    true => error.hint("`-` subtracts in an expression; use `_` in the name"),
                    false => error,
                });
            }
            self.used.insert(name);
        }
        Ok(Expr { source: source.to_owned(), compiled, place: place.to_vec() })
    }
}

/// Where the `}}` is that closes an expression, skipping strings and map literals.
fn expression_end(text: &str) -> Option<usize> {
    let (mut depth, mut quote, mut escaped) = (0_usize, None, false);
    for (index, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(_), b'\\') => escaped = true,
            (Some(open), _) => quote = quote.filter(|_| byte != open),
            (None, b'\'' | b'"') => quote = Some(byte),
            (None, b'{') => depth += 1,
            (None, b'}') if depth == 0 && text[index..].starts_with("}}") => return Some(index),
            (None, b'}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

fn quoted(source: &str) -> String {
    format!("${{{{ {source} }}}}")
}

fn jinja_error(error: &minijinja::Error) -> Error {
    let own = std::error::Error::source(error).and_then(|source| source.downcast_ref::<Error>());
    match (own, error.kind(), error.detail()) {
        (Some(own), ..) => own.clone(),
        (_, minijinja::ErrorKind::UndefinedError, _) => undefined(),
        (_, kind, Some(detail)) => Error::invalid(format!("{kind}: {detail}")),
        (_, kind, None) => Error::invalid(kind.to_string()),
    }
}

fn undefined() -> Error {
    match LAST_MISS.take() {
        Some((key, map)) => Error::unknown("key", &key, map.keys()),
        None => Error::invalid("the value is undefined").hint(
            "is an index out of range, an `else` missing, or a param set only in another profile?",
        ),
    }
}

fn too_large() -> Error {
    Error::invalid(format!("the value is over the limit of {} MiB", MAX_VALUE_BYTES >> 20))
}

impl Template {
    pub fn eval(&self, scope: &Scope) -> Result<Value> {
        self.eval_within(scope, &mut { MAX_VALUE_BYTES })
    }

    fn eval_within(&self, scope: &Scope, budget: &mut usize) -> Result<Value> {
        Ok(match self {
            Self::Fixed(value) => value.clone(),
            Self::Whole(expr) => expr.eval_within(scope, budget)?,
            Self::Text(Pieces { literals, exprs }) => {
                let mut text = literals[0].clone();
                for (expr, literal) in exprs.iter().zip(&literals[1..]) {
                    match expr.eval_within(scope, budget)? {
                        Value::Text(part) => text += &part,
                        Value::List(_) => {
                            let error = Error::invalid("a list cannot be part of a text");
                            return Err(expr.blame(error.hint("use `[0]` or `| join(',')`")));
                        }
                        other => text += &other.word(),
                    }
                    text += literal;
                }
                Value::text(text)
            }
            Self::List(items) => {
                let items = items.iter().map(|item| item.eval_within(scope, budget));
                Value::List(items.collect::<Result<_>>()?)
            }
            Self::Map(entries) => {
                let entry = |(key, value): &(Arc<str>, Self)| {
                    Ok((key.clone(), value.eval_within(scope, budget)?))
                };
                Value::Map(Arc::new(entries.iter().map(entry).collect::<Result<_>>()?))
            }
        })
    }
}

impl Pieces {
    pub fn values(&self, scope: &Scope) -> Result<Vec<Value>> {
        let mut budget = MAX_VALUE_BYTES;
        self.exprs.iter().map(|expr| expr.eval_within(scope, &mut budget)).collect()
    }
}

impl Expr {
    fn eval_within(&self, scope: &Scope, budget: &mut usize) -> Result<Value> {
        // Most expressions are a bare name, which needs no interpreter.
        if let Some(value) = scope.0.lookup(&self.source) {
            value.spend(budget).ok_or_else(|| self.blame(too_large()))?;
            return Ok(value.clone());
        }
        LAST_MISS.take();
        (self.compiled.eval(Jinja::from_dyn_object(scope.0.clone())))
            .map_err(|error| jinja_error(&error))
            .and_then(|value| from_jinja(&value, budget))
            // Strict mode lets an undefined item of a list through `join`, `sum` and others.
            .and_then(|value| match LAST_MISS.with_borrow(Option::is_some) && !self.may_miss() {
                true => Err(undefined()),
                false => Ok(value),
            })
            .map_err(|error| self.blame(error))
    }

    /// Whether the expression has a way to ask for a key that may not be there.
    fn may_miss(&self) -> bool {
        const PROBES: &[&str] =
            &["defined", "undefined", "default", "d", "in", "eq", "ne", "unique"];
        let mut words = self.source.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| PROBES.contains(&word))
            || self.source.contains("==")
            || self.source.contains("!=")
    }

    pub fn blame(&self, error: Error) -> Error {
        error.context(quoted(&self.source)).within(&self.place)
    }
}

/// The names that one job's expressions see.
#[derive(Clone, Debug)]
pub(super) struct Scope(Arc<Names>);

#[derive(Clone, Debug)]
struct Names {
    globals: Arc<Map>,
    outs: Arc<OutsTable>,
    /// Axes, then vars. The last of a name wins.
    locals: Vec<(Arc<str>, Value)>,
}

impl Scope {
    pub fn new(globals: Map, outs: Arc<OutsTable>) -> Self {
        Self(Arc::new(Names { globals: Arc::new(globals), outs, locals: Vec::new() }))
    }

    pub fn define(&mut self, name: &Arc<str>, value: Value) {
        Arc::make_mut(&mut self.0).locals.push((name.clone(), value));
    }
}

impl Names {
    fn lookup(&self, name: &str) -> Option<&Value> {
        let local = self.locals.iter().rfind(|(local, _)| **local == *name);
        local.map(|(_, value)| value).or_else(|| self.globals.get(name))
    }
}

impl Object for Names {
    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        match key.as_str()? {
            "outs" => Some(Jinja::from_dyn_object(self.outs.clone())),
            name => self.lookup(name).map(to_jinja),
        }
    }
}

/// A list or map, shown to minijinja without copying it.
#[derive(Debug)]
struct Shared(Value);

impl Object for Shared {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        if matches!(self.0, Value::Map(_)) { ObjectRepr::Map } else { ObjectRepr::Seq }
    }

    fn get_value(self: &Arc<Self>, key: &Jinja) -> Option<Jinja> {
        let Value::Map(map) = &self.0 else {
            return self.0.items().get(key.as_usize()?).map(to_jinja);
        };
        // Keys are text, so `by_seed[10]` finds the entry written `10:`.
        let key = from_jinja(key, &mut { MAX_VALUE_BYTES }).ok()?.word();
        let found = map.get(key.as_str()).map(to_jinja);
        if found.is_none() {
            LAST_MISS.set(Some((key, map.clone())));
        }
        found
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        match &self.0 {
            Value::Map(map) => Enumerator::Values(map.keys().map(Jinja::from).collect()),
            list => Enumerator::Seq(list.items().len()),
        }
    }
}

pub(super) fn to_jinja(value: &Value) -> Jinja {
    match value {
        Value::Null => ().into(),
        Value::Bool(value) => (*value).into(),
        Value::Int(value) => i64::try_from(*value).map_or_else(|_| (*value).into(), Jinja::from),
        Value::Float(value) => (*value).into(),
        Value::Text(text) => text.into(),
        Value::List(_) | Value::Map(_) => Jinja::from_object(Shared(value.clone())),
    }
}

pub(super) fn argument(value: &Jinja) -> Result<Value> {
    from_jinja(value, &mut { MAX_VALUE_BYTES })
}

fn from_jinja(value: &Jinja, budget: &mut usize) -> Result<Value> {
    let items = || value.try_iter().map_err(|error| jinja_error(&error));
    let converted = match (value.downcast_object_ref::<Shared>(), value.kind()) {
        (Some(Shared(shared)), _) => shared.clone(),
        (_, ValueKind::Undefined) => return Err(undefined()),
        (_, ValueKind::None) => Value::Null,
        (_, ValueKind::Bool) => Value::Bool(value.is_true()),
        (_, ValueKind::String) => Value::Text(value.to_str().unwrap_or_default()),
        (_, ValueKind::Number) if value.is_integer() => {
            Value::Int(value.clone().try_into().map_err(|error| jinja_error(&error))?)
        }
        (_, ValueKind::Number) => match f64::try_from(value.clone()) {
            Ok(number) if number.is_finite() => Value::Float(number),
            _ => return Err(Error::invalid(format!("{value} is not a finite number"))),
        },
        (_, ValueKind::Seq | ValueKind::Iterable) => {
            Value::Null.spend(budget).ok_or_else(too_large)?;
            let items = items()?.map(|item| from_jinja(&item, budget));
            return Ok(Value::List(items.collect::<Result<_>>()?));
        }
        (_, ValueKind::Map) => {
            Value::Null.spend(budget).ok_or_else(too_large)?;
            let entry = |key: Jinja| {
                let item = value.get_item(&key).map_err(|error| jinja_error(&error))?;
                Ok((from_jinja(&key, budget)?.word().into(), from_jinja(&item, budget)?))
            };
            return Ok(Value::Map(Arc::new(items()?.map(entry).collect::<Result<_>>()?)));
        }
        _ => return Err(Error::invalid(format!("`{value}` is not a value; call it with ( )"))),
    };
    converted.spend(budget).ok_or_else(too_large)?;
    Ok(converted)
}
