//! The general matrix product.

use super::split_k::Split;
use super::{long_sum, realign};
use crate::op::{Gemm, Value};
use crate::{Coefficient, MatMut, MatRef, Queue, Result, Scalar};

/// `C = α A B + β C`, where `A` is `m × k`, `B` is `k × n` and `C` is `m × n`.
///
/// If `α` is zero, `A` and `B` are not read. If `β` is zero, `C` is not read, and may hold NaN.
/// For `f16` and `bf16`, `α`, `β` and the sums are `f32`, and each element is rounded once.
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
    span!("gemm", queue, T::PRECISION);
    multiply::<T>(queue, product(queue, alpha.into(), a, b, beta.into(), c)?)
}

/// [`gemm`] with `C` in the precision of the sums, so that halves give `f32`.
#[doc(alias("gemm_ex", "sbgemm"))]
pub fn gemm_wide<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T::Acc>,
) -> Result<()> {
    span!("gemm_wide", queue, T::PRECISION);
    multiply::<T>(queue, product(queue, alpha.into(), a, b, beta.into(), c)?)
}

/// [`gemm`] that lets the device round `A` and `B` to TF32 for its tensor cores. That keeps the range
/// of `f32` but only 10 bits of the fraction, so each term may be off by 2⁻¹⁰ of its size. A device with
/// no such cores computes in full `f32`.
pub fn gemm_tf32<'a>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, f32>>,
    a: MatRef<f32>,
    b: MatRef<f32>,
    beta: impl Into<Coefficient<'a, f32>>,
    c: MatMut<f32>,
) -> Result<()> {
    span!("gemm_tf32", queue, crate::Precision::F32);
    let op = product(queue, alpha.into(), a, b, beta.into(), c)?;
    multiply::<f32>(queue, Gemm { tf32: true, ..op })
}

/// Checks the arguments of a product.
pub(super) fn product<T: Scalar, U: Scalar>(
    queue: &Queue,
    alpha: Coefficient<T::Acc>,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: Coefficient<T::Acc>,
    c: MatMut<U>,
) -> Result<Gemm> {
    let (m, n, k, count) = (a.rows(), b.cols(), a.cols(), c.count());
    let (a, b) = (a.input("a", queue, [m, k, count])?, b.input("b", queue, [k, n, count])?);
    c.check_size("c", queue, m, n)?;
    let [alpha, beta] = Value::pair(queue, alpha, beta, count)?;
    Ok(Gemm::new(alpha, a, b, beta, c.operand()))
}

/// Enqueues a product of general matrices of `T`, unless it would change nothing.
pub(crate) fn multiply<T: Scalar>(queue: &Queue, op: Gemm) -> Result<()> {
    if (op.alpha.is(0.0) || op.a.cols() == 0) && op.beta.is(1.0) {
        return Ok(());
    }
    let depth = long_sum::depth(&op);
    // The table's split is the faster, and serves unless its parts are far too long.
    let split =
        Split::of(queue, &op).filter(|split| depth.is_none_or(|depth| split.depth <= 4 * depth));
    match (split, depth) {
        (Some(split), _) => split.multiply::<T>(queue, op.alone(0)),
        (None, Some(depth)) => long_sum::multiply::<T>(queue, op, depth),
        (None, None) => realign::multiply::<T>(queue, op),
    }
}
