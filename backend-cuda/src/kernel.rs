//! A loaded kernel: what the device lets it ask for, and its launch.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Mutex;

use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::CUresult::{self, *};
use cudarc::driver::sys::{
    CUfunction, CUlaunchAttribute, CUlaunchAttributeID, CUlaunchConfig, CUstream,
};
use tessal_core::gpu::{Arg, Demands, Dispatch, Grouping, Limits};
use tessal_core::{Error, Result};

use crate::api::{Api, Status, output};
use crate::driver::{Owned, Primary};
use crate::tensor_map::TensorMap;

/// The answers with which the driver refuses a binary or a launch's demands, and stays as it was.
/// A refusal is remembered, so none of them may be the fault of an argument or a stream.
const REFUSALS: &[CUresult] = &[
    CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
    CUDA_ERROR_INVALID_CLUSTER_SIZE,
    CUDA_ERROR_INVALID_IMAGE,
    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES,
    CUDA_ERROR_NO_BINARY_FOR_GPU,
];

/// A loaded kernel, with the module that keeps it alive.
pub(crate) struct Kernel {
    context: Primary,
    function: usize,
    _module: Owned,
    /// The device's multiprocessors.
    units: usize,
    most_threads: usize,
    most_dynamic_bytes: usize,
    /// The demands for blocks that run together, of which the driver has said that they fit.
    granted: Mutex<Vec<Demands>>,
}

