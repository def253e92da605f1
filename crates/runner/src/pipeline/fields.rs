//! Reads the evaluated values of a stage's keys as paths, axes, amounts and flags.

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

pub(super) fn count(value: &Value, least: u32) -> Result<u32> {
    match *value {
        Value::Null => Ok(least),
        Value::Int(count) if (least.into()..=1_000_000).contains(&count) => Ok(count as u32),
        _ => Err(expected(&format!("a whole number from {least}"), value)),
    }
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

/// Slurm reads a bare number as minutes, and `timeout` reads it as seconds, so it needs a unit.
pub(super) fn time_limit(value: &Value) -> Result<Option<Duration>> {
    let limit = duration(value).ok().filter(|_| value.word().parse::<f64>().is_err());
    limit.ok_or_else(|| expected("a time with a unit, such as `90m`, `36h` or `2days`", value))
}

/// Units are powers of 1024, as in Slurm.
pub(super) fn mebibytes(value: &Value) -> Result<Option<u64>> {
    let read = || {
        let text = value.word().to_ascii_uppercase();
        let (number, unit) = text.split_at(text.find(['M', 'G', 'T'])?);
        let power = "MGT".find(unit.trim_end_matches(['I', 'B']))?;
        let size = number.trim().parse::<f64>().ok()? * 1024_f64.powi(power as i32);
        (unit.len() <= 3 && (1.0..1e12).contains(&size)).then(|| size.ceil() as u64)
    };
    match value {
        Value::Null => Ok(None),
        _ => read().map(Some).ok_or_else(|| expected("a size such as `500M` or `16G`", value)),
    }
}

pub(super) fn partition(value: &Value) -> Result<Option<String>> {
    match value {
        Value::Null => Ok(None),
        Value::Text(_) | Value::Int(_) => Ok(Some(value.word())),
        other => Err(expected("a partition's name", other)),
    }
}

pub(super) fn switch(value: &Value) -> Result<bool> {
    match value {
        Value::Null => Ok(false),
        Value::Bool(on) => Ok(*on),
        other => Err(expected("`true` or `false`", other)),
    }
}

pub(super) fn flags(value: &Value) -> Result<Vec<SbatchFlag>> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::List(flags) => flags.iter().map(|flag| flag.word().parse()).collect(),
        other => Err(expected("a list such as `[--qos=long, --account=lab]`", other)),
    }
}

/// One argument for `sbatch`, which leaves the job where repro can follow it.
#[derive(Clone, Debug)]
pub struct SbatchFlag(pub(crate) String);

impl std::str::FromStr for SbatchFlag {
    type Err = Error;

    fn from_str(flag: &str) -> Result<Self> {
        const REFUSED: &[&str] = &[
            "array",
            "chdir",
            "clusters",
            "error",
            "export",
            "job-name",
            "open-mode",
            "output",
            "requeue",
            "test-only",
            "wait",
            "wrap",
        ];
        let name = flag.strip_prefix("--").and_then(|rest| rest.split('=').next());
        match name.filter(|name| !name.is_empty() && !name.contains(char::is_whitespace)) {
            None => {
                Err(Error::invalid(format!("`{flag}` is not of the form --name or --name=value")))
            }
            // sbatch takes any start of a name that only one flag has.
            Some(name) if REFUSED.iter().any(|refused| refused.starts_with(name)) => {
                Err(Error::invalid(format!("repro cannot follow a job that has `--{name}`")))
            }
            Some(_) => Ok(Self(flag.to_owned())),
        }
    }
}
