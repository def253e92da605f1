//! Shows a run as it goes: bars on a terminal, plain lines anywhere else.

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use repro_runner::run::{Event, Failure, Observer, Report};
use repro_runner::{list, shown};

use crate::output::{self, count, harmless, indent, time};

/// Jobs get a bar once they have run this long, so that a flood of short ones does not flicker.
const BAR_AFTER: Duration = Duration::from_millis(300);
const MOST_BARS: usize = 16;
/// What a job's bar takes before its name, with a six-digit count of steps.
const BAR_COLUMNS: usize = 40;

pub struct Progress {
    quiet: bool,
    /// On a terminal: all the bars, and the one for the whole run.
    bars: Option<(MultiProgress, ProgressBar)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    done: usize,
    total: usize,
    running: HashMap<String, Running>,
    /// Submitted, and not yet started.
    queued: HashSet<String>,
    estimated: Option<Instant>,
}

struct Running {
    cause: String,
    started: Instant,
    estimate: Option<f64>,
    file: PathBuf,
    /// The first count that the job reported, and when. A resumed job does not start from 0.
    first: Option<(u64, Instant)>,
    bar: Option<ProgressBar>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ")
}

impl Progress {
    /// Bars and trace lines would overwrite each other, so `verbose` turns the bars off.
    pub fn new(quiet: bool, verbose: bool) -> Self {
        let bars = (std::io::stderr().is_terminal() && !quiet && !verbose).then(MultiProgress::new);
        let bars = bars.filter(|bars| !bars.is_hidden()).map(|bars| {
            let whole = style("[{bar:24}] {pos}/{len} jobs, {elapsed}{wide_msg}");
            let whole = bars.add(ProgressBar::no_length().with_style(whole));
            (bars, whole)
        });
        Self { quiet, bars, state: Mutex::default() }
    }

    fn print(&self, line: &str) {
        match &self.bars {
            Some((bars, _)) => drop(bars.println(harmless(line))),
            None => output::note(line),
        }
    }

    /// Forgets a running job, and returns why it ran.
    fn end(&self, state: &mut State, job: &str) -> String {
        state.queued.remove(job);
        let Some(running) = state.running.remove(job) else { return String::new() };
        if let (Some(bar), Some((bars, _))) = (running.bar, &self.bars) {
            bar.finish_and_clear();
            bars.remove(&bar);
        }
        running.cause
    }

    fn advance(&self, state: &mut State, line: &str) {
        state.done += 1;
        let (done, total) = (state.done, state.total.max(state.done));
        if !self.quiet {
            self.print(&format!("[{done}/{total}] {line}"));
        }
        self.bars.iter().for_each(|(_, whole)| whole.set_position(done as u64));
    }

    fn tick(&self, state: &mut State, time_left: &dyn Fn() -> Option<f64>) {
        let Some((bars, whole)) = &self.bars else { return };
        let mut room = MOST_BARS - state.running.values().filter(|job| job.bar.is_some()).count();
        let mut longest = None;
        for (name, job) in &mut state.running {
            if job.bar.is_none() && room > 0 && job.started.elapsed() > BAR_AFTER {
                let bar = ProgressBar::no_length().with_style(style("  {prefix:>12}  {wide_msg}"));
                job.bar = Some(bars.insert_before(
                    whole,
                    bar.with_message(label(name, console::Term::stderr().size().1.into())),
                ));
                room -= 1;
            }
            longest = [longest, job.update()].into_iter().flatten().reduce(f64::max);
        }
        if state.estimated.is_none_or(|at| at.elapsed() >= Duration::from_secs(1)) {
            state.estimated = Some(Instant::now());
            let queued = Some(state.queued.len()).filter(|jobs| *jobs > 0);
            let queued = queued.map(|jobs| format!(", {jobs} queued in Slurm")).unwrap_or_default();
            whole.set_message(
                queued
                    + &match (time_left(), longest) {
                        (Some(all), _) => {
                            format!(", about {} left", time(all.max(longest.unwrap_or(0.0))))
                        }
                        (None, Some(longest)) => format!(", at least {} left", time(longest)),
                        (None, None) => String::new(),
                    },
            );
        }
        whole.tick();
    }
}

/// A job's name on its bar, without the axes' names if it is long. It comes last and is cut to
/// fit, since a bar that wraps hides the time left and cannot be erased.
fn label(job: &str, columns: usize) -> String {
    let narrow = columns < job.len() + BAR_COLUMNS;
    match job.split_once('@').filter(|_| narrow) {
        Some((stage, axes)) => {
            let values =
                axes.split(',').map(|axis| axis.split_once('=').map_or(axis, |pair| pair.1));
            harmless(&format!("{stage}@{}", Vec::from_iter(values).join(",")))
        }
        None => harmless(job),
    }
}

fn read_progress(file: &Path) -> Option<(u64, u64)> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() < 256)?;
    let text = std::fs::read_to_string(file).ok()?;
    let mut numbers = text.split_whitespace().map(|number| number.parse().ok());
    Some((numbers.next()??, numbers.next()??)).filter(|(done, total)| done <= total)
}

