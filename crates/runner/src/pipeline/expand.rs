//! Turns stages into jobs: one for each point of the matrix, with every expression evaluated.
//!
//! There are two passes. The first finds every stage's outs, on demand, so that `outs()` works
//! in any order; the second evaluates the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use repro_yaml::Step;

use super::expr::{BUILT_INS, Compiler, Scope, Template};
use super::fields::{self, axis_values, duration, expected, paths, refuse_nul};
use super::outs::{OutsTable, StageOuts};
use super::shell::{Script, first_program};
use super::spec::{Section, StageSpec, entries, place, step};
use super::value::Value;
use super::{Command, Dep, HOME, Job, Request, Resources};
use crate::meter::STEP;
use crate::{Error, RelPath, Result};

pub(super) const MAX_JOBS: usize = 200_000;
const MAX_LOCALS: usize = 256;
/// Limit on all jobs' commands, paths and variables together, in bytes.
const MAX_EXPANDED_BYTES: usize = 256 << 20;

/// A stage with its expressions compiled.
pub(super) struct Stage {
    name: String,
    axes: Vec<Named>,
    vars: Vec<Named>,
    outs: Template,
    /// The vars that `outs` needs, directly or not.
    vars_for_outs: BTreeSet<String>,
    run: CommandTemplate,
    deps: Template,
    env: Template,
    /// Variables written without a value, which come from the runner's environment.
    passed: Vec<String>,
    tools: Vec<(String, CommandTemplate)>,
    resources: Vec<(String, Template)>,
    retries: Template,
    timeout: Template,
    fetch: bool,
}

struct Named {
    name: Arc<str>,
    value: Template,
    uses: BTreeSet<String>,
}

enum CommandTemplate {
    Shell(Script),
    Argv(Vec<Template>),
}

impl Stage {
    /// `compiler` starts with the global names, and is left with those that the stage uses.
    pub fn compile(name: &str, spec: &StageSpec, compiler: &mut Compiler) -> Result<Self> {
        let here = |key: &str| place(&["stages", name, key]);
        let axes = named(&spec.matrix, &here("matrix"), compiler)?;
        let vars = named(&spec.vars, &here("vars"), compiler)?;
        let outs = compiler.template(&spec.outs, &here("outs"))?;
        let mut vars_for_outs = compiler.used.clone();
        for var in vars.iter().rev() {
            if vars_for_outs.contains(&*var.name) {
                vars_for_outs.extend(var.uses.iter().cloned());
            }
        }
        compiler.used.extend(axes.iter().chain(&vars).flat_map(|named| named.uses.clone()));
        let passed = match &spec.env {
            Value::Map(env) => {
                let unset = env.iter().filter(|(_, value)| **value == Value::Null);
                unset.map(|(name, _)| name.to_string()).collect()
            }
            _ => Vec::new(),
        };
        let resource = |(key, value): (&String, _)| {
            Ok((key.clone(), compiler.template(value, &step(&here("resources"), key))?))
        };
        let resources = entries(&spec.resources).map(resource).collect::<Result<_>>()?;
        let tool = |(tool, query): (&String, _)| {
            Ok((tool.clone(), CommandTemplate::new(query, &step(&here("tools"), tool), compiler)?))
        };
        Ok(Self {
            name: name.to_owned(),
            tools: entries(&spec.tools).map(tool).collect::<Result<_>>()?,
            run: CommandTemplate::new(&spec.run, &here("run"), compiler)?,
            deps: compiler.template(&spec.deps, &here("deps"))?,
            env: compiler.template(&spec.env, &here("env"))?,
            retries: compiler.template(&spec.retries, &here("retries"))?,
            timeout: compiler.template(&spec.timeout, &here("timeout"))?,
            axes,
            vars,
            outs,
            vars_for_outs,
            passed,
            resources,
            fetch: spec.fetch.unwrap_or(false),
        })
    }

    /// Gives an error the place of one of the stage's keys, unless it has a better one.
    fn at<T>(&self, keys: &[&str], result: Result<T>) -> Result<T> {
        result.map_err(|error| error.within(&place(&[&["stages", &self.name], keys].concat())))
    }

    fn scope(&self, root: &Scope, point: &[Value]) -> Scope {
        let mut scope = root.clone();
        for (axis, value) in self.axes.iter().zip(point) {
            scope.define(&axis.name, value.clone());
        }
        scope
    }

