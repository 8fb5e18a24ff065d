//! Level 3 of BLAS, with the inverse of a triangle and the min-plus products.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::base::{Result, Scalar};
use crate::families::Family;
use crate::routines::options::Side;
use crate::runtime::{Coefficient, MatMut, MatRef, Queue, TriMut, TriRef};

pub(crate) const FAMILY: Family = Family {
    drivers: &[
        driver::GEMM.space(),
        driver::GEMM_TF32.space(),
        driver::SYMM.space(),
        driver::TRMM.space(),
        driver::TRSM.space(),
        driver::TRTRI.space(),
    ],
    variants: launch::VARIANTS,
    tables: &[include_str!("default.toml")],
};

/// Computes `C = α A B + β C`, where `A` is `m × k`, `B` is `k × n` and `C` is `m × n`.
///
/// If `α` is zero, `A` and `B` are not read. If `β` is zero, `C` is not read, and may hold NaN.
/// For `f16` and `bf16`, `α`, `β` and the sums are `f32`, and each element is rounded once.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, blas};
/// # let queue = Queue::open("cpu")?;
/// let a = Matrix::from_column_major(&queue, 2, 1, &[3.0, 4.0])?;
/// let mut c = Matrix::zeros(&queue, 1, 1)?;
/// blas::gemm(&queue, 1.0, a.view().adjoint(), a.view(), 0.0, c.view_mut())?;
/// assert_eq!(c.to_column_major()?, [25.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("hgemm", "sgemm", "dgemm", "cgemm", "zgemm"))]
pub fn gemm<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    driver::gemm(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A B + β C` as [`gemm`] does, with `C` in the precision of the sums, so that a
/// product of `f16` or `bf16` matrices gives `f32`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("gemm_ex", "sbgemm"))]
pub fn gemm_wide<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T::Acc>,
) -> Result<()> {
    driver::gemm_wide(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A B + β C` as [`gemm`] does, but lets the device round `A` and `B` to TF32 for
/// its tensor cores. That keeps the range of `f32` but only 10 bits of the fraction, so each term
/// may be off by 2⁻¹⁰ of its size. A device with no such cores computes in full `f32`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn gemm_tf32<'a>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, f32>>,
    a: MatRef<f32>,
    b: MatRef<f32>,
    beta: impl Into<Coefficient<'a, f32>>,
    c: MatMut<f32>,
) -> Result<()> {
    driver::gemm_tf32(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A B + β C` or `C = α B A + β C`, as `side` says, for a symmetric `A` of which
/// `a` is one triangle. `B` and `C` are `m × n`, and `A` has order `m` or `n`.
///
/// Zeros in `α` and `β` have the effect that they have in [`gemm`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssymm", "dsymm", "csymm", "zsymm"))]
pub fn symm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    driver::symm(
        queue,
        side,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A B + β C` or `C = α B A + β C` as [`symm`] does, for a Hermitian `A`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("chemm", "zhemm"))]
