//! Which files, manifest entries and locked crates count.

use std::fs;
use std::path::Path;

use sad_fingerprint::Workspace;

use crate::{FILES, LIB, fingerprint, project, write};

/// A path, a text in it and its replacement. An empty text stands for a new file.
type Edit<'a> = (&'a str, &'a str, &'a str);

fn apply(root: &Path, (path, old, new): Edit) {
    if old.is_empty() {
        return write(root, path, new);
    }
    let text = fs::read_to_string(root.join(path)).unwrap();
    assert!(text.contains(old), "{path} lacks {old}");
    write(root, path, &text.replace(old, new));
}

fn check(same: bool, edits: &[Edit]) {
    for &edit in edits {
        let dir = project();
        let root = dir.path().canonicalize().unwrap();
        let before = Workspace::load(&root).unwrap();
        apply(&root, edit);
        let after = fingerprint(&root).unwrap();
        assert_eq!(before.fingerprint(&["app"]).unwrap() == after, same, "{edit:?}");
        let watched = before.watched().iter().any(|path| root.join(edit.0).starts_with(path));
        assert!(same || watched, "{edit:?} is not watched");
    }
}

#[test]
fn edits_in_the_closure_count_and_are_watched() {
    let edits = [
        ("crates/app/src/a/inline/leaf.rs", "1", "2"),
        ("crates/app/src/number.in", "1", "2"),
        ("crates/app/src/part.rs", "1", "2"),
        ("crates/app/blob", "1", "2"),
        ("table.txt", "1", "2"),
        ("crates/base/src/lib.rs", "1", "2"),
        ("crates/base/build.rs", "", "fn main() {}"),
        ("crates/base/Cargo.toml", "fast = []", "fast = [], default = [\"fast\"]"),
        ("crates/other/Cargo.toml", "[]", "[\"fast\"]"),
        ("crates/other/Cargo.toml", "[] } }", "[] } }\nfeatures = { a = [\"base/fast\"] }"),
        ("crates/app/Cargo.toml", "alloc", "simd"),
        ("crates/app/Cargo.toml", "unix", "windows"),
        ("Cargo.toml", "2024", "2021"),
        ("Cargo.toml", "std", "simd"),
        ("Cargo.toml", "false", "true"),
        ("Cargo.lock", "0.9.1", "0.9.2"),
        ("Cargo.lock", "new-sum", "x"),
        ("Cargo.lock", "libc-sum", "x"),
        ("Cargo.lock", "#commit", "#later"),
    ];
    check(false, &edits);
}

#[test]
fn other_edits_do_not_count() {
    let edits = [
        ("crates/app/src/tests.rs", "", "fn f() {}"),
        ("crates/app/src/checks.rs", "1", "2"),
        ("crates/app/src/main.rs", "", "fn main() {}"),
        ("crates/app/tests/a.rs", "", "fn f() {}"),
        ("crates/app/benches/a.rs", "", "fn f() {}"),
        ("crates/app/examples/a.rs", "", "fn f() {}"),
        ("crates/app/src/part.rs", ";", "; // Why."),
        ("crates/app/Cargo.toml", "An app", "The app"),
        ("crates/app/Cargo.toml", "\"0.8\"", "\"0.8\", features = [\"a\"]"),
        ("crates/other/src/lib.rs", "1", "not even Rust"),
        ("Cargo.toml", "0.1.0", "0.2.0"),
        ("Cargo.toml", "\"0.9\"", "\"0.9.1\""),
        ("Cargo.lock", "0.8.5", "0.8.6"),
        ("Cargo.lock", "csv-sum", "x"),
        ("Cargo.lock", "registry+a", "sparse+b"),
    ];
    check(true, &edits);
}

#[test]
fn the_version_counts_where_code_reads_it() {
    let dir = project();
    write(dir.path(), LIB, "const V: &str = env!(\"CARGO_PKG_VERSION\");");
    let before = fingerprint(dir.path()).unwrap();
    apply(dir.path(), ("Cargo.toml", "0.1.0", "0.2.0"));
    assert_ne!(fingerprint(dir.path()).unwrap(), before);
}

#[test]
fn a_bad_workspace_is_refused() {
    let cases = [
        (("Cargo.toml", "\"0.9\"", "\"0.10\""), "out of date"),
        (("Cargo.lock", ", source = \"registry+a\", checksum = \"libc-sum\"", ""), "patched"),
        (("crates/app/Cargo.toml", "\"app\"", "\"renamed\""), "no package named `app`"),
        (("crates/app/Cargo.toml", "[dependencies]", "[dependencies"), "app/Cargo.toml"),
    ];
    for (edit, cause) in cases {
        let dir = project();
        apply(dir.path(), edit);
        let error = format!("{:#}", fingerprint(dir.path()).unwrap_err());
        assert!(error.contains(cause), "{edit:?}: {error}");
    }
}

#[test]
fn nothing_watched_makes_every_build_rerun() {
    let dir = project();
    let target = dir.path().canonicalize().unwrap().join("target");
    for path in Workspace::load(dir.path()).unwrap().watched() {
        assert!(path.exists() && !target.starts_with(&path), "{path:?}");
    }
}

#[test]
fn only_the_closure_matters_not_how_it_is_named() {
    let workspace = Workspace::load(project().path()).unwrap();
    let of = |packages| workspace.fingerprint(packages).unwrap();
    assert_eq!(of(&["app", "other"]), of(&["other", "base", "app"]));
    assert_ne!(of(&["app", "other"]), of(&["app"]));
}

/// A change to this digest, even through a new `syn`, makes every user's results stale.
#[test]
fn the_digest_is_the_same_in_any_directory_and_with_crlf() {
    for newline in ["\n", "\r\n"] {
        let dir = project();
        for (path, text) in FILES {
            write(dir.path(), path, &text.replace('\n', newline));
        }
        let pinned = "7e7aa24dbad330a61b83fc60ff53afeb5e7f248d972bad729ebdb46faa2e099e";
        assert_eq!(fingerprint(dir.path()).unwrap(), pinned);
    }
}
