//! The places and sizes of the members of a mixed batch, as ops see them.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::memory::Memory;
use crate::base::Layout;

/// The place and the size of one column-major member, as kernels read it from the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Member {
    /// The offset of the first element in bytes.
    pub bytes: u64,
    pub rows: u64,
    pub cols: u64,
    /// The leading dimension.
    pub leading: u64,
}

/// The places and sizes of the members of a [mixed](crate::mixed) batch that one op works on.
///
/// The operand's rows and columns bound those of these members, and its row stride is 1 unless they
/// are transposed. The op's other operands are mixed in the same way, or else are ordinary batches
/// at the bounding size.
#[derive(Debug)]
pub struct Sizes {
    /// All of the batch's members, on the device and on the host.
    pub(crate) table: (Memory, Arc<[Member]>),
    /// The numbers of the members, sorted by class, on the device and on the host.
    pub(crate) order: (Memory, Arc<[u32]>),
    /// The part of `order` that the op works on.
    pub(crate) places: Range<usize>,
}

impl Sizes {
    /// The sizes of some of the op's members.
    pub(crate) fn part(&self, members: &Range<usize>) -> Self {
        let places = self.places.start + members.start..self.places.start + members.end;
        Self { table: self.table.clone(), order: self.order.clone(), places }
    }

    /// The layout of the op's member at `place`, before any transposition, for elements of `bytes`
    /// each.
    pub(crate) fn layout(&self, place: usize, bytes: usize) -> Layout {
        self.table.1[self.order.1[self.places.start + place] as usize].layout(bytes)
    }
}

impl Member {
    /// The member's layout, for elements of `bytes` each.
    pub fn layout(self, bytes: usize) -> Layout {
        Layout::strided(self.rows as usize, self.cols as usize, 1, self.leading as isize)
            .with_offset(self.bytes as usize / bytes)
    }
}

/// Rounds a size up to its class. The sizes in one class share kernels and launches.
pub(crate) fn size_class(len: usize) -> usize {
    len.next_multiple_of(match len {
        // The fused kernels' subgroups change their shape here, and a whole step would then double
        // the time.
        9..=10 | 33..=34 => 2,
        ..=40 => 4,
        41..=64 => 8,
        65..=160 => 16,
        _ => 1 << ((len - 1).ilog2() - 2),
    })
}
