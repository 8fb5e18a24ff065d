//! Memory, compilation and launches on one CUDA device.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::OnceLock;

use cudarc::driver::sys::CUdevice_attribute::*;
use cudarc::driver::sys::CUfunction_attribute::*;
use cudarc::driver::sys::{self, CUlaunchAttribute, CUlaunchAttributeID, CUresult};
use cudarc::driver::{DriverError, result};
use tessal_core::device::{Info, Kind, Memory, Priority};
use tessal_core::gpu::{Arg, Dispatch, Grouping, Limits, Runtime, Variant};
use tessal_core::{Error, Result};

use crate::driver::{self, Card, Owned, Primary, failed};
use crate::nvrtc::Nvrtc;
use crate::stream::CudaStream;
use crate::tensor_map::TensorMap;
use crate::{target, variants};

/// The static shared memory that a kernel may have if it also asks for dynamic shared memory.
const DECLARED_BESIDE_DYNAMIC: usize = 4096;

/// A device and its compiler.
struct Found {
    card: Card,
    info: Info,
    nvrtc: Nvrtc,
}

/// The usable devices, which are looked for once.
fn found() -> Result<&'static [Found]> {
    static FOUND: OnceLock<Result<Vec<Found>>> = OnceLock::new();
    let find = || {
        let driver_major = driver::start()?;
        let count = result::device::get_count().map_err(failed("count its devices"))?;
        let all = Vec::from_iter((0..count).map(|ordinal| describe(ordinal, driver_major)));
        // A card that cannot be used does not hide the others.
        let usable = all.iter().any(Result::is_ok);
        all.into_iter().filter(|found| found.is_ok() || !usable).collect()
    };
    FOUND.get_or_init(find).as_deref().map_err(Error::clone)
}

fn describe(ordinal: i32, driver_major: i32) -> Result<Found> {
    let card = Card(result::device::get(ordinal).map_err(failed("find a device"))?);
    // SAFETY: the handle came from the driver.
    let bytes =
        unsafe { result::device::total_mem(card.0) }.map_err(failed("describe a device"))?;
    let mut info = Info::new(format!("cuda:{ordinal}"), Kind::Gpu, bytes as u64);
    info.model = result::device::get_name(card.0).map_err(failed("describe a device"))?;
    info.architecture = format!("sm_{}", card.capability()?);
    info.vendor = "nvidia".to_owned();
    // Without this warning, a program that asks for the best device would get the CPU and no hint.
    let nvrtc = Nvrtc::find(driver_major, card.capability()?).inspect_err(|_| {
        tracing::warn!("{} is not used for want of NVRTC: see `tessal devices`", info.model)
    })?;
    Ok(Found { card, info, nvrtc })
}

pub(crate) fn list() -> Result<Vec<Info>> {
    Ok(found()?.iter().map(|found| found.info.clone()).collect())
}

/// An open CUDA device.
pub(crate) struct Cuda {
    found: &'static Found,
    context: Primary,
    capability: i32,
    limits: Limits,
    compiler: String,
}

/// A loaded kernel, with the module that keeps it alive.
pub(crate) struct Kernel {
    function: usize,
    _module: Owned,
}

impl Cuda {
    pub fn open(index: usize) -> Result<Self> {
        let found = found()?
            .iter()
            .find(|found| found.info.index() == index)
            .ok_or_else(|| Error::device("no such CUDA device"))?;
        let (card, capability) = (found.card, found.card.capability()?);
        let mut limits = Limits::new(
            card.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            card.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            card.attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        );
        limits.has_shuffles = true;
        limits.blocks = card.attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?;
        limits.dynamic_local_bytes = card
            .attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            - DECLARED_BESIDE_DYNAMIC;
        // One block to a multiprocessor fits whatever the kernel's needs.
        limits.cooperative_blocks =
            limits.units * card.attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)?;
        limits.cluster_blocks = target::cluster_blocks(capability);
        let compiler = format!("NVRTC {:?} {:?}", found.nvrtc.version, target::options(capability));
        Ok(Self { found, context: Primary::retain(card)?, capability, limits, compiler })
    }
}

