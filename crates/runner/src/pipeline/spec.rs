//! pipeline.yaml as written: its keys, before any expression is evaluated.

use indexmap::IndexMap;
use repro_yaml::Step;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::value::Value;
use crate::{Error, PIPELINE_FILE, Result};

/// A map in file order. A key with nothing after it is an empty one.
pub(super) type Section<T> = Option<IndexMap<String, T>>;

#[derive(Deserialize)]
#[serde(expecting = "a map with `params`, `profiles` and `stages`")]
pub(super) struct Spec {
    pub default_profile: Option<String>,
    pub claims: Option<String>,
    pub remote: Option<String>,
    pub params: Section<Value>,
    pub profiles: Section<Section<Value>>,
    pub stages: Section<StageSpec>,
    #[serde(flatten)]
    unknown: IndexMap<String, IgnoredAny>,
}

const TOP_KEYS: &[&str] = &["default_profile", "claims", "remote", "params", "profiles", "stages"];

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a map with `run`, `deps` and `outs`")]
pub(super) struct StageSpec {
    pub matrix: Section<Value>,
    pub vars: Section<Value>,
    pub run: Value,
    pub deps: Value,
    pub outs: Value,
    pub env: Value,
    pub tools: Section<Value>,
    pub resources: Section<Value>,
    pub retries: Value,
    pub timeout: Value,
    pub fetch: Option<bool>,
    #[serde(flatten)]
    unknown: IndexMap<String, IgnoredAny>,
}

const STAGE_KEYS: &[&str] = &[
    "matrix",
    "vars",
    "run",
    "deps",
    "outs",
    "env",
    "tools",
    "resources",
    "retries",
    "timeout",
    "fetch",
];
const RESOURCE_KEYS: &[&str] = &["cpus", "gpus", "memory", "time", "partition", "flags", "local"];

const DVC_KEYS: &[&str] =
    &["always_changed", "cmd", "desc", "foreach", "frozen", "metrics", "plots", "wdir"];

impl Spec {
    pub fn parse(text: &str) -> Result<Self> {
        let spec: Self = repro_yaml::from_str(text).map_err(|error| yaml_error(text, error))?;
        // `x-` keys give anchors a place to live.
        check_keys(spec.unknown.keys().filter(|key| !key.starts_with("x-")), TOP_KEYS, &[])?;
        if entries(&spec.stages).next().is_none() {
            return Err(Error::invalid("there are no stages").within(&place(&["stages"])));
        }
        for (name, stage) in entries(&spec.stages) {
            let here = place(&["stages", name]);
            check_name("stage", name).map_err(|error| error.within(&here))?;
            check_keys(stage.unknown.keys(), STAGE_KEYS, &here)?;
            let resources = entries(&stage.resources).map(|(key, _)| key);
            check_keys(resources, RESOURCE_KEYS, &step(&here, "resources"))?;
            if name == "all" {
                return Err(Error::invalid("`all` already names every stage").within(&here));
            }
            if stage.run == Value::Null {
                return Err(Error::invalid("the stage has no `run`").within(&here));
            }
        }
        Ok(spec)
    }
}

fn yaml_error(text: &str, error: repro_yaml::Error) -> Error {
    let line = error.line.and_then(|line| text.lines().nth(line.saturating_sub(1))).unwrap_or("");
    let syntax = error.message.contains("did not find expected");
    let error = Error::from_yaml(PIPELINE_FILE, error);
    if syntax && line.contains("${{") {
        error.hint("inside [ ] or { }, put quotes around an item that holds ${{ }}")
    } else if line.trim_start_matches(' ').starts_with('\t') {
        error.hint("indent with spaces, not tabs")
    } else {
        error
    }
}

fn check_keys<'a>(
    mut keys: impl Iterator<Item = &'a String>,
    known: &[&str],
    here: &[Step],
) -> Result<()> {
    match keys.find(|key| !known.contains(&key.as_str())) {
        Some(key) => {
            let error = Error::unknown("key", key, known).within(&step(here, key));
            Err(match DVC_KEYS.contains(&key.as_str()) {
                true => {
                    error.hint("if this is DVC's key, docs/from-dvc.md says what takes its place")
                }
                false => error,
            })
        }
        None => Ok(()),
    }
}

/// Names of stages and profiles appear in targets and file names.
pub(super) fn check_name(what: &str, name: &str) -> Result<()> {
    let allowed = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.');
    if name.chars().all(allowed) && name.starts_with(|c| c != '.' && c != '-') {
        return Ok(());
    }
    Err(Error::invalid(format!("{name:?} cannot name a {what}"))
        .hint("use letters, digits, `_`, `-` and `.`, and start with a letter or digit"))
}

pub(super) fn entries<T>(section: &Section<T>) -> impl Iterator<Item = (&String, &T)> {
    section.iter().flatten()
}

pub(crate) fn place(keys: &[&str]) -> Vec<Step> {
    keys.iter().map(|key| Step::Key(key.to_string())).collect()
}

pub(super) fn step(here: &[Step], key: &str) -> Vec<Step> {
    [here, &place(&[key])].concat()
}

#[test]
fn the_json_schema_has_exactly_these_keys() {
    let schema = include_str!("../../../../pipeline.schema.json");
    let schema: serde_json::Value = serde_json::from_str(schema).unwrap();
    let definitions = &schema["definitions"];
    for (object, keys) in [
        (&schema, TOP_KEYS),
        (&definitions["stage"], STAGE_KEYS),
        (&definitions["resources"], RESOURCE_KEYS),
    ] {
        let listed = object["properties"].as_object().unwrap().keys().map(String::as_str);
        let listed = std::collections::BTreeSet::from_iter(listed.filter(|key| *key != "<<"));
        assert_eq!(listed, keys.iter().copied().collect());
    }
}
