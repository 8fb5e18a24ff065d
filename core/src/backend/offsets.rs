//! The places of the members of a batch by table.

use std::ops::Range;
use std::sync::Arc;

use super::memory::Memory;

/// A distance in bytes for each member, which is kept on the host and on the device.
#[derive(Clone, Debug)]
pub struct Offsets {
    memory: Memory,
    all: Arc<[usize]>,
    own: Range<usize>,
    /// The bitwise or of all.
    bits: usize,
}

impl Offsets {
    /// `memory` holds `all`, as `u64`.
    pub(crate) fn new(memory: Memory, all: Arc<[usize]>) -> Self {
        Self { memory, own: 0..all.len(), bits: all.iter().fold(0, |bits, one| bits | one), all }
    }

    pub(crate) fn part(&self, first: usize, count: usize) -> Self {
        Self { own: first..first + count, ..self.clone() }
    }

    /// The distances.
    #[inline]
    pub fn bytes(&self) -> &[usize] {
        &self.all[self.own.clone()]
    }

    /// The allocation that holds them as `u64`, from index [`first`](Self::first) on.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The index of the first member's distance in [`memory`](Self::memory).
    pub fn first(&self) -> usize {
        self.own.start
    }

    /// Whether all are known to be multiples of a power of two.
    pub fn are_aligned_to(&self, bytes: usize) -> bool {
        self.bits.is_multiple_of(bytes)
    }
}
