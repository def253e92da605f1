//! Reads the evaluated values of a stage's keys as paths, axes, shares and times.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::expand::MAX_JOBS;
use super::value::Value;
use crate::{Error, RelPath, Result};

pub(super) fn refuse_nul(texts: &[String]) -> Result<()> {
    match texts.iter().find(|text| text.contains('\0')) {
        Some(text) => {
            Err(Error::invalid(format!("{text:?} holds a NUL, which no program can get")))
        }
        None => Ok(()),
    }
}

pub(super) fn expected(what: &str, found: &Value) -> Error {
    Error::invalid(format!("expected {what}, found `{:.80}`", found.word()))
}

pub(super) fn axis_values(axis: Value) -> Result<Arc<[Value]>> {
    let values = match axis {
        Value::Map(map) => return Ok(map.keys().cloned().map(Value::Text).collect()),
        Value::List(values) => values,
        other => return Err(expected("a list or a map", &other)),
    };
    let mut seen = HashSet::new();
    for value in values.iter().take(MAX_JOBS) {
        if !value.is_scalar() {
            return Err(expected("text or a number", value)
                .hint("make the axis a map, and look each entry up by its key"));
        }
        if !seen.insert(value.word()) {
            return Err(Error::invalid(format!("the axis holds `{}` twice", value.word())));
        }
    }
    Ok(values)
}

pub(super) fn paths(value: &Value) -> Result<Vec<RelPath>> {
    fn collect(value: &Value, paths: &mut Vec<RelPath>) -> Result<()> {
        match value {
            Value::List(items) => return items.iter().try_for_each(|item| collect(item, paths)),
            Value::Text(text) => {
                paths.push(text.clone().try_into().or_else(|_| RelPath::new(text))?)
            }
            Value::Int(_) => paths.push(RelPath::new(&value.word())?),
            other => return Err(expected("a path", other)),
        }
        Ok(())
    }
    let mut paths = Vec::new();
    if *value != Value::Null {
        collect(value, &mut paths)?;
    }
    Ok(paths)
}

pub(super) fn milli_gpus(value: &Value) -> Result<u32> {
    match value.number() {
        None if *value == Value::Null => Ok(0),
        // Rounded down, so that three jobs of 1/3 fit on one device.
        Some(gpus) if (0.001..1.0).contains(&gpus) => Ok((gpus * 1000.0 + 1e-6) as u32),
        Some(gpus) if gpus.fract() == 0.0 && (0.0..=1e6).contains(&gpus) => Ok(gpus as u32 * 1000),
        _ => Err(expected("a whole number of GPUs, or a share of one such as 0.25", value)),
    }
}

pub(super) fn duration(value: &Value) -> Result<Option<Duration>> {
    let duration = match (value, value.number()) {
        (Value::Null, _) => return Ok(None),
        (_, Some(seconds)) => Duration::try_from_secs_f64(seconds).ok(),
        _ => humantime::parse_duration(&value.word()).ok(),
    };
    let duration = duration.filter(|duration| !duration.is_zero());
    duration.map(Some).ok_or_else(|| expected("seconds, or a time such as `90m` or `2h`", value))
}