impl Kernel {
    /// Loads the kernel called `name` from a cubin, and lets it have all that the device allows.
    pub fn load(context: Primary, limits: &Limits, cubin: &[u8], name: &str) -> Result<Self> {
        let name = CString::new(name).map_err(|error| Error::device(error.to_string()))?;
        // SAFETY: the binary is NVRTC's, and the function is used only while its module lives.
        let load = |api: &Api| unsafe {
            let module = output(|out| (api.cuModuleLoadData)(out, cubin.as_ptr().cast()))?;
            let owned =
                context.manage(module as usize, |api, module| (api.cuModuleUnload)(module as _));
            let function = output(|out| (api.cuModuleGetFunction)(out, module, name.as_ptr()))?;
            let get = |attribute| {
                output(|out| (api.cuFuncGetAttribute)(out, attribute, function))
                    .map(|value| value as usize)
            };
            // Either setting may be refused, and `check` then finds what the kernel is left with.
            let beside_declared = limits
                .dynamic_local_bytes
                .saturating_sub(get(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
            let _ = (api.cuFuncSetAttribute)(
                function,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                beside_declared as i32,
            );
            if limits.cluster_blocks > 0 {
                let _ = (api.cuFuncSetAttribute)(
                    function,
                    CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                    1,
                );
            }
            Ok(Self {
                context,
                function: function as usize,
                _module: owned,
                units: limits.units,
                most_threads: get(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                most_dynamic_bytes: get(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?,
                granted: Mutex::default(),
            })
        };
        context.try_call(load).map_err(|status| match status.is(CUDA_ERROR_OUT_OF_MEMORY) {
            true => Error::out_of_memory(cubin.len()),
            false => refused_or_failed(context, "load a kernel", status),
        })
    }

    /// Refuses demands that the device cannot meet for this kernel.
    pub fn check(&self, demands: &Demands) -> Result<()> {
        let refused = || Err(Error::kernel_refused(format!("the device cannot meet {demands:?}")));
        if demands.threads > self.most_threads
            || demands.dynamic_local_bytes > self.most_dynamic_bytes
        {
            return refused();
        }
        if demands.grouping == Grouping::Independent {
            return Ok(());
        }
        let mut granted = self.granted.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        if !granted.contains(demands) {
            let resident = self.context.try_call(|api| self.most_resident_blocks(api, demands));
            let resident = match resident {
                // The query has no argument but the demands.
                Err(status)
                    if status.is(CUDA_ERROR_INVALID_VALUE)
                        || status.is(CUDA_ERROR_NOT_SUPPORTED) =>
                {
                    0
                }
                answer => answer
                    .map_err(|status| refused_or_failed(self.context, "place a kernel", status))?,
            };
            if resident < demands.resident_blocks {
                return refused();
            }
            granted.push(*demands);
        }
        Ok(())
    }

    /// Asks how many blocks can run at once.
    fn most_resident_blocks(&self, api: &Api, demands: &Demands) -> Result<usize, Status> {
        let Demands { threads, dynamic_local_bytes, grouping, .. } = *demands;
        if let Grouping::Clusters(size) = grouping {
            let mut attribute = attribute(grouping);
            let config = config(size, threads, dynamic_local_bytes, &mut attribute);
            // SAFETY: the function is alive, and so is what the configuration points to.
            let clusters = output(|out| unsafe {
                (api.cuOccupancyMaxActiveClusters)(out, self.function(), &config)
            });
            return Ok(clusters? as usize * size);
        }
        // SAFETY: the function is alive.
        let on_each = output(|out| unsafe {
            (api.cuOccupancyMaxActiveBlocksPerMultiprocessor)(
                out,
                self.function(),
                threads as i32,
                dynamic_local_bytes,
            )
        });
        Ok(on_each? as usize * self.units)
    }

    /// Enqueues the kernel.
    ///
    /// # Safety
    /// The stream is alive, the arguments match the kernel's, and it is sound to run with them.
    pub unsafe fn launch(&self, stream: CUstream, dispatch: &Dispatch) -> Result<()> {
        let mut attribute = attribute(dispatch.grouping);
        let config = CUlaunchConfig {
            hStream: stream,
            ..config(
                dispatch.blocks,
                dispatch.threads,
                dispatch.dynamic_local_bytes,
                &mut attribute,
            )
        };
        let launch = |api: &Api| {
            let natives = dispatch.args.iter().filter_map(|arg| match arg {
                Arg::Native(native) => {
                    native.downcast_ref::<TensorMap>().map(|map| map.encode(api))
                }
                _ => None,
            });
            let maps = natives.collect::<Result<Vec<_>, _>>()?;
            let mut next_map = maps.iter();
            let place = |arg: &Arg| match arg {
                Arg::Memory(address) => ptr::from_ref(address) as *mut c_void,
                Arg::Value(bytes) => bytes.as_slice().as_ptr() as *mut c_void,
                _ => ptr::from_ref(next_map.next().expect("every native argument is a tensor map"))
                    as *mut c_void,
            };
            let mut args: Vec<_> = dispatch.args.iter().map(place).collect();
            // SAFETY: the driver copies the arguments, for which the caller vouches.
            unsafe {
                (api.cuLaunchKernelEx)(&config, self.function(), args.as_mut_ptr(), ptr::null_mut())
            }
            .result()
        };
        let launched = self.context.try_call(launch);
        launched.map_err(|status| refused_or_failed(self.context, "launch a kernel", status))
    }

    fn function(&self) -> CUfunction {
        self.function as _
    }
}

/// Describes the failure of a call that was to do `what`, as a refusal if another kernel may work.
fn refused_or_failed(context: Primary, what: &str, status: Status) -> Error {
    let error = context.driver.failed(what, status);
    match REFUSALS.iter().any(|&code| status.is(code)) {
        true => Error::kernel_refused(error.to_string()),
        false => error,
    }
}

/// The configuration of a launch on the default stream. It points to the `attribute`.
fn config(
    blocks: usize,
    threads: usize,
    dynamic_bytes: usize,
    attribute: &mut Option<CUlaunchAttribute>,
) -> CUlaunchConfig {
    CUlaunchConfig {
        gridDimX: blocks as u32,
        gridDimY: 1,
        gridDimZ: 1,
        blockDimX: threads as u32,
        blockDimY: 1,
        blockDimZ: 1,
        sharedMemBytes: dynamic_bytes as u32,
        hStream: ptr::null_mut(),
        numAttrs: attribute.is_some().into(),
        attrs: attribute.as_mut().map_or(ptr::null_mut(), ptr::from_mut),
    }
}

/// The launch attribute that keeps blocks together, if one is needed.
fn attribute(grouping: Grouping) -> Option<CUlaunchAttribute> {
    // SAFETY: zeros are the attribute that is ignored.
    let mut attribute: CUlaunchAttribute = unsafe { std::mem::zeroed() };
    match grouping {
        Grouping::Cooperative => {
            attribute.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attribute.value.cooperative = 1;
        }
        Grouping::Clusters(blocks) => {
            attribute.id = CUlaunchAttributeID::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            attribute.value.clusterDim.x = blocks as u32;
            attribute.value.clusterDim.y = 1;
            attribute.value.clusterDim.z = 1;
        }
        _ => return None,
    }
    Some(attribute)
}
