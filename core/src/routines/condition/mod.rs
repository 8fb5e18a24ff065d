//! Matrix norms and condition estimates.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::Norm;

use crate::base::{Field, Result};
use crate::families::Family;
use crate::routines::indefinite::driver::BlockPivots;
use crate::runtime::{MatMut, MatRef, Queue, Structured, TriRef};

pub(crate) const FAMILY: Family =
    Family { drivers: &[], variants: launch::VARIANTS, tables: &[include_str!("default.toml")] };

/// Writes a norm of each member of `a` to the 1 × 1 members of `out`.
///
/// `a` may be a view, a triangle, or the symmetric or Hermitian matrix of a triangle. The norm is 0
/// if it is empty, and NaN if it holds NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("lange", "lansy", "lanhe", "lantr"))]
pub fn norm<'a, T: Field>(
    queue: &Queue,
    norm: Norm,
    a: impl Into<Structured<'a, T>>,
    out: MatMut<T::Real>,
) -> Result<()> {
    driver::norm(queue, norm, a.into().untyped(), out.untyped())
}

/// Estimates `1 / (‖A‖ ‖A⁻¹‖)` from the factors that [`getrf`](crate::lapack::getrf) gave, in the
/// 1-norm or the infinity norm.
///
/// `a_norm` holds that [`norm()`] of `A` before it was factored. It and the output `rcond` are 1 ×
/// 1 matrices. Up to rounding the estimate is never below the true value, and it is seldom over
/// three times that. It is 0 for a singular matrix or an `a_norm` that has overflowed, 1 for an
/// empty one, and NaN if `a_norm` is.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgecon", "dgecon", "cgecon", "zgecon"))]
pub fn gecon<T: Field>(
    queue: &Queue,
    norm: Norm,
    lu: MatRef<T>,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    driver::gecon(queue, norm, lu.untyped(), a_norm.untyped(), rcond.untyped())
}

/// Estimates `1 / (‖A‖₁ ‖A⁻¹‖₁)` as [`gecon`] does, from the Cholesky factor that
/// [`potrf`](crate::lapack::potrf) gave. The 1 × 1 `a_norm` holds the 1-norm of `A`, which equals
/// its infinity norm.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("spocon", "dpocon", "cpocon", "zpocon"))]
pub fn pocon<T: Field>(
    queue: &Queue,
    factor: TriRef<T>,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    driver::pocon(queue, factor.untyped(), a_norm.untyped(), rcond.untyped())
}

/// Estimates `1 / (‖A‖ ‖A⁻¹‖)` as [`gecon`] does, for a square triangular matrix, whose norm it
/// computes itself. The output `rcond` is 1 × 1.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strcon", "dtrcon", "ctrcon", "ztrcon"))]
pub fn trcon<T: Field>(
    queue: &Queue,
    norm: Norm,
    a: TriRef<T>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    driver::trcon(queue, norm, a.untyped(), rcond.untyped())
}

/// Estimates `1 / (‖A‖₁ ‖A⁻¹‖₁)` as [`gecon`] does, from the factors and pivots that
/// [`sytrf`](crate::lapack::sytrf) gave. The 1 × 1 `a_norm` holds the 1-norm of `A`, which equals
/// its infinity norm.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssycon", "dsycon", "csycon", "zsycon"))]
pub fn sycon<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    driver::sycon(queue, factors.untyped(), pivots, a_norm.untyped(), rcond.untyped())
}

/// Estimates `1 / (‖A‖₁ ‖A⁻¹‖₁)` as [`sycon`] does, from the factors and pivots that
/// [`hetrf`](crate::lapack::hetrf) gave.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("checon", "zhecon"))]
pub fn hecon<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    driver::hecon(queue, factors.untyped(), pivots, a_norm.untyped(), rcond.untyped())
}
