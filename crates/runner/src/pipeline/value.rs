//! The values of params and expressions. Maps are sorted, so key order never reaches a job.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize, de};

pub(crate) type Map = BTreeMap<Arc<str>, Value>;

/// Cheap to clone. Floats are finite, so every value has a JSON form.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Arc<str>),
    List(Arc<[Value]>),
    Map(Arc<Map>),
}

impl Value {
    pub fn text(text: impl Into<Arc<str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn is_scalar(&self) -> bool {
        !matches!(self, Self::List(_) | Self::Map(_))
    }

    /// The value as one word: text as it is, anything else as canonical JSON.
    pub fn word(&self) -> String {
        match self {
            Self::Text(text) => text.to_string(),
            other => serde_json::to_string(other).expect("every value has a JSON form"),
        }
    }

    /// A list's items; any other value stands alone.
    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            other => std::slice::from_ref(other),
        }
    }

    pub fn words(&self) -> Vec<String> {
        self.items().iter().map(Self::word).collect()
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    /// Takes roughly the value's size as text from `budget`; `None` once that runs out. Values
    /// share their parts, so a small one in memory can be enormous when written out.
    pub fn spend(&self, budget: &mut usize) -> Option<()> {
        const PER_VALUE: usize = 16;
        *budget = budget.checked_sub(PER_VALUE)?;
        match self {
            Self::Text(text) => *budget = budget.checked_sub(text.len())?,
            Self::List(items) => items.iter().try_for_each(|item| item.spend(budget))?,
            Self::Map(map) => map.iter().try_for_each(|(key, value)| {
                *budget = budget.checked_sub(key.len())?;
                value.spend(budget)
            })?,
            _ => {}
        }
        Some(())
    }

    /// Everything in nested maps that is not itself a map with entries, by dotted path.
    pub fn leaves(&self) -> BTreeMap<String, String> {
        let Self::Map(map) = self else { return BTreeMap::new() };
        let mut leaves = BTreeMap::new();
        for (key, value) in map.iter() {
            let inner = value.leaves();
            if inner.is_empty() {
                leaves.insert(key.to_string(), value.word());
            }
            leaves.extend(inner.into_iter().map(|(path, leaf)| (format!("{key}.{path}"), leaf)));
        }
        leaves
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Int(value.into()))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Int(value.into()))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        let finite = value.is_finite().then_some(Value::Float(value));
        finite.ok_or_else(|| E::custom("a number must be finite; write it as text, like \"inf\""))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(Value::text(value))
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, access: A) -> Result<Value, A::Error> {
        let items = Vec::deserialize(de::value::SeqAccessDeserializer::new(access))?;
        Ok(Value::List(items.into()))
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Map::new();
        while let Some((key, value)) = access.next_entry::<Value, Value>()? {
            if map.insert(key.word().into(), value).is_some() {
                return Err(de::Error::custom(format!("duplicate key `{}`", key.word())));
            }
        }
        Ok(Value::Map(map.into()))
    }
}
