//! The offsets of the members of a batch by table, which stand in for BLAS's array of pointers.

use std::ops::Range;
use std::sync::Arc;

use super::memory::Memory;

/// An offset in bytes for each member of a batch. The list is kept both on the host and on the
/// device.
#[derive(Clone, Debug)]
pub struct Offsets {
    memory: Memory,
    /// The host's copy of the whole table.
    all: Arc<[usize]>,
    /// The part of the table that this batch uses.
    members: Range<usize>,
    /// The bitwise or of all offsets, whose low bits show their alignment.
    bits: usize,
}

impl Offsets {
    /// Wraps a table of offsets. `memory` holds the same numbers as `all`, as `u64`.
    pub(crate) fn new(memory: Memory, all: Arc<[usize]>) -> Self {
        Self {
            memory,
            members: 0..all.len(),
            bits: all.iter().fold(0, |bits, one| bits | one),
            all,
        }
    }

    /// The offsets of `count` members, from index `first` of the whole table on.
    pub(crate) fn part(&self, first: usize, count: usize) -> Self {
        Self { members: first..first + count, ..self.clone() }
    }

    /// The offset of each member, in bytes.
    #[inline]
    pub fn bytes(&self) -> &[usize] {
        &self.all[self.members.clone()]
    }

    /// The allocation that holds the offsets as `u64`, from index [`first`](Self::first) on.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The index of the first member's offset in [`memory`](Self::memory).
    pub fn first(&self) -> usize {
        self.members.start
    }

    /// Whether all offsets are known to be multiples of `bytes`, which is a power of two.
    pub fn are_aligned_to(&self, bytes: usize) -> bool {
        self.bits.is_multiple_of(bytes)
    }
}
