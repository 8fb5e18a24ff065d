//! One number for each column of each member, between the device and the host.

use crate::blas::{Side, dgmm_in_place};
use crate::lapack::condition::estimate;
use crate::op::{Reduce, Reduction, max_or_nan};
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

/// The largest of each member's `len` values.
pub(super) fn largest(values: &[f64], len: usize) -> Vec<f64> {
    values.chunks(len).map(|own| own.iter().copied().fold(0.0, max_or_nan)).collect()
}

/// The reciprocal condition number of each member, from its 1-norm and a solve with it or its adjoint.
pub(super) fn rconds<T: Field>(
    queue: &Queue,
    order: usize,
    norms: &[f64],
    solve: impl Fn(bool, MatMut<T>) -> Result<()>,
) -> Result<Vec<f64>> {
    let norms = upload(queue, 1, norms.iter().copied())?;
    let mut out = Matrix::scratch_like(queue, norms.view())?;
    estimate(queue, order, norms.view(), out.view_mut(), solve)?;
    Ok(out.to_column_major()?.into_iter().map(Into::into).collect())
}

/// The power of two that brings a size to between 1 and 2, or 1 if there is none.
pub(super) fn normaliser(size: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    if size.is_normal() { f64::from_bits(size.to_bits() & EXPONENT).recip() } else { 1.0 }
}
