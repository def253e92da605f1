//! Says in a person's terms how two manifests differ: which param, file or program, from what to what.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::RelPath;
use crate::pipeline::{Command, Value};
use crate::store::{Content, Digest, Manifest, Snapshot, name_below};

/// One reason for a job to run. Without `old` the thing is new; without `new` it is gone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub what: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    /// A reason that has no values.
    pub(crate) fn plain(what: impl Into<String>) -> Self {
        Self { what: what.into(), old: None, new: None }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let brief = |text: &String| match abbreviate(text).replace('\n', "\\n") {
            text if text.is_empty() => "\"\"".into(),
            text if text.chars().count() > 100 => format!("{text:.100}…"),
            text => text,
        };
        match (self.old.as_ref().map(brief), self.new.as_ref().map(brief)) {
            (Some(old), Some(new)) => write!(f, "{}: {old} -> {new}", self.what),
            (None, Some(new)) => write!(f, "{}: added {new}", self.what),
            (Some(old), None) => write!(f, "{}: removed {old}", self.what),
            (None, None) => f.write_str(&self.what),
        }
    }
}

/// Cuts each hash in `text` to its first digits.
pub fn abbreviate(text: &str) -> String {
    let cut = |piece: &str| {
        let hex = piece.trim_end_matches(|c: char| !c.is_ascii_hexdigit());
        let short = hex.parse::<Digest>().map(|digest| digest.short() + &piece[hex.len()..]);
        short.unwrap_or_else(|_| piece.to_owned())
    };
    text.split_inclusive(|c: char| !c.is_ascii_hexdigit()).map(cut).collect()
}

/// The keys whose values differ between two maps, with the old and the new value.
pub(crate) fn differences<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key))).filter(|(_, a, b)| a != b)
}

pub(crate) fn map_changes(
    prefix: &str,
    old: &BTreeMap<String, String>,
    new: &BTreeMap<String, String>,
) -> Vec<Change> {
    let change = |(key, old, new): (&String, Option<&String>, Option<&String>)| Change {
        what: format!("{prefix}{key}"),
        old: old.cloned(),
        new: new.cloned(),
    };
    differences(old, new).map(change).collect()
}

/// How `new` differs from `old`. `params` are the params that changed in between; one that
/// accounts for a difference is named in its place. `open` may look inside a directory dep.
pub(crate) fn changes(
    old: &Manifest,
    new: &Manifest,
    params: &[Change],
    open: impl Fn(&RelPath, Content) -> Option<Arc<Snapshot>>,
) -> Vec<Change> {
    let mut direct = command_changes(&old.run, &new.run);
    direct.extend(map_changes("env ", &old.env, &new.env));
    let mut found: Vec<Change> = direct.iter().flat_map(|change| blame(change, params)).collect();
    found.extend(map_changes("program ", &old.programs, &new.programs));
    for (path, old, new) in differences(&old.deps, &new.deps) {
        match (old, new) {
            (Some(&old), Some(&new)) => found.extend(dep_changes(path, old, new, &open)),
            _ => found.extend(blame(&membership("deps", path, new.is_some()), params)),
        }
    }
    let (before, after) = (BTreeSet::from_iter(&old.outs), BTreeSet::from_iter(&new.outs));
    let moved = before.symmetric_difference(&after);
    found.extend(moved.map(|path| membership("outs", path, after.contains(path))));
    let mut seen = BTreeSet::new();
    found.retain(|change| seen.insert(change.clone()));
    found
}

fn dep_changes(
    path: &RelPath,
    old: Content,
    new: Content,
    open: impl Fn(&RelPath, Content) -> Option<Arc<Snapshot>>,
) -> Vec<Change> {
    const MOST_FILES: usize = 5;
    let files = |content| {
        let snapshot = matches!(content, Content::Directory(_)).then(|| open(path, content))??;
        let name = |inner| name_below(path, inner).to_string();
        let file = |(inner, blob): (_, &_)| (name(inner), Snapshot::File(*blob).content().short());
        Some(snapshot.files().map(file).collect::<BTreeMap<_, _>>())
    };
    match files(old).zip(files(new)).map(|(old, new)| map_changes("dep ", &old, &new)) {
        Some(inside) if (1..=MOST_FILES).contains(&inside.len()) => inside,
        _ => vec![Change {
            what: format!("dep {path}"),
            old: Some(old.short()),
            new: Some(new.short()),
        }],
    }
}

