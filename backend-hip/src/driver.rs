//! Starting the HIP runtime, and making a device current for a call.

use std::ffi::{CStr, c_int};
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::ptr;

use tessal_core::device::Memory;
use tessal_core::{Error, Result};

use crate::api::{self, Api, Handle, Status};
use crate::libraries::{self, Version};
use crate::properties::{self, Description, Offsets, Properties};

/// The HIP runtime.
pub(crate) struct Driver {
    pub api: Api,
    pub version: Version,
    /// The runtime's file, beside which the rest of ROCm is sought.
    pub path: PathBuf,
    offsets: &'static Offsets,
}

/// Why the runtime has not started.
pub(crate) struct NotStarted {
    pub error: Error,
    /// Whether that leaves a GPU unused on a machine that has ROCm.
    pub hides_gpu: bool,
}

/// The file through which Linux gives access to AMD's GPUs. It exists only if there is one.
const KERNEL_DRIVER: &str = "/dev/kfd";

fn version(api: &Api) -> Version {
    let mut version = 0;
    // SAFETY: the call writes one integer, or fails and leaves a version that is refused.
    unsafe { (api.hipRuntimeGetVersion)(&mut version) };
    Version(version)
}

impl Driver {
    #[cfg(not(feature = "link"))]
    fn load() -> Result<Self, NotStarted> {
        let found = libraries::Search::runtime().find(|library| {
            let load = |properties| {
                let symbol =
                    |name| if name == "hipGetDeviceProperties" { properties } else { name };
                // SAFETY: a library of such a name is the HIP runtime.
                unsafe { Api::load(library, symbol) }
            };
            match load("hipGetDevicePropertiesR0600") {
                Ok(api) if version(&api).major() >= 6 => Ok((api, &properties::R0600)),
                _ => Ok((load("hipGetDeviceProperties")?, &properties::ORIGINAL)),
            }
        });
        let ((api, offsets), path) = found.map_err(|failure| {
            let remedy = "Install ROCm 5, 6 or 7, or set ROCM_PATH to its folder";
            let has_gpu = cfg!(windows) || std::path::Path::new(KERNEL_DRIVER).exists();
            NotStarted {
                error: Error::device(format!("{}. {remedy}", failure.cause)),
                hides_gpu: failure.is_installed && has_gpu,
            }
        })?;
        Ok(Self { version: version(&api), api, path, offsets })
    }

    #[cfg(feature = "link")]
    fn load() -> Result<Self, NotStarted> {
        let (api, path) = (Api::linked(), libraries::loaded_runtime().unwrap_or_default());
        Ok(Self { version: version(&api), api, path, offsets: &properties::ORIGINAL })
    }

    /// Loads and starts the runtime, and returns it with its number of devices.
    pub fn start() -> Result<(Self, c_int), NotStarted> {
        let (driver, mut count) = (Self::load()?, 0);
        // SAFETY: the flags must be 0, and the count is one integer.
        let started = unsafe {
            driver
                .check((driver.api.hipInit)(0))
                .and_then(|()| driver.check((driver.api.hipGetDeviceCount)(&mut count)))
        };
        let (major, minor) = (driver.version.major(), driver.version.minor());
        let (error, hides_gpu) = match started {
            Ok(()) if count > 0 && (5..=7).contains(&major) => return Ok((driver, count)),
            Ok(()) if count > 0 => {
                let cause = format!("HIP is of version {major}.{minor}; ROCm 5, 6 or 7 is needed");
                (Error::device(cause), true)
            }
            Ok(()) | Err(api::NO_DEVICE | api::INVALID_DEVICE) => {
                let cause = format!(
                    "HIP {major}.{minor} finds no AMD GPU. On Linux it needs the amdgpu driver, \
                     and access to /dev/kfd and /dev/dri"
                );
                let access = File::options().read(true).write(true).open(KERNEL_DRIVER);
                let is_denied = access.is_err_and(|why| why.kind() == ErrorKind::PermissionDenied);
                (Error::device(cause), is_denied)
            }
            Err(status) => (driver.failed("start", status), true),
        };
        Err(NotStarted { error, hides_gpu })
    }

    pub fn describe(&self, ordinal: c_int) -> Result<Description> {
        let mut properties = Properties::EMPTY;
        // SAFETY: `Properties` is large enough for either layout.
        self.check(unsafe { (self.api.hipGetDeviceProperties)(&mut properties, ordinal) })
            .map_err(|status| self.failed("describe a device", status))?;
        Ok(properties.read(self.offsets))
    }

