//! Checks that the hashes hold: of lock entries, of the working tree and of the store.

use std::collections::{BTreeMap, HashMap, btree_map};

use super::{Findings, Input, Link};
use crate::plan::differences;
use crate::project::Found;
use crate::store::{Content, Digest, LockFile, Record};
use crate::{ErrorKind, Project, RelPath, Result, shown};

pub(super) struct Checker<'a> {
    pub project: &'a Project,
    /// The job and content behind each output in the lock file.
    pub owners: BTreeMap<RelPath, (&'a str, Content)>,
    pub findings: Findings,
    /// The recorded digest of each file of the jobs checked so far.
    pub files: BTreeMap<RelPath, Digest>,
    /// Those files, or the outs around them, that differ in the working tree.
    pub edited: BTreeMap<RelPath, ()>,
    objects: HashMap<Digest, Option<bool>>,
    pub files_hashed: usize,
}

impl<'a> Checker<'a> {
    pub fn new(project: &'a Project) -> Self {
        let mut owners = project.lock.outputs();
        // After a run of some jobs, an out that moved between two may be in both their entries.
        for job in &project.pipeline.jobs {
            let outs = project.lock.entries.get(&job.name).into_iter().flat_map(|e| e.outs.iter());
            let declared = outs.filter(|(path, _)| job.outs.contains(path));
            owners.extend(declared.map(|(path, content)| (path.clone(), (&*job.name, *content))));
        }
        Self {
            project,
            owners,
            findings: Findings::default(),
            files: BTreeMap::new(),
            edited: BTreeMap::new(),
            objects: HashMap::new(),
            files_hashed: 0,
        }
    }

    /// Checks `roots` and every job that their recorded deps lead to.
    pub fn chain(&mut self, roots: &[String]) -> Result<BTreeMap<String, Link>> {
        let mut chain = BTreeMap::<String, Link>::new();
        let mut pending = roots.to_vec();
        while let Some(job) = pending.pop() {
            if let btree_map::Entry::Vacant(slot) = chain.entry(job) {
                let link = self.job(slot.key())?;
                pending.extend(link.inputs.iter().filter_map(|input| input.job.clone()));
                slot.insert(link);
            }
        }
        Ok(chain)
    }

    fn job(&mut self, job: &str) -> Result<Link> {
        let Project { lock, store, pipeline, .. } = self.project;
        let problems = self.findings.problems.len();
        let entry = &lock.entries[job];
        let record = entry.unverified();
        if entry.record().is_none() {
            let problem = format!("the entry for {job} was edited");
            self.findings.problem(LockFile::name(&pipeline.profile), problem);
        }
        match store.record(&entry.key) {
            Ok(Some(stored)) => {
                if stored.record.outs != *entry.outs {
                    self.findings.unchecked(
                        job,
                        "a run on this machine gave other outputs for the same key",
                    );
                }
                if let Some(log) = stored.log {
                    self.object(&log, &format!("the log of {job}"));
                }
            }
            Ok(None) => {}
            Err(error) if error.kind == ErrorKind::Damaged => {
                let path = shown(&store.record_path(&entry.key));
                self.findings.problem(path, format!("the stored record of {job} is damaged"));
            }
            Err(error) => return Err(error),
        }
        let mut complete = true;
        for (path, &content) in entry.outs.iter() {
            complete &= self.output(job, record.as_ref(), path, content)?;
        }
        let deps = record.iter().flat_map(|record| &record.manifest.deps);
        let inputs = deps.map(|(path, &content)| self.input(job, path, content)).collect();
        let intact = match self.findings.problems.len() > problems {
            true => Some(false),
            false => complete.then_some(true),
        };
        Ok(Link { record, inputs, intact, current: None })
    }

    /// Whether the store has the object, undamaged.
    fn object(&mut self, digest: &Digest, what: &str) -> bool {
        let store = &self.project.store;
        let verdict = *self.objects.entry(*digest).or_insert_with(|| store.verify(digest));
        if verdict == Some(false) {
            let path = shown(&store.object_path(digest));
            self.findings.problem(path, format!("the stored copy of {what} is damaged"));
        }
        verdict == Some(true)
    }

