//! The general matrix product.

use super::long_sum::{long_sum_depth, multiply_long_sum};
use super::realign::multiply_aligned;
use super::split_k::SplitK;
use crate::base::Result;
use crate::routines::blas2::driver::gemv;
use crate::routines::blas3::op::Gemm;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, Queue};

/// `C = α A B + β C`.
pub(crate) fn gemm(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("gemm", queue, a.precision());
    multiply(queue, gemm_op(queue, alpha, a, b, beta, c)?)
}

/// [`gemm`] with `C` in the precision of the sums.
pub(crate) fn gemm_wide(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("gemm_wide", queue, a.precision());
    multiply(queue, gemm_op(queue, alpha, a, b, beta, c)?)
}

/// [`gemm`] that lets the device round `A` and `B` to TF32.
pub(crate) fn gemm_tf32(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("gemm_tf32", queue, a.precision());
    multiply(queue, Gemm { tf32: true, ..gemm_op(queue, alpha, a, b, beta, c)? })
}

/// `C = α A B + β C`, by gemv if `C` is a column.
pub(crate) fn gemm_or_gemv(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    match c.cols() == 1 && a.cols() > 0 {
        true => gemv(queue, alpha, a.into(), b, beta, c),
        false => gemm(queue, alpha, a, b, beta, c),
    }
}

/// Checks the arguments of a product, and makes its op.
pub(super) fn gemm_op(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    b: AnyRef,
    beta: AnyCoefficient,
    mut c: AnyMut,
) -> Result<Gemm> {
    let (m, n, k, count) = (a.rows(), b.cols(), a.cols(), c.count());
    let a = a.check_input("a", queue, m, k, count)?.operand();
    let b = b.check_input("b", queue, k, n, count)?.operand();
    c.check_size("c", queue, m, n)?;
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    Ok(Gemm::new(alpha, a, b, beta, c.output()))
}

/// Enqueues a product of general matrices, unless it would change nothing. It splits the sums if
/// that is faster, or if they are too long to be accurate.
pub(crate) fn multiply(queue: &Queue, op: Gemm) -> Result<()> {
    if (op.alpha.is(0.0) || op.a.cols() == 0) && op.beta.is(1.0) {
        return Ok(());
    }
    let accurate_depth = long_sum_depth(&op);
    // The table's split is the faster, and serves unless its parts are far too long.
    let split = SplitK::tuned(queue, &op)
        .filter(|split| accurate_depth.is_none_or(|depth| split.depth <= 4 * depth));
    match (split, accurate_depth) {
        (Some(split), _) => split.multiply(queue, op.for_member(0)),
        (None, Some(depth)) => multiply_long_sum(queue, op, depth),
        (None, None) => multiply_aligned(queue, op),
    }
}
