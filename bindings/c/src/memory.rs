//! Allocating and copying device memory, for a program that has no other way to, and wrapping the
//! caller's pointers as buffers.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tessal::{Buffer, Error, Queue, Result, f16};

use crate::checks::{array, array_mut, given, written};
use crate::queue::tessal_queue;
use crate::status::{guarded, tessal_status};

/// What `tessal_malloc` has given out, by handle, each with its device's name. A buffer needs an
/// element type, so memory is counted in words of two bytes, as `f16`.
type Allocations = BTreeMap<usize, (Buffer<f16>, String)>;

fn allocations() -> MutexGuard<'static, Allocations> {
    static ALL: Mutex<Allocations> = Mutex::new(BTreeMap::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Wraps the caller's memory, whose length is unknown, as a buffer of the greatest length.
pub(crate) unsafe fn wrap<T: tessal::Scalar>(
    argument: &'static str,
    queue: &Queue,
    data: usize,
) -> Result<Buffer<T>> {
    check_pointer(argument, queue, data, size_of::<T>(), align_of::<T>())?;
    Buffer::from_raw(queue, data, isize::MAX as usize / size_of::<T>()).map_err(|error| match error
    {
        Error::InvalidArgument { cause, .. } => Error::invalid(argument, cause),
        other => other,
    })
}

/// Refuses a pointer that is null, misaligned for elements of this size and alignment, or from
/// `tessal_malloc` on another device.
fn check_pointer(
    argument: &'static str,
    queue: &Queue,
    data: usize,
    element_size: usize,
    element_align: usize,
) -> Result<()> {
    let name = &queue.info().name;
    let refused = |cause: String| Error::invalid(argument, cause);
    // A `cl_mem` is no address, and the CPU needs only the parts of a complex number aligned.
    let unit = match &*queue.info().backend {
        "opencl" | "cpu" => element_align,
        _ => element_size,
    };
    match allocations().get(&data) {
        Some((_, device)) if device != name => {
            return Err(refused(format!("it is on {device}, not {name}")));
        }
        _ if data == 0 => return Err(refused("its data are null".into())),
        _ if !data.is_multiple_of(unit) => {
            return Err(refused(format!("its data are not aligned to {unit} bytes")));
        }
        _ => {}
    }
    Ok(())
}

/// Converts bytes to words of two bytes, or refuses an odd number.
fn in_words(argument: &'static str, bytes: usize) -> Result<usize> {
    bytes
        .is_multiple_of(2)
        .then_some(bytes / 2)
        .ok_or_else(|| Error::invalid(argument, "it is odd"))
}

/// Sets `*out` to `bytes` of zeroed memory on the queue's device: a pointer, or for OpenCL a
/// `cl_mem`. Free it with `tessal_free`.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_malloc(
    queue: *const tessal_queue,
    bytes: usize,
    out: *mut *mut c_void,
) -> tessal_status {
    guarded(&mut || {
        let (queue, out) = (&given("queue", queue)?.0, written("out", out)?);
        let buffer = Buffer::zeros(queue, bytes.div_ceil(2))?;
        queue.sync()?;
        *out = buffer.as_raw() as *mut c_void;
        allocations().insert(buffer.as_raw(), (buffer, queue.info().name.clone()));
        Ok(())
    })
}

/// Frees memory that `tessal_malloc` gave. No other queue may have work on it. Null is ignored.
///
/// Waits for the queue first. Returns `TESSAL_OK`, or an error, which is `TESSAL_INVALID_ARGUMENT`
/// for memory from elsewhere.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_free(
    queue: *const tessal_queue,
    data: *mut c_void,
) -> tessal_status {
    guarded(&mut || {
        given("queue", queue)?.0.sync()?;
        let allocation = allocations().remove(&(data as usize));
        (allocation.is_some() || data.is_null())
            .then_some(())
            .ok_or_else(|| Error::invalid("data", "it is not from tessal_malloc"))
    })
}

/// Overwrites `bytes` of device memory, from `offset` bytes into `data`, with the host's `from`.
/// `offset` and `bytes` must be even.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_write(
    queue: *const tessal_queue,
    data: *mut c_void,
    offset: usize,
    from: *const c_void,
    bytes: usize,
) -> tessal_status {
    guarded(&mut || {
        let (queue, from) = (
            &given("queue", queue)?.0,
            array("from", from.cast::<f16>(), in_words("bytes", bytes)?)?,
        );
        wrap("data", queue, data as usize)?.write(queue, in_words("offset", offset)?, from)
    })
}

/// Overwrites the host's `to` with `bytes` of device memory, from `offset` bytes into `data`, after
/// the work enqueued so far. `offset` and `bytes` must be even.
///
/// Waits for the queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_read(
    queue: *const tessal_queue,
    data: *const c_void,
    offset: usize,
    to: *mut c_void,
    bytes: usize,
) -> tessal_status {
    guarded(&mut || {
        let (queue, to) = (
            &given("queue", queue)?.0,
            array_mut("to", to.cast::<f16>(), in_words("bytes", bytes)?)?,
        );
        wrap("data", queue, data as usize)?.read(queue, in_words("offset", offset)?, to)
    })
}
