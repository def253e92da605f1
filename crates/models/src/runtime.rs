//! Where and how tensors are computed. All of it changes result bytes, so none of it is detected.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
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
            DeviceName::Cuda => load_cuda().map_err(|cause| {
                anyhow!(
                    "the device is `cuda`, but CUDA is not available here: {cause}\n\
                     hint: `sad doctor` says what to do"
                )
            })?,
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
        self.vector(values)
    }

    pub fn floats(&self, values: &[f32]) -> Tensor {
        self.vector(values)
    }

    /// `Tensor::from_slice` would first fill the tensor with zeros.
    pub(crate) fn vector<T: tch::kind::Element>(&self, values: &[T]) -> Tensor {
        let (start, size) = (values.as_ptr().cast(), [values.len() as i64]);
        // SAFETY: the view has the slice's type and length, and is only read, by the copy below.
        let view = unsafe { Tensor::from_blob(start, &size, &[1], T::KIND, Device::Cpu) };
        view.to_device_(self.device, T::KIND, false, true)
    }
}

/// The libtorch in this process, which may not be the one of the build.
pub struct Libtorch {
    pub version: String,
    /// The CPU library, by the path at which the loader found it.
    pub file: PathBuf,
}

impl Libtorch {
    pub fn loaded() -> Self {
        unsafe extern "C" {
            safe fn aoti_torch_abi_version() -> u64;
        }
        let [major, minor, patch, ..] = aoti_torch_abi_version().to_be_bytes();
        // SAFETY: `Dl_info` is plain data, and the name lives as long as the library.
        let file = unsafe {
            let mut place = std::mem::zeroed();
            let found = libc::dladdr(aoti_torch_abi_version as *const _, &mut place);
            assert!(found != 0, "a function that was just called lies in some library");
            OsStr::from_bytes(CStr::from_ptr(place.dli_fname).to_bytes()).into()
        };
        Self { version: format!("{major}.{minor}.{patch}"), file }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum NoCuda {
    #[error("NVIDIA_TF32_OVERRIDE is set, and would make f32 less precise")]
    Tf32,
    #[error("this libtorch is for the CPU alone: there is no {}", .0.display())]
    CpuOnly(PathBuf),
    #[error("libtorch_cuda.so cannot be loaded: {0}")]
    Unloadable(libloading::Error),
    #[error("libtorch finds no GPU")]
    NoGpu,
}

/// Only the CPU library is linked, so that one binary serves hosts with and without a GPU.
pub fn load_cuda() -> Result<Device, NoCuda> {
    // Jobs inherit the driver's variables, outside their keys, and this one changes results.
    if std::env::var_os("NVIDIA_TF32_OVERRIDE").is_some_and(|value| value != "0") {
        return Err(NoCuda::Tf32);
    }
    // By its whole path, since a search could find that of another libtorch.
    let file = Libtorch::loaded().file.with_file_name("libtorch_cuda.so");
    if !file.exists() {
        return Err(NoCuda::CpuOnly(file));
    }
    // SAFETY: the library's initialisers only register kernels with libtorch.
    let library = unsafe { libloading::Library::new(file) }.map_err(NoCuda::Unloadable)?;
    std::mem::forget(library);
    // The runner gives each job its own GPU through CUDA_VISIBLE_DEVICES.
    if tch::Cuda::is_available() { Ok(Device::Cuda(0)) } else { Err(NoCuda::NoGpu) }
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
