//! Each reason why CUDA may be missing, with what to do about it.

use std::process::Command;

use sad_models::{Libtorch, NoCuda};

use crate::driver::{self, Driver, NO_DEVICE};

pub(crate) struct Cause {
    pub what: String,
    pub fix: String,
}

fn cause(what: impl ToString, fix: impl ToString) -> Cause {
    Cause { what: what.to_string(), fix: fix.to_string() }
}

/// Loading stops at its first fault, so the driver's are added: one visit should show them all.
pub(crate) fn of_a_refusal(
    refusal: &NoCuda,
    driver: &Result<Driver, libloading::Error>,
    Libtorch { version, .. }: &Libtorch,
) -> Vec<Cause> {
    let with_cuda = format!(
        "install torch=={version} with all of its dependencies, as `pip install` does without \
         `--no-deps`; in a checkout, the launcher does that where `nvidia-smi` lists a GPU"
    );
    let of_the_host = of_the_host(driver, version);
    let own = match refusal {
        NoCuda::Tf32 => Some(cause(refusal, "unset it")),
        NoCuda::CpuOnly(_) | NoCuda::Unloadable(_) => Some(cause(refusal, with_cuda)),
        NoCuda::NoGpu if of_the_host.is_empty() => Some(cause(
            "the driver has a GPU, but libtorch finds none",
            "`python -c 'import torch; torch.cuda.init()'` with the same torch prints its reason",
        )),
        NoCuda::NoGpu => None,
    };
    own.into_iter().chain(of_the_host).collect()
}

fn of_the_host(driver: &Result<Driver, libloading::Error>, torch: &str) -> Vec<Cause> {
    let mut causes = Vec::new();
    let visible = std::env::var("CUDA_VISIBLE_DEVICES").ok();
    let hides_all = |list: &str| list.trim().is_empty() || list.trim().starts_with('-');
    let finds_none =
        matches!(driver, Ok(Driver { gpus: Err(fault), .. }) if fault.code == NO_DEVICE);
    let hidden = visible.filter(|list| finds_none || hides_all(list));
    if let Some(list) = &hidden {
        causes.push(cause(
            format!("CUDA_VISIBLE_DEVICES is \"{list}\", which names no GPU here"),
            "unset it, or name a GPU that `nvidia-smi -L` lists; under Slurm, ask for one with `--gpus=1`",
        ));
    }
    let elsewhere = "on a cluster, run this on a GPU node; in a container, pass the GPUs in";
    let Driver { cuda, gpus } = match driver {
        Ok(driver) => driver,
        Err(error) => {
            let fix = format!("install the driver; {elsewhere}");
            causes.push(cause(format!("there is no NVIDIA driver: {error}"), fix));
            return causes;
        }
    };
    // A driver runs programs of any minor version within its major one.
    if let Some(needed) = driver::runtime_version().filter(|needed| needed.major() > cuda.major()) {
        causes.push(cause(
            format!(
                "the driver is too old: it supports CUDA {cuda}, and this libtorch needs {needed}"
            ),
            format!(
                "update the driver, or install a build of torch {torch} for CUDA {}",
                cuda.major()
            ),
        ));
    }
    match gpus {
        Err(_) if finds_none && hidden.is_some() => {}
        Err(_) if finds_none => causes.push(cause("the driver finds no GPU", elsewhere)),
        Err(fault) => causes.push(cause(
            format!("the driver does not start: {} (error {})", fault.text, fault.code),
            "see what `nvidia-smi` says; after an update, the driver needs a reboot",
        )),
        Ok(_) => {}
    }
    causes
}

pub(crate) fn of_a_product(error: &anyhow::Error) -> Cause {
    // A C++ backtrace follows the first line.
    let error = error.to_string();
    cause(
        format!("a matrix product on the GPU fails: {}", error.lines().next().unwrap_or_default()),
        "free the GPU's memory, or install a build of torch that supports this GPU",
    )
}

/// `sad` needs no `nvidia-smi`, but `repro` hands out the GPUs that it lists.
pub(crate) fn of_the_runner() -> Option<Cause> {
    let lists = || Command::new("nvidia-smi").arg("-L").output().is_ok_and(|o| o.status.success());
    let is_known = std::env::var_os("CUDA_VISIBLE_DEVICES").is_some() || lists();
    (!is_known).then(|| {
        cause(
            "`nvidia-smi` does not run, so `repro` will find no GPU to give a job",
            "put it on PATH, or list the GPUs in CUDA_VISIBLE_DEVICES",
        )
    })
}
