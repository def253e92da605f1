//! Resolves params: the defaults, then a profile merged over them, then `--set`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::expr::BUILT_INS;
use super::jinja::MAX_VALUE_BYTES;
use super::spec::{Section, Spec, check_name, entries, place};
use super::value::{Map, Value};
use crate::{Error, Result};

/// Only this many new keys are checked for slips, each against at most this many others.
const MOST_NEW_KEYS: usize = 256;

/// Which params to use.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// `None` is the pipeline's default profile.
    pub profile: Option<String>,
    /// `a.b=value` strings.
    pub overrides: Vec<String>,
}

pub(super) struct Params {
    pub profile: String,
    pub profiles: Vec<String>,
    /// Sorted, with one string a key.
    pub overrides: Vec<String>,
    pub values: Map,
}

pub(super) fn resolve(spec: &Spec, settings: &Settings) -> Result<Params> {
    let default = spec.default_profile.as_deref().unwrap_or("default");
    check_name("profile", default).map_err(|error| error.within(&place(&["default_profile"])))?;
    let profile = settings.profile.as_deref().unwrap_or(default);
    let mut profiles = vec![default.to_owned()];
    let mut values = section(&spec.params, &["params"])?;
    for (name, changes) in entries(&spec.profiles) {
        check_name("profile", name).map_err(|error| error.within(&place(&["profiles", name])))?;
        let changes = section(changes, &["profiles", name])?;
        if name == profile {
            refuse_slips(&values, &changes, &["profiles", name], &mut { MOST_NEW_KEYS })?;
            merge(&mut values, &changes);
        }
        profiles.extend((name != default).then(|| name.clone()));
    }
    if !profiles.iter().any(|name| name == profile) {
        return Err(Error::unknown("profile", profile, &profiles));
    }

    // Applied in key order, so that the sorted list in a lock file gives the same params again.
    let mut by_key = BTreeMap::new();
    for setting in &settings.overrides {
        let (key, text) = setting.split_once('=').ok_or_else(|| {
            Error::invalid(format!("--set {setting}: no `=`")).hint("write --set NAME=VALUE")
        })?;
        by_key.insert(key.trim(), text);
    }
    for (key, text) in &by_key {
        set(&mut values, key, text).map_err(|error| error.context(format_args!("--set {key}")))?;
    }
    if name_bytes(&values, 0) > MAX_VALUE_BYTES {
        let limit = MAX_VALUE_BYTES >> 20;
        let limit = format!("the dotted names are over the limit of {limit} MiB together");
        return Err(Error::invalid(limit).within(&place(&["params"])));
    }
    let mut overrides: Vec<_> = by_key.iter().map(|(key, text)| format!("{key}={text}")).collect();
    overrides.sort();
    Ok(Params { profile: profile.to_owned(), profiles, overrides, values })
}

/// The size of every dotted name in `map`, each of which repeats the keys above it.
fn name_bytes(map: &Map, prefix: usize) -> usize {
    let entry = |(key, value): (&Arc<str>, &Value)| {
        let name = prefix + key.len() + 1;
        name + if let Value::Map(inner) = value { name_bytes(inner, name) } else { 0 }
    };
    map.iter().map(entry).sum()
}

fn section(section: &Section<Value>, here: &[&str]) -> Result<Map> {
    let entry = |(name, value): (&String, &Value)| {
        if BUILT_INS.contains(&name.as_str()) {
            let error = Error::invalid(format!("`{name}` is built in")).hint("rename the param");
            return Err(error.within(&place(&[here, &[name]].concat())));
        }
        Ok((name.as_str().into(), value.clone()))
    };
    entries(section).map(entry).collect()
}

/// A profile may add keys to a map, but `step` beside `steps` would leave the default in force
/// unnoticed. Names that differ only in digits, such as `beta1` and `beta2`, are no slip.
fn refuse_slips(base: &Map, changes: &Map, here: &[&str], left: &mut usize) -> Result<()> {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    for (key, change) in changes {
        let here = [here, &[key]].concat();
        match (base.get(key), change) {
            (Some(Value::Map(base)), Value::Map(changes)) => {
                refuse_slips(base, changes, &here, left)?;
            }
            (None, _) if here.len() > 3 && *left > 0 && (3..=40).contains(&key.len()) => {
                *left -= 1;
                let is_meant = |known: &&Arc<str>| {
                    known.len().abs_diff(key.len()) <= 1
                        && strsim::osa_distance(known, key) == 1
                        && letters(known) != letters(key)
                        && !changes.contains_key(*known)
                };
                if let Some(known) = base.keys().take(MOST_NEW_KEYS).find(is_meant) {
                    let hint = format!("did you mean `{known}`? If you mean both, set both here");
                    let error = Error::invalid(format!("unknown key `{key}`")).hint(hint);
                    return Err(error.within(&place(&here)));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

fn merge(base: &mut Map, changes: &Map) {
    for (key, change) in changes {
        match (base.entry(key.clone()).or_default(), change) {
            (Value::Map(base), Value::Map(changes)) => merge(Arc::make_mut(base), changes),
            (base, change) => *base = change.clone(),
        }
    }
}

fn set(map: &mut Map, path: &str, text: &str) -> Result<()> {
    if let Some(value) = map.get_mut(path) {
        *value = parse_like(value, text)?;
        return Ok(());
    }
    let (first, rest) = path.split_once('.').unwrap_or((path, ""));
    match map.get_mut(first) {
        Some(Value::Map(inner)) => set(Arc::make_mut(inner), rest, text),
        Some(_) => Err(Error::invalid(format!("`{first}` is not a map")).hint("set it as a whole")),
        None => Err(Error::unknown("param", first, map.keys())),
    }
}

/// Reads `text` as YAML, except that a text param takes it literally where YAML would alter it.
fn parse_like(old: &Value, text: &str) -> Result<Value> {
    let parsed = repro_yaml::from_str::<Value>(text);
    match (old, parsed) {
        (Value::Text(_), Ok(new)) if new.is_scalar() && new.word() == text => Ok(new),
        (Value::Text(_), _) => Ok(Value::text(text)),
        (Value::List(_), Ok(new)) if new.is_scalar() && new != Value::Null => {
            Err(Error::invalid("the param is a list").hint(format!("write it as '[{text}]'")))
        }
        (_, parsed) => parsed.map_err(|error| Error::invalid(error.message)),
    }
}
