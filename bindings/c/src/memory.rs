//! Device memory for a program that has none of its own.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tessal::{Buffer, Error, Queue, Result, f16};

use crate::queue::tessal_queue;
use crate::status::{array, array_mut, given, guarded, tessal_status, written};

/// By handle, each with its device's name. The smallest elements stand for bytes.
type Allocations = BTreeMap<usize, (Buffer<f16>, String)>;

fn allocations() -> MutexGuard<'static, Allocations> {
    static ALL: Mutex<Allocations> = Mutex::new(BTreeMap::new());
    ALL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The caller's memory, of unknown length.
pub(crate) unsafe fn wrap<T: tessal::Scalar>(
    argument: &'static str,
    queue: &Queue,
    data: usize,
) -> Result<Buffer<T>> {
    let name = &queue.info().name;
    let refused = |cause: String| Error::invalid(argument, cause);
    // An object of OpenCL's stands at no address, and those of the CPU need only their parts aligned.
    let unit = match &*queue.info().backend {
        "opencl" | "cpu" => align_of::<T>(),
        _ => size_of::<T>(),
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
    Buffer::from_raw(queue, data, isize::MAX as usize / size_of::<T>()).map_err(|error| match error
    {
        Error::InvalidArgument { cause, .. } => refused(cause),
        other => other,
    })
}

fn pairs(argument: &'static str, bytes: usize) -> Result<usize> {
    bytes
        .is_multiple_of(2)
        .then_some(bytes / 2)
        .ok_or_else(|| Error::invalid(argument, "it is odd"))
}

/// Zeroed memory of the queue's device: a pointer, or for OpenCL a `cl_mem`. It waits.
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

/// Waits for the queue, and frees what `tessal_malloc` gave. No other queue may have work on it. Null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_free(
    queue: *const tessal_queue,
    data: *mut c_void,
) -> tessal_status {
    guarded(&mut || {
        given("queue", queue)?.0.sync()?;
        let own = allocations().remove(&(data as usize));
        (own.is_some() || data.is_null())
            .then_some(())
            .ok_or_else(|| Error::invalid("data", "it is not from tessal_malloc"))
    })
}

/// Copies from the host to `offset` bytes into device memory. It waits. Both numbers are even.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_write(
    queue: *const tessal_queue,
    data: *mut c_void,
    offset: usize,
    from: *const c_void,
    bytes: usize,
) -> tessal_status {
    guarded(&mut || {
        let (queue, from) =
            (&given("queue", queue)?.0, array("from", from.cast::<f16>(), pairs("bytes", bytes)?)?);
        wrap("data", queue, data as usize)?.write(queue, pairs("offset", offset)?, from)
    })
}

/// Copies the other way, after the work so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_read(
    queue: *const tessal_queue,
    data: *const c_void,
    offset: usize,
    to: *mut c_void,
    bytes: usize,
) -> tessal_status {
    guarded(&mut || {
        let (queue, to) =
            (&given("queue", queue)?.0, array_mut("to", to.cast::<f16>(), pairs("bytes", bytes)?)?);
        wrap("data", queue, data as usize)?.read(queue, pairs("offset", offset)?, to)
    })
}