    /// The matrix's points. The first axis changes slowest.
    fn points(&self, root: &Scope, room: usize) -> Result<Vec<Vec<Value>>> {
        let mut points = vec![Vec::new()];
        for (index, axis) in self.axes.iter().enumerate() {
            let varies = self.axes[..index].iter().any(|other| axis.uses.contains(&*other.name));
            let (mut values, mut count) = (Vec::<Arc<[Value]>>::new(), 0);
            for point in &points {
                let next = match values.first() {
                    Some(same) if !varies => Ok(same.clone()),
                    _ => axis.value.eval(&self.scope(root, point)).and_then(axis_values),
                };
                let next = self.at(&["matrix", &axis.name], next)?;
                count += next.len();
                if count > room {
                    let limit = format!("the pipeline is over the limit of {MAX_JOBS} jobs");
                    return self.at(&["matrix"], Err(Error::invalid(limit)));
                }
                values.push(next);
            }
            self.at(&["matrix"], root.charge(count * (index + 1) * STEP / 2))?;
            let mut longer = Vec::with_capacity(count);
            for (point, values) in points.iter().zip(values) {
                longer.extend(values.chunks(1).map(|value| [point, value].concat()));
            }
            points = longer;
        }
        Ok(points)
    }

    fn job_name(&self, coordinates: &[String]) -> String {
        let mut name = self.name.clone();
        for (index, (axis, value)) in self.axes.iter().zip(coordinates).enumerate() {
            name.extend([if index == 0 { "@" } else { "," }, &axis.name, "="]);
            if value.contains(|c: char| c.is_control() || c == ',' || c == '"') {
                name += &serde_json::Value::from(value.as_str()).to_string();
            } else {
                name += value;
            }
        }
        name
    }

    fn define_vars(&self, scope: &mut Scope, wanted: impl Fn(&str) -> bool) -> Result<()> {
        self.at(&["vars"], scope.charge(self.vars.len() * STEP))?;
        for var in self.vars.iter().filter(|var| wanted(&var.name)) {
            let value = self.at(&["vars", &var.name], var.value.eval(scope))?;
            scope.define(&var.name, value);
        }
        Ok(())
    }

    fn job_outs(&self, mut scope: Scope) -> Result<Vec<RelPath>> {
        self.define_vars(&mut scope, |name| self.vars_for_outs.contains(name))?;
        self.at(&["outs"], paths(&self.outs.eval(&scope)?))
    }

    fn job(&self, mut scope: Scope, name: String, outs: Vec<RelPath>) -> Result<Job> {
        self.define_vars(&mut scope, |_| true)?;
        let run = self.at(&["run"], self.run.eval(&scope))?;
        let tool = |(tool, query): &(String, CommandTemplate)| {
            Ok((tool.clone(), self.at(&["tools", tool], query.eval(&scope))?))
        };
        let tools: BTreeMap<_, _> = self.tools.iter().map(tool).collect::<Result<_>>()?;
        let mut deps = self.at(&["deps"], paths(&self.deps.eval(&scope)?))?;

        let mut program = match &run {
            Command::Shell(script) => first_program(script),
            Command::Argv(words) => Some(words[0].clone()),
        };
        program.take_if(|word| {
            let names = |query: &Command| matches!(query, Command::Argv(q) if q[0] == *word);
            let is_shell = matches!(word.rsplit('/').next(), Some("sh" | "bash"));
            is_shell || tools.contains_key(word) || tools.values().any(names)
        });
        // A program in the project is a dep like any other.
        let is_outside = |word: &str| word.starts_with('/') || word.starts_with(HOME);
        if let Some(word) = program.take_if(|word| word.contains('/') && !is_outside(word)) {
            deps.push(self.at(&["run"], RelPath::new(&word))?);
        }

        Ok(Job {
            stage: self.name.clone(),
            name,
            env: self.at(&["env"], self.environment(&self.env.eval(&scope)?))?,
            deps: deps.into_iter().map(|path| Dep { path, from: None }).collect(),
            needs: Vec::new(),
            resources: Resources {
                cpus: self.resource(&scope, "cpus", |value| fields::count(value, 1))?,
                milli_gpus: self.resource(&scope, "gpus", fields::milli_gpus)?,
            },
            request: Request {
                local: self.resource(&scope, "local", fields::switch)?,
                mebibytes: self.resource(&scope, "memory", fields::mebibytes)?,
                time: self.resource(&scope, "time", fields::time_limit)?,
                partition: self.resource(&scope, "partition", fields::partition)?,
                flags: self.resource(&scope, "flags", fields::flags)?,
            },
            fetch: self.fetch,
            retries: self.at(&["retries"], fields::count(&self.retries.eval(&scope)?, 0))?,
            timeout: self.at(&["timeout"], duration(&self.timeout.eval(&scope)?))?,
            run,
            program,
            tools,
            outs,
        })
    }