    /// Turns a status into a result, and clears HIP's last error. ROCm 7 keeps a failure until it
    /// is asked for, and the program would blame its next call for ours.
    fn check(&self, status: Status) -> Result<(), Status> {
        if status == api::SUCCESS {
            return Ok(());
        }
        // SAFETY: the call has no conditions.
        unsafe { (self.api.hipGetLastError)() };
        Err(status)
    }

    /// Describes the failure of a call that was to do `what`.
    pub fn failed(&self, what: &str, status: Status) -> Error {
        // SAFETY: the call takes any code, and returns a static string.
        let cause = unsafe {
            let text = (self.api.hipGetErrorString)(status);
            if text.is_null() { c"an unknown error" } else { CStr::from_ptr(text) }
        };
        Error::device(format!("HIP could not {what}: {} (error {status})", cause.to_string_lossy()))
    }

    /// Describes the failure of a call that was to load or launch a kernel. If the kernel is the
    /// cause, the error has it passed over.
    pub fn failed_for_kernel(&self, what: &str, status: Status) -> Error {
        let error = self.failed(what, status);
        match status {
            api::INVALID_IMAGE
            | api::NO_BINARY_FOR_GPU
            | api::INVALID_KERNEL_FILE
            | api::INVALID_CONFIGURATION
            | api::LAUNCH_OUT_OF_RESOURCES => Error::kernel_refused(error.to_string()),
            _ => error,
        }
    }
}

/// A device of the runtime.
#[derive(Clone, Copy)]
pub(crate) struct Card {
    pub driver: &'static Driver,
    pub ordinal: c_int,
}

impl Card {
    /// Calls HIP with this device current, and then restores the device that the thread had.
    pub fn try_call(self, call: impl FnOnce(&Api) -> Status) -> Result<(), Status> {
        let (driver, mut previous) = (self.driver, 0);
        // SAFETY: the call writes one integer.
        driver.check(unsafe { (driver.api.hipGetDevice)(&mut previous) })?;
        if previous == self.ordinal {
            return driver.check(call(&driver.api));
        }
        // SAFETY: the call takes any number.
        let make_current = |ordinal| driver.check(unsafe { (driver.api.hipSetDevice)(ordinal) });
        make_current(self.ordinal)?;
        driver.check(call(&driver.api)).and(make_current(previous))
    }

    /// Makes a [`try_call`](Self::try_call), and describes any failure as one to do `what`.
    pub fn call(self, what: &str, call: impl FnOnce(&Api) -> Status) -> Result<()> {
        self.try_call(call).map_err(|status| self.driver.failed(what, status))
    }

    /// Turns the outcome of allocating so many `bytes` into memory or an error.
    pub fn allocated(self, block: Result<Owned, Status>, bytes: usize) -> Result<Memory> {
        match block {
            Ok(owner) => Ok(Memory::new(owner.handle, bytes, owner)),
            Err(api::OUT_OF_MEMORY) => Err(Error::out_of_memory(bytes)),
            Err(status) => Err(self.driver.failed("allocate", status)),
        }
    }

    /// Wraps a handle of the program's, which is never released.
    pub fn borrow(self, handle: usize) -> Owned {
        extern "C" fn keep(_: Handle) -> Status {
            api::SUCCESS
        }
        Owned { card: self, handle, release: keep }
    }

    /// Takes ownership of the handle that `create` writes.
    ///
    /// # Safety
    /// `release` is the function that frees such a handle.
    pub unsafe fn create(
        self,
        create: impl FnOnce(&Api, *mut Handle) -> Status,
        release: unsafe extern "C" fn(Handle) -> Status,
    ) -> Result<Owned, Status> {
        let mut handle = ptr::null_mut();
        self.try_call(|api| create(api, &mut handle))?;
        Ok(Owned { card: self, handle: handle as usize, release })
    }
}

/// A handle of memory, a stream, an event or a module, which is released on drop.
pub(crate) struct Owned {
    pub card: Card,
    handle: usize,
    release: unsafe extern "C" fn(Handle) -> Status,
}

impl Owned {
    pub fn handle(&self) -> Handle {
        self.handle as Handle
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // This fails only if the device is lost, and the handle with it.
        // SAFETY: the handle is of this device, and is released once.
        let _ = self.card.try_call(|_| unsafe { (self.release)(self.handle()) });
    }
}
