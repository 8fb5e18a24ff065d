//! Scaling by a power of two, so that nothing overflows or underflows on the way.

use crate::blas::{scal, scal_real};
use crate::lapack::largest_part;
use crate::op::{Fill, Operand, Spectrum, SpectrumStep, Value};
use crate::{Field, MatMut, Matrix, Queue, Real, Result, Structured, c64};

/// The factor of each member, over its inverse.
pub(in crate::lapack) struct Scaling<R: Real>(Matrix<R>);

impl<R: Real> Scaling<R> {
    /// The size at which a matrix is reduced. Kernels square its elements, and this leaves more range for the small ones.
    pub const FOR_REDUCTION: f64 = (1 << 20) as f64;

    /// What brings the largest part in a matrix to between `target`, a power of two, and twice that. The status records
    /// any that is not finite.
    pub fn of<'a, T: Field<Real = R>>(
        queue: &Queue,
        a: impl Into<Structured<'a, T>>,
        target: f64,
        status: &Operand,
    ) -> Result<Self> {
        let size = largest_part::<R>(queue, a.into().operand())?;
        let mut both = Matrix::scratch(queue, 2, 1, status.count())?;
        let (values, out) = (size.view().operand(), both.view_mut().operand());
        queue.launch(Spectrum {
            step: SpectrumStep::Normalize(target),
            values,
            out,
            index: status.clone(),
        })?;
        Ok(Self(both))
    }

    /// Scales a matrix so. A member that is not finite becomes zero, on which nothing iterates.
    pub fn apply<T: Field<Real = R>>(
        queue: &Queue,
        mut a: MatMut<T>,
        target: f64,
        status: &Operand,
    ) -> Result<Self> {
        let scaling = Self::of(queue, a.rb(), target, status)?;
        let factor = scaling.0.view().split_rows(1)?.0;
        scal_real(queue, factor, a.rb_mut())?;
        let unless = Value::Device(factor.operand());
        queue.launch(Fill { unless, ..Fill::new(c64::ZERO, a.operand()) }).map(|()| scaling)
    }

    /// Makes values those of the matrix as it was, or NaN if that was not finite.
    pub fn undo(&self, queue: &Queue, values: MatMut<R>) -> Result<()> {
        scal(queue, self.0.view().split_rows(1)?.1, values)
    }
}
