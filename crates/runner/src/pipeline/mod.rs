//! From the text of pipeline.yaml to a checked graph of jobs. Touches no files.

mod expand;
mod expr;
mod fields;
mod fuel;
mod graph;
mod jinja;
mod outs;
mod params;
mod shell;
mod spec;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use self::expand::{Expander, Stage};
use self::expr::{BUILT_INS, Compiler, Scope};
pub use self::fields::SbatchFlag;
use self::outs::OutsTable;
pub use self::params::Settings;
pub(crate) use self::spec::place;
use self::spec::{Spec, entries};
pub(crate) use self::value::Value;
use crate::meter::Meter;
use crate::{Error, PIPELINE_FILE, RelPath, Result};

/// Starts the name of a program in the user's home directory.
pub(crate) const HOME: &str = "~/";

/// An index into [`Pipeline::jobs`].
pub type JobId = usize;

pub struct Pipeline {
    pub profile: String,
    /// Every profile's name, the default first.
    pub profiles: Vec<String>,
    /// The `--set` strings, sorted.
    pub overrides: Vec<String>,
    /// Each param's value, by dotted path.
    pub params: BTreeMap<String, String>,
    pub claims: Option<RelPath>,
    /// The shared cache's URL or folder.
    pub remote: Option<String>,
    /// In file order, and within a stage in matrix order.
    pub jobs: Vec<Job>,
    pub(crate) producers: BTreeMap<RelPath, JobId>,
    order: Vec<JobId>,
    table: Arc<OutsTable>,
    scope: Scope,
    names: BTreeSet<String>,
    text: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub stage: String,
    /// `train@seed=10`.
    pub name: String,
    pub run: Command,
    /// The first word of the command, where its bytes are the job's program identity.
    pub program: Option<String>,
    pub tools: BTreeMap<String, Command>,
    /// `None` passes the runner's own value.
    pub env: BTreeMap<String, Option<String>>,
    /// Sorted by path.
    #[serde(skip)]
    pub deps: Vec<Dep>,
    pub outs: Vec<RelPath>,
    /// The jobs that make the deps.
    #[serde(skip)]
    pub needs: Vec<JobId>,
    pub resources: Resources,
    #[serde(skip)]
    pub request: Request,
    pub retries: u32,
    pub timeout: Option<Duration>,
    /// Whether a result in the remote is downloaded even if nothing reads it.
    pub fetch: bool,
}

