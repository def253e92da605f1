//! `sad doctor`: which libtorch is loaded, which devices work, and why CUDA is missing.
//!
//! Whether CUDA works is decided by the code that training runs. The rest only explains.

mod causes;
mod driver;

use std::io::Write;

use anyhow::{Result, ensure};
use sad_models::{Libtorch, load_cuda};
use tch::{Device, Kind, Tensor};

use crate::driver::Driver;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Exit with status 1 unless this device works
    #[arg(long, default_value = "cpu", value_parser = ["cpu", "cuda"])]
    device: String,
}

/// Fingerprints name the libtorch of the build, so results must come from no other.
pub fn check_libtorch(built: &str) -> Result<()> {
    let Libtorch { version, file } = Libtorch::loaded();
    ensure!(
        version == built,
        "{} is libtorch {version}, but `sad` was built against {built}\n\
         hint: install torch=={built} in its place, or give `sad` an environment of its own",
        file.display()
    );
    Ok(())
}

/// `built` is the version of libtorch at the build.
pub fn run(args: &Args, rustc: &str, built: &str, out: &mut impl Write) -> Result<()> {
    let mut line = |label: &str, text: &str| writeln!(out, "{label:10}{text}");
    line("sad", &std::env::current_exe()?.display().to_string())?;
    let version = env!("CARGO_PKG_VERSION");
    line("", &format!("version {version}, built by {rustc} against libtorch {built}"))?;
    let libtorch = Libtorch::loaded();
    line("libtorch", &libtorch.file.canonicalize()?.display().to_string())?;
    line("", &format!("version {}", libtorch.version))?;
    check_libtorch(built)?;

    // CUDA has to be loaded before libtorch computes anything.
    let cuda = load_cuda();
    multiply(Device::Cpu)?;
    line("cpu", &format!("works; cores available: {}", std::thread::available_parallelism()?))?;

    let driver = Driver::ask();
    if let Ok(Driver { cuda, gpus }) = &driver {
        line("driver", &format!("supports CUDA up to {cuda}"))?;
        for (index, gpu) in gpus.iter().flatten().enumerate() {
            line(&format!("gpu {index}"), gpu)?;
        }
    }
    let causes = match cuda {
        Ok(device) => {
            Vec::from_iter(multiply(device).err().map(|error| causes::of_a_product(&error)))
        }
        Err(refusal) => causes::of_a_refusal(&refusal, &driver, &libtorch),
    };
    line("cuda", if causes.is_empty() { "works" } else { "not available" })?;
    for cause in &causes {
        line("  cause", &cause.what)?;
        line("  fix", &cause.fix)?;
    }
    if let Some(cause) = causes::of_the_runner().filter(|_| causes.is_empty()) {
        line("  warning", &cause.what)?;
        line("  fix", &cause.fix)?;
    }
    ensure!(args.device == "cpu" || causes.is_empty(), "CUDA is not available here");
    Ok(())
}

/// A device can be found and still have no kernels, or no free memory.
fn multiply(device: Device) -> Result<()> {
    let ones = Tensor::f_ones([8, 8], (Kind::Float, device))?;
    let sum = ones.f_matmul(&ones)?.f_sum(Kind::Float)?.f_double_value(&[])?;
    ensure!(sum == 512.0, "a matrix product on {device:?} sums to {sum}, not 512");
    Ok(())
}
