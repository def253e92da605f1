//! `${{ }}`: finds and compiles each expression once, and evaluates it for each job.

use std::collections::BTreeSet;
use std::sync::Arc;

use minijinja::Value as Jinja;
use minijinja::value::Object;
use repro_yaml::Step;

use super::jinja::{self, Compiled, MAX_VALUE_BYTES, to_jinja, too_large};
use super::outs::OutsTable;
use super::spec::step;
use super::value::{Map, Value};
use crate::meter::{MAP_BYTES, Meter, STEP};
use crate::{Error, Result};

pub(super) const BUILT_INS: &[&str] = &["profile", "overrides", "outs"];
const MAX_EXPRESSION_BYTES: usize = 4096;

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
    compiled: Compiled,
    place: Vec<Step>,
}

/// Compiles templates, checking each name against those in scope, even in branches never taken.
pub(super) struct Compiler<'a> {
    globals: &'a BTreeSet<String>,
    meter: &'a Meter,
    /// Axes and vars.
    pub locals: BTreeSet<String>,
    /// The names that the templates compiled so far refer to.
    pub used: BTreeSet<String>,
}

impl<'a> Compiler<'a> {
    pub fn new(globals: &'a BTreeSet<String>, meter: &'a Meter) -> Self {
        Self { globals, meter, locals: BTreeSet::new(), used: BTreeSet::new() }
    }

    fn knows(&self, name: &str) -> bool {
        self.locals.contains(name) || self.globals.contains(name)
    }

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
        // Aliases can repeat an expression many times over, and compiling is slow work.
        self.meter.charge((source.len() + 8) * 8 * STEP)?;
        let (compiled, names) = Compiled::new(source).map_err(|e| e.context(quoted(source)))?;
        for name in names {
            if !self.knows(&name) && !jinja::is_function(&name) {
                let known = self.globals.union(&self.locals);
                let error = Error::unknown("name", &name, known).context(quoted(source));
                return Err(match self.knows(source) {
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

impl Template {
    pub fn eval(&self, scope: &Scope) -> Result<Value> {
        self.eval_within(scope, &mut { MAX_VALUE_BYTES })
    }

    fn eval_within(&self, scope: &Scope, budget: &mut usize) -> Result<Value> {
        scope.charge(match self {
            Self::Fixed(_) | Self::Whole(_) => 0,
            Self::Text(pieces) => pieces.literals.iter().map(|literal| STEP + literal.len()).sum(),
            Self::List(items) => (1 + items.len()) * STEP,
            Self::Map(entries) => MAP_BYTES + entries.len() * 2 * STEP,
        })?;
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
        let before = *budget;
        // Most expressions are a bare name, which needs no interpreter.
        let result = match scope.0.lookup(&self.source) {
            Some(value) => value.spend(budget).map(|()| (value.clone(), 0)).ok_or_else(too_large),
            None => self.compiled.eval(Jinja::from_dyn_object(scope.0.clone()), budget),
        };
        result
            .and_then(|(value, work)| scope.charge(before - *budget + work).map(|()| value))
            .map_err(|error| self.blame(error))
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
    meter: Meter,
    /// Axes, then vars. The last of a name wins.
    locals: Vec<(Arc<str>, Value)>,
}

impl Scope {
    pub fn new(globals: Map, outs: Arc<OutsTable>, meter: Meter) -> Self {
        Self(Arc::new(Names { globals: Arc::new(globals), outs, meter, locals: Vec::new() }))
    }

    pub fn meter(&self) -> &Meter {
        &self.0.meter
    }

    pub fn charge(&self, bytes: usize) -> Result<()> {
        self.meter().charge(bytes)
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
