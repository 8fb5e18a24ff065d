//! Starting the CUDA driver, and making a device's context current for a call.

use std::ffi::{c_int, c_uint};
use std::path::Path;
use std::sync::OnceLock;

use cudarc::driver::sys::CUresult::{
    CUDA_ERROR_NO_DEVICE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_STUB_LIBRARY,
};
use cudarc::driver::sys::{CUcontext, CUdevice};
use libloading::Library;
use tessal_core::{Error, Result};

use crate::api::{Api, Status, output};
use crate::libraries::driver_paths;

/// A driver that has started.
pub(crate) struct Driver {
    pub api: Api,
    /// The major version of CUDA that the driver supports.
    pub major: i32,
}

/// Why there is no driver to use.
pub(crate) enum NoDriver {
    /// Nothing suggests that the machine has an NVIDIA GPU.
    Absent(Error),
    /// A driver is installed, but cannot work.
    Broken(Error),
}

impl Driver {
    /// The driver, which is started at the first call.
    pub fn get() -> Result<&'static Self, &'static NoDriver> {
        static STARTED: OnceLock<Result<Driver, NoDriver>> = OnceLock::new();
        STARTED.get_or_init(Self::find).as_ref()
    }

    fn find() -> Result<Self, NoDriver> {
        let mut cause = "the NVIDIA driver (libcuda) was not found";
        for path in driver_paths() {
            // SAFETY: the driver's initialisers are sound.
            let Ok(library) = (unsafe { Library::new(path) }) else { continue };
            match Self::start(library) {
                Some(started) => return started,
                None => cause = "libcuda is a toolkit's stub, and the NVIDIA driver was not found",
            }
        }
        // The kernel's module makes this file, and a container gets it with the GPU.
        Err(match Path::new("/dev/nvidiactl").exists() {
            true => NoDriver::Broken(Error::device(cause)),
            false => NoDriver::Absent(Error::device(cause)),
        })
    }

    /// Starts the driver in a library, or returns `None` if that is a stub.
    fn start(library: Library) -> Option<Result<Self, NoDriver>> {
        let broken = |cause: String| NoDriver::Broken(Error::device(cause));
        // SAFETY: every version of the driver has these functions, with these types.
        let (started, version) = unsafe {
            let init = library.get::<unsafe extern "C" fn(c_uint) -> Status>("cuInit").ok()?;
            let version = library
                .get::<unsafe extern "C" fn(*mut c_int) -> Status>("cuDriverGetVersion")
                .ok()?;
            (init(0), output(|out| version(out)).unwrap_or(0))
        };
        if started.is(CUDA_ERROR_STUB_LIBRARY) {
            return None;
        }
        // A driver that has been started has threads, and must stay loaded.
        let library = &*Box::leak(Box::new(library));
        if started.is(CUDA_ERROR_NO_DEVICE) {
            return Some(Err(NoDriver::Absent(Error::device("the NVIDIA driver finds no GPU"))));
        }
        let (major, minor) = (version / 1000, version % 1000 / 10);
        if (1..12).contains(&major) {
            return Some(Err(broken(format!(
                "the NVIDIA driver is for CUDA {major}.{minor}; 12.0 or later is needed"
            ))));
        }
        // SAFETY: the library has answered as a CUDA driver.
        Some(match unsafe { Api::new(library) } {
            Err(name) => Err(broken(format!("the NVIDIA driver has no {name}"))),
            Ok(api) => match started.result() {
                Ok(()) => Ok(Self { api, major }),
                Err(status) => Err(broken(format!(
                    "the NVIDIA driver could not start: {}",
                    api.describe(status)
                ))),
            },
        })
    }

    /// Describes the failure of a call that was to do `what`.
    pub fn failed(&self, what: &str, status: Status) -> Error {
        Error::device(format!("CUDA could not {what}: {}", self.api.describe(status)))
    }
}

/// A device's primary context. It is retained for the rest of the process, as the device stays
/// open.
#[derive(Clone, Copy)]
pub(crate) struct Primary {
    pub driver: &'static Driver,
    handle: usize,
}

impl Primary {
    pub fn retain(driver: &'static Driver, device: CUdevice) -> Result<Self> {
        // SAFETY: the handle came from the driver.
        let handle = output(|out| unsafe { (driver.api.cuDevicePrimaryCtxRetain)(out, device) });
        let handle = handle.map_err(|status| driver.failed("create a context", status))?;
        Ok(Self { driver, handle: handle as usize })
    }

    pub fn handle(self) -> CUcontext {
        self.handle as _
    }

    /// Calls the driver with this context current, and then restores the context that the thread
    /// had.
    pub fn try_call<T>(self, call: impl FnOnce(&Api) -> Result<T, Status>) -> Result<T, Status> {
        let api = &self.driver.api;
        // SAFETY: the context is never released.
        unsafe { (api.cuCtxPushCurrent_v2)(self.handle()) }.result()?;
        let outcome = call(api);
        // SAFETY: this undoes the push above.
        output(|out| unsafe { (api.cuCtxPopCurrent_v2)(out) }).and(outcome)
    }

    /// Makes a call that is to do `what`, as [`try_call`](Self::try_call) does, and describes any
    /// failure.
    pub fn call<T>(self, what: &str, call: impl FnOnce(&Api) -> Result<T, Status>) -> Result<T> {
        self.try_call(call).map_err(|status| self.driver.failed(what, status))
    }

    /// Makes a [`call`](Self::call) that allocates so many bytes.
    pub fn allocate<T>(
        self,
        bytes: usize,
        call: impl FnOnce(&Api) -> Result<T, Status>,
    ) -> Result<T> {
        self.try_call(call).map_err(|status| match status.is(CUDA_ERROR_OUT_OF_MEMORY) {
            true => Error::out_of_memory(bytes),
            false => self.driver.failed("allocate", status),
        })
    }

    /// Takes ownership of a handle of this context, which `release` frees.
    pub fn manage(self, handle: usize, release: unsafe fn(&Api, usize) -> Status) -> Owned {
        Owned { context: self, handle, release }
    }
}

/// A handle of memory, a stream, an event or a module, which is released on drop.
pub(crate) struct Owned {
    context: Primary,
    pub handle: usize,
    release: unsafe fn(&Api, usize) -> Status,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // This fails only if the context is lost, and the handle with it.
        // SAFETY: the handle is of this context, and is released once.
        let _ = self.context.try_call(|api| unsafe { (self.release)(api, self.handle) }.result());
    }
}
