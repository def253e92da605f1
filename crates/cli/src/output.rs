//! Writes to the terminal. A closed pipe or terminal is never an error, let alone a panic.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;
use std::io::Write;
use std::time::Duration;

use repro_runner::{Error, Traffic};
use serde::Serialize;

/// Text from logs, params and other people's lock files must not drive the terminal.
pub fn harmless(text: &str) -> String {
    let text = console::strip_ansi_codes(text).replace("\r\n", "\n").replace('\r', "\n");
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}

/// Prints a report on stdout.
pub fn report(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", harmless(text.trim_end()));
}

pub fn json(value: &impl Serialize) {
    let text = serde_json::to_string_pretty(value).expect("a report has a JSON form");
    let _ = writeln!(std::io::stdout(), "{text}");
}

/// Prints `value` as JSON, or as the text that `render` makes of it.
pub fn either<T: Serialize>(as_json: bool, value: &T, render: impl FnOnce(&T) -> String) {
    if as_json { json(value) } else { report(&render(value)) }
}

/// Prints a line on stderr, in one write.
pub fn note(text: &str) {
    let _ = std::io::stderr().write_all((harmless(text) + "\n").as_bytes());
}

pub fn error(error: &Error) {
    note(&format!("error: {error}"));
    if let Some(hint) = &error.hint {
        note(&format!("hint: {hint}"));
    }
}

/// `1 job`, `2 jobs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `0.3s`, `42s`, `5m 3s`, `2days 4h`: the two largest units.
pub fn time(seconds: f64) -> String {
    if seconds < 10.0 {
        return format!("{seconds:.1}s");
    }
    let full = humantime::format_duration(Duration::from_secs(seconds.min(1e12) as u64));
    full.to_string().split(' ').take(2).collect::<Vec<_>>().join(" ")
}

/// `3 files, 1.2 MiB`.
pub fn traffic(traffic: Traffic) -> String {
    format!("{}, {}", count(traffic.files, "file"), indicatif::BinaryBytes(traffic.bytes))
}

pub fn indent(text: &str, prefix: &str) -> String {
    text.lines().map(|line| format!("{prefix}{line}\n")).collect()
}

/// Items with equal keys together, in the order of each key's first item.
pub fn grouped<T, K: Eq + Hash>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

pub fn stage_of(job: &str) -> &str {
    job.split('@').next().unwrap_or(job)
}

/// A lone job's name, or `train (3 jobs)`.
pub fn group_name(first: &str, jobs: usize) -> String {
    if jobs == 1 { first.to_owned() } else { format!("{} ({jobs} jobs)", stage_of(first)) }
}

/// `profile quick with --set a=1`.
pub fn profile(name: &str, overrides: &[String]) -> String {
    let overrides: String = overrides.iter().map(|setting| format!(" --set {setting}")).collect();
    format!("profile {name}{}{overrides}", if overrides.is_empty() { "" } else { " with" })
}

/// A title with items under it, or nothing if there are none. Without `all`, only the first few.
pub fn section(title: &str, items: impl ExactSizeIterator<Item: Display>, all: bool) -> String {
    const MOST: usize = 20;
    let shown = if all { items.len() } else { items.len().min(MOST) };
    let more = items.len() - shown;
    let mut text: String = items.take(shown).map(|item| indent(&item.to_string(), "  ")).collect();
    if more > 0 {
        text += &format!("  and {more} more\n");
    }
    if text.is_empty() { text } else { format!("{title}:\n{text}") }
}
