//! Level 2 of BLAS, for full, band and packed storage.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::base::{Result, Scalar};
use crate::families::Family;
use crate::runtime::{Coefficient, Exclusive, MatMut, MatRef, Queue, Shared, Structured, Triangle};

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::TRSV.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("default.toml")],
};

/// Computes `y = α A x + β y`, where `A` is `m × n`, of any structure and storage, `x` is `n × 1`
/// and `y` is `m × 1`.
///
/// If `α` is zero, `A` and `x` are not read. If `β` is zero, `y` is not read, and may hold NaN. If
/// `n` is 0, `y` is left as it is, unlike in [`gemm`](crate::blas::gemm).
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sgemv", "dgemv", "cgemv", "zgemv", "gbmv"))]
pub fn gemv<'a, 'b, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: impl Into<Structured<'b, T>>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    driver::gemv(
        queue,
        alpha.into().untyped(),
        a.into().untyped(),
        x.untyped(),
        beta.into().untyped(),
        y.untyped(),
    )
}

/// Computes `y = α A x + β y` as [`gemv`] does, for a symmetric `n × n` matrix `A`. `a` is one
/// triangle of it, and may be a band or packed.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssymv", "dsymv", "sbmv", "spmv"))]
pub fn symv<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: Triangle<T, Shared, S>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    driver::symv(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        x.untyped(),
        beta.into().untyped(),
        y.untyped(),
    )
}

/// Computes `y = α A x + β y` as [`gemv`] does, for a Hermitian `n × n` matrix `A`. `a` is one
/// triangle of it, and may be a band or packed.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chemv", "zhemv", "hbmv", "hpmv"))]
pub fn hemv<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: Triangle<T, Shared, S>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    driver::hemv(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        x.untyped(),
        beta.into().untyped(),
        y.untyped(),
    )
}

/// Computes `x = A x`, where `x` is `n × 1`, and `A` is an `n × n` triangle that may be a band or
/// packed.
///
/// It takes scratch for a copy of `x`. [`gemv`] takes a triangle too, and writes another vector.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strmv", "dtrmv", "ctrmv", "ztrmv", "tbmv", "tpmv"))]
pub fn trmv<T: Scalar, S>(queue: &Queue, a: Triangle<T, Shared, S>, x: MatMut<T>) -> Result<()> {
    driver::trmv(queue, a.untyped(), x.untyped())
}

/// Solves a triangular system in place: `x = A⁻¹ x`, where `x` is `n × 1`, and `A` is an `n × n`
/// triangle that may be a band or packed.
///
/// It substitutes, and inverts no block. A zero on the diagonal gives infinities or NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strsv", "dtrsv", "ctrsv", "ztrsv", "tbsv", "tpsv"))]
pub fn trsv<T: Scalar, S>(queue: &Queue, a: Triangle<T, Shared, S>, x: MatMut<T>) -> Result<()> {
    driver::trsv(queue, a.untyped(), x.untyped())
}

/// Computes `A += α x yᵀ`, where `A` is `m × n`, `x` is `m × 1` and `y` is `n × 1`. If `α` is zero,
/// nothing is touched.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("sger", "dger", "cgeru", "zgeru", "geru"))]
pub fn ger<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: MatMut<T>,
) -> Result<()> {
    driver::ger(queue, alpha.into().untyped(), x.untyped(), y.untyped(), a.untyped())
}

/// Computes `A += α x yᴴ`, where `A` is `m × n`, `x` is `m × 1` and `y` is `n × 1`. If `α` is zero,
/// nothing is touched.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cgerc", "zgerc"))]
pub fn gerc<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: MatMut<T>,
) -> Result<()> {
    driver::gerc(queue, alpha.into().untyped(), x.untyped(), y.untyped(), a.untyped())
}

/// Computes `A += α x xᵀ` on one triangle of a symmetric `A` of order `n`, which may be packed.
/// Vectors are `n × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssyr", "dsyr", "spr"))]
pub fn syr<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::syr(queue, alpha.into().untyped(), x.untyped(), a.untyped())
}

/// Computes `A += α x xᴴ` on one triangle of a Hermitian `A` of order `n`, which may be packed.
/// Vectors are `n × 1`. `α` is real.
///
/// The imaginary part of the diagonal is not read, and becomes zero unless `α` is.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cher", "zher", "hpr"))]
pub fn her<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    x: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::her(queue, alpha.into().untyped(), x.untyped(), a.untyped())
}

/// Computes `A += α x yᵀ + α y xᵀ` on one triangle of a symmetric `A` of order `n`, which may be
/// packed. Vectors are `n × 1`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssyr2", "dsyr2", "spr2"))]
pub fn syr2<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::syr2(queue, alpha.into().untyped(), x.untyped(), y.untyped(), a.untyped())
}

/// Computes `A += α x yᴴ + ᾱ y xᴴ` on one triangle of a Hermitian `A` of order `n`, which may be
/// packed. Vectors are `n × 1`.
///
/// The imaginary part of the diagonal is not read, and becomes zero unless `α` is.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cher2", "zher2", "hpr2"))]
pub fn her2<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatRef<T>,
    a: Triangle<T, Exclusive, S>,
) -> Result<()> {
    driver::her2(queue, alpha.into().untyped(), x.untyped(), y.untyped(), a.untyped())
}
