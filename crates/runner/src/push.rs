//! `repro push`: sends the results that lock files name to the remote.

use std::sync::OnceLock;

use serde::Serialize;

use crate::run::session::{self, Session};
use crate::run::{Event, Failure, Observer};
use crate::store::{Content, Entry, Item, LockFile, Remote, Stored, Traffic};
use crate::{Error, Project, RelPath, Result, signals};

#[derive(Default, Serialize)]
pub struct Pushed {
    pub remote: String,
    pub pushed: Vec<String>,
    /// The results that the remote had already.
    pub present: usize,
    /// The jobs whose results were never on this machine, and are not in the remote.
    pub elsewhere: Vec<String>,
    pub failed: Vec<Failure>,
    pub uploaded: Traffic,
    pub interrupted: Option<i32>,
}

enum Outcome {
    Pushed,
    Present,
    Elsewhere,
    Failed(Error),
}

/// Pushes the project's profile, or with `every_profile` all that have a lock file. With `verify`,
/// the objects that the remote has are hashed, and replaced if they are damaged.
pub fn push(
    project: &Project,
    every_profile: bool,
    verify: bool,
    observer: &dyn Observer,
) -> Result<Pushed> {
    let (root, remote) = (&project.root, project.remote()?);
    session::recover(root, &project.store)?;
    let profiles = match every_profile {
        true => LockFile::profiles(root)?,
        false => vec![project.pipeline.profile.clone()],
    };
    let mut entries = Vec::new();
    for profile in &profiles {
        let named = |(job, entry)| {
            (if profiles.len() > 1 { format!("{profile}: {job}") } else { job }, entry)
        };
        entries.extend(
            LockFile::load(root, profile)?.unwrap_or_default().entries.into_iter().map(named),
        );
    }
    remote.create()?;
    let session = Session::begin(project)?;
    signals::catch();
    observer.on(Event::Planned { jobs: entries.len() });

    // After one failed transfer, the others would each wait for the same failure.
    let broken = OnceLock::new();
    let outcomes = remote.in_parallel(&entries, |(job, entry)| {
        let outcome = broken.get().is_none().then(|| push_one(project, remote, entry, verify))?;
        let outcome = outcome.map_err(|error| broken.set(error)).ok()?;
        match outcome {
            Outcome::Pushed => observer.on(Event::Pushed { job }),
            Outcome::Present => observer.on(Event::Unchanged { job }),
            _ => {}
        }
        Some(outcome)
    });
    session.end();
    let interrupted = signals::interruption();
    if let Some(error) = broken.into_inner().filter(|_| interrupted.is_none()) {
        return Err(error.hint("what was sent is kept, and the next push carries on"));
    }
    let mut report = Pushed {
        remote: remote.to_string(),
        uploaded: remote.traffic(),
        interrupted,
        ..Pushed::default()
    };
    for ((job, _), outcome) in entries.into_iter().zip(outcomes) {
        match outcome {
            Some(Outcome::Pushed) => report.pushed.push(job),
            Some(Outcome::Present) => report.present += 1,
            Some(Outcome::Elsewhere) => report.elsewhere.push(job),
            Some(Outcome::Failed(error)) => report.failed.push(Failure::named(&job, error)),
            None => {}
        }
    }
    Ok(report)
}

fn push_one(project: &Project, remote: &Remote, entry: &Entry, verify: bool) -> Result<Outcome> {
    let store = &project.store;
    let Some(record) = entry.record() else {
        return Ok(Outcome::Failed(Error::failed("its entry in the lock file was edited")));
    };
    let own = store.usable_record(&entry.key)?.filter(|own| own.record.outs == record.outs);
    let lacks = |name: &RelPath| match own {
        None => Outcome::Elsewhere,
        Some(_) => Outcome::Failed(
            Error::failed(format!("`{name}` is missing or damaged here, and is not in {remote}"))
                .hint("`repro run` makes it again, and `repro pull` gets it from another remote"),
        ),
    };

    let mut items = Vec::new();
    for (out, &content) in &record.outs {
        items.push(Item { name: out.clone(), digest: content.digest(), size: None });
        if let Content::Directory(_) = content {
            let listing =
                record.listing(out).map(Into::into).or_else(|| project.output(out, content).ok());
            let Some(listing) = listing else {
                let is_there = remote.is_published(&entry.key, &entry.outs)?;
                return Ok(if is_there { Outcome::Present } else { lacks(out) });
            };
            store.put_listing(&listing)?;
            items.extend(Item::files(out, &listing));
        }
    }
    let upload = |item: &Item| remote.upload(item, &project.root, verify);
    for (item, is_there) in items.iter().zip(remote.in_parallel(&items, upload)) {
        if !is_there? {
            return Ok(lacks(&item.name));
        }
    }
    let (seconds, mut log) = own.map_or((None, None), |own| (own.seconds, own.log));
    if let Some(digest) = log
        && !upload(&Item { name: RelPath::new(".repro/log")?, digest, size: None })?
    {
        log = None;
    }
    let is_new = remote.publish(&Stored::new(record, seconds, log), verify)?;
    Ok(if is_new { Outcome::Pushed } else { Outcome::Present })
}
