//! The members of a batch of mixed sizes.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::memory::Memory;
use crate::base::Layout;

/// Where one member lies, by columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Member {
    pub bytes: u64,
    pub rows: u64,
    pub cols: u64,
    pub leading: u64,
}

/// Some members of a [mixed](crate::mixed) batch, as an operand of one op.
///
/// The operand's rows and columns bound theirs, and its row stride is 1 unless they are transposed.
/// Other operands of the op are mixed in the same way, or else have a member of the bounding size
/// for each.
#[derive(Debug)]
pub struct Sizes {
    /// All of the batch's members, on the device and on the host.
    pub(crate) table: (Memory, Arc<[Member]>),
    /// A list of members in both places, as `u32`, and the part of it that is the op's.
    pub(crate) order: (Memory, Arc<[u32]>),
    pub(crate) places: Range<usize>,
}

impl Sizes {
    pub(crate) fn part(&self, own: &Range<usize>) -> Self {
        let places = self.places.start + own.start..self.places.start + own.end;
        Self { table: self.table.clone(), order: self.order.clone(), places }
    }

    /// The layout of the op's member at `place`, before any transposition, for elements of a size.
    pub(crate) fn layout(&self, place: usize, bytes: usize) -> Layout {
        self.table.1[self.order.1[self.places.start + place] as usize].layout(bytes)
    }
}

impl Member {
    pub fn layout(self, bytes: usize) -> Layout {
        Layout::strided(self.rows as usize, self.cols as usize, 1, self.leading as isize)
            .with_offset(self.bytes as usize / bytes)
    }
}

/// The least of the sizes that share kernels and launches, and that is no less than `len`.
pub(crate) fn size_class(len: usize) -> usize {
    len.next_multiple_of(match len {
        // Crews change their shape here, and a whole step would then double the time.
        9..=10 | 33..=34 => 2,
        ..=40 => 4,
        41..=64 => 8,
        65..=160 => 16,
        _ => 1 << ((len - 1).ilog2() - 2),
    })
}
