//! Starting the CUDA driver, and making a device's context current for a call.

use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys::{self, CUdevice_attribute, CUresult};
use cudarc::driver::{DriverError, result};
use tessal_core::{Error, Result};

/// Describes the failure of a call that was to do `what`.
pub(crate) fn failed(what: &'static str) -> impl Fn(DriverError) -> Error {
    move |error| {
        let cause =
            error.error_string().map_or("an unknown error".into(), |cause| cause.to_string_lossy());
        Error::device(format!("CUDA could not {what}: {cause}"))
    }
}

/// Starts the driver, and returns the major version of CUDA that it supports. Nothing else may
/// call the driver first, because `cudarc` panics if the library or a function is missing.
pub(crate) fn start() -> Result<i32> {
    static STARTED: OnceLock<Result<i32>> = OnceLock::new();
    let start = || {
        // SAFETY: the driver's initialisers are sound.
        if !unsafe { sys::is_culib_present() } {
            return Err(Error::device("the NVIDIA driver (libcuda) was not found"));
        }
        let mut version = 0;
        // SAFETY: the call writes one integer.
        unsafe { sys::cuDriverGetVersion(&mut version) }
            .result()
            .map_err(failed("tell its version"))?;
        let (major, minor) = (version / 1000, version % 1000 / 10);
        if major < 12 {
            return Err(Error::device(format!(
                "the NVIDIA driver is for CUDA {major}.{minor}; 12.0 or later is needed"
            )));
        }
        result::init().map(|()| major).map_err(failed("start"))
    };
    STARTED.get_or_init(start).clone()
}

/// A device, before it has a context.
#[derive(Clone, Copy)]
pub(crate) struct Card(pub sys::CUdevice);

impl Card {
    pub fn attribute(self, attribute: CUdevice_attribute) -> Result<usize> {
        // SAFETY: the handle came from the driver.
        let value = unsafe { result::device::get_attribute(self.0, attribute) };
        value.map(|value| value as usize).map_err(failed("describe a device"))
    }

    /// The compute capability, such as 90 for 9.0.
    pub fn capability(self) -> Result<i32> {
        let major =
            self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor =
            self.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        Ok((10 * major + minor) as i32)
    }
}

/// A device's primary context. It is retained for the rest of the process, as the device stays
/// open.
#[derive(Clone, Copy)]
pub(crate) struct Primary(usize);

impl Primary {
    pub fn retain(card: Card) -> Result<Self> {
        // SAFETY: the handle came from the driver.
        let context = unsafe { result::primary_ctx::retain(card.0) };
        context.map(|context| Self(context as usize)).map_err(failed("create a context"))
    }

    pub fn handle(self) -> sys::CUcontext {
        self.0 as _
    }

    pub fn is(self, context: sys::CUcontext) -> bool {
        self.0 == context as usize
    }

    /// Calls the driver with this context current, and then restores the context that the thread
    /// had.
    pub fn call<T>(self, call: impl FnOnce() -> Result<T, DriverError>) -> Result<T, DriverError> {
        // SAFETY: the context is never released.
        unsafe { sys::cuCtxPushCurrent_v2(self.0 as _) }.result()?;
        let outcome = call();
        // SAFETY: this undoes the push above.
        let popped: CUresult = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
        popped.result().and(outcome)
    }

    /// Takes ownership of a handle of this context, which `release` frees.
    pub fn manage(
        self,
        handle: usize,
        release: unsafe fn(usize) -> Result<(), DriverError>,
    ) -> Owned {
        Owned { context: self, handle, release }
    }
}

/// A handle of memory, a stream, an event or a module, which is released on drop.
pub(crate) struct Owned {
    pub context: Primary,
    pub handle: usize,
    release: unsafe fn(usize) -> Result<(), DriverError>,
}

impl Drop for Owned {
    fn drop(&mut self) {
        // This fails only if the context is lost, and the handle with it.
        // SAFETY: the handle is of this context, and is released once.
        let _ = self.context.call(|| unsafe { (self.release)(self.handle) });
    }
}
