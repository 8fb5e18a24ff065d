//! The caller's own streams and allocator.

use std::sync::Arc;

use super::lane::Lane;
use super::{Lanes, Queue, lock};
use crate::device::{Memory, Priority};
use crate::{Context, Result, registry};

/// A source of scratch whose calls are ordered by streams, as `cuMemAllocAsync` and `cuMemFreeAsync` are.
///
/// `stream` is the [native](Queue::native_stream) one of the queue, or of its look-ahead.
///
/// # Safety
/// A handle is what [`Buffer::from_raw`](crate::Buffer::from_raw) takes. It has the bytes asked for, on a boundary of
/// 64, and nothing else uses them between the two points in the stream.
pub unsafe trait Allocator: Send + Sync {
    /// Memory for the work that `stream` gets from now on. `bytes` is never 0.
    fn alloc(&self, bytes: usize, stream: Option<usize>) -> Result<usize>;

    /// Takes memory back, which the work so far in `stream` may still be using.
    ///
    /// # Safety
    /// The handle came from `alloc` with these bytes, and comes back once.
    unsafe fn free(&self, handle: usize, bytes: usize, stream: Option<usize>);
}

/// Gives memory back to an allocator when it is dropped.
pub(crate) struct Borrowed {
    pub memory: Memory,
    allocator: Arc<dyn Allocator>,
    lane: Arc<Lane>,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        lock(self.memory.users()).hand_over(&self.lane);
        let stream = self.lane.stream().native();
        // SAFETY: it came from there, and the stream now follows all of its users.
        unsafe { self.allocator.free(self.memory.handle(), self.memory.bytes(), stream) }
    }
}

impl Queue {
    /// A queue on the caller's own stream, of the device called `name`: a `CUstream` of its primary context, a
    /// `hipStream_t` or an in-order `cl_command_queue`.
    ///
    /// An OpenCL queue brings its own context and device, and gets a new [`Context`], in which
    /// [`queue_on`](Context::queue_on) takes further ones.
    ///
    /// # Safety
    /// The handle is such a stream, and lives until the last clone of the queue is dropped. Each
    /// [`Matrix`](crate::Matrix) that is made on it has a clone.
    pub unsafe fn from_native(name: &str, stream: usize) -> Result<Self> {
        // SAFETY: the conditions are the same.
        unsafe { registry::open_around(name, stream)?.queue_on(stream) }
    }

    /// The same stream, whose routines take their scratch from an allocator and not from the context's pool. So does
    /// [`prepare`](Self::prepare).
    pub fn with_allocator(&self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), ..self.clone() }
    }

    pub(crate) fn borrow(&self, bytes: usize) -> Option<Result<Borrowed>> {
        let (allocator, lane) = (self.allocator.clone()?, self.lanes.own.clone());
        let handle = allocator.alloc(bytes.max(1), self.native_stream());
        Some(handle.map(|handle| Borrowed {
            memory: Memory::new(handle, bytes.max(1), ()),
            allocator,
            lane,
        }))
    }
}

impl Context {
    /// A queue on the caller's own stream of this device.
    ///
    /// # Safety
    /// As for [`Queue::from_native`].
    pub unsafe fn queue_on(&self, stream: usize) -> Result<Queue> {
        // SAFETY: the conditions are the same.
        let stream = unsafe { self.device().adopt(stream) }?;
        let heir = self.device().stream(Priority::Normal)?;
        Ok(Queue::on(self, Lanes::of(Lane::new(stream, None), Some(heir))))
    }
}
