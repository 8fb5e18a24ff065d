//! Memory from the caller's allocator, such as PyTorch's.

use std::sync::{Arc, Mutex, Weak};

use super::stream::{QueueStream, StreamId, users};
use crate::backend::Memory;
use crate::base::{Result, lock};

/// A source of memory whose calls are ordered by streams, as `cuMemAllocAsync` and `cuMemFreeAsync`
/// are.
///
/// `stream` is the [native](crate::Queue::native_stream) stream of the queue, also for memory that
/// its look-ahead uses. So an allocator that keeps a pool for each stream, as PyTorch's does, meets
/// none of Tessal's streams.
///
/// # Safety
/// A handle is what [`Buffer::from_raw`](crate::Buffer::from_raw) takes. It has the bytes asked
/// for, on a 64-byte boundary, and nothing else uses them from the point in the stream at which
/// they are allocated to that at which they are freed.
pub unsafe trait Allocator: Send + Sync {
    /// Allocates memory for the work that `stream` gets from now on. `bytes` is never 0.
    fn alloc(&self, bytes: usize, stream: Option<usize>) -> Result<usize>;

    /// Takes memory back, which the work so far in `stream` may still be using.
    ///
    /// # Safety
    /// The handle came from `alloc` with these bytes, and comes back once.
    unsafe fn free(&self, handle: usize, bytes: usize, stream: Option<usize>);
}

/// A block from an allocator, which goes back there when it is dropped.
pub(super) struct AllocatorBlock {
    memory: Memory,
    allocator: Arc<dyn Allocator>,
    /// The queue's root stream, which is the only one that the allocator knows.
    root: Arc<QueueStream>,
    /// The stream that took the block.
    taker: StreamId,
}

impl Drop for AllocatorBlock {
    fn drop(&mut self) {
        users(&self.memory).hand_over(&self.root);
        let stream = self.root.backend().native();
        // SAFETY: the block came from this allocator, and the stream now follows all of its users.
        unsafe { self.allocator.free(self.memory.handle(), self.memory.bytes(), stream) }
    }
}

/// The blocks that a look-ahead has dropped. They go back when its stream has rejoined, since
/// giving one back at once would make the root stream wait for the look-ahead.
pub(super) type DeferredFrees = Mutex<Vec<AllocatorBlock>>;

/// The use of an [`AllocatorBlock`]. Dropping it frees the block, or during a look-ahead defers
/// that.
pub(super) struct AllocatorLoan {
    block: Option<AllocatorBlock>,
    deferred: Weak<DeferredFrees>,
}

impl AllocatorLoan {
    /// Takes `bytes` for work on `stream`: from the blocks that its look-ahead has dropped, or else
    /// from the allocator.
    pub fn take(
        allocator: &Arc<dyn Allocator>,
        bytes: usize,
        stream: &Arc<QueueStream>,
        deferred: &Weak<DeferredFrees>,
    ) -> Result<(Memory, Self)> {
        let block = match reuse_deferred(allocator, bytes, stream.id, deferred) {
            Some(block) => stream.wait_for_ancestors_using(&block.memory).map(|()| block)?,
            None => {
                let root = stream.root();
                let native = root.backend().native();
                let memory = Memory::new(allocator.alloc(bytes, native)?, bytes, ());
                let block = AllocatorBlock {
                    memory,
                    allocator: allocator.clone(),
                    root: root.clone(),
                    taker: stream.id,
                };
                if stream.id != root.id {
                    // The memory is free only from this point of the root stream on.
                    stream.wait_for(root)?;
                }
                block
            }
        };
        Ok((block.memory.clone(), Self { block: Some(block), deferred: deferred.clone() }))
    }
}

impl Drop for AllocatorLoan {
    fn drop(&mut self) {
        if let Some(deferred) = self.deferred.upgrade() {
            lock(&deferred).extend(self.block.take());
        }
    }
}

/// Takes a block that the same look-ahead stream has dropped, and that has `bytes` and up to an
/// eighth more.
fn reuse_deferred(
    allocator: &Arc<dyn Allocator>,
    bytes: usize,
    stream: StreamId,
    deferred: &Weak<DeferredFrees>,
) -> Option<AllocatorBlock> {
    let deferred = deferred.upgrade()?;
    let mut blocks = lock(&deferred);
    let index = blocks.iter().rposition(|block| {
        let excess = block.memory.bytes().checked_sub(bytes);
        block.taker == stream
            && Arc::ptr_eq(&block.allocator, allocator)
            && excess.is_some_and(|excess| excess <= bytes / 8)
    })?;
    Some(blocks.swap_remove(index))
}
