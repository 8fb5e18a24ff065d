//! Test matrices with given singular values, which are made on the device.

use tessal_core::blas::{self, Side};
use tessal_core::lapack::{self, Transpose};
use tessal_core::{Field, MatMut, Matrix, Queue, Result};

/// The singular values of a test matrix, which fall from 1 to the reciprocal of a condition number.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Spectrum {
    /// Values that fall by equal differences, to this condition number.
    Arithmetic(f64),
    /// Values that fall by equal factors, to this condition number.
    Geometric(f64),
}

impl Spectrum {
    fn value(self, index: usize, order: usize) -> f64 {
        let share = index as f64 / (order - 1).max(1) as f64;
        match self {
            Self::Arithmetic(condition) => 1.0 - share + share / condition,
            Self::Geometric(condition) => condition.powf(-share),
        }
    }

    /// Makes `a` the diagonal matrix of the values.
    pub(crate) fn write_diagonal<T: Field>(self, queue: &Queue, mut a: MatMut<T>) -> Result<()> {
        let n = a.rows();
        let values = Vec::from_iter((0..n).map(|i| T::from_c64(self.value(i, n).into())));
        blas::fill(queue, T::ZERO, a.rb_mut())?;
        blas::copy(queue, Matrix::from_column_major(queue, n, 1, &values)?.view(), a.diagonal())
    }
}

/// Multiplies `a` by the `Q` of `random` on the left, and by its adjoint on the right, as asked.
pub(crate) fn rotate<T: Field>(
    queue: &Queue,
    mut random: MatMut<T>,
    sides: &[Side],
    mut a: MatMut<T>,
) -> Result<()> {
    let mut tau = Matrix::batch_of_zeros(queue, a.rows(), 1, a.count())?;
    lapack::geqrf(queue, random.rb_mut(), tau.view_mut())?;
    sides.iter().try_for_each(|&side| {
        let transpose = if side == Side::Left { Transpose::No } else { Transpose::Adjoint };
        lapack::ormqr(queue, side, transpose, random.rb(), tau.view(), a.rb_mut())
    })
}
