//! The general matrix product.

use super::split_k;
use crate::op::{Gemm, Operand, Value};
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
    let count = c.count();
    a.check("a", queue)?;
    b.check_size("b", queue, a.cols(), b.cols())?;
    c.check_size("c", queue, a.rows(), b.cols())?;
    let (alpha, beta) =
        (alpha.into().value("alpha", queue, count)?, beta.into().value("beta", queue, count)?);
    multiply(queue, alpha, a.broadcast("a", count)?, b.broadcast("b", count)?, beta, c.operand())
}

/// Enqueues a product whose arguments are checked, unless it would change nothing.
pub(super) fn multiply<T: Scalar>(
    queue: &Queue,
    alpha: Value,
    a: MatRef<T>,
    b: MatRef<T>,
    beta: Value,
    c: Operand,
) -> Result<()> {
    if (alpha.is(0.0) || a.cols() == 0) && beta.is(1.0) {
        return Ok(());
    }
    let op = Gemm { alpha, a: a.operand(), b: b.operand(), beta, c };
    match split_k::depth(queue, &op) {
        Some(depth) => split_k::multiply::<T>(queue, op, depth),
        None => queue.launch(op),
    }
}

/// `C = β C`, which is zero if `β` is, whatever `C` held.
pub(super) fn scale<T: Scalar>(queue: &Queue, beta: Value, c: MatMut<T>) -> Result<()> {
    let (a, b) = (c.rb().split_cols(0)?.0, c.rb().split_rows(0)?.0);
    multiply(queue, Value::ZERO, a, b, beta, c.operand())
}
