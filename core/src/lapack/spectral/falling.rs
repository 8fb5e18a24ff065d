//! Sorting a graded matrix so that its rows and columns fall, which lets a reduction keep its small values.

use crate::blas::copy;
use crate::lapack::indices::Indices;
use crate::lapack::pivots::Steps;
use crate::op::{Reduce, Reduction, Spectrum, SpectrumStep};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// The interchanges that sorted the rows of a finite matrix. They move nothing unless it is graded.
pub(super) struct Falling(Indices);

impl Falling {
    /// Sorts the rows and the columns of a Hermitian matrix that has both triangles.
    pub fn sort_hermitian<T: Field>(queue: &Queue, mut a: MatMut<T>) -> Result<Self> {
        let sorted = Self::find(queue, a.rb(), true)?;
        sorted.steps().apply(queue, a.rb_mut())?;
        sorted.steps().apply(queue, a.transpose()).map(|()| sorted)
    }

    /// Sorts the rows of a matrix by their largest elements. On a GPU the work grows with the square of their number.
    pub fn sort_rows<T: Field>(queue: &Queue, a: MatMut<T>) -> Result<Self> {
        let sorted = Self::find(queue, a.rb().transpose(), false)?;
        sorted.steps().apply(queue, a).map(|()| sorted)
    }

    /// Makes vectors of the sorted matrix those of the matrix as it was.
    pub fn undo<T: Field>(&self, queue: &Queue, vectors: MatMut<T>) -> Result<()> {
        self.steps().undo(queue, vectors)
    }

    /// The interchanges that would sort the columns of `a`.
    fn find<T: Field>(queue: &Queue, a: MatRef<T>, is_hermitian: bool) -> Result<Self> {
        let (n, count) = (a.cols(), a.count());
        let mut sizes = Matrix::<T::Real>::scratch(queue, n, 2, count)?;
        let (diagonal, largest) = sizes.view_mut().split_cols(1)?;
        queue.launch(Reduce {
            reduction: Reduction::MaxOfParts,
            a: a.operand(),
            out: largest.operand(),
        })?;
        copy(queue, if is_hermitian { a.diagonal().real_part() } else { largest.rb() }, diagonal)?;
        let (order, steps) =
            (Indices::scratch(queue, 2 * n, count)?, Indices::scratch(queue, n, count)?);
        for step in [SpectrumStep::Order, SpectrumStep::Interchange] {
            let (values, index) = (sizes.view().operand(), steps.operand());
            queue.launch(Spectrum { step, values, out: order.as_positions(), index })?;
        }
        Ok(Self(steps))
    }

    fn steps(&self) -> Steps {
        Steps { pivots: self.0.operand(), first: 0 }
    }
}
