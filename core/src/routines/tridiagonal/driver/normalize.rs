//! Scaling a matrix by a power of two to a fixed size, so that nothing overflows or underflows
//! while it is decomposed.

use crate::backend::Value;
use crate::base::{Result, c64};
use crate::routines::blas1::driver::{scal, scal_real};
use crate::routines::elementwise::driver::copy;
use crate::routines::elementwise::op::Fill;
use crate::routines::scaling::driver::largest_parts;
use crate::routines::tridiagonal::op::{ScaleAndSelect, ScaleAndSelectStep};
use crate::runtime::{AnyMatrix, AnyMut, AnyStructured, Queue};

/// The size at which a matrix is reduced. Kernels square its elements, and this leaves more range
/// for the small ones than a size of 1 would.
pub(crate) const SIZE_FOR_REDUCTION: f64 = (1 << 20) as f64;

/// The scaling of each member, as a real column of two: the factor, and its inverse.
pub(crate) struct Normalization(AnyMatrix);

impl Normalization {
    /// Finds the factor that brings the largest part in each member to between `target`, a power of
    /// two, and twice that. A member that is not finite is recorded in `status`.
    pub fn of(queue: &Queue, a: AnyStructured, target: f64, mut status: AnyMut) -> Result<Self> {
        let largest = largest_parts(queue, a.operand())?;
        let mut factors = queue.scratch(largest.precision(), 2, 1, status.count())?;
        let (values, out) = (largest.view().operand(), factors.view_mut().output());
        queue.launch(ScaleAndSelect {
            step: ScaleAndSelectStep::Normalize(target),
            values,
            out,
            index: status.output(),
        })?;
        Ok(Self(factors))
    }

    /// Finds the factor as [`of`](Self::of) does, and scales `a` by it. A member that is not finite
    /// becomes zero, on which nothing iterates.
    pub fn apply(queue: &Queue, mut a: AnyMut, target: f64, status: AnyMut) -> Result<Self> {
        let normalization = Self::of(queue, a.rb().into(), target, status)?;
        let factor = normalization.0.view().top(1)?;
        scal_real(queue, factor.into(), a.rb_mut())?;
        let unless = Value::Device(factor.operand());
        queue.launch(Fill { unless, ..Fill::new(c64::ZERO, a.output()) }).map(|()| normalization)
    }

    /// Makes values of the scaled matrix those of the matrix as it was, or NaN if that was not
    /// finite.
    pub fn undo(&self, queue: &Queue, values: AnyMut) -> Result<()> {
        scal(queue, self.0.view().below(1)?.into(), values)
    }
}

/// Copies a matrix to scratch of `count` members, with padded columns, for a decomposition to
/// overwrite.
pub(crate) fn working_copy(queue: &Queue, a: AnyStructured, count: usize) -> Result<AnyMatrix> {
    let mut working =
        queue.padded_scratch(a.view.precision(), a.view.rows(), a.view.cols(), count)?;
    copy(queue, a, working.view_mut()).map(|()| working)
}
