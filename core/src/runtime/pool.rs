//! Reuse of device memory, since a backend's allocation is slow and its free waits.
//!
//! A block remembers the streams that used it, so its next owner is ordered after them like any
//! other writer. The streams of one queue are not ordered against each other in that way, and so
//! never pass a block from one to another: neither directly, nor through another queue that takes a
//! block and returns it unused.

use std::collections::VecDeque;
use std::sync::Mutex;

use super::stream::{StreamId, users};
use crate::backend::{Device, Info, Kind, Memory};
use crate::base::{Error, Result, lock};

/// The most blocks that are kept for reuse, which keeps the search for a block short.
const MOST_BLOCKS: usize = 1024;

/// The memory that a context holds, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The bytes in buffers and scratch that are alive.
    pub live: usize,
    /// The highest that `live` has been since [`Context::reset_peak`](crate::Context::reset_peak).
    pub peak: usize,
    /// The bytes that were dropped, and are kept for reuse.
    pub pooled: usize,
}

/// How much larger than the request a reused block may be.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    /// The block has the request's size class, and so wastes at most an eighth.
    Tight,
    /// Once the pool is over its limit, the block may have up to twice the size. Scratch that
    /// shrinks from step to step would otherwise pile up in the pool until the next wait.
    Loose,
}

/// The dropped memory of one context.
pub(super) struct Pool(Mutex<State>);

struct State {
    /// The blocks that can be reused, oldest first.
    free: VecDeque<FreeBlock>,
    /// The bytes to which `free` is cut back at a wait.
    limit: usize,
    used: MemoryUse,
}

struct FreeBlock {
    memory: Memory,
    /// The stream that last took the block from the pool.
    taker: StreamId,
}

/// Rounds a request up so that near sizes share blocks, wasting at most an eighth and 1 MiB.
fn block_size(bytes: usize) -> Option<usize> {
    let step = (bytes.checked_next_power_of_two()? / 16).clamp(256, 1 << 20);
    bytes.max(1).checked_next_multiple_of(step)
}

impl Pool {
    /// An empty pool, with the default limit for a device.
    pub fn new(device: &Info) -> Self {
        // The host's memory is the rest of the program's too, and costs little to take again.
        let most = if device.kind == Kind::Cpu { 64 << 20 } else { 1 << 30 };
        let limit = (device.memory_bytes / 16).min(most) as usize;
        Self(Mutex::new(State { free: VecDeque::new(), limit, used: MemoryUse::default() }))
    }

    /// Takes a block of at least `bytes` for a stream: a free one if that is safe, and else a new
    /// one. If the device is out of memory, it frees the pool and tries once more.
    pub fn take(
        &self,
        device: &dyn Device,
        bytes: usize,
        stream: StreamId,
        fit: Fit,
    ) -> Result<Memory> {
        let size = block_size(bytes).ok_or(Error::out_of_memory(bytes))?;
        let memory = match self.reuse(size, stream, fit) {
            Some(memory) => memory,
            None => device.alloc(size).or_else(|_| {
                self.trim();
                device.alloc(size)
            })?,
        };
        let used = &mut lock(&self.0).used;
        used.live += memory.bytes();
        used.peak = used.peak.max(used.live);
        Ok(memory)
    }

    /// Finds a free block. It prefers one that the same stream took before, which ties the stream
    /// to no other queue.
    fn reuse(&self, size: usize, stream: StreamId, fit: Fit) -> Option<Memory> {
        let mut state = lock(&self.0);
        let of_stream = || {
            state
                .free
                .iter()
                .rposition(|block| block.memory.bytes() == size && block.taker == stream)
        };
        let of_other_queue = || {
            state.free.iter().position(|block| {
                block.memory.bytes() == size
                    && block.taker.queue != stream.queue
                    && !users(&block.memory).has_sibling_of(stream)
            })
        };
        let larger_of_stream = || {
            let blocks = state.free.iter().enumerate().filter(|(_, block)| block.taker == stream);
            let sizes = blocks.map(|(index, block)| (block.memory.bytes(), index));
            let (bytes, index) = sizes.filter(|&(bytes, _)| bytes > size).min()?;
            (bytes / 2 <= size).then_some(index)
        };
        let may_be_larger = fit == Fit::Loose && state.used.pooled > state.limit;
        let index = of_stream()
            .or_else(of_other_queue)
            .or_else(|| may_be_larger.then(larger_of_stream)?)?;
        let memory = state.free.remove(index)?.memory;
        state.used.pooled -= memory.bytes();
        Some(memory)
    }

    /// Keeps a block for reuse. It never waits, and so may leave the pool over its limit.
    pub fn give_back(&self, memory: Memory, taker: StreamId) {
        let mut state = lock(&self.0);
        state.used.live -= memory.bytes();
        state.used.pooled += memory.bytes();
        if memory.bytes() > state.limit {
            // It is the first to be freed, so that it does not push the others out.
            state.free.push_front(FreeBlock { memory, taker });
        } else {
            state.free.push_back(FreeBlock { memory, taker });
        }
    }

    /// Frees the blocks that are over the limit, which waits for their users.
    pub fn keep_to_limit(&self) {
        let limit = lock(&self.0).limit;
        self.shrink_to(limit);
    }

    /// Sets the limit, and frees the blocks that are over it.
    pub fn set_limit(&self, bytes: usize) {
        lock(&self.0).limit = bytes;
        self.shrink_to(bytes);
    }

    /// Frees all blocks, which waits for their users.
    pub fn trim(&self) {
        self.shrink_to(0);
    }

    fn shrink_to(&self, bytes: usize) {
        loop {
            let mut state = lock(&self.0);
            if state.used.pooled <= bytes && state.free.len() <= MOST_BLOCKS {
                return;
            }
            let Some(FreeBlock { memory, .. }) = state.free.pop_front() else { return };
            state.used.pooled -= memory.bytes();
            drop(state);
            users(&memory).finish();
        }
    }

    pub fn memory_use(&self) -> MemoryUse {
        lock(&self.0).used
    }

    pub fn reset_peak(&self) {
        let used = &mut lock(&self.0).used;
        used.peak = used.live;
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.trim();
    }
}
