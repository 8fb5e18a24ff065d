//! Reuse of device memory, since a driver's own allocation is slow and its free waits.
//!
//! A block remembers the lanes that used it, so its next owner is ordered after them like any
//! other writer. The lanes of one queue are exempt from that ordering, and so never trade blocks:
//! neither directly, nor through another queue that takes a block and returns it unused.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::device::{Device, Info, Kind, Memory};
use crate::queue::{LaneId, lock};
use crate::{Error, MemoryUse, Result};

/// Keeps the search for a block short.
const MOST_BLOCKS: usize = 1024;

pub(crate) struct Pool(Mutex<State>);

struct State {
    /// Oldest first, each with the lane that took it from the pool.
    free: VecDeque<(Memory, LaneId)>,
    limit: usize,
    used: MemoryUse,
}

/// Rounds a request up so that near sizes share blocks, wasting at most an eighth and 1 MiB.
fn size_class(bytes: usize) -> Option<usize> {
    let step = (bytes.checked_next_power_of_two()? / 16).clamp(256, 1 << 20);
    bytes.max(1).checked_next_multiple_of(step)
}

impl Pool {
    pub fn new(device: &Info) -> Self {
        // The host's memory is the rest of the program's too, and costs little to take again.
        let most = if device.kind == Kind::Cpu { 64 << 20 } else { 1 << 30 };
        let limit = (device.memory_bytes / 16).min(most) as usize;
        Self(Mutex::new(State { free: VecDeque::new(), limit, used: MemoryUse::default() }))
    }

    /// With `is_brief`, a block of up to twice the size will do once the pool is over its limit. Scratch that shrinks from
    /// step to step would otherwise pile up there until the next wait.
    pub fn take(
        &self,
        device: &dyn Device,
        bytes: usize,
        lane: LaneId,
        is_brief: bool,
    ) -> Result<Memory> {
        let size = size_class(bytes).ok_or(Error::out_of_memory(bytes))?;
        let memory = match self.reuse(size, lane, is_brief) {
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

    /// Prefers the lane's own blocks, which tie it to no other queue.
    fn reuse(&self, size: usize, lane: LaneId, is_brief: bool) -> Option<Memory> {
        let mut state = lock(&self.0);
        let fits = |memory: &Memory| memory.bytes() == size;
        let own = || state.free.iter().rposition(|(memory, home)| fits(memory) && *home == lane);
        let foreign = || {
            state.free.iter().position(|(memory, home)| {
                fits(memory)
                    && home.queue != lane.queue
                    && !lock(memory.users()).has_sibling_of(lane)
            })
        };
        let roomy = || {
            let own = state.free.iter().enumerate().filter(|(_, (_, home))| *home == lane);
            let sizes = own.map(|(index, (memory, _))| (memory.bytes(), index));
            let (bytes, index) = sizes.filter(|&(bytes, _)| bytes > size).min()?;
            (bytes / 2 <= size).then_some(index)
        };
        let is_pressed = is_brief && state.used.pooled > state.limit;
        let index = own().or_else(foreign).or_else(|| is_pressed.then(roomy)?)?;
        let (memory, _) = state.free.remove(index)?;
        state.used.pooled -= memory.bytes();
        Some(memory)
    }

    pub fn give_back(&self, memory: Memory, home: LaneId) {
        let mut state = lock(&self.0);
        let limit = state.limit;
        state.used.live -= memory.bytes();
        state.used.pooled += memory.bytes();
        if memory.bytes() > limit {
            // It goes first, so that it does not push the others out.
            state.free.push_front((memory, home));
        } else {
            state.free.push_back((memory, home));
        }
    }

    /// Frees what is over the limit, which waits for its users.
    pub fn keep_to_limit(&self) {
        let limit = lock(&self.0).limit;
        self.shrink_to(limit);
    }

    pub fn set_limit(&self, bytes: usize) {
        lock(&self.0).limit = bytes;
        self.shrink_to(bytes);
    }

    pub fn trim(&self) {
        self.shrink_to(0);
    }

    fn shrink_to(&self, bytes: usize) {
        loop {
            let mut state = lock(&self.0);
            if state.used.pooled <= bytes && state.free.len() <= MOST_BLOCKS {
                return;
            }
            let Some((memory, _)) = state.free.pop_front() else { return };
            state.used.pooled -= memory.bytes();
            drop(state);
            lock(memory.users()).finish();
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