impl Running {
    /// Redraws the job's bar, and returns the seconds it has left.
    fn update(&mut self) -> Option<f64> {
        let bar = self.bar.as_ref()?;
        if let Some((done, total)) = read_progress(&self.file) {
            if self.first.is_none_or(|_| done < bar.position() || Some(total) != bar.length()) {
                self.first = Some((done, Instant::now()));
                bar.set_style(style("  {prefix:>12} [{bar:8}] {pos}/{len} {wide_msg}"));
            }
            bar.set_length(total);
            bar.set_position(done);
        }
        let elapsed = self.started.elapsed().as_secs_f64();
        let by_rate = self.first.filter(|(first, _)| bar.position() > *first).map(|(first, at)| {
            let to_go = bar.length().unwrap_or(0).saturating_sub(bar.position());
            at.elapsed().as_secs_f64() * to_go as f64 / (bar.position() - first) as f64
        });
        let seconds = by_rate.or(self.estimate.map(|all| all - elapsed).filter(|left| *left > 0.0));
        bar.set_prefix(seconds.map_or(time(elapsed), |seconds| time(seconds) + " left"));
        seconds
    }
}

impl Observer for Progress {
    fn on(&self, event: Event) {
        let state = &mut *self.state.lock().unwrap();
        match event {
            Event::Planned { jobs } => {
                state.total = jobs;
                self.bars.iter().for_each(|(_, whole)| whole.set_length(jobs as u64));
            }
            Event::Started { job, causes, resumes, estimate, progress } => {
                self.end(state, job);
                let resuming = if resumes { "; from its checkpoint" } else { "" };
                let cause = format!(" ({}{resuming})", list(causes, 3));
                if self.bars.is_none() && !self.quiet {
                    self.print(&format!("start {job}{cause}"));
                }
                let (started, file) = (Instant::now(), progress.to_owned());
                let running = Running { cause, started, estimate, file, first: None, bar: None };
                state.running.insert(job.to_owned(), running);
            }
            Event::Submitted { job, id } => {
                self.end(state, job);
                state.queued.insert(job.to_owned());
                match id {
                    _ if self.quiet => {}
                    Some(id) => self.print(&format!("submitted {job} as Slurm job {id}")),
                    None => self.print(&format!("reattached to {job}")),
                }
            }
            Event::Pushed { job } => self.advance(state, &format!("pushed {job}")),
            Event::Ran { job, seconds } => {
                let cause = Some(self.end(state, job)).filter(|_| self.bars.is_some());
                let line = format!("ran {job} in {}{}", time(seconds), cause.unwrap_or_default());
                self.advance(state, &line);
            }
            Event::Restored { job } => self.advance(state, &format!("restored {job}")),
            Event::Unchanged { job } => self.advance(state, &format!("unchanged {job}")),
            Event::Failed(failure) => {
                self.end(state, &failure.job);
                self.print(&format!("failed {}: {}", failure.job, failure.error));
            }
            Event::Stopped { job } => drop(self.end(state, job)),
            Event::SetAside { path, why, to } => {
                self.print(&format!("note: {path} {why}; set aside as {}", shown(to)));
            }
            Event::Interrupted { grace } => self.print(&format!(
                "interrupted: jobs have {} to checkpoint; interrupt again to kill them",
                humantime::format_duration(grace)
            )),
            Event::Note(text) => self.print(&format!("note: {text}")),
            Event::Tick { time_left } => self.tick(state, time_left),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bars.iter().for_each(|(_, whole)| whole.finish_and_clear());
    }
}

pub fn failure_text(failure: &Failure) -> String {
    let mut text = format!("\nerror: {}: {}\n", failure.job, failure.error);
    text += &indent(&harmless(&failure.tail), "  | ");
    if let Some(log) = &failure.log {
        text += &format!("log: {log}\n");
    }
    text + &failure.hint.as_ref().map(|hint| format!("hint: {hint}\n")).unwrap_or_default()
}

/// Prints what a run ends with, and returns its exit status.
pub fn conclude(report: &Report, started: Instant, as_json: bool) -> u8 {
    output::note(&summary(report, started.elapsed()));
    if as_json {
        output::json(report);
    }
    crate::exit_status(report.interrupted, report.failed.is_empty())
}

/// Each failure with the end of its log, then one line of counts.
fn summary(report: &Report, elapsed: Duration) -> String {
    let mut text: String = report.failed.iter().map(failure_text).collect();
    if !text.is_empty() {
        text.push('\n');
    }
    if !report.removed.is_empty() {
        text += &format!("removed, as no job declares them now: {}\n", list(&report.removed, 5));
    }
    if !report.outdated.is_empty() {
        let jobs = list(&report.outdated, 5);
        text += &format!("as in the lock file, and not of today's code and params: {jobs}\n");
    }
    let counts = [
        (report.ran.len(), "ran"),
        (report.restored.len(), "restored"),
        (report.fresh, "fresh"),
        (report.remote, "left in the remote"),
        (report.outdated.len(), "outdated"),
        (report.failed.len(), "failed"),
        (report.not_run.len(), "not run"),
    ];
    let total = counts.iter().map(|(number, _)| number).sum();
    if report.fresh == total {
        return text + &format!("nothing to do: {} fresh", count(total, "job"));
    }
    let counts = counts.iter().filter(|(number, _)| *number > 0);
    let counts: Vec<_> = counts.map(|(number, what)| format!("{number} {what}")).collect();
    text += &format!("{} in {}", counts.join(", "), time(elapsed.as_secs_f64()));
    match report.downloaded.files {
        0 => text,
        _ => text + "; downloaded " + &output::traffic(report.downloaded),
    }
}

#[test]
fn a_long_name_loses_its_axes_names_on_a_narrow_terminal() {
    let job = "train-decomp@domain=lambdabeam,seed=10,name=solver-blind";
    assert_eq!(label(job, 80), "train-decomp@lambdabeam,10,solver-blind");
    assert_eq!(label(job, 120), job);
}
