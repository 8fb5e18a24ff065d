//! Every function of ROCm that the backend calls, by library.
//!
//! None has changed its binary interface from ROCm 5 to 7, except that the layout of
//! [`Properties`] goes with the symbol. A device's attributes are not used, since their numbers
//! have moved.

#![allow(non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

use crate::properties::Properties;

/// A `hipError_t`. It is an integer rather than an enum, since each version adds codes.
pub(crate) type Status = c_uint;
pub(crate) type Handle = *mut c_void;
type Stream = Handle;
type Event = Handle;
type Module = Handle;
type Function = Handle;
/// A `hipFunction_attribute`.
pub(crate) type Attribute = c_uint;
type Strings = *const *const c_char;

pub(crate) const SUCCESS: Status = 0;
pub(crate) const OUT_OF_MEMORY: Status = 2;
pub(crate) const INVALID_CONFIGURATION: Status = 9;
pub(crate) const NO_DEVICE: Status = 100;
pub(crate) const INVALID_DEVICE: Status = 101;
pub(crate) const INVALID_IMAGE: Status = 200;
pub(crate) const NO_BINARY_FOR_GPU: Status = 209;
pub(crate) const INVALID_KERNEL_FILE: Status = 218;
pub(crate) const LAUNCH_OUT_OF_RESOURCES: Status = 701;
pub(crate) const MAX_THREADS_PER_BLOCK: Attribute = 0;
pub(crate) const SHARED_SIZE_BYTES: Attribute = 1;
pub(crate) const STREAM_NON_BLOCKING: c_uint = 1;
pub(crate) const EVENT_DISABLE_TIMING: c_uint = 2;

/// Declares a struct of function pointers, and the ways to fill it.
macro_rules! table {
    ($table:ident { $(fn $name:ident($($argument:ty),*) -> $result:ty;)* }) => {
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) -> $result,)*
        }

        impl $table {
            /// Looks every function up in a library. `symbol` gives the name under which it is
            /// exported.
            ///
            /// # Safety
            /// The library is the one of ROCm's that this table is for.
            #[cfg_attr(feature = "link", allow(dead_code))]
            pub unsafe fn load(
                library: &'static Library,
                symbol: impl Fn(&'static str) -> &'static str,
            ) -> Result<Self, String> {
                Ok(Self {$($name: {
                    let name = symbol(stringify!($name));
                    // SAFETY: the type is that of ROCm's header, and the library stays loaded.
                    *unsafe { library.get(name) }.map_err(|_| format!("it has no {name}"))?
                },)*})
            }
        }
    };
    ($table:ident, also linked { $(fn $name:ident($($argument:ty),*) -> $result:ty;)* }) => {
        table!($table { $(fn $name($($argument),*) -> $result;)* });

        #[cfg(feature = "link")]
        impl $table {
            /// The functions as linked through `hip-sys`. This compiles only if each declaration
            /// agrees with `hip-sys`, once our integers and untyped handles are read as its enum
            /// and typed pointers.
            #[allow(clippy::missing_transmute_annotations)]
            pub fn linked() -> Self {
                use hip_sys::hiprt::{
                    self, hipDeviceProp_t as Properties, hipError_t as Status, hipEvent_t as Event,
                    hipFunction_attribute as Attribute, hipFunction_t as Function,
                    hipModule_t as Module, hipStream_t as Stream,
                };
                Self {$($name: {
                    let bound: unsafe extern "C" fn($($argument),*) -> $result = hiprt::$name;
                    // SAFETY: the types differ only in what pointers point to, and in an integer
                    // for a C enum of the same size.
                    unsafe { std::mem::transmute(bound) }
                },)*}
            }
        }
    };
}

