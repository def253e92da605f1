//! Edits a small workspace and checks whether the fingerprint of its package `app` moves.

mod sources;
mod workspace;

use std::fs;
use std::path::Path;

use sad_fingerprint::Workspace;
use tempfile::TempDir;

const ROOT: &str = r#"
package = { name = "root" }
[workspace]
members = ["crates/*"]
package = { version = "0.1.0", edition = "2024" }
[workspace.dependencies]
base = { path = "crates/base" }
rand = { version = "0.9", default-features = false, features = ["std"] }
"#;

const APP: &str = r#"
package = { name = "app", description = "An app", edition.workspace = true, version.workspace = true }
[dependencies]
base.workspace = true
rand = { workspace = true, features = ["alloc"] }
[target.'cfg(unix)'.build-dependencies]
compiler = { package = "cc", git = "https://example.org/cc" }
[dev-dependencies]
old = { package = "rand", version = "0.8" }
other = { path = "../other" }
"#;

const OTHER: &str = r#"
package = { name = "other" }
dependencies = { csv = "1", base = { path = "../base", features = [] } }
"#;

const LOCK: &str = r#"package = [
{ name = "app", version = "0.1.0", dependencies = ["base", "cc", "other", "rand 0.8.5", "rand 0.9.1"] },
{ name = "base", version = "0.0.0" },
{ name = "other", version = "0.0.0", dependencies = ["base", "csv"] },
{ name = "cc", version = "1.0.0", source = "git+https://example.org/cc#commit" },
{ name = "csv", version = "1.3.0", source = "registry+a", checksum = "csv-sum" },
{ name = "libc", version = "0.2.7", source = "registry+a", checksum = "libc-sum" },
{ name = "rand", version = "0.8.5", source = "registry+a", checksum = "old-sum" },
{ name = "rand", version = "0.9.1", source = "registry+a", checksum = "new-sum", dependencies = ["libc"] },
]"#;

const LIB: &str = "crates/app/src/lib.rs";

const FILES: &[(&str, &str)] = &[
    ("Cargo.toml", ROOT),
    ("Cargo.lock", LOCK),
    ("crates/app/Cargo.toml", APP),
    (LIB, "mod a; mod b; #[cfg(test)] mod tests; mod checks; include!(\"part.rs\");"),
    ("crates/app/src/a.rs", "mod deep; mod inline { mod leaf; } #[path = \"far.rs\"] mod near;"),
    ("crates/app/src/a/deep.rs", "const T: &str = include_str!(\"../../../../table.txt\");"),
    ("crates/app/src/a/inline/leaf.rs", "const N: u8 = 1;\nconst S: &str = \"a\nb\";\n"),
    ("crates/app/src/far.rs", "const N: u8 = include!(\"number.in\");"),
    ("crates/app/src/number.in", "1 + 2"),
    (
        "crates/app/src/b/mod.rs",
        "fn f() { g!(include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/blob\"))) }",
    ),
    ("crates/app/src/part.rs", "const N: u8 = 1;"),
    ("crates/app/src/checks.rs", "#![cfg(test)] const N: u8 = 1;"),
    ("crates/app/blob", "1"),
    ("crates/base/Cargo.toml", "package = { name = \"base\" }\nfeatures = { fast = [] }"),
    ("crates/base/src/lib.rs", "const N: u8 = 1;"),
    ("crates/other/Cargo.toml", OTHER),
    ("crates/other/src/lib.rs", "const N: u8 = 1;"),
    ("table.txt", "1"),
];

fn project() -> TempDir {
    let dir = tempfile::Builder::new().prefix("work [space] ").tempdir().unwrap();
    for (path, text) in FILES {
        write(dir.path(), path, text);
    }
    dir
}

fn write(root: &Path, path: &str, text: &str) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn fingerprint(root: &Path) -> anyhow::Result<String> {
    Workspace::load(root)?.fingerprint(&["app"])
}
