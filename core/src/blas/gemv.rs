//! Products of a matrix and a vector.

use super::copy;
use crate::op::{Gemv, Value};
use crate::view::{Shared, Triangle};
use crate::{Coefficient, MatMut, MatRef, Matrix, Queue, Result, Scalar, Structured};

/// `y = α A x + β y`, where `A` is `m × n`, of any structure and storage.
///
/// If `α` is zero, `A` and `x` are not read. If `β` is zero, `y` is not read, and may hold NaN. If `n`
/// is 0, `y` is left as it is, unlike in [`gemm`](super::gemm()).
#[doc(alias("sgemv", "dgemv", "cgemv", "zgemv", "gbmv"))]
pub fn gemv<'a, 'b, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: impl Into<Structured<'b, T>>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    span!("gemv", queue, T::PRECISION);
    let (a, count) = (a.into(), y.count());
    a.check("a", queue)?;
    let x = x.input("x", queue, [a.view.cols(), 1, count])?;
    y.check_size("y", queue, a.view.rows(), 1)?;
    let a = a.broadcast("a", count)?.operand();
    let [alpha, beta] = Value::pair(queue, alpha.into(), beta.into(), count)?;
    if a.cols() == 0 || alpha.is(0.0) && beta.is(1.0) {
        return Ok(());
    }
    queue.launch(Gemv { alpha, a, x, beta, y: y.operand() })
}

/// [`gemv`] with the symmetric matrix of a triangle, which may be a band or packed.
#[doc(alias("ssymv", "dsymv", "sbmv", "spmv"))]
pub fn symv<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: Triangle<T, Shared, S>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    span!("symv", queue, T::PRECISION);
    gemv(queue, alpha, a.with_diagonal("a")?.symmetric(), x, beta, y)
}

/// [`gemv`] with the Hermitian matrix of a triangle, which may be a band or packed.
#[doc(alias("chemv", "zhemv", "hbmv", "hpmv"))]
pub fn hemv<'a, T: Scalar, S>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: Triangle<T, Shared, S>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    span!("hemv", queue, T::PRECISION);
    gemv(queue, alpha, a.with_diagonal("a")?.hermitian(), x, beta, y)
}

/// `x = A x`, where `A` is square and triangular, and may be a band or packed.
///
/// It takes scratch for a copy of `x`. [`gemv`] takes a triangle too, and writes another vector.
#[doc(alias("strmv", "dtrmv", "ctrmv", "ztrmv", "tbmv", "tpmv"))]
pub fn trmv<T: Scalar, S>(queue: &Queue, a: Triangle<T, Shared, S>, x: MatMut<T>) -> Result<()> {
    span!("trmv", queue, T::PRECISION);
    x.check_size("x", queue, a.view.check_square("a", queue)?, 1)?;
    let a = Structured::from(a).broadcast("a", x.count())?;
    let mut old = Matrix::scratch_like(queue, x.rb())?;
    copy(queue, x.rb(), old.view_mut())?;
    gemv(queue, T::Acc::ONE, a, old.view(), T::Acc::ZERO, x)
}
