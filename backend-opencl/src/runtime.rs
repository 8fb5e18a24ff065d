//! Memory, compilation and launches on one OpenCL device.

use std::ffi::c_void;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE,
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::kernel::{Kernel as ClKernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use tessal_core::device::{Info, Kind, Memory, Priority};
use tessal_core::gpu::{Arg, Demands, Dispatch, Limits, Runtime, Variant};
use tessal_core::{Error, Result};

use crate::compiler::Compiler;
use crate::stream::ClStream;
use crate::{devices, failed, foreign, variants};

/// The backend's tuning tables, each of which names the devices that it is for.
pub(crate) const TABLES: &[&str] = &[
    include_str!("../tuning/amd.toml"),
    include_str!("../tuning/apple.toml"),
    include_str!("../tuning/arm.toml"),
    include_str!("../tuning/cpu.toml"),
    include_str!("../tuning/intel.toml"),
    include_str!("../tuning/nvidia.toml"),
];

/// An open OpenCL device.
pub(crate) struct OpenCl {
    device: Device,
    context: Context,
    info: Info,
    limits: Limits,
    compiler: Compiler,
}

/// A loaded kernel, and what the driver reports of it.
pub(crate) struct Kernel {
    /// Arguments are state of the kernel object, so setting them and enqueueing go together.
    object: Mutex<ClKernel>,
    /// The most threads in a block, which may depend on the kernel's registers.
    most_threads: usize,
    /// The local memory that the kernel declares, and any that the driver adds.
    pub local_bytes: usize,
}

impl OpenCl {
    pub fn open(index: usize) -> Result<Self> {
        let (device, info) =
            devices::all()?.get(index).ok_or_else(|| Error::device("no such OpenCL device"))?;
        Context::from_device(device)
            .and_then(|context| Self::on(*device, context, info.clone()))
            .map_err(failed("open the device"))
    }

    /// Opens the device of a queue that the program made, in that queue's context.
    ///
    /// # Safety
    /// The handle is a `cl_command_queue`.
    pub unsafe fn around(queue: usize) -> Result<Self> {
        // SAFETY: the caller vouches for the handle.
        let (_, context, device) = unsafe { foreign::queue(queue) }?;
        let index = devices::all()?.iter().position(|(known, _)| known.id() == device.id());
        let info = devices::admit(device, index.unwrap_or(0))?;
        Self::on(device, context, info).map_err(failed("open the device"))
    }

    pub fn on(device: Device, context: Context, info: Info) -> Result<Self, ClError> {
        let threads = device
            .max_work_item_sizes()?
            .into_iter()
            .take(1)
            .fold(device.max_work_group_size()?, usize::min);
        let limits = Limits::new(
            device.max_compute_units()?.max(1) as usize,
            threads,
            device.local_mem_size()? as usize,
        );
        Ok(Self { device, context, info, limits, compiler: Compiler::new(device)? })
    }
}

// SAFETY: each buffer is a new OpenCL object, queues are in order, and the variants compute their
// ops.
unsafe impl Runtime for OpenCl {
    type Stream = ClStream;
    type Kernel = Kernel;

    fn info(&self) -> &Info {
        &self.info
    }

    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn dialect(&self) -> &'static str {
        include_str!("../kernels/dialect.h")
    }

    fn variants(&self) -> &'static [Variant] {
        if self.info.kind == Kind::Cpu { variants::FOR_CPUS } else { &[] }
    }

    fn tuning_tables(&self) -> &[&'static str] {
        TABLES
    }

    fn compiler(&self) -> Option<&str> {
        Some(&self.compiler.identity)
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        self.compiler.compile(&self.context, source)
    }

    fn load(&self, image: &[u8], name: &str) -> Result<Kernel> {
        let (object, device) = (self.compiler.load(&self.context, image, name)?, self.device.id());
        let unanswered = failed("describe a kernel");
        Ok(Kernel {
            most_threads: object.get_work_group_size(device).map_err(&unanswered)?,
            local_bytes: object.get_local_mem_size(device).map_err(&unanswered)? as usize,
            object: Mutex::new(object),
        })
    }

    fn check_launch(&self, kernel: &Kernel, demands: &Demands) -> Result<()> {
        let (Kernel { most_threads, local_bytes, .. }, threads) = (kernel, demands.threads);
        let most_bytes = self.limits.local_bytes;
        // NVIDIA's driver launches kernels with more threads than it reports for them. There only a
        // refused launch shows the limit.
        let cause = if threads > *most_threads && self.info.vendor != "nvidia" {
            format!("OpenCL allows it {most_threads} threads, not {threads}")
        } else if *local_bytes > most_bytes {
            format!("it needs {local_bytes} bytes of local memory, and there are {most_bytes}")
        } else {
            return Ok(());
        };
        Err(Error::kernel_refused(cause))
    }

    fn alloc(&self, bytes: usize) -> Result<Memory> {
        // SAFETY: no host pointer is given.
        match unsafe {
            Buffer::<u8>::create(&self.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut())
        } {
            Ok(buffer) => Ok(Memory::new(buffer.get() as usize, bytes, Mutex::new(buffer))),
            Err(ClError(
                CL_INVALID_BUFFER_SIZE
                | CL_MEM_OBJECT_ALLOCATION_FAILURE
                | CL_OUT_OF_RESOURCES
                | CL_OUT_OF_HOST_MEMORY,
            )) => Err(Error::out_of_memory(bytes)),
            Err(error) => Err(failed("allocate")(error)),
        }
    }

    /// OpenCL 1.2 has no priorities. Two queues may still overlap.
    fn stream(&self, _: Priority) -> Result<ClStream> {
        ClStream::new(&self.context)
    }

    unsafe fn adopt(&self, native: usize) -> Result<ClStream> {
        // SAFETY: the caller vouches for the handle.
        let (queue, context, device) = unsafe { foreign::queue(native) }?;
        match (context.get(), device.id()) == (self.context.get(), self.device.id()) {
            true => Ok(ClStream { queue }),
            false => Err(Error::invalid("stream", "it is of another OpenCL context or device")),
        }
    }

    unsafe fn may_own(&self, handle: usize) -> bool {
        // SAFETY: the caller vouches for the handle.
        unsafe { foreign::is_buffer_of(handle, &self.context) }
    }

    unsafe fn launch(
        &self,
        stream: &mut ClStream,
        kernel: &Kernel,
        dispatch: &Dispatch,
    ) -> Result<()> {
        let object = kernel.object.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, arg) in (0..).zip(dispatch.args) {
            let (value, size): (*const c_void, _) = match arg {
                Arg::Memory(handle) => (ptr::from_ref(handle).cast(), size_of::<usize>()),
                Arg::Value(bytes) => (bytes.as_slice().as_ptr().cast(), bytes.as_slice().len()),
                _ => unreachable!("no variant of this backend has such an argument"),
            };
            // SAFETY: `value` has `size` bytes, and the caller vouches that they suit the kernel.
            unsafe { set_kernel_arg(object.get(), index, size, value) }
                .map_err(|code| failed("set an argument")(ClError(code)))?;
        }
        let (all, local) = (dispatch.blocks * dispatch.threads, dispatch.threads);
        // SAFETY: the sizes are for one dimension, and the caller vouches for the kernel.
        let launched = unsafe {
            stream.queue.enqueue_nd_range_kernel(object.get(), 1, ptr::null(), &all, &local, &[])
        };
        launched.map(drop).map_err(|error| {
            let refused =
                || Error::kernel_refused(format!("OpenCL refuses {local} threads: {error}"));
            match error.0 {
                // Drivers allocate on first use, and do not say which buffer it was.
                CL_MEM_OBJECT_ALLOCATION_FAILURE => {
                    Error::device("out of device memory, found when OpenCL first used a buffer")
                }
                CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => refused(),
                // Within the kernel's limit, this code means that the device has a fault.
                CL_OUT_OF_RESOURCES if local > kernel.most_threads => refused(),
                _ => failed("launch a kernel")(error),
            }
        })
    }
}
