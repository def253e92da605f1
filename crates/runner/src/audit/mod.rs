//! `repro audit`: walks from claims through tables and results to data and code, hashing anew.
//!
//! It answers two questions apart. *Intact*: do the bytes match the lock file? *Current*: would
//! today's code and params give the same keys? What it cannot check, it lists.

mod bundle;
mod claims;
mod current;
mod evidence;
mod intact;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

pub use self::bundle::{Export, audit_bundle, export, is_bundle};
pub use self::claims::{Cell, Claim, Evidence, Trace};
use self::intact::Checker;
use crate::pipeline::JobId;
use crate::plan::{Change, Inputs, differences};
use crate::run::{self, Observer};
use crate::store::{Content, Keep, LockFile, Memo, Origin, Record};
use crate::{Error, ErrorKind, Project, RelPath, Result};

#[derive(Default)]
pub struct Options<'a> {
    /// Claims, paths, stages or jobs. None means everything.
    pub targets: &'a [String],
    /// Whether programs may be started, to ask what they are.
    pub ask_programs: bool,
    /// Execute the targets again and compare their outputs.
    pub rerun: Option<(&'a run::Options, &'a dyn Observer)>,
}

#[derive(Serialize)]
pub struct Audit {
    pub profile: String,
    pub overrides: Vec<String>,
    /// No hash failed. See `unchecked` for what could not be hashed.
    pub intact: bool,
    /// `None` if nothing is known to be outdated, but something could not be checked.
    pub current: Option<bool>,
    pub files_hashed: usize,
    pub problems: BTreeSet<Finding>,
    pub outdated: Vec<Outdated>,
    pub unchecked: BTreeSet<Finding>,
    pub kept: BTreeMap<String, Vec<Keep>>,
    /// For each job that was executed again, whether its outputs were the same.
    pub reruns: BTreeMap<String, bool>,
    pub claims: Vec<Claim>,
    /// The jobs that targets other than claims name.
    pub targets: Vec<String>,
    pub chain: BTreeMap<String, Link>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    /// A file, a job or a program.
    pub what: String,
    pub why: String,
}

#[derive(Serialize)]
pub struct Outdated {
    pub job: String,
    pub changes: Vec<Change>,
    /// The jobs it needs that are outdated themselves, or have no result.
    pub stale_inputs: Vec<String>,
    pub origin: Origin,
}

/// One job in the chain. A verdict of `None` means that it could not be fully checked.
#[derive(Serialize)]
pub struct Link {
    /// `None` if its entry is edited beyond reading.
    pub record: Option<Record>,
    pub inputs: Vec<Input>,
    pub intact: Option<bool>,
    pub current: Option<bool>,
}

#[derive(Serialize)]
pub struct Input {
    pub path: RelPath,
    pub content: Content,
    /// The job that makes it. `None` for a source.
    pub job: Option<String>,
    /// Whether that job's entry now records other bytes than were read.
    pub superseded: bool,
}

#[derive(Default)]
struct Findings {
    problems: Vec<Finding>,
    unchecked: BTreeSet<Finding>,
}

impl Findings {
    fn problem(&mut self, what: impl ToString, why: impl ToString) {
        self.problems.push(Finding { what: what.to_string(), why: why.to_string() });
    }

    fn unchecked(&mut self, what: impl ToString, why: impl ToString) {
        self.unchecked.insert(Finding { what: what.to_string(), why: why.to_string() });
    }
}

/// What an audit covers.
#[derive(Default)]
struct Scope {
    claims: Vec<Claim>,
    /// Jobs with an entry in the lock file.
    recorded: Vec<String>,
    /// Jobs of the pipeline, whether they have an entry or not.
    declared: Vec<JobId>,
    /// Those of `recorded` that a target names directly.
    named: Vec<String>,
}

impl Scope {
    fn new(checker: &Checker, targets: &[String], here: &Path) -> Result<Self> {
        let project = checker.project;
        let (pipeline, entries) = (&project.pipeline, &project.lock.entries);
        let mut scope = Self { claims: claims::load(project)?, ..Self::default() };
        if targets.is_empty() || targets.iter().any(|target| target == "all") {
            scope.recorded = entries.keys().cloned().collect();
            scope.declared = (0..pipeline.jobs.len()).collect();
            return Ok(scope);
        }
        let makers = |path: &RelPath| {
            let outs =
                path.owner_in(&checker.owners).into_iter().chain(path.contents_in(&checker.owners));
            outs.map(|(_, (job, _))| job.to_string()).collect::<Vec<_>>()
        };
        let ids: Vec<String> = scope.claims.iter().map(|claim| claim.id.clone()).collect();
        scope.claims.retain(|claim| targets.contains(&claim.id));
        for target in targets.iter().filter(|target| !ids.contains(target)) {
            let by_path =
                project.path_from(here, target).map(|path| makers(&path)).unwrap_or_default();
            match project.select(std::slice::from_ref(target), here) {
                Ok(jobs) => {
                    let names = jobs.iter().map(|&id| &pipeline.jobs[id].name);
                    scope.named.extend(names.filter(|name| entries.contains_key(*name)).cloned());
                    scope.declared.extend(jobs);
                }
                Err(_) if !by_path.is_empty() => scope.named.extend(by_path),
                Err(error) if target.contains('@') => return Err(error),
                Err(_) => {
                    let known = ids.iter().map(String::as_str).chain(pipeline.stage_names());
                    let known = known.chain(checker.owners.keys().map(RelPath::as_str));
                    return Err(Error::unknown("claim, stage or output", target, known));
                }
            }
        }
        let cited = scope.claims.iter().flat_map(|claim| &claim.evidence);
        scope.recorded = cited.flat_map(|evidence| makers(&evidence.file)).collect();
        scope.recorded.extend(scope.named.iter().cloned());
        Ok(scope)
    }
}

