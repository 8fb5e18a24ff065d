//! The caller's own streams and allocator.

use std::sync::{Arc, Mutex, Weak};

use super::lane::{Lane, LaneId};
use super::{Lanes, Queue, lock};
use crate::device::{Memory, Priority};
use crate::{Context, Result, registry};

/// A source of memory whose calls are ordered by streams, as `cuMemAllocAsync` and `cuMemFreeAsync` are.
///
/// `stream` is the [native](Queue::native_stream) one of the queue, also for memory that its look-ahead uses. So an
/// allocator that keeps a pool for each stream, as PyTorch's does, meets none of Tessal's.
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

/// What memory is taken for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Scratch,
    /// Anything that may outlive the call: a buffer, a matrix, pivots or a table.
    Buffer,
}

/// Gives memory back to an allocator when it is dropped.
pub(super) struct Lease {
    memory: Memory,
    allocator: Arc<dyn Allocator>,
    /// The lane of the queue's own stream.
    root: Arc<Lane>,
    taker: LaneId,
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(self.memory.users()).hand_over(&self.root);
        let stream = self.root.stream().native();
        // SAFETY: it came from there, and the stream now follows all of its users.
        unsafe { self.allocator.free(self.memory.handle(), self.memory.bytes(), stream) }
    }
}

/// What a look-ahead has dropped. Giving it back at once would make the queue's own stream wait for the look-ahead.
pub(super) type Retired = Mutex<Vec<Lease>>;

/// A lease that ends when it is dropped, or when the look-ahead that took it has rejoined.
pub(crate) struct Borrowed {
    lease: Option<Lease>,
    retired: Weak<Retired>,
}

impl Drop for Borrowed {
    fn drop(&mut self) {
        if let Some(retired) = self.retired.upgrade() {
            lock(&retired).extend(self.lease.take());
        }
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
        Self { allocator: Some(allocator), allocates_buffers: false, ..self.clone() }
    }

    /// A queue on this stream whose memory all comes from an allocator: scratch, and every [`Buffer`](crate::Buffer),
    /// [`Matrix`](crate::Matrix), table, set of pivots and status. The context's pool is not used.
    pub fn with_sole_allocator(&self, allocator: Arc<dyn Allocator>) -> Self {
        Self { allocator: Some(allocator), allocates_buffers: true, ..self.clone() }
    }

    /// Memory from the allocator, if the queue has one for this purpose.
    pub(crate) fn borrow(
        &self,
        bytes: usize,
        purpose: Purpose,
    ) -> Option<Result<(Memory, Borrowed)>> {
        let serves = purpose == Purpose::Scratch || self.allocates_buffers;
        let allocator = self.allocator.as_ref().filter(|_| serves)?;
        Some(self.borrow_from(allocator.clone(), bytes.max(1)))
    }

    fn borrow_from(
        &self,
        allocator: Arc<dyn Allocator>,
        bytes: usize,
    ) -> Result<(Memory, Borrowed)> {
        let (lane, root) = (&self.lanes.own, self.lanes.own.root());
        let lease = match self.take_retired(&allocator, bytes) {
            Some(lease) => lane.follow_users_above(&lease.memory).map(|()| lease)?,
            None => {
                let stream = root.stream().native();
                let memory = Memory::new(allocator.alloc(bytes, stream)?, bytes, ());
                let lease = Lease { memory, allocator, root: root.clone(), taker: lane.id };
                if lane.id != root.id {
                    // The memory is free only from this point of the queue's own stream on.
                    lane.follow(root)?;
                }
                lease
            }
        };
        Ok((lease.memory.clone(), Borrowed { lease: Some(lease), retired: self.retired.clone() }))
    }

    /// A block that this look-ahead lane has dropped, with these bytes and up to an eighth more.
    fn take_retired(&self, allocator: &Arc<dyn Allocator>, bytes: usize) -> Option<Lease> {
        let retired = self.retired.upgrade()?;
        let mut retired = lock(&retired);
        let index = retired.iter().rposition(|lease| {
            let excess = lease.memory.bytes().checked_sub(bytes);
            lease.taker == self.lanes.own.id
                && Arc::ptr_eq(&lease.allocator, allocator)
                && excess.is_some_and(|excess| excess <= bytes / 8)
        })?;
        Some(retired.swap_remove(index))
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
