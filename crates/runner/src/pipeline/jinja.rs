//! The bridge to minijinja: runs one expression on limited fuel, and converts values and errors.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use minijinja::value::{Enumerator, Object, ObjectExt, ObjectRepr, ValueKind};
use minijinja::{Environment, Expression, UndefinedBehavior, Value as Jinja};

use super::fuel;
use super::value::{Map, Value};
use crate::meter::{MAP_BYTES, STEP};
use crate::{Error, Result};

/// Largest value of one expression or var, as [`Value::spend`] counts. An expression's fuel is
/// worth as much.
pub(super) const MAX_VALUE_BYTES: usize = 32 << 20;

static JINJA: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    fuel::install(&mut environment);
    // It would put the interpreter's state into a key.
    environment.remove_global("debug");
    environment
});

thread_local! {
    /// The last key that an expression looked for in vain, since minijinja does not name it.
    static LAST_MISS: RefCell<Option<(String, Arc<Map>)>> = const { RefCell::new(None) };
}

pub(super) struct Compiled {
    expression: Expression<'static, 'static>,
    may_miss: bool,
}

impl Compiled {
    /// Also gives the names that the expression refers to.
    pub fn new(source: &str) -> Result<(Self, BTreeSet<String>)> {
        // Never `source` itself: the compiler would work out its constants, on no fuel.
        let expression = fuel::with_payments(source)
            .and_then(|paying| JINJA.compile_expression_owned(paying))
            .map_err(|error| jinja_error(&error))?;
        let names = expression.undeclared_variables(false).into_iter().collect();
        Ok((Self { expression, may_miss: may_miss(source) }, names))
    }

    /// The value, whose size is taken from `budget`, and the work that it took in bytes.
    pub fn eval(&self, names: Jinja, budget: &mut usize) -> Result<(Value, usize)> {
        LAST_MISS.take();
        let value = self.expression.eval(names).map_err(|error| jinja_error(&error))?;
        let value = from_jinja(&value, budget)?;
        // Strict mode lets an undefined item of a list through `join`, `sum` and others.
        if LAST_MISS.with_borrow(Option::is_some) && !self.may_miss {
            return Err(undefined());
        }
        Ok((value, fuel::used()))
    }
}

/// The filter that names one file in each of several directories.
pub(super) fn inside(directories: Vec<String>, name: &str) -> Vec<String> {
    directories.iter().map(|directory| format!("{directory}/{name}")).collect()
}

/// The filter that leaves one key out of a map.
pub(super) fn without(map: Jinja, key: &str) -> Result<Jinja, minijinja::Error> {
    let kept = map.try_iter()?.filter(|other| other.as_str() != Some(key));
    let entries = kept.map(|other| Ok((other.to_string(), map.get_item(&other)?)));
    entries.collect::<Result<BTreeMap<_, _>, _>>().map(Jinja::from)
}

pub(super) fn is_function(name: &str) -> bool {
    JINJA.globals().any(|(global, _)| global == name)
}

/// Whether the expression has a way to ask for a key that may not be there.
fn may_miss(source: &str) -> bool {
    const PROBES: &[&str] = &["defined", "undefined", "default", "d", "in", "eq", "ne", "unique"];
    let mut words = source.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| PROBES.contains(&word)) || source.contains("==") || source.contains("!=")
}

fn jinja_error(error: &minijinja::Error) -> Error {
    let own = std::error::Error::source(error).and_then(|source| source.downcast_ref::<Error>());
    match (own, error.kind(), error.detail()) {
        (Some(own), ..) => own.clone(),
        (_, minijinja::ErrorKind::UndefinedError, _) => undefined(),
        (_, minijinja::ErrorKind::OutOfFuel, _) => too_large(),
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

pub(super) fn too_large() -> Error {
    Error::invalid(format!(
        "the value, or the work to make it, is over the limit of {} MiB",
        MAX_VALUE_BYTES >> 20
    ))
}

/// A list or map, shown to minijinja without copying it.
#[derive(Debug)]
pub(super) struct Shared(pub Value);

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
        if !matches!(self.0, Value::Map(_)) {
            return Enumerator::Seq(self.0.items().len());
        }
        // Lazily, since fuel is paid only for the keys that are visited.
        self.mapped_rev_enumerator(|shared| match &shared.0 {
            Value::Map(map) => Box::new(map.keys().map(Jinja::from)),
            _ => unreachable!("it is a map"),
        })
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
    let spend = |budget: &mut usize, bytes| {
        *budget = budget.checked_sub(bytes).ok_or_else(too_large)?;
        Ok::<_, Error>(())
    };
    spend(budget, if value.kind() == ValueKind::Map { MAP_BYTES } else { STEP / 2 })?;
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
            let items = items()?.map(|item| from_jinja(&item, budget));
            return Ok(Value::List(items.collect::<Result<_>>()?));
        }
        (_, ValueKind::Map) => {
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
