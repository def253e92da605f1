//! The runner's program, with the projects that `repro init` writes.

use repro_cli::Templates;

macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),*]
    };
}

fn main() -> std::process::ExitCode {
    repro_cli::main(&Templates {
        paper: files!(".":
            "pipeline.yaml",
            "artifacts/.gitignore",
            "locks/.gitignore",
            "paper/.gitignore",
            "paper/claims.yaml",
            "paper/published.yaml",
            "paper/settings.json",
            "paper/source/outline.yaml",
            "paper/source/report.html",
            "paper/source/report.typ",
        ),
        minimal: files!("templates/minimal": "pipeline.yaml", "claims.yaml", "words.txt"),
    })
}
