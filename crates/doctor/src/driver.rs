//! What the NVIDIA driver says of itself, asked through the library that libtorch uses.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::fmt;

use libloading::{Error, Library};

/// `CUDA_ERROR_NO_DEVICE`
pub(crate) const NO_DEVICE: c_int = 100;

pub(crate) struct Driver {
    /// The newest CUDA that it supports.
    pub cuda: Version,
    /// The name and memory of each visible GPU.
    pub gpus: Result<Vec<String>, Fault>,
}

pub(crate) struct Fault {
    pub code: c_int,
    pub text: String,
}

/// As CUDA writes it: 12040 is 12.4.
#[derive(Clone, Copy)]
pub(crate) struct Version(c_int);

type GetInt = unsafe extern "C" fn(*mut c_int) -> c_int;

impl Driver {
    pub fn ask() -> Result<Self, Error> {
        // SAFETY: the signatures are those of cuda.h, and every pointer outlives its call.
        unsafe {
            // The driver starts threads, so it must never be unloaded.
            let library = Box::leak(Box::new(Library::new("libcuda.so.1")?));
            let version = library.get::<GetInt>(b"cuDriverGetVersion")?;
            let start = library.get::<unsafe extern "C" fn(c_uint) -> c_int>(b"cuInit")?;
            let count = library.get::<GetInt>(b"cuDeviceGetCount")?;
            let handle =
                library.get::<unsafe extern "C" fn(*mut c_int, c_int) -> c_int>(b"cuDeviceGet")?;
            let name = library.get::<unsafe extern "C" fn(*mut c_char, c_int, c_int) -> c_int>(
                b"cuDeviceGetName",
            )?;
            let memory = library
                .get::<unsafe extern "C" fn(*mut usize, c_int) -> c_int>(b"cuDeviceTotalMem_v2")?;
            let explain = library.get::<unsafe extern "C" fn(c_int, *mut *const c_char) -> c_int>(
                b"cuGetErrorString",
            )?;

            let check = |code| {
                if code == 0 {
                    return Ok(());
                }
                let mut text = std::ptr::null();
                explain(code, &mut text);
                let text = if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) };
                Err(Fault { code, text: text.to_string_lossy().into() })
            };
            let describe = |index| {
                let (mut gpu, mut text, mut bytes) = (0, [0; 256], 0);
                check(handle(&mut gpu, index))?;
                check(name(text.as_mut_ptr(), 255, gpu))?;
                check(memory(&mut bytes, gpu))?;
                let text = CStr::from_ptr(text.as_ptr()).to_string_lossy();
                Ok(format!("{text}, {:.0} GiB", bytes as f64 / f64::from(1 << 30)))
            };
            let gpus = || {
                let mut gpus = 0;
                check(start(0))?;
                check(count(&mut gpus))?;
                check(if gpus == 0 { NO_DEVICE } else { 0 })?;
                (0..gpus).map(describe).collect()
            };
            let mut cuda = 0;
            version(&mut cuda);
            Ok(Self { cuda: Version(cuda), gpus: gpus() })
        }
    }
}

/// The CUDA that libtorch was built for. A build for the CPU alone links to no CUDA runtime.
pub(crate) fn runtime_version() -> Option<Version> {
    let (this, mut version) = (libloading::os::unix::Library::this(), 0);
    // SAFETY: the signature is that of cuda_runtime_api.h.
    let code = unsafe { this.get::<GetInt>(b"cudaRuntimeGetVersion").ok()?(&mut version) };
    (code == 0).then_some(Version(version))
}

impl Version {
    pub fn major(self) -> c_int {
        self.0 / 1000
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.major(), self.0 % 1000 / 10)
    }
}
