//! Works out what `sad fingerprint` answers, and tells `sad` where libtorch is.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "sad")]
    if let Err(error) = sad::prepare() {
        println!("cargo::error={error:#}");
    }
}

#[cfg(feature = "sad")]
mod sad {
    use std::env::var;
    use std::fmt::Write;
    use std::path::Path;

    use anyhow::{Context, Result};
    use sad_fingerprint::Workspace;

    /// Each domain's crate, and that of its generator and symbolic search.
    const DOMAINS: [(&str, &str, &str); 3] = [
        ("deepcoder", "sad-lists", "sad-lists-symbolic"),
        ("lambdabeam", "sad-lists", "sad-lists-symbolic"),
        ("robustfill", "sad-robustfill", "sad-robustfill-symbolic"),
    ];

    pub fn prepare() -> Result<()> {
        let libraries = var("DEP_TCH_LIBTORCH_LIB")?;
        // A wheel is installed elsewhere, so its build names folders relative to the program.
        println!("cargo::rerun-if-env-changed=SAD_RPATH");
        let rpath = var("SAD_RPATH").unwrap_or_else(|_| libraries.clone());
        // The old kind of rpath wins over LD_LIBRARY_PATH, which may name another libtorch than
        // the one in the fingerprint.
        println!("cargo::rustc-link-arg-bin=sad=-Wl,--disable-new-dtags,-rpath,{rpath}");
        let version = std::fs::read_to_string(
            Path::new(&libraries).join("../include/torch/headeronly/version.h"),
        )?;
        let libtorch =
            version.split('"').nth(1).context("libtorch's version.h names no version")?;
        let rustc = std::process::Command::new(var("RUSTC")?).arg("--version").output()?.stdout;
        println!("cargo::rustc-env=SAD_RUSTC={}", String::from_utf8(rustc)?.trim());
        println!("cargo::rustc-env=SAD_LIBTORCH={libtorch}");

        let workspace = Workspace::load(Path::new(&var("CARGO_MANIFEST_DIR")?))?;
        let mut table = format!("report {}\n", workspace.fingerprint(&["sad-report"])?);
        for (domain, language, symbolic) in DOMAINS {
            let generate = workspace.fingerprint(&["sad-generate", symbolic])?;
            let train = workspace.fingerprint(&["sad-train", language])?;
            let evaluate = workspace.fingerprint(&["sad-evaluate", symbolic])?;
            writeln!(table, "generate {domain} {generate}")?;
            writeln!(table, "train {domain} {train}+libtorch-{libtorch}")?;
            writeln!(table, "evaluate {domain} {evaluate}+libtorch-{libtorch}")?;
        }
        for path in workspace.watched() {
            println!("cargo::rerun-if-changed={}", path.display());
        }
        Ok(std::fs::write(Path::new(&var("OUT_DIR")?).join("fingerprints.txt"), table)?)
    }
}
