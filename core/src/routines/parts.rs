//! Equal blocks of rows in every member of a batch, taken as batches themselves.

use std::ops::Range;

use crate::base::Result;
use crate::runtime::AnyView;

/// The blocks of rows of all members. A batch has only one axis, which goes to the blocks or to the
/// members, whichever are more. A loop runs over the other.
#[derive(Clone, Copy)]
pub(crate) struct RowBlocks {
    /// The blocks in each member.
    pub blocks: usize,
    pub members: usize,
}

impl RowBlocks {
    /// The indices of the batches to loop over.
    pub fn batches(self) -> Range<usize> {
        0..self.blocks.min(self.members)
    }

    /// One of the batches, from a view in which the blocks lie under each other.
    pub fn batch<A>(self, view: AnyView<A>, index: usize) -> Result<AnyView<A>> {
        let (height, cols) = (view.rows() / self.blocks, view.cols());
        match self.members <= self.blocks {
            true => view.members(index..index + 1)?.row_blocks(height, height, self.blocks),
            false => view.block(index * height..(index + 1) * height, 0..cols),
        }
    }
}
