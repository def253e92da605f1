//! The batch job: runs one order on a compute node, and reports. It takes no locks.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::time::Duration;

use super::submission::{HEARTBEAT, Order, Report, Submission};
use crate::error::IoContext;
use crate::pipeline::Job;
use crate::plan::programs::Programs;
use crate::plan::{map_changes, variables};
use crate::run::job_dir::{LOG, WORK};
use crate::run::launch::{Ending, Launcher};
use crate::run::process::{Exit, Stopping, wait_until};
use crate::run::resources::Pool;
use crate::store::{Contents, Digest, Links, Memo, Snapshot, Store};
use crate::{Error, Result, list, shown, signals};

/// Slurm signals a job's processes one by one. A command that heard first may exit 0 with half its
/// work done, so a success counts only if no signal follows within this time.
const SIGNAL_LAG: Duration = Duration::from_secs(1);

/// Says whether the command succeeded.
pub fn serve(directory: &Path, name: &str) -> Result<bool> {
    signals::catch();
    let submission = Submission::read(directory)?.filter(|submission| submission.name == name);
    let order = submission.as_ref().map(Submission::take_order).transpose()?.flatten();
    let (Some(submission), Some(order)) = (submission, order) else {
        return Err(Error::failed(format!("{} holds no order for {name}", shown(directory))));
    };
    if let Ok(id) = std::env::var("SLURM_JOB_ID") {
        submission.set_id(&id)?;
    }
    let beating = submission.clone();
    std::thread::spawn(move || {
        while !beating.beat().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound) {
            std::thread::sleep(HEARTBEAT);
        }
        // Another attempt has the directory now. Slurm kills what a batch job leaves running.
        std::process::exit(1)
    });
    let mut ending = run(&submission, &order).unwrap_or_else(|error| Ending::unseen(Err(error)));
    if wait_until(SIGNAL_LAG, || signals::interruption().is_some()) {
        ending.exit = Ok(Exit::Interrupted);
    }
    let mut outs = None;
    if ending.exit.as_ref().is_ok_and(Exit::is_success) {
        match outputs(&order.job, &directory.join(WORK)) {
            Ok(found) => outs = Some(found),
            Err(error) => ending.exit = Ok(Exit::Lost(error)),
        }
    }
    let succeeded = outs.is_some();
    let advanced = submission.has_new_checkpoint();
    submission.leave_report(&Report { ending, outs, advanced }).map(|()| succeeded)
}

fn run(submission: &Submission, order: &Order) -> Result<Ending> {
    let Order { job, root, manifest, origin, grace } = order;
    let programs = Programs::gather(root, &Memo::blank(&Store::open(root)?), [job].into_iter());
    let mut identities = BTreeMap::new();
    for (name, identity) in programs.identities(job) {
        // A script may do without its first word; the key then says that it was missing.
        if identity.is_ok() || manifest.programs.contains_key(&name) {
            identities.insert(name, identity.map_err(|error| error.context("on its node"))?);
        }
    }
    let mut changes = map_changes("program ", &manifest.programs, &identities);
    changes.extend(map_changes("env ", &manifest.env, &variables(job)));
    if !changes.is_empty() {
        return Err(Error::failed(format!("did not start, as its node differs from its key: {}", list(&changes, 3)))
            .hint("if a program was rebuilt while the job waited, run again; otherwise give the nodes the programs that this machine has"));
    }

    let mut pool = Pool::new(job.resources.cpus);
    pool.check(job.resources).map_err(|error| error.context("on its node"))?;
    let grant = pool.take(job.resources).expect("the pool is idle");
    let log = submission.directory.join(LOG);
    let log = File::options().append(true).create(true).open(&log).cannot("open", &log)?;
    let launcher = Launcher::new(
        &programs,
        &submission.path("pins"),
        [job].into_iter(),
        Stopping { grace: *grace, by_scheduler: true },
    )?;
    launcher.run(job, &submission.directory, &log, &grant, origin, || {})
}

/// The contents of those outs that are in `work`, after syncing them for other machines to read.
pub(super) fn outputs(job: &Job, work: &Path) -> Result<Contents> {
    let digest = |_: Option<&_>, path: &Path, _: &_| {
        let synced = File::open(path).and_then(|file| file.sync_data());
        synced.and_then(|()| Digest::of_file(path)).cannot("read", path)
    };
    let mut found = Contents::new();
    for out in &job.outs {
        let snapshot = Snapshot::read(&work.join(out), Links::Follow, |_| false, digest)?;
        found.extend(snapshot.map(|snapshot| (out.clone(), snapshot.content())));
    }
    Ok(found)
}
