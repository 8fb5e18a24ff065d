//! The C functions for devices and queues, including queues with the caller's allocator and
//! prepared queues.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Arc;

use tessal::{Allocator, Error, Queue, Result, registry};

use crate::checks::{array, array_mut, create, destroy, given, size};
use crate::status::{from_callback, guarded, tessal_status};

/// The most sizes over which a queue can be prepared.
const MAX_BOUNDS: usize = 3;

/// An in-order stream of work on one device.
pub struct tessal_queue(pub(crate) Queue);

/// Checks and copies the argument `device`.
unsafe fn name(device: *const c_char) -> Result<String> {
    given("device", device).map(|_| CStr::from_ptr(device).to_string_lossy().into_owned())
}

/// Overwrites `text`, which has `len` bytes, with a string that lists the devices. It has a line
/// `name<tab>model` for each usable device, and `backend<tab>none: reason` for a backend with none.
/// What does not fit is left out.
///
/// Waits for no queue. Returns `TESSAL_OK`, or an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_devices(text: *mut c_char, len: usize) -> tessal_status {
    guarded(&mut || {
        let lines = registry::backends().into_iter().flat_map(|backend| match backend.devices() {
            Ok(all) => Vec::from_iter(
                all.iter().map(|device| format!("{}\t{}\n", device.name, device.model)),
            ),
            Err(why) => vec![format!("{}\tnone: {why}\n", backend.name())],
        });
        let (all, to) = (String::from_iter(lines), array_mut("text", text.cast::<u8>(), len)?);
        let kept = all.floor_char_boundary(len.saturating_sub(1));
        to.fill(0);
        to[..kept].copy_from_slice(&all.as_bytes()[..kept]);
        Ok(())
    })
}

/// Sets `*out` to a queue with a new stream on a device such as "cpu", "cuda:1" or "opencl". A null
/// `device` chooses the best one. Free the queue with `tessal_queue_destroy`.
///
/// Waits for no queue. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_create(
    device: *const c_char,
    out: *mut *mut tessal_queue,
) -> tessal_status {
    create(out, || {
        if device.is_null() { Queue::best() } else { Queue::open(&name(device)?) }.map(tessal_queue)
    })
}

/// Sets `*out` to a queue on the caller's `cudaStream_t`, `hipStream_t` or in-order
/// `cl_command_queue` of the named device. The stream must outlive the queue and any queues that
/// are made from it.
///
/// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_wrap(
    device: *const c_char,
    stream: *mut c_void,
    out: *mut *mut tessal_queue,
) -> tessal_status {
    create(out, || Queue::from_native(&name(device)?, stream as usize).map(tessal_queue))
}

/// Returns the queue's native stream, as `tessal_queue_wrap` takes it. It is null for the CPU, and
/// for a null queue. Does not wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_stream(queue: *const tessal_queue) -> *mut c_void {
    queue.as_ref().and_then(|queue| queue.0.native_stream()).unwrap_or(0) as *mut c_void
}

/// Waits until all work enqueued so far has finished. Returns `TESSAL_OK`, or an error, which may
/// be that of the earlier work.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_sync(queue: *const tessal_queue) -> tessal_status {
    guarded(&mut || given("queue", queue)?.0.sync())
}

/// Frees a queue, and ignores null. Work that is already enqueued still finishes, and the call may
/// wait for that work. Returns nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_queue_destroy(queue: *mut tessal_queue) {
    destroy(queue);
}

/// The caller's source of scratch memory, which is ordered by streams as `cudaMallocAsync` and
/// `cudaFreeAsync` are. Any thread that uses the queue may call it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tessal_allocator {
    /// Returns `bytes` of device memory for use on `stream`, aligned to 64 bytes, or null if there
    /// is none.
    pub alloc: Option<
        unsafe extern "C" fn(user: *mut c_void, bytes: usize, stream: *mut c_void) -> *mut c_void,
    >,
    /// Takes back the `bytes` at `data` that `alloc` gave. Work already in `stream` may still use
    /// them.
    pub free: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            data: *mut c_void,
            bytes: usize,
            stream: *mut c_void,
        ),
    >,
    /// The first argument of both functions.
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

/// Sets `*out` to a queue on the same stream as `queue`, whose routines take their scratch from
/// `allocator`.
///
/// Does not wait. Returns `TESSAL_OK`, or an error with `*out` null.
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

/// The callback of `tessal_queue_prepare`. It makes on `queue` the calls that the program would
/// make for these `sizes`, one for each bound, and returns `TESSAL_OK` or the first error.
pub type tessal_calls = Option<
    unsafe extern "C" fn(
        queue: *const tessal_queue,
        sizes: *const i64,
        user: *mut c_void,
    ) -> tessal_status,
>;

/// Sets `*out` to a queue on the same stream as `queue`, which has the kernels and owns the scratch
/// of some calls, at any sizes from 1 up to `bounds`. That is a host array of `count` sizes, at
/// most 3. On the new queue those calls neither compile, allocate nor wait, and can be captured in
/// a CUDA graph.
///
/// `calls` gets `user`, and is run for many sizes as a dry run, on a queue that computes nothing.
/// It may pass the real device pointers, but must create its pivots and `info` on the queue that it
/// is given.
///
/// Blocks until the kernels are compiled. Returns `TESSAL_OK`, or an error with `*out` null. An
/// error that `calls` returns fails the whole call.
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
        let (calls, mut all_bounds) =
            (calls.ok_or_else(|| Error::invalid("calls", "it is null"))?, [1; MAX_BOUNDS]);
        let taken = all_bounds
            .get_mut(..size("count", count)?)
            .ok_or_else(|| Error::invalid("count", format!("it is over {MAX_BOUNDS}")))?;
        for (&bound, bound_out) in array("bounds", bounds, taken.len())?.iter().zip(taken) {
            *bound_out = size("bounds", bound)?;
        }
        let call = |queue: &Queue, sizes: [usize; MAX_BOUNDS]| {
            from_callback(
                "calls",
                calls(&tessal_queue(queue.clone()), sizes.map(|size| size as i64).as_ptr(), user),
            )
        };
        given("queue", queue)?.0.prepare(all_bounds, call).map(tessal_queue)
    })
}