fn not_allocated(bytes: usize) -> impl Fn(DriverError) -> Error {
    move |error| match error.0 {
        CUresult::CUDA_ERROR_OUT_OF_MEMORY => Error::out_of_memory(bytes),
        _ => failed("allocate")(error),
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

// SAFETY: the driver's allocations are distinct and aligned, its streams are in order, and
// conformance checks each variant against its op.
unsafe impl Runtime for Cuda {
    type Stream = CudaStream;
    type Kernel = Kernel;

    fn info(&self) -> &Info {
        &self.found.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn dialect(&self) -> &'static str {
        target::DIALECT
    }

    fn variants(&self) -> &'static [Variant] {
        if self.capability >= 80 { variants::VARIANTS } else { &[] }
    }

    fn tuning_tables(&self) -> &[&'static str] {
        target::tuning_tables(self.capability)
    }

    fn compiler(&self) -> Option<&str> {
        Some(&self.compiler)
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.found.nvrtc.compile(source, &target::options(self.capability)).map(|(cubin, _)| cubin)
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<Kernel> {
        let name = CString::new(name).map_err(|error| Error::device(error.to_string()))?;
        // SAFETY: the binary is NVRTC's, and the function is used only while its module lives.
        let load = || unsafe {
            let module = result::module::load_data(binary.as_ptr().cast())?;
            let owned =
                self.context.manage(module as usize, |module| result::module::unload(module as _));
            let function = result::module::get_function(module, name)?;
            let declared = result::function::get_function_attribute(
                function,
                CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
            )?;
            let set = |attribute, value| {
                result::function::set_function_attribute(function, attribute, value)
            };
            if declared as usize <= DECLARED_BESIDE_DYNAMIC {
                set(
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    self.limits.dynamic_local_bytes as i32,
                )?;
            }
            if self.limits.cluster_blocks > 8 {
                set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1)?;
            }
            Ok(Kernel { function: function as usize, _module: owned })
        };
        self.context.call(load).map_err(failed("load a kernel"))
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: the memory is only handed to kernels and transfers.
        let address = self.context.call(|| unsafe { result::malloc_sync(bytes) });
        let address = address.map_err(not_allocated(bytes))? as usize;
        // SAFETY: the handle is this allocation.
        let owner =
            self.context.manage(address, |address| unsafe { result::free_sync(address as _) });
        Ok(Memory::new(address, bytes, owner))
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: the allocation has no conditions.
        let address = self.context.call(|| unsafe { result::malloc_host(bytes, 0) });
        let address = address.map_err(not_allocated(bytes))? as usize;
        // SAFETY: the handle is this allocation.
        let owner =
            self.context.manage(address, |address| unsafe { result::free_host(address as _) });
        Ok(Memory::new(address, bytes, owner))
    }

    fn stream(&self, priority: Priority) -> Result<CudaStream> {
        CudaStream::new(self.context, priority)
    }

    unsafe fn adopt(&self, native: usize) -> Result<CudaStream> {
        CudaStream::adopt(self.context, native)
    }

    unsafe fn may_own(&self, handle: usize) -> bool {
        let (mut address, attribute) =
            (0u64, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER);
        let ask = || {
            // SAFETY: the query takes any number, and writes one address.
            unsafe { sys::cuPointerGetAttribute((&raw mut address).cast(), attribute, handle as _) }
                .result()
        };
        self.context.call(ask).is_ok()
    }

    unsafe fn launch(
        &self,
        stream: &mut CudaStream,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> Result<()> {
        let mut attribute = attribute(dispatch.grouping);
        let config = sys::CUlaunchConfig {
            gridDimX: dispatch.blocks as u32,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: dispatch.threads as u32,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: dispatch.dynamic_local_bytes as u32,
            hStream: stream.handle(),
            numAttrs: attribute.is_some().into(),
            attrs: attribute.as_mut().map_or(ptr::null_mut(), ptr::from_mut),
        };
        let launch = || {
            let natives = dispatch.args.iter().filter_map(|arg| match arg {
                Arg::Native(native) => native.downcast_ref().map(TensorMap::encode),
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
                sys::cuLaunchKernelEx(
                    &config,
                    kernel.function as _,
                    args.as_mut_ptr(),
                    ptr::null_mut(),
                )
            }
            .result()
        };
        self.context.call(launch).map_err(failed("launch a kernel"))
    }
}
