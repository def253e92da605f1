//! `outs('stage', axis=value)`: looks up the outputs of other jobs.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, OnceLock};

use indexmap::IndexMap;
use minijinja::value::{Kwargs, Object, ObjectRepr, from_args};
use minijinja::{State, Value as Jinja};

use super::jinja::{argument, to_jinja};
use super::value::Value;
use crate::{Error, RelPath, Result};

/// Each stage's outputs, filled in as they become known.
#[derive(Debug)]
pub(super) struct OutsTable {
    pub stages: IndexMap<String, OnceLock<StageOuts>>,
    /// The stage that a failed call needed too early. The caller expands it and tries again.
    pub wanted: Mutex<Option<usize>>,
}

/// One stage's jobs, in matrix order.
#[derive(Debug)]
pub(super) struct StageOuts {
    pub axes: Vec<Arc<str>>,
    /// For each job, its value on each axis as a word.
    pub coordinates: Vec<Vec<String>>,
    pub outs: Vec<Vec<RelPath>>,
    /// For each axis, the jobs with each value. Keeps a lookup a job from being quadratic.
    pub index: OnceLock<Vec<HashMap<String, Vec<usize>>>>,
}

impl OutsTable {
    fn lookup(&self, stage: &str, filters: &Kwargs) -> Result<Value> {
        let (position, _, known) = (self.stages.get_full(stage))
            .ok_or_else(|| Error::unknown("stage", stage, self.stages.keys()))?;
        let Some(known) = known.get() else {
            *self.wanted.lock().unwrap() = Some(position);
            return Err(Error::invalid(format!("the outs of `{stage}` are defined by themselves")));
        };
        let filter = |axis: &str| {
            let value = filters.peek::<Jinja>(axis).unwrap_or_default();
            Ok((axis.to_owned(), argument(&value)?.words()))
        };
        let filters = filters.args().map(filter).collect::<Result<Vec<_>>>()?;
        let paths = known.select(stage, &filters)?.into_iter().flat_map(|job| &known.outs[job]);
        Ok(Value::List(paths.map(|path| Value::Text(path.shared())).collect()))
    }
}

impl StageOuts {
    /// The jobs that have, on each named axis, one of the values given for it.
    pub fn select(&self, stage: &str, filters: &[(String, Vec<String>)]) -> Result<Vec<usize>> {
        if filters.is_empty() {
            return Ok((0..self.outs.len()).collect());
        }
        let index = self.index.get_or_init(|| self.build_index());
        let mut wanted = Vec::new();
        for (name, values) in filters {
            let axis = (self.axes.iter().position(|axis| **axis == **name))
                .ok_or_else(|| Error::unknown("axis", name, &self.axes).context(stage))?;
            let jobs_with = |value: &String| {
                index[axis].get(value).ok_or_else(|| {
                    let mut known: Vec<_> = index[axis].keys().collect();
                    known.sort();
                    Error::invalid(format!("no job of `{stage}` has {name}={value}"))
                        .suggest(value, known)
                })
            };
            let mut distinct = HashSet::new();
            let lists = values.iter().filter(|value| distinct.insert(*value)).map(jobs_with);
            let lists = lists.collect::<Result<Vec<_>>>()?;
            wanted.push((axis, distinct, lists));
        }
        let count = |lists: &[&Vec<usize>]| lists.iter().map(|jobs| jobs.len()).sum::<usize>();
        let fewest = wanted.iter().map(|(.., lists)| lists).min_by_key(|lists| count(lists));
        let matches = |job: &usize| {
            wanted.iter().all(|(axis, values, _)| values.contains(&self.coordinates[*job][*axis]))
        };
        let candidates = fewest.into_iter().flatten().flat_map(|jobs| jobs.iter().copied());
        let mut jobs: Vec<usize> = candidates.filter(matches).collect();
        jobs.sort_unstable();
        if jobs.is_empty() {
            let filter = |(name, values): &(String, Vec<String>)| {
                format!("{name}={}", if values.is_empty() { "[]".into() } else { values.join("|") })
            };
            let filters = filters.iter().map(filter).collect::<Vec<_>>().join(" and ");
            return Err(Error::invalid(format!("no job of `{stage}` has {filters}")));
        }
        Ok(jobs)
    }

    fn build_index(&self) -> Vec<HashMap<String, Vec<usize>>> {
        let mut index = vec![HashMap::<String, Vec<usize>>::new(); self.axes.len()];
        for (job, values) in self.coordinates.iter().enumerate() {
            for (axis, value) in values.iter().enumerate() {
                index[axis].entry(value.clone()).or_default().push(job);
            }
        }
        index
    }
}

impl Object for OutsTable {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, _: &mut State, args: &[Jinja]) -> Result<Jinja, minijinja::Error> {
        let (stage, filters): (&str, Kwargs) = from_args(args)?;
        let paths = self.lookup(stage, &filters).map_err(|error| {
            minijinja::Error::from(minijinja::ErrorKind::InvalidOperation).with_source(error)
        })?;
        Ok(to_jinja(&paths))
    }

    fn render(self: &Arc<Self>, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("outs")
    }
}
