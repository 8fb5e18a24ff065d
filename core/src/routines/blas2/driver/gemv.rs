//! Products of a matrix and a vector.

use crate::base::Result;
use crate::routines::blas2::op::Gemv;
use crate::routines::elementwise::driver::copy;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, AnyStructured, AnyTriRef, ONE, Queue, ZERO};

/// `y = α A x + β y`, for `A` of any structure and storage.
pub(crate) fn gemv(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyStructured,
    x: AnyRef,
    beta: AnyCoefficient,
    mut y: AnyMut,
) -> Result<()> {
    span!("gemv", queue, y.precision());
    let count = y.count();
    a.check("a", queue)?;
    let x = x.check_input("x", queue, a.view.cols(), 1, count)?.operand();
    y.check_size("y", queue, a.view.rows(), 1)?;
    let a = a.broadcast("a", count)?.operand();
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    if a.cols() == 0 || alpha.is(0.0) && beta.is(1.0) {
        return Ok(());
    }
    queue.launch(Gemv { alpha, a, x, beta, y: y.output() })
}

/// [`gemv`] with the symmetric matrix of a triangle.
pub(crate) fn symv(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyTriRef,
    x: AnyRef,
    beta: AnyCoefficient,
    y: AnyMut,
) -> Result<()> {
    span!("symv", queue, y.precision());
    gemv(queue, alpha, a.with_diagonal("a")?.symmetric(), x, beta, y)
}

/// [`gemv`] with the Hermitian matrix of a triangle.
pub(crate) fn hemv(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyTriRef,
    x: AnyRef,
    beta: AnyCoefficient,
    y: AnyMut,
) -> Result<()> {
    span!("hemv", queue, y.precision());
    gemv(queue, alpha, a.with_diagonal("a")?.hermitian(), x, beta, y)
}

/// `x = A x` for a triangular `A`, from a copy of `x`.
pub(crate) fn trmv(queue: &Queue, a: AnyTriRef, x: AnyMut) -> Result<()> {
    span!("trmv", queue, x.precision());
    x.check_size("x", queue, a.view.check_square("a", queue)?, 1)?;
    let a = a.broadcast("a", x.count())?;
    let mut old = queue.scratch_like(x.rb())?;
    copy(queue, x.rb(), old.view_mut())?;
    gemv(queue, ONE, a.into(), old.view(), ZERO, x)
}
