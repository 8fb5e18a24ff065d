//! Norms, scalings and condition numbers that pass through the host, for the solvers that decide
//! there what to do next. Everything here waits for the queue.
//!
//! A list of numbers has one for each column of the first member, then one for each column of the
//! second, and so on.

use super::estimate::{InverseOperator, estimate_rcond, trcon};
use super::norm::{Norm, norm};
use crate::backend::Element;
use crate::base::{Error, Precision, Result, c64, max_or_nan};
use crate::routines::blas1::driver::column_norms_of_operand;
use crate::routines::blas1::op::Reduction;
use crate::routines::elementwise::driver::dgmm_in_place;
use crate::routines::options::Side;
use crate::routines::scaling::driver::largest_parts;
use crate::runtime::{AnyMatrix, AnyMut, AnyStructured, AnyTriRef, Purpose, Queue};

/// Reads a norm of each column.
pub(crate) fn read_column_norms<'a>(
    queue: &Queue,
    reduction: Reduction,
    a: impl Into<AnyStructured<'a>>,
) -> Result<Vec<f64>> {
    column_norms_of_operand(queue, reduction, a.into().operand())?.read_real(queue)
}

/// Uploads numbers as one column of `len` for each member.
pub(crate) fn upload_columns(
    queue: &Queue,
    precision: Precision,
    len: usize,
    values: impl IntoIterator<Item = impl Into<c64>>,
) -> Result<AnyMatrix> {
    queue.scratch_from(precision, len, &mut values.into_iter().map(Into::into))
}

/// Multiplies each column of `a` by its factor.
pub(crate) fn scale_columns(
    queue: &Queue,
    factors: impl IntoIterator<Item = impl Into<c64>>,
    a: AnyMut,
) -> Result<()> {
    dgmm_in_place(
        queue,
        Side::Right,
        upload_columns(queue, a.precision(), a.cols(), factors)?.view(),
        a,
    )
}

/// The largest of each member's `len` numbers, or NaN if one of them is.
pub(crate) fn largest_by_member(numbers: &[f64], len: usize) -> Vec<f64> {
    numbers.chunks(len).map(|member| member.iter().copied().fold(0.0, max_or_nan)).collect()
}

/// Estimates the reciprocal condition number of each member, from its 1-norm and its inverse.
pub(crate) fn read_rconds(
    queue: &Queue,
    precision: Precision,
    order: usize,
    norms: &[f64],
    inverse: InverseOperator,
) -> Result<Vec<f64>> {
    let norms = upload_columns(queue, precision.real(), 1, norms.iter().copied())?;
    let mut rconds = queue.scratch_like(norms.view())?;
    estimate_rcond(queue, precision, Norm::One, order, norms.view(), rconds.view_mut(), inverse)?;
    rconds.read_real(queue)
}

/// Estimates the reciprocal condition number of each member's leading triangle, whose order is that
/// member's rank.
pub(crate) fn read_rconds_at_ranks(
    queue: &Queue,
    a: AnyTriRef,
    ranks: &[usize],
) -> Result<Vec<f64>> {
    let (mut rconds, mut first) = (queue.scratch(a.precision().real(), 1, 1, ranks.len())?, 0);
    for alike in ranks.chunk_by(usize::eq) {
        let members = first..first + alike.len();
        let kept = a.with_view(a.view.members(members.clone())?.leading(alike[0], alike[0]));
        trcon(queue, Norm::One, kept, rconds.view_mut().members(members)?)?;
        first += alike.len();
    }
    rconds.read_real(queue)
}

/// The power of two that brings a size to between 1 and 2, or 1 if the size is zero, subnormal or
/// not finite.
pub(crate) fn normalizing_power(size: f64) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    if size.is_normal() { f64::from_bits(size.to_bits() & EXPONENT_BITS).recip() } else { 1.0 }
}

/// Gives the 1-norm of each member as a matrix that may outlive the call, or [`Error::NotFinite`]
/// for the first member with an element that is not finite.
pub(crate) fn check_finite(queue: &Queue, a: AnyStructured) -> Result<AnyMatrix> {
    let first_not_finite = |sizes: &AnyMatrix| -> Result<_> {
        Ok(sizes.read_real(queue)?.iter().position(|size| !size.is_finite()))
    };
    let real = Element::Scalar(a.view.precision().real());
    let mut norms = AnyMatrix::new(queue, Purpose::Buffer, real, 1, 1, a.view.count())?;
    norm(queue, Norm::One, a, norms.view_mut())?;
    // A sum may overflow where no element does.
    if first_not_finite(&norms)?.is_some()
        && let Some(member) = first_not_finite(&largest_parts(queue, a.operand())?)?
    {
        return Err(Error::NotFinite { member });
    }
    Ok(norms)
}
