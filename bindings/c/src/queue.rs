//! Devices, streams, allocators and preparation.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use tessal::{Allocator, Error, Queue, Result, registry};

use crate::status::{
    array, array_mut, create, destroy, given, guarded, passed_on, size, tessal_status,
};

/// An in-order stream of work on one device.
pub struct tessal_queue(pub(crate) Queue);

unsafe fn name(device: *const c_char) -> Result<String> {
    given("device", device).map(|_| CStr::from_ptr(device).to_string_lossy().into_owned())
}

/// Writes a line for each usable device, and for each backend with none the reason, to `text`, which has `len` bytes.
/// What does not fit is left out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_devices(text: *mut c_char, len: usize) -> tessal_status {
    guarded(&mut || {
        let lines = registry::backends().into_iter().flat_map(|backend| match backend.devices() {
            Ok(all) => {
                Vec::from_iter(all.iter().map(|own| format!("{}\t{}\n", own.name, own.model)))
            }
            Err(why) => vec![format!("{}\tnone: {why}\n", backend.name())],
        });
        let (all, to) = (String::from_iter(lines), array_mut("text", text.cast::<u8>(), len)?);
        let kept = all.floor_char_boundary(len.saturating_sub(1));
        to.fill(0);
        to[..kept].copy_from_slice(&all.as_bytes()[..kept]);
        Ok(())
    })
}

/// A queue with a stream of its own on a device such as "cpu", "cuda:1" or "opencl". Null names the best.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_create(
    device: *const c_char,
    out: *mut *mut tessal_queue,
) -> tessal_status {
    create(out, || {
        if device.is_null() { Queue::best() } else { Queue::open(&name(device)?) }.map(tessal_queue)
    })
}

/// A queue on the caller's `cudaStream_t`, `hipStream_t` or in-order `cl_command_queue`, which must outlive it and the
/// queues made from it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_wrap(
    device: *const c_char,
    stream: *mut c_void,
    out: *mut *mut tessal_queue,
) -> tessal_status {
    create(out, || Queue::from_native(&name(device)?, stream as usize).map(tessal_queue))
}

/// The queue's stream, as `tessal_queue_wrap` takes it. The CPU's is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_stream(queue: *const tessal_queue) -> *mut c_void {
    queue.as_ref().and_then(|queue| queue.0.native_stream()).unwrap_or(0) as *mut c_void
}

/// Waits until all work so far has finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_sync(queue: *const tessal_queue) -> tessal_status {
    guarded(&mut || given("queue", queue)?.0.sync())
}

/// Its work still finishes. As with every handle, null is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_destroy(queue: *mut tessal_queue) {
    destroy(queue);
}

/// A source of scratch that is ordered by streams, as `cudaMallocAsync` and `cudaFreeAsync` are. Any thread that uses the
/// queue may call it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_allocator {
    /// Gives memory on a boundary of 64 bytes, or null.
    pub alloc: Option<
        unsafe extern "C" fn(user: *mut c_void, bytes: usize, stream: *mut c_void) -> *mut c_void,
    >,
    pub free: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            data: *mut c_void,
            bytes: usize,
            stream: *mut c_void,
        ),
    >,
    pub user: *mut c_void,
}

unsafe impl Send for tessal_allocator {}
unsafe impl Sync for tessal_allocator {}

unsafe impl Allocator for tessal_allocator {
    fn alloc(&self, bytes: usize, stream: Option<usize>) -> Result<usize> {
        let data = self
            .alloc
            .map(|alloc| unsafe { alloc(self.user, bytes, stream.unwrap_or(0) as _) } as usize);
        data.filter(|&data| data != 0).ok_or(Error::out_of_memory(bytes))
    }

    unsafe fn free(&self, handle: usize, bytes: usize, stream: Option<usize>) {
        self.free.inspect(|free| free(self.user, handle as _, bytes, stream.unwrap_or(0) as _));
    }
}

/// A queue on the same stream, whose routines take their scratch from an allocator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_with_allocator(
    queue: *const tessal_queue,
    allocator: tessal_allocator,
    out: *mut *mut tessal_queue,
) -> tessal_status {
    create(out, || match (allocator.alloc, allocator.free) {
        (Some(_), Some(_)) => {
            Ok(tessal_queue(given("queue", queue)?.0.with_allocator(Arc::new(allocator))))
        }
        _ => Err(Error::invalid("allocator", "one of its functions is null")),
    })
}

/// Makes some calls at some sizes.
pub type tessal_calls = Option<
    unsafe extern "C" fn(
        queue: *const tessal_queue,
        sizes: *const i64,
        user: *mut c_void,
    ) -> tessal_status,
>;

/// A queue on the same stream that has the kernels and owns the scratch of some calls, at any sizes from 1 up to `bounds`,
/// of which there are at most 3. Those calls then neither compile, allocate nor wait, and can be captured in a CUDA graph.
///
/// `calls` is run for many sizes on a stand-in for the queue, which computes nothing. It may pass the real pointers, but
/// must make its own handles on that queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_prepare(
    queue: *const tessal_queue,
    count: i64,
    bounds: *const i64,
    calls: tessal_calls,
    user: *mut c_void,
    out: *mut *mut tessal_queue,
) -> tessal_status {
    create(out, || {
        let (calls, mut all) =
            (calls.ok_or_else(|| Error::invalid("calls", "it is null"))?, [1; 3]);
        let taken = all
            .get_mut(..size("count", count)?)
            .ok_or_else(|| Error::invalid("count", "it is over 3"))?;
        for (&bound, own) in array("bounds", bounds, taken.len())?.iter().zip(taken) {
            *own = size("bounds", bound)?;
        }
        let call = |queue: &Queue, sizes: [usize; 3]| {
            passed_on(
                "calls",
                calls(&tessal_queue(queue.clone()), sizes.map(|size| size as i64).as_ptr(), user),
            )
        };
        given("queue", queue)?.0.prepare(all, call).map(tessal_queue)
    })
}