    fn resource<T>(&self, scope: &Scope, key: &str, read: fn(&Value) -> Result<T>) -> Result<T> {
        let value = match self.resources.iter().find(|(name, _)| name == key) {
            Some((_, template)) => template.eval(scope)?,
            None => Value::Null,
        };
        self.at(&["resources", key], read(&value))
    }

    fn environment(&self, env: &Value) -> Result<BTreeMap<String, Option<String>>> {
        let env: BTreeMap<_, _> = match env {
            Value::Null => BTreeMap::new(),
            Value::List(names) => names.iter().map(|name| (name.word(), None)).collect(),
            Value::Map(map) => {
                let set = map.iter().map(|(name, value)| (name.to_string(), Some(value.word())));
                set.chain(self.passed.iter().map(|name| (name.clone(), None))).collect()
            }
            other => return Err(expected("a map of variables, or a list of names to pass", other)),
        };
        for (name, value) in &env {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(Error::invalid(format!("{name:?} cannot name a variable"))
                    .hint("write `env: {NAME: value}`"));
            }
            if name.starts_with("REPRO_") || name == "CUDA_VISIBLE_DEVICES" {
                return Err(Error::invalid(format!("the runner sets `{name}` itself"))
                    .hint("ask for devices and cores with `resources`"));
            }
            refuse_nul(value.as_slice())?;
        }
        Ok(env)
    }
}

/// Compiles `matrix` or `vars`, where each entry sees those before it.
fn named(section: &Section<Value>, here: &[Step], compiler: &mut Compiler) -> Result<Vec<Named>> {
    let entry = |(name, value): (&String, &Value)| {
        let here = step(here, name);
        let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && name.starts_with(|c: char| !c.is_ascii_digit());
        if !is_name || BUILT_INS.contains(&name.as_str()) {
            let hint = format!("use letters, digits and `_`, and none of {}", BUILT_INS.join(", "));
            return Err(Error::invalid(format!("`{name}` cannot be a name"))
                .hint(hint)
                .within(&here));
        }
        let value = compiler.template(value, &here)?;
        compiler.locals.insert(name.clone());
        if compiler.locals.len() > MAX_LOCALS {
            let limit = format!("the stage is over the limit of {MAX_LOCALS} axes and vars");
            return Err(Error::invalid(limit).hint("group vars in a map").within(&here));
        }
        Ok(Named { name: name.as_str().into(), value, uses: std::mem::take(&mut compiler.used) })
    };
    entries(section).map(entry).collect()
}

impl CommandTemplate {
    fn new(value: &Value, here: &[Step], compiler: &mut Compiler) -> Result<Self> {
        let command = match (value, compiler.template(value, here)?) {
            (Value::Text(script), _) => {
                Script::new(compiler.pieces(script, here)?).map(Self::Shell)
            }
            (_, Template::List(items)) => Ok(Self::Argv(items)),
            _ => Err(expected("a shell command or a list of words", value)
                .hint("put quotes around a command that holds `: ` or looks like another value")),
        };
        command.map_err(|error| error.within(here))
    }

    fn eval(&self, scope: &Scope) -> Result<Command> {
        let command = match self {
            Self::Shell(script) => Command::Shell(script.render(scope)?),
            Self::Argv(items) => {
                let mut words = Vec::new();
                splice(items, scope, &mut words)?;
                Command::Argv(words)
            }
        };
        refuse_nul(command.parts())?;
        match command.parts().first() {
            Some(first) if !first.trim().is_empty() => Ok(command),
            _ => Err(Error::invalid("the command is empty")),
        }
    }
}

fn splice(items: &[Template], scope: &Scope, words: &mut Vec<String>) -> Result<()> {
    for item in items {
        match item {
            Template::List(items) => splice(items, scope, words)?,
            item => words.extend(item.eval(scope)?.words()),
        }
    }
    Ok(())
}