    /// Says whether every file of the output was there to be hashed.
    fn output(
        &mut self,
        job: &str,
        record: Option<&Record>,
        path: &RelPath,
        content: Content,
    ) -> Result<bool> {
        let project = self.project;
        let found = project.find_output(path)?;
        let expected = match (content, &found) {
            (Content::File(digest) | Content::Executable(digest), _) => {
                Some([(path.clone(), digest)].into())
            }
            (_, Found::Snapshot(snapshot)) if snapshot.content() == content => {
                Some(snapshot.digests(path))
            }
            _ => (record.and_then(|record| record.listing(path)))
                .or_else(|| project.store.snapshot(content).ok())
                .map(|snapshot| snapshot.digests(path)),
        };
        if let Content::Directory(listing) = content {
            self.object(&listing, &format!("the listing of {path}"));
        }

        let is_other_result = |now: Content| {
            let foreign = project.foreign_outputs().ok().and_then(|foreign| foreign.get(path));
            let others = foreign.into_iter().flatten().map(|(_, content)| *content);
            now != content && others.chain([self.owners[path].1]).any(|other| other == now)
        };
        let present = match (found.content(), &found) {
            (Some(now), _) if is_other_result(now) => {
                self.findings
                    .unchecked(path, "the working tree holds another profile's or job's version");
                BTreeMap::new()
            }
            (_, Found::Snapshot(snapshot)) => snapshot.digests(path),
            (_, Found::Other) => {
                self.mismatch(
                    path,
                    format!("is or holds a link or special file that {job} did not make"),
                );
                BTreeMap::new()
            }
            (_, Found::Nothing) => BTreeMap::new(),
        };
        let Some(expected): Option<BTreeMap<RelPath, Digest>> = expected else {
            match present.is_empty() {
                true => self.findings.unchecked(path, "not in the working tree or the store"),
                false => self.mismatch(path, format!("differs from what {job} made")),
            }
            return Ok(false);
        };

        for (file, recorded, now) in differences(&expected, &present) {
            match (recorded, now) {
                (Some(recorded), Some(now)) => {
                    let (recorded, now) = (recorded.short(), now.short());
                    self.mismatch(
                        file,
                        format!("differs from what {job} made (recorded {recorded}, now {now})"),
                    );
                }
                (None, _) => self.mismatch(file, format!("is not among the files that {job} made")),
                (_, None) => {}
            }
        }
        let mut missing = Vec::new();
        for (file, digest) in &expected {
            if !self.object(digest, file) && !present.contains_key(file) {
                missing.push(file);
            }
        }
        self.files_hashed += expected.len() - missing.len();
        let complete = missing.is_empty();
        for file in if !complete && missing.len() == expected.len() { vec![path] } else { missing }
        {
            self.findings.unchecked(file, "not in the working tree or the store");
        }
        if self.owners[path].0 == job {
            self.files.extend(expected);
        }
        Ok(complete)
    }

    fn mismatch(&mut self, file: &RelPath, problem: String) {
        self.edited.insert(file.clone(), ());
        self.findings.problem(file, problem);
    }

    fn input(&mut self, job: &str, path: &RelPath, content: Content) -> Input {
        self.object(&content.digest(), path);
        let Some((out, &(maker, made))) = path.owner_in(&self.owners) else {
            return Input { path: path.clone(), content, job: None, superseded: false };
        };
        let recorded = match out == path {
            true => Some(made),
            false => self.project.output_part(path, out, made).ok().map(|part| part.content()),
        };
        match recorded {
            Some(recorded) if recorded == content => {}
            Some(_) => self
                .findings
                .unchecked(format!("{path} as {job} read it"), "replaced since by another version"),
            None => self.findings.unchecked(
                format!("{path} as {job} read it"),
                "the files of its directory are not known here",
            ),
        }
        let superseded = recorded.is_some_and(|recorded| recorded != content);
        Input { path: path.clone(), content, job: Some(maker.to_owned()), superseded }
    }

    /// An output that is in the tree with no entry is a number from nowhere.
    pub fn never_run(&mut self, job: &crate::pipeline::Job) -> Result<()> {
        let foreign = self.project.foreign_outputs()?;
        for out in job
            .outs
            .iter()
            .filter(|out| !self.owners.contains_key(*out) && !foreign.contains_key(*out))
        {
            if self.project.root.join(out).exists() {
                self.findings
                    .problem(out, format!("the lock file does not show that {} made it", job.name));
            }
        }
        self.findings.unchecked(&job.name, "no result yet");
        Ok(())
    }
}
