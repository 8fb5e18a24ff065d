//! An open CUDA device, as the GPU layer sees it.

use cudarc::driver::sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
use tessal_core::Result;
use tessal_core::device::{Info, Memory, Priority};
use tessal_core::gpu::{Demands, Dispatch, Limits, Runtime, Variant};

use crate::api::{Api, output};
use crate::devices::{self, Found};
use crate::driver::Primary;
use crate::kernel::Kernel;
use crate::stall::StallFlag;
use crate::stream::CudaStream;
use crate::{target, variants};

/// An open CUDA device.
pub(crate) struct Cuda {
    found: &'static Found,
    context: Primary,
    stall_flag: StallFlag,
    compiler: String,
    tuning_tables: Vec<&'static str>,
}

impl Cuda {
    pub fn open(index: usize) -> Result<Self> {
        let found = devices::get(index)?;
        let context = Primary::retain(found.driver, found.handle)?;
        Ok(Self {
            found,
            context,
            stall_flag: StallFlag::new(context)?,
            compiler: format!("NVRTC {:?} {:?}", found.nvrtc.version, found.target.options()),
            tuning_tables: found.target.tuning_tables(),
        })
    }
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
        &self.found.limits
    }

    fn dialect(&self) -> &'static str {
        target::DIALECT
    }

    fn variants(&self) -> &'static [Variant] {
        variants::of(self.found.target.capability)
    }

    fn tuning_tables(&self) -> &[&'static str] {
        &self.tuning_tables
    }

    fn compiler(&self) -> Option<&str> {
        Some(&self.compiler)
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.found.nvrtc.compile(source, &self.found.target.options())
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<Kernel> {
        Kernel::load(self.context, self.limits(), binary, name)
    }

    fn check_launch(&self, kernel: &Kernel, demands: &Demands) -> Result<()> {
        kernel.check(demands)
    }

    fn stall_flag(&self) -> usize {
        self.stall_flag.address
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: the memory is only handed to kernels and transfers.
        let allocate = |api: &Api| output(|out| unsafe { (api.cuMemAlloc_v2)(out, bytes) });
        let address = self.context.allocate(bytes, allocate)? as usize;
        // SAFETY: the handle is this allocation.
        let owner = self
            .context
            .manage(address, |api, address| unsafe { (api.cuMemFree_v2)(address as _) });
        Ok(Memory::new(address, bytes, owner))
    }

    fn alloc_pinned(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: the allocation has no conditions.
        let allocate = |api: &Api| output(|out| unsafe { (api.cuMemHostAlloc)(out, bytes, 0) });
        let address = self.context.allocate(bytes, allocate)? as usize;
        // SAFETY: the handle is this allocation.
        let owner = self
            .context
            .manage(address, |api, address| unsafe { (api.cuMemFreeHost)(address as _) });
        Ok(Memory::new(address, bytes, owner))
    }

    fn stream(&self, priority: Priority) -> Result<CudaStream> {
        CudaStream::new(self.context, self.stall_flag, priority)
    }

    unsafe fn adopt(&self, native: usize) -> Result<CudaStream> {
        CudaStream::adopt(self.context, self.stall_flag, native)
    }

    unsafe fn may_own(&self, handle: usize) -> bool {
        let ask = |api: &Api| {
            // SAFETY: the query takes any number, and writes one address.
            output::<u64>(|out| unsafe {
                (api.cuPointerGetAttribute)(
                    out.cast(),
                    CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                    handle as _,
                )
            })
        };
        self.context.try_call(ask).is_ok()
    }

    fn with_current(&self, call: &mut dyn FnMut()) -> Result<()> {
        self.context.call("make its context current", |_| {
            call();
            Ok(())
        })
    }

    unsafe fn launch(
        &self,
        stream: &mut CudaStream,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> Result<()> {
        // A program that waits on its stream without Tessal learns of a stall here.
        self.stall_flag.check()?;
        // SAFETY: the stream is alive, and the caller vouches for the rest.
        unsafe { kernel.launch(stream.handle(), dispatch) }
    }
}
