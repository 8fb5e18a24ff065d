//! The handler through which a program that JAX compiled calls the routines, on XLA's own buffers and
//! stream. It never needs Python.
//!
//! Its one attribute, `call`, is a string of words: the backend, the routine, the number of the stack's
//! axes, 1 if matrices are output by columns or else 0, and then the routine's options.

mod api;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, PoisonError};

use tessal::{Allocator, Error, Queue, Result};

use crate::call::Call;
use crate::options::Options;
use crate::routines;
use crate::tensor::{Device, Tensor, row_major_strides};
use api::{Buffers, CallFrame, Code, Execution, METADATA, Version, XlaError};

/// An `XLA_FFI_Handler`.
///
/// # Safety
/// XLA calls it, with a valid frame.
pub unsafe extern "C" fn handler(frame: &CallFrame) -> XlaError {
    let extension = frame.header.extension;
    // SAFETY: an extension of this kind points to the metadata that it asks for.
    unsafe {
        if !extension.is_null() && (*extension).kind == METADATA {
            (*(*extension).metadata).version = Version::ours();
            (*(*extension).metadata).traits = 0;
            return std::ptr::null_mut();
        }
    }
    let error = match catch_unwind(AssertUnwindSafe(|| execute(frame))) {
        Ok(Ok(())) => return std::ptr::null_mut(),
        Ok(Err(error)) => error,
        Err(_) => Error::device("a routine panicked"),
    };
    let code = match error {
        Error::InvalidArgument { .. } => Code::InvalidArgument,
        Error::OutOfMemory { .. } => Code::ResourceExhausted,
        _ => Code::Internal,
    };
    frame.api.error(code, &format!("tessal: {error}"))
}

fn execute(frame: &CallFrame) -> Result<()> {
    let malformed = || Error::invalid("call", "the attribute is malformed");
    let mut words = frame.attributes.text("call").ok_or_else(malformed)?.split(' ');
    let (backend, name) = words.next().zip(words.next()).ok_or_else(malformed)?;
    let numbers: Vec<f64> =
        words.map(|word| word.parse().map_err(|_| malformed())).collect::<Result<_>>()?;
    let (&[stack_axes, by_columns], options) = numbers.split_first_chunk().ok_or_else(malformed)?;
    let stack_axes = stack_axes as usize;

    let queue = if backend == "cpu" {
        queue_on_host()?
    } else {
        queue_on_gpu(backend, Execution::of(frame))?
    };
    let device = Device::of(queue.info());
    let (inputs, mut outputs) = (tensors(&frame.inputs, device)?, tensors(&frame.outputs, device)?);
    for output in outputs.iter_mut().filter(|_| by_columns != 0.0) {
        if let (Some(&[rows, _]), Some(strides)) =
            (output.shape.get(stack_axes..), output.strides.get_mut(stack_axes..))
        {
            strides.copy_from_slice(&[1, rows]);
        }
    }
    let call =
        Call { queue: &queue, inputs: &inputs, outputs: &outputs, stack_axes, may_wait: false };
    routines::run(name, Options(options), &call).map(drop)
}

/// Describes XLA's buffers, as if all were stored by rows.
fn tensors(buffers: &Buffers, device: Device) -> Result<Vec<Tensor>> {
    let tensor = |buffer: &api::Buffer| {
        let dtype =
            buffer.dtype().ok_or_else(|| Error::invalid("arrays", "one has the wrong type"))?;
        let shape = buffer.shape();
        Ok(Tensor {
            data: buffer.data,
            device,
            dtype,
            strides: row_major_strides(&shape, 1),
            shape: shape.into(),
        })
    };
    buffers.iter().map(tensor).collect()
}

/// The calling thread's queue, so that XLA's threads do not wait for each other.
fn queue_on_host() -> Result<Queue> {
    thread_local!(static QUEUE: OnceCell<Result<Queue>> = const { OnceCell::new() });
    QUEUE.with(|queue| queue.get_or_init(|| Queue::open("cpu")).clone())
}

/// A queue on the call's stream, which takes all its memory from XLA.
fn queue_on_gpu(backend: &str, execution: Execution) -> Result<Queue> {
    static QUEUES: Mutex<BTreeMap<(String, usize), Queue>> = Mutex::new(BTreeMap::new());
    let (index, stream) =
        execution.device_and_stream().ok_or_else(|| Error::device("XLA names no stream"))?;
    let key = (format!("{backend}:{index}"), stream);
    let mut queues = QUEUES.lock().unwrap_or_else(PoisonError::into_inner);
    if !queues.contains_key(&key) {
        // SAFETY: the stream is XLA's, and the queue is only used by calls that XLA makes in it.
        queues.insert(key.clone(), unsafe { Queue::from_native(&key.0, stream) }?);
    }
    Ok(queues[&key].with_sole_allocator(Arc::new(XlaAllocator(execution))))
}

/// The allocator for one call.
struct XlaAllocator(Execution);

// SAFETY: XLA orders its memory by the call's stream, and all blocks come back before the call returns.
unsafe impl Allocator for XlaAllocator {
    fn alloc(&self, bytes: usize, _: Option<usize>) -> Result<usize> {
        // XLA refuses to promise more than 16 bytes, but aligns all memory on a GPU to 256.
        self.0.allocate(bytes, 16).ok_or(Error::out_of_memory(bytes))
    }

    unsafe fn free(&self, handle: usize, bytes: usize, _: Option<usize>) {
        self.0.free(handle, bytes);
    }
}
