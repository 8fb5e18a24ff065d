//! The blocks of rows of a batch, as batches.

use crate::view::View;
use crate::{Result, Scalar};

/// The parts of all members. A batch has one axis, which goes to whichever are more.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    pub parts: usize,
    pub members: usize,
}

impl Parts {
    pub fn batches(self) -> std::ops::Range<usize> {
        0..self.parts.min(self.members)
    }

    /// One of the batches, from a view in which the parts lie under each other.
    pub fn cut<T: Scalar, A>(self, view: View<T, A>, index: usize) -> Result<View<T, A>> {
        let (height, cols) = (view.rows() / self.parts, view.cols());
        match self.members <= self.parts {
            true => Ok(view.members(index..index + 1)?.into_batch_of_rows(height)),
            false => view.block(index * height..(index + 1) * height, 0..cols),
        }
    }
}