fn membership(what: &str, path: &str, added: bool) -> Change {
    Change {
        what: what.into(),
        old: (!added).then(|| path.into()),
        new: added.then(|| path.into()),
    }
}

fn command_changes(old: &Command, new: &Command) -> Vec<Change> {
    if old == new {
        return Vec::new();
    }
    let (before, after) = (old.words(), new.words());
    let change = |what: String, old: &[String], new: &[String]| {
        let text = |words: &[String]| (!words.is_empty()).then(|| words.join(" "));
        Change { what, old: text(old), new: text(new) }
    };
    if before == after {
        return vec![change("command".into(), &[old.to_string()], &[new.to_string()])];
    }
    if let Some(added) = extra_words(&before, &after) {
        return vec![change("command".into(), &[], &added)];
    }
    if let Some(removed) = extra_words(&after, &before) {
        return vec![change("command".into(), &removed, &[])];
    }
    if before.len() != after.len() {
        let start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
        let (old, new) = (&before[start..], &after[start..]);
        let end = old.iter().rev().zip(new.iter().rev()).take_while(|(a, b)| a == b).count();
        return vec![change("command".into(), &old[..old.len() - end], &new[..new.len() - end])];
    }
    let mut found = Vec::new();
    for index in (0..before.len()).filter(|&index| before[index] != after[index]) {
        let flag = before[..index].last().filter(|word| word.starts_with('-'));
        let what = flag.map_or("command".into(), |flag| format!("command {flag}"));
        let leaves = |word: &str| Some(serde_json::from_str::<Value>(word).ok()?.leaves());
        match (leaves(&before[index]), leaves(&after[index])) {
            (Some(old), Some(new)) if old != new => {
                found.extend(map_changes(&format!("{what} ."), &old, &new));
            }
            _ => found.push(change(what, &before[index..=index], &after[index..=index])),
        }
    }
    found
}

/// What `long` has besides all of `short` in order, if it has that.
fn extra_words(short: &[String], long: &[String]) -> Option<Vec<String>> {
    let mut short = short.iter().peekable();
    let extra = long.iter().filter(|word| short.next_if_eq(word).is_none()).cloned().collect();
    short.peek().is_none().then_some(extra)
}

/// Whether the change only adds or only removes words, and each names an item that the list
/// `param` gained or lost in the same way, as `out/30.bin` does when `seeds` gains 30.
fn follows_list(change: &Change, param: &Change) -> Option<bool> {
    let (text, from, to) = match (&change.old, &change.new) {
        (None, Some(text)) => (text, &param.old, &param.new),
        (Some(text), None) => (text, &param.new, &param.old),
        _ => return None,
    };
    let items = |list: &Option<String>| {
        let items = serde_json::from_str::<Vec<Value>>(list.as_ref()?).ok()?;
        Some(items.iter().map(Value::word).collect::<BTreeSet<_>>())
    };
    let (from, to) = (items(from)?, items(to)?);
    let names = |word: &str, item: &str| {
        word.match_indices(item).any(|(at, _)| {
            !word[..at].ends_with(char::is_alphanumeric)
                && !word[at + item.len()..].starts_with(char::is_alphanumeric)
        })
    };
    Some(text.split(' ').all(|word| to.difference(&from).any(|item| names(word, item))))
}

/// The changed params that turn the change's old text into its new one, or else the change.
fn blame(change: &Change, params: &[Change]) -> Vec<Change> {
    let explains = |param: &&Change| match (&param.old, &param.new, &change.old, &change.new) {
        (Some(from), Some(to), Some(old), Some(new)) => old.replace(from, to) == *new,
        _ if follows_list(change, param) == Some(true) => true,
        _ => (&param.old, &param.new) == (&change.old, &change.new),
    };
    let mut found: Vec<Change> = params.iter().filter(explains).cloned().collect();
    let last_name = |change: &Change| change.what.rsplit(['.', ' ', '-']).next().map(str::to_owned);
    if found.iter().any(|param| last_name(param) == last_name(change)) {
        found.retain(|param| last_name(param) == last_name(change));
    }
    if found.is_empty() { vec![change.clone()] } else { found }
}