pub fn hemm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    driver::hemm(
        queue,
        side,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A Aᵀ + β C` on one triangle of a symmetric `C`, where `A` is `n × k`.
///
/// Zeros in `α` and `β` have the effect that they have in [`gemm`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssyrk", "dsyrk", "csyrk", "zsyrk"))]
pub fn syrk<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: TriMut<T>,
) -> Result<()> {
    driver::syrk(queue, alpha.into().untyped(), a.untyped(), beta.into().untyped(), c.untyped())
}

/// Computes `C = α A Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` is `n × k`.
///
/// `α` and `β` are real, and zeros have the effect that they have in [`gemm`]. The
/// imaginary part of the diagonal is not read, and becomes zero unless `C` is left as it is.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cherk", "zherk"))]
pub fn herk<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    driver::herk(queue, alpha.into().untyped(), a.untyped(), beta.into().untyped(), c.untyped())
}

/// Computes `C = α A Bᵀ + β C` on one triangle of `C`, where `A` and `B` are `n × k`. Zeros in `α`
/// and `β` act as in [`gemm`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("gemmt", "gemmtr"))]
pub fn syrkx<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: TriMut<T>,
) -> Result<()> {
    driver::syrkx(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A Bᴴ + β C` on one triangle of `C`, where `A` and `B` are `n × k`, and only `β`
/// need be real. Zeros in `α` and `β`, and the diagonal, are treated as by [`herk`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cherkx", "zherkx"))]
pub fn herkx<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    driver::herkx(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A Bᵀ + α B Aᵀ + β C` on one triangle of a symmetric `C`, where `A` and `B` are
/// `n × k`. Zeros in `α` and `β` act as in [`gemm`]. For `f16` and `bf16` it takes scratch for `C`
/// in `f32`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("ssyr2k", "dsyr2k", "csyr2k", "zsyr2k"))]
pub fn syr2k<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: TriMut<T>,
) -> Result<()> {
    driver::syr2k(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `C = α A Bᴴ + ᾱ B Aᴴ + β C` on one triangle of a Hermitian `C`, where `A` and `B` are
/// `n × k`, and only `β` need be real. Zeros in `α` and `β`, and the diagonal, are treated as by
/// [`herk`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("cher2k", "zher2k"))]
pub fn her2k<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Real>>,
    c: TriMut<T>,
) -> Result<()> {
    driver::her2k(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes `B = α A B` or `B = α B A`, as `side` says, where `B` is `m × n` and `A` is a triangle
/// of order `m` or `n`.
///
/// If `α` is zero, so is the result, whatever `A` and `B` hold. NaN or an infinity in `B` does not
/// spread through the zeros beside the triangle. It takes scratch for a panel of `B`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strmm", "dtrmm", "ctrmm", "ztrmm"))]
pub fn trmm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    driver::trmm(queue, side, alpha.into().untyped(), a.untyped(), b.untyped())
}

/// Solves `A X = α B` or `X A = α B`, as `side` says, and overwrites `B` with `X`. `B` is `m × n`,
/// and `A` is a triangle of order `m` or `n`.
///
/// It substitutes, and inverts no block. A zero on the diagonal gives infinities or NaN. If `α` is
/// zero, so is `X`, whatever `A` and `B` hold. For `f16` and `bf16` it takes scratch for both
/// matrices in `f32`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strsm", "dtrsm", "ctrsm", "ztrsm"))]
pub fn trsm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    driver::trsm(queue, side, alpha.into().untyped(), a.untyped(), b.untyped())
}

/// Overwrites a square triangle with its inverse. A unit diagonal is not touched.
///
/// A zero on the diagonal gives infinities or NaN. For `f16` and `bf16` it takes scratch for the
/// matrix in `f32`.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("strtri", "dtrtri", "ctrtri", "ztrtri"))]
pub fn trtri<T: Scalar>(queue: &Queue, a: TriMut<T>) -> Result<()> {
    driver::trtri(queue, a.untyped())
}

/// Computes the min-plus product: `C(i, j)` becomes the least of `β C(i, j)` and of
/// `α A(i, p) + α B(p, j)` for each `p`. The matrices are real, with the sizes of [`gemm`].
///
/// A matrix whose factor is zero is not read, and counts as zeros. So a plain product, such as a
/// step towards shortest paths, starts from a `C` of infinities and `β = 1`. A minimum with NaN is
/// NaN.
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
#[doc(alias("geam_ex", "tropical"))]
pub fn min_plus<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    driver::min_plus(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}

/// Computes the plus-min product: `C(i, j)` becomes the sum of `β C(i, j)` and of
/// `min(α A(i, p), α B(p, j))` for each `p`. Sizes, zero factors and NaN are as in [`min_plus`].
///
/// It does not wait. Arguments that do not fit each other give `InvalidArgument`.
pub fn plus_min<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    driver::plus_min(
        queue,
        alpha.into().untyped(),
        a.untyped(),
        b.untyped(),
        beta.into().untyped(),
        c.untyped(),
    )
}
