//! Where and how tensors are computed. All of it changes result bytes, so none of it is detected.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Runtime {
    pub device: DeviceName,
    precision: Precision,
    pub threads: std::num::NonZeroU16,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceName {
    Cpu,
    Cuda,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Precision {
    F32,
    /// For matrix products only.
    Bf16,
}

/// A started [`Runtime`].
#[derive(Debug, Clone, Copy)]
pub struct Backend {
    pub device: Device,
    /// The type in which matrices are multiplied.
    pub kind: Kind,
}

impl Runtime {
    /// Call this before any other use of libtorch. It never falls back to the CPU.
    pub fn start(self) -> Result<Backend> {
        let device = match self.device {
            DeviceName::Cpu => Device::Cpu,
            DeviceName::Cuda => {
                load_cuda().context("the device is `cuda`, but CUDA is not available here")?
            }
        };
        keep_freed_memory();
        tch::set_num_threads(self.threads.get().into());
        let kind = match self.precision {
            Precision::F32 => Kind::Float,
            Precision::Bf16 => Kind::BFloat16,
        };
        Ok(Backend { device, kind })
    }
}

impl Backend {
    pub const CPU: Self = Self { device: Device::Cpu, kind: Kind::Float };

    pub fn indices(&self, values: &[i64]) -> Tensor {
        Tensor::from_slice(values).to_device(self.device)
    }

    pub fn floats(&self, values: &[f32]) -> Tensor {
        Tensor::from_slice(values).to_device(self.device)
    }
}

/// Only the CPU library is linked, so that one binary serves hosts with and without a GPU.
fn load_cuda() -> Result<Device> {
    // Jobs inherit the driver's variables, outside their keys, and this one changes results.
    let tf32 = std::env::var_os("NVIDIA_TF32_OVERRIDE");
    ensure!(
        tf32.is_none_or(|value| value == "0"),
        "NVIDIA_TF32_OVERRIDE would make f32 less precise; unset it"
    );
    // SAFETY: the library's initialisers only register kernels with libtorch.
    let library = unsafe { libloading::Library::new("libtorch_cuda.so") }?;
    std::mem::forget(library);
    ensure!(tch::Cuda::is_available(), "libtorch finds no GPU");
    // The runner gives each job its own GPU through CUDA_VISIBLE_DEVICES.
    Ok(Device::Cuda(0))
}

/// Every step frees and allocates the same activations. By default glibc hands them back to the
/// kernel, and faults each page in again.
fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` only sets thresholds.
    unsafe {
        libc::mallopt(libc::M_MMAP_MAX, 0);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}
