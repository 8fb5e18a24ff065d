//! Sums of scaled matrices.

use crate::op::{Geam, Value};
use crate::{Coefficient, MatMut, MatRef, Queue, Result, Scalar};

/// `Y = α X + Y`, both `m × n`. If `α` is zero, neither is touched.
#[doc(alias("saxpy", "daxpy", "caxpy", "zaxpy"))]
pub fn axpy<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    y: MatMut<T>,
) -> Result<()> {
    span!("axpy", queue, T::PRECISION);
    axpby(queue, alpha, x, T::Acc::ONE, y)
}

/// `Y = α X + β Y`, both `m × n`. A matrix whose factor is zero is not read.
pub fn axpby<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    y: MatMut<T>,
) -> Result<()> {
    span!("axpby", queue, T::PRECISION);
    let size = [x.rows(), x.cols(), y.count()];
    let (a, c) = (x.input("x", queue, size)?, y.output("y", queue, size)?);
    let [alpha, beta] = Value::pair(queue, alpha.into(), beta.into(), y.count())?;
    if alpha.is(0.0) && beta.is(1.0) {
        return Ok(());
    }
    queue.launch(Geam { alpha, a, beta, b: None, c })
}

/// `C = α A + β B`, all `m × n`. A matrix whose factor is zero is not read. [`axpby`] works in place.
#[doc(alias("sgeam", "dgeam", "cgeam", "zgeam", "omatadd"))]
pub fn geam<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    b: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("geam", queue, T::PRECISION);
    let size = [a.rows(), a.cols(), c.count()];
    let (a, b) = (a.input("a", queue, size)?, b.input("b", queue, size)?);
    let [alpha, beta] = Value::pair(queue, alpha.into(), beta.into(), c.count())?;
    queue.launch(Geam { alpha, a, beta, b: Some(b), c: c.output("c", queue, size)? })
}
