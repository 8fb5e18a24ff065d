//! Keeping a routine clear of overflow and underflow, by powers of two that stay on the device.
//! This is the job of `lascl` in LAPACK's drivers.
//!
//! A matrix that is clear already is read once, and keeps its bits.

use crate::backend::{Operand, Output};
use crate::base::{Layout, Result};
use crate::routines::blas1::driver::{column_norms, column_norms_of_operand};
use crate::routines::blas1::op::Reduction;
use crate::routines::scaling::op::Rescale;
use crate::runtime::{AnyMatrix, AnyMut, Queue};

/// The largest `|re|` or `|im|` of each member, as 1 × 1 scratch. Unlike any norm, it is finite
/// just if the member is.
pub(crate) fn largest_parts(queue: &Queue, a: Operand) -> Result<AnyMatrix> {
    let along_memory = if a.runs_down_columns() { a } else { a.transpose() };
    let of_columns = column_norms_of_operand(queue, Reduction::MaxOfParts, along_memory)?;
    column_norms(queue, Reduction::MaxOfParts, of_columns.view())
}

/// How a matrix was scaled. It holds the largest part of each column, or of the whole matrix, from
/// which [`Rescale`] makes the factors.
pub(crate) struct RangeScale(AnyMatrix);

impl RangeScale {
    /// Scales each column of `a` that is near an end of the range.
    pub fn columns(queue: &Queue, mut a: AnyMut) -> Result<Self> {
        let scale = Self(column_norms(queue, Reduction::MaxOfParts, a.rb())?);
        scale.apply(queue, a.output()).map(|()| scale)
    }

    /// Scales all that `a` stores by one factor, if its largest element is near an end of the
    /// range.
    pub fn whole(queue: &Queue, a: Output) -> Result<Self> {
        let scale = Self(largest_parts(queue, a.to_input())?);
        scale.apply(queue, a).map(|()| scale)
    }

    /// Multiplies the columns of `c` by their factors.
    pub fn apply(&self, queue: &Queue, c: Output) -> Result<()> {
        queue.launch(Rescale { times: Some(self.for_columns(&c)), over: None, root: false, c })
    }

    /// Divides the columns of `c` by their factors.
    pub fn undo(&self, queue: &Queue, c: Output) -> Result<()> {
        queue.launch(Rescale { times: None, over: Some(self.for_columns(&c)), root: false, c })
    }

    /// Divides `c` by the root of the factor, which makes the Cholesky factor of the scaled matrix
    /// that of the matrix as it was.
    pub fn undo_root(&self, queue: &Queue, c: Output) -> Result<()> {
        queue.launch(Rescale { times: None, over: Some(self.for_columns(&c)), root: true, c })
    }

    /// Makes `x` the solution of `A X = B`, where this is the scale of `A` and `x` solves the
    /// scaled system. The two factors of an element are applied as one, since either alone might
    /// take it out of range.
    pub fn undo_solution(&self, queue: &Queue, of_b: &Self, mut x: AnyMut) -> Result<()> {
        let c = x.output();
        let (times, over) = (self.for_columns(&c.transpose()).transpose(), of_b.for_columns(&c));
        queue.launch(Rescale { times: Some(times), over: Some(over), root: false, c })
    }

    /// The largest parts, repeated so that each element of `c` has that of its column.
    fn for_columns(&self, c: &Operand) -> Operand {
        let sizes = self.0.view().operand();
        let layout = Layout::strided(c.rows(), c.cols(), 0, isize::from(sizes.rows() > 1))
            .with_offset(sizes.layout.offset())
            .with_batch(sizes.count(), sizes.layout.batch_stride());
        sizes.with_layout(layout)
    }
}