/// Audits a project opened with [`Project::open_as_locked`]. Paths in targets start at `here`.
/// Without `rerun` it writes nothing.
pub fn audit(project: &mut Project, here: &Path, options: &Options) -> Result<Audit> {
    project.memo = Memo::blank(&project.store);
    let (project, pipeline) = (&*project, &project.pipeline);
    if project.lock.entries.is_empty() {
        let name = LockFile::name(&pipeline.profile);
        let mut others = LockFile::profiles(&project.root)?;
        others.retain(|other| *other != pipeline.profile);
        let error = Error::failed(format!("there is nothing to audit: {name} records no result"));
        return Err(error.hint(match others.is_empty() {
            true => "run the pipeline first".to_owned(),
            false => format!("run the pipeline first, or use --profile {}", others.join(" or ")),
        }));
    }
    let mut checker = Checker::new(project);
    let mut scope = Scope::new(&checker, options.targets, here)?;
    let mut chain = checker.chain(&scope.recorded)?;
    evidence::trace(&mut checker, &mut scope.claims);
    if let Some(file) = &pipeline.claims
        && options.targets.is_empty()
        && scope.claims.is_empty()
    {
        checker.findings.unchecked(file, "holds no claim");
    }

    let in_chain = |id: &JobId| chain.contains_key(&pipeline.jobs[*id].name);
    scope.declared.extend((0..pipeline.jobs.len()).filter(in_chain));
    let jobs = pipeline.with_inputs(&scope.declared);
    for job in jobs.iter().map(|&id| &pipeline.jobs[id]) {
        if !project.lock.entries.contains_key(&job.name) {
            checker.never_run(job)?;
        }
    }
    let Checker { mut findings, files_hashed, .. } = checker;
    let ask = options.ask_programs || options.rerun.is_some();
    let inputs =
        if ask { Inputs::gather(project, &jobs) } else { Inputs::without_programs(project, &jobs) };
    let currency = current::check(&inputs, &jobs, ask, &mut chain, &mut findings);
    let intact = findings.problems.is_empty();

    let mut reruns = BTreeMap::new();
    if let Some((run_options, observer)) = options.rerun {
        let mut chosen: BTreeSet<&String> = scope.recorded.iter().collect();
        let mut possible = currency.same_key;
        possible.retain(|&id| chosen.remove(&pipeline.jobs[id].name));
        for job in chosen {
            findings
                .unchecked(job, "not run again: today's key is not known to be the recorded one");
        }
        reruns = rerun(&inputs, &possible, run_options, observer, &mut findings)?;
    }

    let kept = chain.iter().filter_map(|(job, link)| {
        Some((job.clone(), link.record.as_ref()?.kept.clone())).filter(|(_, kept)| !kept.is_empty())
    });
    let all_current = chain.values().all(|link| link.current.is_some());
    Ok(Audit {
        profile: pipeline.profile.clone(),
        overrides: project.lock.overrides.clone(),
        current: if currency.outdated.is_empty() {
            all_current.then_some(true)
        } else {
            Some(false)
        },
        problems: findings.problems.into_iter().collect(),
        outdated: currency.outdated,
        unchecked: findings.unchecked,
        kept: kept.collect(),
        claims: scope.claims,
        targets: scope.named,
        intact,
        files_hashed,
        reruns,
        chain,
    })
}

fn rerun(
    inputs: &Inputs,
    jobs: &[JobId],
    options: &run::Options,
    observer: &dyn Observer,
    findings: &mut Findings,
) -> Result<BTreeMap<String, bool>> {
    let project = inputs.project;
    let mut verdicts = BTreeMap::new();
    for (id, outputs) in run::rerun(inputs, jobs, options, observer)? {
        let (job, problems) = (&project.pipeline.jobs[id].name, findings.problems.len());
        match outputs {
            Err(error) if error.kind == ErrorKind::Damaged => {
                findings.unchecked(job, format!("not run again: {error}"));
                continue;
            }
            Err(error) => findings.problem(job, format!("when run again, it {error}")),
            Ok(outputs) => {
                for (out, &content) in project.lock.entries[job].outs.iter() {
                    if outputs[out].content() == content {
                        continue;
                    }
                    let now = outputs[out].digests(out);
                    let then = project.output(out, content).map(|then| then.digests(out));
                    let files =
                        then.iter().flat_map(|then| differences(then, &now)).map(|file| file.0);
                    let files: Vec<_> = files.collect();
                    for file in if files.is_empty() { vec![out] } else { files } {
                        let copy = now.get(file).map(|digest| project.store.object_path(digest));
                        let copy = copy
                            .map(|copy| format!("; the new bytes are in {}", crate::shown(&copy)));
                        findings.problem(
                            file,
                            format!("differs when {job} is run again{}", copy.unwrap_or_default()),
                        );
                    }
                }
            }
        }
        verdicts.insert(job.clone(), findings.problems.len() == problems);
    }
    Ok(verdicts)
}
