//! The study's program. It holds only what the build script works out, so that a new fingerprint
//! or rpath costs a link and no more.

fn main() -> std::process::ExitCode {
    sad_commands::main(&sad_commands::Build {
        fingerprints: include_str!(concat!(env!("OUT_DIR"), "/fingerprints.txt")),
        rustc: env!("SAD_RUSTC"),
        libtorch: env!("SAD_LIBTORCH"),
    })
}
