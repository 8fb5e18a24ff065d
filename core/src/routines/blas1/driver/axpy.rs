//! Scaling a matrix, and adding a multiple of one matrix to another.

use crate::base::Result;
use crate::routines::elementwise::driver::scale_output;
use crate::routines::elementwise::op::Geam;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, ONE, Queue};

/// `Y = α X + Y`.
pub(crate) fn axpy(queue: &Queue, alpha: AnyCoefficient, x: AnyRef, y: AnyMut) -> Result<()> {
    span!("axpy", queue, y.precision());
    axpby(queue, alpha, x, ONE, y)
}

/// `Y = α X + β Y`.
pub(crate) fn axpby(
    queue: &Queue,
    alpha: AnyCoefficient,
    x: AnyRef,
    beta: AnyCoefficient,
    mut y: AnyMut,
) -> Result<()> {
    span!("axpby", queue, y.precision());
    let (m, n, count) = (x.rows(), x.cols(), y.count());
    let x = x.check_input("x", queue, m, n, count)?;
    y.check_size("y", queue, m, n)?;
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    if alpha.is(0.0) && beta.is(1.0) {
        return Ok(());
    }
    queue.launch(Geam { alpha, a: x.operand(), beta, b: None, c: y.output() })
}

/// `X = α X`.
pub(crate) fn scal(queue: &Queue, alpha: AnyCoefficient, mut x: AnyMut) -> Result<()> {
    span!("scal", queue, x.precision());
    x.check("x", queue)?;
    scale_output(queue, alpha.value("alpha", queue, x.count())?, x.output())
}

/// `X = α X` with a real `α`.
pub(crate) fn scal_real(queue: &Queue, alpha: AnyCoefficient, mut x: AnyMut) -> Result<()> {
    span!("scal_real", queue, x.precision());
    x.check("x", queue)?;
    scale_output(queue, alpha.value("alpha", queue, x.count())?, x.output())
}

/// Replaces each element with its complex conjugate, as LAPACK's `lacgv` does.
pub(crate) fn conjugate_in_place(queue: &Queue, x: AnyMut) -> Result<()> {
    match x.precision().is_complex() {
        true => scal(queue, (-ONE).real(), x.imag_part()?),
        false => Ok(()),
    }
}
