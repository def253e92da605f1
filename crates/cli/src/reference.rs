//! Keeps docs/commands.md equal to what the command line accepts.

use std::path::Path;

use clap::CommandFactory;

use crate::args::Cli;

fn reference() -> String {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let mut text = format!(
        "# Commands\n\n<!-- Generated: UPDATE_DOCS=1 cargo test -p repro-cli -->\n\n\
         Reports go to stdout and progress to stderr. Commands work from any directory of a project.\n\n\
         ```text\n{}```\n",
        cli.render_help()
    );
    for command in cli.get_subcommands_mut().filter(|command| !command.is_hide_set()) {
        let help = command.render_help();
        text += &format!("\n## repro {}\n\n```text\n{help}```\n", command.get_name());
    }
    text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

#[test]
fn the_command_reference_is_up_to_date() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/commands.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, reference()).unwrap();
    }
    let written = std::fs::read_to_string(&path).unwrap();
    assert!(written == reference(), "run UPDATE_DOCS=1 cargo test -p repro-cli");
}