#[derive(Clone)]
pub struct Dep {
    pub path: RelPath,
    /// The job and the out that this path is or lies in. `None` for a source.
    pub from: Option<(JobId, RelPath)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Command {
    Shell(String),
    /// Never empty.
    Argv(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Resources {
    pub cpus: u32,
    /// Thousandths of a GPU: below 1000, or a multiple of it.
    pub milli_gpus: u32,
}

/// The resources that only a cluster's scheduler is asked for.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Stay on the runner's machine.
    pub local: bool,
    pub mebibytes: Option<u64>,
    pub time: Option<Duration>,
    pub partition: Option<String>,
    pub flags: Vec<SbatchFlag>,
}

impl Command {
    fn parts(&self) -> &[String] {
        match self {
            Self::Shell(script) => std::slice::from_ref(script),
            Self::Argv(words) => words,
        }
    }

    /// The command's words, as near as they can be told without running a shell.
    pub(crate) fn words(&self) -> Vec<String> {
        match self {
            Self::Shell(script) => shlex::split(script)
                .unwrap_or_else(|| script.split_whitespace().map(str::to_owned).collect()),
            Self::Argv(words) => words.clone(),
        }
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Shell(script) => f.write_str(script.trim_end()),
            Self::Argv(words) => {
                f.write_str(&shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
            }
        }
    }
}

impl Pipeline {
    pub fn parse(text: &str, settings: &Settings) -> Result<Self> {
        Self::build(text, settings).map_err(|error| error.locate(PIPELINE_FILE, text))
    }

    fn build(text: &str, settings: &Settings) -> Result<Self> {
        let spec = Spec::parse(text)?;
        let params = params::resolve(&spec, settings)?;
        let in_profiles = entries(&spec.profiles).flat_map(|(_, changes)| entries(changes));
        let names = entries(&spec.params).chain(in_profiles).map(|(name, _)| name.as_str());
        let names: BTreeSet<_> = names.chain(BUILT_INS.iter().copied()).map(String::from).collect();

        let meter =
            Meter::new("expanding the pipeline", "use fewer jobs, or compute less for each");
        let (mut stages, mut used) = (Vec::new(), BTreeSet::new());
        for (name, stage) in entries(&spec.stages) {
            let mut compiler = Compiler::new(&names, &meter);
            stages.push(Stage::compile(name, stage, &mut compiler)?);
            used.extend(compiler.used);
        }
        refuse_stray_profile_keys(&spec, &used)?;

        let table = Arc::new(OutsTable {
            stages: entries(&spec.stages)
                .map(|(name, _)| (name.clone(), OnceLock::new()))
                .collect(),
            wanted: Mutex::new(None),
        });
        let mut globals = params.values.clone();
        globals.insert("profile".into(), Value::text(params.profile.as_str()));
        let overrides = params.overrides.iter().map(|text| Value::text(text.as_str()));
        globals.insert("overrides".into(), Value::List(overrides.collect()));
        let scope = Scope::new(globals, table.clone(), meter);
        let mut pipeline = Self {
            jobs: Expander::jobs(&stages, &scope, &table)?,
            profile: params.profile,
            profiles: params.profiles,
            overrides: params.overrides,
            params: Value::Map(params.values.into()).leaves(),
            claims: None,
            remote: spec.remote,
            producers: BTreeMap::new(),
            order: Vec::new(),
            text: text.to_owned(),
            table,
            scope,
            names,
        };
        let claims = spec.claims.map(|path| pipeline.path(&path, &place(&["claims"])));
        pipeline.claims = claims.transpose()?;
        pipeline.producers = graph::producers(&pipeline.jobs, pipeline.claims.as_ref())?;
        graph::connect(&mut pipeline.jobs, &pipeline.producers)?;
        pipeline.order = graph::order(&pipeline.jobs)?;
        Ok(pipeline)
    }

    /// Evaluates a path that may name params, such as the file of a claim's evidence.
    pub(crate) fn path(&self, text: &str, place: &[repro_yaml::Step]) -> Result<RelPath> {
        let mut compiler = Compiler::new(&self.names, self.scope.meter());
        let value = compiler.template(&Value::text(text), place)?.eval(&self.scope)?;
        RelPath::new(&value.word()).map_err(|error| error.within(place))
    }

    /// Gives an error the line of one of a job's keys.
    pub(crate) fn blame(&self, job: &Job, key: &str, error: Error) -> Error {
        graph::blame(job, key, error).locate(PIPELINE_FILE, &self.text)
    }

    /// The jobs that `all`, `STAGE` or `STAGE@axis=value,…` names. `None` if it is no such name.
    pub(crate) fn jobs_named(&self, target: &str) -> Result<Option<Vec<JobId>>> {
        if target == "all" {
            return Ok(Some((0..self.jobs.len()).collect()));
        }
        let (stage, filters) = target.split_once('@').unwrap_or((target, ""));
        let Some(outs) = self.table.stages.get(stage).and_then(OnceLock::get) else {
            return Ok(None);
        };
        if let Some(id) = self.jobs.iter().position(|job| job.name == target) {
            return Ok(Some(vec![id]));
        }
        let filter = |filter: &str| match filter.split_once('=') {
            Some((axis, value)) => Ok((axis.to_owned(), vec![value.to_owned()])),
            None => Err(Error::invalid(format!("`{target}`: expected STAGE@axis=value,…"))),
        };
        let filters = filters.split_terminator(',').map(filter).collect::<Result<Vec<_>>>()?;
        let first = self.jobs.iter().position(|job| job.stage == stage).unwrap_or_default();
        Ok(Some(outs.select(stage, &filters)?.into_iter().map(|n| first + n).collect()))
    }

    /// The jobs with an out that is `path`, holds it or lies in it.
    pub(crate) fn jobs_making(&self, path: &RelPath) -> Vec<JobId> {
        let owner = path.owner_in(&self.producers).into_iter();
        owner.chain(path.contents_in(&self.producers)).map(|(_, &id)| id).collect()
    }

    pub(crate) fn stage_names(&self) -> impl Iterator<Item = &str> {
        self.table.stages.keys().map(String::as_str)
    }

    /// `targets` and all that they need, each job after its inputs.
    pub fn with_inputs(&self, targets: &[JobId]) -> Vec<JobId> {
        let mut wanted = vec![false; self.jobs.len()];
        targets.iter().for_each(|&id| wanted[id] = true);
        for &id in self.order.iter().rev() {
            if wanted[id] {
                self.jobs[id].needs.iter().for_each(|&need| wanted[need] = true);
            }
        }
        self.order.iter().copied().filter(|&id| wanted[id]).collect()
    }

    /// Groups the result of [`Pipeline::with_inputs`] so that a job needs only earlier groups.
    pub(crate) fn levels(&self, jobs: &[JobId]) -> Vec<Vec<JobId>> {
        let (mut depths, mut levels) = (vec![0; self.jobs.len()], Vec::new());
        for &id in jobs {
            depths[id] =
                self.jobs[id].needs.iter().map(|&need| depths[need] + 1).max().unwrap_or(0);
            levels.resize_with(levels.len().max(depths[id] + 1), Vec::new);
            levels[depths[id]].push(id);
        }
        levels
    }
}

/// A profile's key that neither `params` nor any expression knows is a slip that would do nothing.
fn refuse_stray_profile_keys(spec: &Spec, used: &BTreeSet<String>) -> Result<()> {
    let params: BTreeSet<&String> = entries(&spec.params).map(|(name, _)| name).collect();
    for (profile, changes) in entries(&spec.profiles) {
        let mut names = entries(changes).map(|(name, _)| name);
        if let Some(name) = names.find(|name| !params.contains(name) && !used.contains(*name)) {
            let error = Error::unknown("param", name, &params);
            return Err(error.within(&place(&["profiles", profile, name])));
        }
    }
    Ok(())
}
