//! Memory, compilation and launches on one OpenCL device.

use std::ffi::c_void;
use std::hash::{BuildHasher, RandomState};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use opencl3::context::Context;
use opencl3::device::{CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device};
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_INVALID_WORK_GROUP_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use tessal_core::device::{Info, Kind, Memory, Priority};
use tessal_core::gpu::{Arg, Dispatch, Limits, Runtime, Variant};
use tessal_core::{Error, Result};

use crate::stream::ClStream;
use crate::{devices, failed, foreign, variants};

/// An open OpenCL device.
pub(crate) struct OpenCl {
    device: Device,
    context: Context,
    info: Info,
    limits: Limits,
    options: String,
    compiler: String,
}

/// Programs are built one at a time. The standard allows more, but not every driver survives it.
fn compilers_turn() -> MutexGuard<'static, ()> {
    static COMPILER: Mutex<()> = Mutex::new(());
    COMPILER.lock().unwrap_or_else(PoisonError::into_inner)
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
        let info = devices::describe(device, index.unwrap_or(0));
        info.and_then(|info| Self::on(device, context, info)).map_err(failed("open the device"))
    }

    fn on(device: Device, context: Context, info: Info) -> Result<Self, ClError> {
        let threads = device
            .max_work_item_sizes()?
            .into_iter()
            .take(1)
            .fold(device.max_work_group_size()?, usize::min);
        let limits = Limits::new(
            device.max_compute_units()? as usize,
            threads,
            device.local_mem_size()? as usize,
        );
        let mut options = "-cl-std=CL1.2 -w".to_owned();
        if device.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0 {
            options.push_str(" -cl-fp32-correctly-rounded-divide-sqrt");
        }
        let compiler = [&info.model, &device.version()?, &device.driver_version()?, &options]
            .map(String::as_str)
            .join("; ");
        Ok(Self { device, context, info, limits, options, compiler })
    }

    fn build(&self, mut program: Program, options: &str) -> Result<Program> {
        match program.build(&[self.device.id()], options) {
            Ok(()) => Ok(program),
            Err(error) => {
                let log = program.get_build_log(self.device.id()).unwrap_or_default();
                Err(Error::device(format!("OpenCL could not build a program: {error}\n{log}")))
            }
        }
    }

    /// Explains a refused launch, if the kernel's limit on threads is the cause. That limit is not
    /// checked beforehand, since some drivers launch more than they report.
    fn too_many_threads(&self, kernel: &Kernel, threads: usize) -> Option<Error> {
        let most = kernel.get_work_group_size(self.device.id()).ok()?;
        let (name, device) = (kernel.function_name().ok()?, &self.info.name);
        (most < threads).then(|| {
            Error::device(format!(
                "{device} can run {name} with at most {most} threads in a block, not {threads}: \
                 give it fewer in a tuning table"
            ))
        })
    }
}

// SAFETY: each buffer is a new OpenCL object, queues are in order, and the variants compute their
// ops.
unsafe impl Runtime for OpenCl {
    type Stream = ClStream;
    /// Arguments are state of the kernel object, so setting them and enqueueing go together.
    type Kernel = Mutex<Kernel>;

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
        &[include_str!("../tuning/cpu.toml"), include_str!("../tuning/nvidia.toml")]
    }

    fn compiler(&self) -> Option<&str> {
        Some(&self.compiler)
    }

    fn compile(&self, source: &str) -> Result<Vec<u8>> {
        let _turn = compilers_turn();
        let program = Program::create_from_source(&self.context, source)
            .map_err(failed("create a program"))?;
        // PoCL exports from a folder named after the source and options. A build of the same
        // program by another process would replace files there, and the binary would be damaged.
        let unique = format!("{} -DTESSAL_BUILD={}", self.options, RandomState::new().hash_one(()));
        let binaries = self.build(program, &unique)?.get_binaries();
        binaries
            .map_err(failed("export a program"))?
            .pop()
            .ok_or_else(|| Error::device("OpenCL exported no binary"))
    }

    fn load(&self, binary: &[u8], name: &str) -> Result<Self::Kernel> {
        let _turn = compilers_turn();
        // SAFETY: the device belongs to the context.
        let program =
            unsafe { Program::create_from_binary(&self.context, &[self.device.id()], &[binary]) };
        let program = self.build(program.map_err(failed("import a program"))?, &self.options)?;
        Kernel::create(&program, name).map(Mutex::new).map_err(failed("create a kernel"))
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
        kernel: &Self::Kernel,
        dispatch: &Dispatch,
    ) -> Result<()> {
        let kernel = kernel.lock().unwrap_or_else(PoisonError::into_inner);
        for (index, arg) in (0..).zip(dispatch.args) {
            let (value, size): (*const c_void, _) = match arg {
                Arg::Memory(handle) => (ptr::from_ref(handle).cast(), size_of::<usize>()),
                Arg::Value(bytes) => (bytes.as_slice().as_ptr().cast(), bytes.as_slice().len()),
                _ => unreachable!("no variant of this backend has such an argument"),
            };
            // SAFETY: `value` has `size` bytes, and the caller vouches that they suit the kernel.
            unsafe { set_kernel_arg(kernel.get(), index, size, value) }
                .map_err(|code| failed("set an argument")(ClError(code)))?;
        }
        let (all, local) = (dispatch.blocks * dispatch.threads, dispatch.threads);
        // SAFETY: the sizes are for one dimension, and the caller vouches for the kernel.
        let launched = unsafe {
            stream.queue.enqueue_nd_range_kernel(kernel.get(), 1, ptr::null(), &all, &local, &[])
        };
        const LAUNCH: &str = "launch a kernel";
        launched.map(drop).map_err(|error| match error {
            // Drivers allocate on first use, and do not say which buffer it was.
            ClError(CL_MEM_OBJECT_ALLOCATION_FAILURE) => {
                Error::device("out of device memory, found when OpenCL first used a buffer")
            }
            ClError(CL_INVALID_WORK_GROUP_SIZE | CL_OUT_OF_RESOURCES) => {
                self.too_many_threads(&kernel, local).unwrap_or_else(|| failed(LAUNCH)(error))
            }
            _ => failed(LAUNCH)(error),
        })
    }
}