table!(Api, also linked {
    fn hipInit(c_uint) -> Status;
    fn hipRuntimeGetVersion(*mut c_int) -> Status;
    fn hipGetErrorString(Status) -> *const c_char;
    fn hipGetLastError() -> Status;
    fn hipGetDeviceCount(*mut c_int) -> Status;
    fn hipGetDeviceProperties(*mut Properties, c_int) -> Status;
    fn hipGetDevice(*mut c_int) -> Status;
    fn hipSetDevice(c_int) -> Status;
    fn hipMalloc(*mut *mut c_void, usize) -> Status;
    fn hipFree(*mut c_void) -> Status;
    fn hipHostMalloc(*mut *mut c_void, usize, c_uint) -> Status;
    fn hipHostFree(*mut c_void) -> Status;
    fn hipDeviceEnablePeerAccess(c_int, c_uint) -> Status;
    fn hipMemcpyPeerAsync(*mut c_void, c_int, *const c_void, c_int, usize, Stream) -> Status;
    fn hipMemcpyHtoDAsync(*mut c_void, *mut c_void, usize, Stream) -> Status;
    fn hipMemcpyDtoHAsync(*mut c_void, *mut c_void, usize, Stream) -> Status;
    fn hipDeviceGetStreamPriorityRange(*mut c_int, *mut c_int) -> Status;
    fn hipStreamCreateWithPriority(*mut Stream, c_uint, c_int) -> Status;
    fn hipStreamSynchronize(Stream) -> Status;
    fn hipStreamWaitEvent(Stream, Event, c_uint) -> Status;
    fn hipStreamDestroy(Stream) -> Status;
    fn hipEventCreateWithFlags(*mut Event, c_uint) -> Status;
    fn hipEventRecord(Event, Stream) -> Status;
    fn hipEventDestroy(Event) -> Status;
    fn hipModuleLoadData(*mut Module, *const c_void) -> Status;
    fn hipModuleGetFunction(*mut Function, Module, *const c_char) -> Status;
    fn hipFuncGetAttribute(*mut c_int, Attribute, Function) -> Status;
    fn hipModuleUnload(Module) -> Status;
    fn hipModuleLaunchKernel(
        Function, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, Stream,
        *mut *mut c_void, *mut *mut c_void
    ) -> Status;
});

table!(Rtc {
    fn hiprtcCreateProgram(
        *mut Handle, *const c_char, *const c_char, c_int, Strings, Strings
    ) -> Status;
    fn hiprtcCompileProgram(Handle, c_int, Strings) -> Status;
    fn hiprtcGetCodeSize(Handle, *mut usize) -> Status;
    fn hiprtcGetCode(Handle, *mut c_char) -> Status;
    fn hiprtcGetProgramLogSize(Handle, *mut usize) -> Status;
    fn hiprtcGetProgramLog(Handle, *mut c_char) -> Status;
    fn hiprtcDestroyProgram(*mut Handle) -> Status;
});

table!(Comgr {
    fn amd_comgr_get_isa_count(*mut usize) -> Status;
    fn amd_comgr_get_isa_name(usize, *mut *const c_char) -> Status;
});

#[cfg(feature = "link")]
const _: () = {
    use hip_sys::hiprt::hipFunction_attribute::*;
    use hip_sys::hiprt::{self, hipError_t};
    assert!(size_of::<Status>() == size_of::<hipError_t>());
    assert!(SUCCESS == hipError_t::hipSuccess as Status);
    assert!(OUT_OF_MEMORY == hipError_t::hipErrorOutOfMemory as Status);
    assert!(NO_DEVICE == hipError_t::hipErrorNoDevice as Status);
    assert!(INVALID_DEVICE == hipError_t::hipErrorInvalidDevice as Status);
    assert!(INVALID_CONFIGURATION == hipError_t::hipErrorInvalidConfiguration as Status);
    assert!(INVALID_IMAGE == hipError_t::hipErrorInvalidImage as Status);
    assert!(NO_BINARY_FOR_GPU == hipError_t::hipErrorNoBinaryForGpu as Status);
    assert!(INVALID_KERNEL_FILE == hipError_t::hipErrorInvalidKernelFile as Status);
    assert!(LAUNCH_OUT_OF_RESOURCES == hipError_t::hipErrorLaunchOutOfResources as Status);
    assert!(MAX_THREADS_PER_BLOCK == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK as Attribute);
    assert!(SHARED_SIZE_BYTES == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as Attribute);
    assert!(STREAM_NON_BLOCKING == hiprt::hipStreamNonBlocking);
    assert!(EVENT_DISABLE_TIMING == hiprt::hipEventDisableTiming);
};
