//! One number for each column of each member, between the device and the host.

use crate::blas::{Side, dgmm_in_place};
use crate::lapack::condition::estimate;
use crate::lapack::{Norm, trcon};
use crate::op::{Reduce, Reduction, max_or_nan};
use crate::{Field, MatMut, Matrix, Queue, Real, Result, Structured, TriRef, c64, host};

/// A norm of each column. It waits for the queue.
pub(crate) fn measure<'a, T: Field>(
    queue: &Queue,
    reduction: Reduction,
    a: impl Into<Structured<'a, T>>,
) -> Result<Vec<f64>> {
    let a = a.into();
    let mut out = Matrix::<T::Real>::scratch(queue, a.view.cols(), 1, a.view.count())?;
    queue.launch(Reduce { reduction, a: a.operand(), out: out.view_mut().operand() })?;
    to_host(&out)
}

/// The numbers of a matrix, with space checked for the few lists that a driver makes of them. It waits for the queue.
pub(crate) fn to_host<R: Real>(numbers: &Matrix<R>) -> Result<Vec<f64>> {
    let numbers = host::collect(numbers.to_column_major()?.into_iter().map(Into::into))?;
    host::check_available(&[(numbers.len(), 8 * size_of::<f64>())]).map(|()| numbers)
}

/// A column of `len` values for each member.
pub(crate) fn upload<T: Field>(
    queue: &Queue,
    len: usize,
    values: impl IntoIterator<Item = impl Into<c64>>,
) -> Result<Matrix<T>> {
    let values = host::collect(values.into_iter().map(|value| T::from_c64(value.into())))?;
    Matrix::batch_from_column_major(queue, len, 1, values.len() / len, &values)
}

/// Multiplies each column by its factor.
pub(crate) fn scale<T: Field>(
    queue: &Queue,
    factors: impl IntoIterator<Item = impl Into<c64>>,
    a: MatMut<T>,
) -> Result<()> {
    dgmm_in_place(queue, Side::Right, upload(queue, a.cols(), factors)?.view(), a)
}

/// The largest of each member's `len` values.
pub(crate) fn largest(values: &[f64], len: usize) -> Vec<f64> {
    values.chunks(len).map(|own| own.iter().copied().fold(0.0, max_or_nan)).collect()
}

/// The reciprocal condition number of each member, from its 1-norm and a solve with it or its adjoint.
pub(crate) fn rconds<T: Field>(
    queue: &Queue,
    order: usize,
    norms: &[f64],
    solve: impl Fn(bool, MatMut<T>) -> Result<()>,
) -> Result<Vec<f64>> {
    let norms = upload(queue, 1, norms.iter().copied())?;
    let mut out = Matrix::scratch_like(queue, norms.view())?;
    estimate(queue, order, norms.view(), out.view_mut(), solve)?;
    to_host(&out)
}

/// The reciprocal condition number of the leading triangle of each member, whose order is its rank.
pub(crate) fn rconds_at_ranks<T: Field>(
    queue: &Queue,
    a: TriRef<T>,
    ranks: &[usize],
) -> Result<Vec<f64>> {
    let (mut out, mut first) = (Matrix::scratch(queue, 1, 1, ranks.len())?, 0);
    for alike in ranks.chunk_by(usize::eq) {
        let members = first..first + alike.len();
        let kept = a.with_view(a.view.members(members.clone())?.leading(alike[0], alike[0]));
        trcon(queue, Norm::One, kept, out.view_mut().members(members)?)?;
        first += alike.len();
    }
    to_host(&out)
}

/// The power of two that brings a size to between 1 and 2, or 1 if there is none.
pub(crate) fn normaliser(size: f64) -> f64 {
    const EXPONENT: u64 = 0x7ff << 52;
    if size.is_normal() { f64::from_bits(size.to_bits() & EXPONENT).recip() } else { 1.0 }
}
