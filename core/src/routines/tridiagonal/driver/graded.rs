//! Sorting a graded matrix so that its rows and columns decrease in size, which lets a reduction
//! keep the digits of its small values.

use crate::base::Result;
use crate::routines::blas1::op::{Reduce, Reduction};
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::Interchanges;
use crate::routines::tridiagonal::op::{ScaleAndSelect, ScaleAndSelectStep};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// The interchanges that sorted the rows of a finite matrix. They move nothing unless it is graded.
pub(crate) struct GradedOrder(AnyMatrix);

impl GradedOrder {
    /// Sorts the rows and the columns of a Hermitian matrix that has both triangles.
    pub fn sort_hermitian(queue: &Queue, mut a: AnyMut) -> Result<Self> {
        let order = Self::of_columns(queue, a.rb(), Some(a.rb().diagonal().real_part()))?;
        order.interchanges().apply(queue, a.rb_mut())?;
        order.interchanges().apply(queue, a.transpose()).map(|()| order)
    }

    /// Sorts the rows of a matrix by their largest elements. On a GPU the work grows with the
    /// square of their number.
    pub fn sort_rows(queue: &Queue, a: AnyMut) -> Result<Self> {
        let order = Self::of_columns(queue, a.rb().transpose(), None)?;
        order.interchanges().apply(queue, a).map(|()| order)
    }

    /// Makes vectors of the sorted matrix those of the matrix as it was.
    pub fn undo(&self, queue: &Queue, vectors: AnyMut) -> Result<()> {
        self.interchanges().undo(queue, vectors)
    }

    /// Finds the interchanges that would sort the columns of `a`, by their largest parts and, if it
    /// is Hermitian, by its `diagonal`.
    fn of_columns(queue: &Queue, a: AnyRef, diagonal: Option<AnyRef>) -> Result<Self> {
        let (n, count) = (a.cols(), a.count());
        let mut sizes = queue.scratch(a.precision().real(), n, 2, count)?;
        let (keys, mut largest) = sizes.view_mut().split_cols(1)?;
        queue.launch(Reduce {
            reduction: Reduction::MaxOfParts,
            a: a.operand(),
            out: largest.output(),
        })?;
        copy(queue, diagonal.unwrap_or(largest.rb()), keys)?;
        let (mut order, mut steps) =
            (queue.position_scratch(n, count)?, queue.index_scratch(n, 1, count)?);
        for step in [ScaleAndSelectStep::Order, ScaleAndSelectStep::Interchange] {
            let (out, index) = (order.view_mut().output(), steps.view_mut().output());
            queue.launch(ScaleAndSelect { step, values: sizes.view().operand(), out, index })?;
        }
        Ok(Self(steps))
    }

    fn interchanges(&self) -> Interchanges<'_> {
        Interchanges::new(self.0.view())
    }
}