pub(super) struct Expander<'a> {
    stages: &'a [Stage],
    root: &'a Scope,
    table: &'a OutsTable,
    points: Vec<Vec<Vec<Value>>>,
    jobs_left: usize,
    bytes_left: usize,
}

impl<'a> Expander<'a> {
    /// Every job, stage by stage. Fills in `table`.
    pub fn jobs(stages: &'a [Stage], root: &'a Scope, table: &'a OutsTable) -> Result<Vec<Job>> {
        let points = vec![Vec::new(); stages.len()];
        let (jobs_left, bytes_left) = (MAX_JOBS, MAX_EXPANDED_BYTES);
        let mut expander = Self { stages, root, table, points, jobs_left, bytes_left };
        for stage in 0..stages.len() {
            expander.resolve_outs(stage)?;
        }
        let mut jobs = Vec::with_capacity(MAX_JOBS - expander.jobs_left);
        for (index, stage) in stages.iter().enumerate() {
            let known = table.stages[index].get().expect("the first pass covers every stage");
            for (n, point) in std::mem::take(&mut expander.points[index]).iter().enumerate() {
                let name = || stage.job_name(&known.coordinates[n]);
                let job = (stage.job(stage.scope(root, point), name(), known.outs[n].clone()))
                    .map_err(|error| in_job(error, point, name()))?;
                let commands = job.tools.values().chain([&job.run]).flat_map(Command::parts);
                let texts = commands.chain(job.env.values().flatten()).map(String::as_str);
                let texts = texts.chain(job.deps.iter().map(|dep| dep.path.as_str()));
                stage.at(&[], expander.spend(texts))?;
                jobs.push(job);
            }
        }
        Ok(jobs)
    }

    /// Finds a stage's outs, after those of any stage that they turn out to be made from.
    fn resolve_outs(&mut self, stage: usize) -> Result<()> {
        let mut pending = vec![stage];
        while let Some(&stage) = pending.last() {
            let bytes_left = self.bytes_left;
            let result = self.try_outs(stage);
            match (result, self.table.wanted.lock().unwrap().take()) {
                (Ok(()), _) => drop(pending.pop()),
                (Err(_), Some(wanted)) if !pending.contains(&wanted) => {
                    self.bytes_left = bytes_left;
                    pending.push(wanted);
                }
                (Err(error), _) => return Err(error),
            }
        }
        Ok(())
    }

    fn try_outs(&mut self, index: usize) -> Result<()> {
        let (stage, slot) = (&self.stages[index], &self.table.stages[index]);
        if slot.get().is_some() {
            return Ok(());
        }
        let points = stage.points(self.root, self.jobs_left)?;
        let (mut coordinates, mut outs) = (Vec::new(), Vec::new());
        for point in &points {
            let words: Vec<String> = point.iter().map(Value::word).collect();
            let paths = (stage.job_outs(stage.scope(self.root, point)))
                .map_err(|error| in_job(error, point, stage.job_name(&words)))?;
            let texts = paths.iter().map(RelPath::as_str).chain(words.iter().map(String::as_str));
            stage.at(&[], self.spend(texts))?;
            coordinates.push(words);
            outs.push(paths);
        }
        let axes = stage.axes.iter().map(|axis| axis.name.clone()).collect();
        slot.get_or_init(|| StageOuts { axes, coordinates, outs, index: OnceLock::new() });
        self.jobs_left = self.jobs_left.saturating_sub(points.len());
        self.points[index] = points;
        Ok(())
    }

    fn spend<'t>(&mut self, texts: impl Iterator<Item = &'t str>) -> Result<()> {
        const OVERHEAD: usize = 48;
        let cost = texts.map(|text| text.len() + OVERHEAD).sum();
        self.bytes_left = self.bytes_left.checked_sub(cost).ok_or_else(|| {
            let limit = MAX_EXPANDED_BYTES >> 20;
            Error::invalid(format!(
                "the jobs' commands and paths are over the limit of {limit} MiB"
            ))
        })?;
        Ok(())
    }
}

fn in_job(mut error: Error, point: &[Value], name: String) -> Error {
    if !point.is_empty() {
        error.message += &format!(" (in {name})");
    }
    error
}
