//! One number for each column of each member, between the device and the host.

use crate::blas::{Side, dgmm_in_place};
use crate::op::{Reduce, Reduction};
use crate::{Field, MatMut, Matrix, Queue, Result, Structured, c64};

/// A norm of each column. It waits for the queue.
pub(super) fn measure<'a, T: Field>(
    queue: &Queue,
    reduction: Reduction,
    a: impl Into<Structured<'a, T>>,
) -> Result<Vec<f64>> {
    let a = a.into();
    let mut out = Matrix::<T::Real>::scratch(queue, a.view.cols(), 1, a.view.count())?;
    queue.launch(Reduce { reduction, a: a.operand(), out: out.view_mut().operand() })?;
    Ok(out.to_column_major()?.into_iter().map(Into::into).collect())
}

/// A column of `len` values for each member.
pub(super) fn upload<T: Field>(
    queue: &Queue,
    len: usize,
    values: impl IntoIterator<Item = impl Into<c64>>,
) -> Result<Matrix<T>> {
    let values = Vec::from_iter(values.into_iter().map(|value| T::from_c64(value.into())));
    Matrix::batch_from_column_major(queue, len, 1, values.len() / len, &values)
}

/// Multiplies each column by its factor.
pub(super) fn scale<T: Field>(
    queue: &Queue,
    factors: impl IntoIterator<Item = impl Into<c64>>,
    a: MatMut<T>,
) -> Result<()> {
    dgmm_in_place(queue, Side::Right, upload(queue, a.cols(), factors)?.view(), a)
}

/// The power of two that brings a size to between 1 and 2, or 1 if there is none.
pub(super) fn normaliser(size: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    if size.is_normal() { f64::from_bits(size.to_bits() & EXPONENT).recip() } else { 1.0 }
}
