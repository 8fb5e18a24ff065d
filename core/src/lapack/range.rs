//! Keeping a routine clear of overflow and underflow, by powers of two that stay on the device.
//!
//! A matrix that is clear already is read once, and keeps its bits.

use super::norm::largest_part;
use crate::op::{Operand, Reduce, Reduction, Rescale};
use crate::{Field, Layout, MatMut, Matrix, Queue, Real, Result};

/// How a matrix was scaled: the sizes from which [`Rescale`] makes the factor of each column, or one for all.
pub(crate) struct RangeScale<R: Real>(Matrix<R>);

impl<R: Real> RangeScale<R> {
    /// Scales each column that is near an end of the range.
    pub fn columns<T: Field<Real = R>>(queue: &Queue, a: MatMut<T>) -> Result<Self> {
        let mut sizes = Matrix::scratch(queue, a.cols(), 1, a.count())?;
        let out = sizes.view_mut().operand();
        queue.launch(Reduce { reduction: Reduction::MaxOfParts, a: a.operand(), out })?;
        Self(sizes).applied(queue, a.operand())
    }

    /// Scales all that an output stores, if its largest element is near an end of the range.
    pub fn whole(queue: &Queue, a: Operand) -> Result<Self> {
        Self(largest_part(queue, a.clone())?).applied(queue, a)
    }

    fn applied(self, queue: &Queue, c: Operand) -> Result<Self> {
        self.apply(queue, c).map(|()| self)
    }

    /// Multiplies the columns of an output by their factors.
    pub fn apply(&self, queue: &Queue, c: Operand) -> Result<()> {
        queue.launch(Rescale { times: Some(self.for_columns(&c)), over: None, root: false, c })
    }

    /// Divides the columns of an output by their factors.
    pub fn undo(&self, queue: &Queue, c: Operand) -> Result<()> {
        queue.launch(Rescale { times: None, over: Some(self.for_columns(&c)), root: false, c })
    }

    /// Makes the Cholesky factor of the scaled matrix that of the matrix as it was.
    pub fn undo_root(&self, queue: &Queue, c: Operand) -> Result<()> {
        queue.launch(Rescale { times: None, over: Some(self.for_columns(&c)), root: true, c })
    }

    /// Makes `x` the solution of `A X = B`, where this is the scale of `A` and `x` solves the scaled system. The two
    /// factors of an element are applied as one, since either alone might take it out of range.
    pub fn undo_solution<T: Field<Real = R>>(
        &self,
        queue: &Queue,
        of_b: &Self,
        x: MatMut<T>,
    ) -> Result<()> {
        let c = x.operand();
        let (times, over) = (self.for_columns(&c.transpose()).transpose(), of_b.for_columns(&c));
        queue.launch(Rescale { times: Some(times), over: Some(over), root: false, c })
    }

    /// A size for each element of `c`: that of its column.
    fn for_columns(&self, c: &Operand) -> Operand {
        let sizes = self.0.view().operand();
        let layout = Layout::strided(c.rows(), c.cols(), 0, isize::from(sizes.rows() > 1))
            .with_offset(sizes.layout.offset())
            .with_batch(sizes.count(), sizes.layout.batch_stride());
        Operand { layout, ..sizes }
    }
}
