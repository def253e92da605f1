//! The runner's program.

fn main() -> std::process::ExitCode {
    repro_cli::main()
}
