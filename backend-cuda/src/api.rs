//! Every function of the CUDA driver that the backend calls. All are in CUDA 12.0.
//!
//! The types are `cudarc`'s. Its loader is not used, since that prefers a toolkit's stub to the
//! driver, and panics if a function is missing.

#![allow(non_snake_case)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;

use cudarc::driver::sys::*;
use libloading::Library;

/// A `CUresult`. It is an integer rather than an enum, since each version adds codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub(crate) struct Status(c_uint);

impl Status {
    pub fn result(self) -> Result<(), Self> {
        if self.is(CUresult::CUDA_SUCCESS) { Ok(()) } else { Err(self) }
    }

    pub fn is(self, code: CUresult) -> bool {
        self.0 == code as c_uint
    }
}

/// Declares [`Api`].
macro_rules! functions {
    ($(fn $name:ident($($argument:ty),*);)*) => {
        /// The functions of a loaded driver.
        pub(crate) struct Api {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> Status,)*
        }

        impl Api {
            /// Looks every function up, or returns the name of one that is missing.
            ///
            /// # Safety
            /// The library is a CUDA driver.
            pub unsafe fn new(library: &'static Library) -> Result<Self, &'static str> {
                Ok(Self {
                    // SAFETY: the types are those of `cuda.h`, and the library stays loaded.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| stringify!($name))?,)*
                })
            }
        }
    };
}

functions! {
    fn cuCtxEnablePeerAccess(CUcontext, c_uint);
    fn cuCtxGetStreamPriorityRange(*mut c_int, *mut c_int);
    fn cuCtxPopCurrent_v2(*mut CUcontext);
    fn cuCtxPushCurrent_v2(CUcontext);
    fn cuDeviceGet(*mut CUdevice, c_int);
    fn cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    fn cuDeviceGetCount(*mut c_int);
    fn cuDeviceGetName(*mut c_char, c_int, CUdevice);
    fn cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    fn cuDeviceTotalMem_v2(*mut usize, CUdevice);
    fn cuEventCreate(*mut CUevent, c_uint);
    fn cuEventDestroy_v2(CUevent);
    fn cuEventRecord(CUevent, CUstream);
    fn cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    fn cuFuncSetAttribute(CUfunction, CUfunction_attribute, c_int);
    fn cuGetErrorString(Status, *mut *const c_char);
    fn cuLaunchKernelEx(*const CUlaunchConfig, CUfunction, *mut *mut c_void, *mut *mut c_void);
    fn cuMemAlloc_v2(*mut CUdeviceptr, usize);
    fn cuMemFreeHost(*mut c_void);
    fn cuMemFree_v2(CUdeviceptr);
    fn cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    fn cuMemHostGetDevicePointer_v2(*mut CUdeviceptr, *mut c_void, c_uint);
    fn cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    fn cuMemcpyDtoHAsync_v2(*mut c_void, CUdeviceptr, usize, CUstream);
    fn cuMemcpyHtoDAsync_v2(CUdeviceptr, *const c_void, usize, CUstream);
    fn cuMemcpyPeerAsync(CUdeviceptr, CUcontext, CUdeviceptr, CUcontext, usize, CUstream);
    fn cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    fn cuModuleLoadData(*mut CUmodule, *const c_void);
    fn cuModuleUnload(CUmodule);
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, CUfunction, c_int, usize);
    fn cuOccupancyMaxActiveClusters(*mut c_int, CUfunction, *const CUlaunchConfig);
    fn cuPointerGetAttribute(*mut c_void, CUpointer_attribute, CUdeviceptr);
    fn cuStreamCreateWithPriority(*mut CUstream, c_uint, c_int);
    fn cuStreamDestroy_v2(CUstream);
    fn cuStreamGetCtx(CUstream, *mut CUcontext);
    fn cuStreamSynchronize(CUstream);
    fn cuStreamWaitEvent(CUstream, CUevent, c_uint);
    fn cuTensorMapEncodeTiled(
        *mut CUtensorMap, CUtensorMapDataType, u32, *mut c_void, *const u64, *const u64,
        *const u32, *const u32, CUtensorMapInterleave, CUtensorMapSwizzle,
        CUtensorMapL2promotion, CUtensorMapFloatOOBfill
    );
}

impl Api {
    /// The driver's description of a failure.
    pub fn describe(&self, status: Status) -> String {
        let mut text = ptr::null();
        // SAFETY: on success the call gives a static string.
        unsafe {
            match (self.cuGetErrorString)(status, &mut text).result() {
                Ok(()) => CStr::from_ptr(text).to_string_lossy().into_owned(),
                Err(_) => format!("error {}", status.0),
            }
        }
    }
}

/// Makes a call that writes one value, and returns the value.
pub(crate) fn output<T: Default>(call: impl FnOnce(*mut T) -> Status) -> Result<T, Status> {
    let mut value = T::default();
    call(&mut value).result().map(|()| value)
}
