//! Copying, converting and filling.

use crate::error::require;
use crate::op::{Convert, CopyMatrix, Fill, Operand};
use crate::view::{Exclusive, Structure, Triangle};
use crate::{MatMut, MatRef, Queue, Result, Scalar, Structured};

/// `to = from`, both `m × n`. A triangle or a band is expanded to the matrix that it stands for.
#[doc(alias("lacpy", "omatcopy", "scopy", "dcopy", "ccopy", "zcopy"))]
pub fn copy<'a, T: Scalar>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: MatMut<T>,
) -> Result<()> {
    span!("copy", queue, T::PRECISION);
    let from = source(queue, from.into(), &to)?;
    queue.launch(CopyMatrix { from, to: to.operand() })
}

/// [`copy`] of just the elements that a triangle stores, which leaves out a unit diagonal.
#[doc(alias("trttp", "tpttr"))]
pub fn copy_triangle<'a, T: Scalar, S>(
    queue: &Queue,
    from: impl Into<Structured<'a, T>>,
    to: Triangle<T, Exclusive, S>,
) -> Result<()> {
    span!("copy_triangle", queue, T::PRECISION);
    let from = source(queue, from.into(), &to.view)?;
    queue.launch(CopyMatrix { from, to: to.operand() })
}

fn source<S: Scalar, T: Scalar>(
    queue: &Queue,
    from: Structured<S>,
    to: &MatMut<T>,
) -> Result<Operand> {
    from.check("from", queue)?;
    to.check_size("to", queue, from.view.rows(), from.view.cols())?;
    Ok(from.broadcast("from", to.count())?.operand())
}

/// `to = from` in another precision, rounded once to the nearest value. What is too large becomes an
/// infinity. To drop imaginary parts, pass the [`real_part`](crate::view::View::real_part).
#[doc(alias("lag2", "dlag2s", "slag2d", "zlag2c", "clag2z", "lacp2", "cast"))]
pub fn convert<S: Scalar, T: Scalar>(queue: &Queue, from: MatRef<S>, to: MatMut<T>) -> Result<()> {
    span!("convert", queue, T::PRECISION);
    let (wide, narrow) = (S::PRECISION, T::PRECISION);
    let keeps_parts = narrow.is_complex() || !wide.is_complex();
    require!(keeps_parts, "to", "{narrow} cannot hold the imaginary parts of {wide}");
    convert_stored(queue, source(queue, from.into(), &to)?, to.operand())
}

/// `to = from` on the stored part of `to`, in whatever precisions they have.
pub(super) fn convert_stored(queue: &Queue, from: Operand, to: Operand) -> Result<()> {
    let structure = match to.structure {
        Structure::Symmetric(uplo) | Structure::Hermitian(uplo) => Structure::Triangular(uplo),
        other => other,
    };
    let [from, to] = [from, to].map(|operand| Operand { structure, ..operand });
    match from.precision() == to.precision() {
        true => queue.launch(CopyMatrix { from, to }),
        false => queue.launch(Convert { from, to, remainder: false }),
    }
}

/// Sets every element of `to` to `value`.
#[doc(alias = "laset")]
pub fn fill<T: Scalar>(queue: &Queue, value: T, to: MatMut<T>) -> Result<()> {
    span!("fill", queue, T::PRECISION);
    to.check("to", queue)?;
    queue.launch(Fill::new(value.to_c64(), to.operand()))
}

/// [`fill`] of just the elements that a triangle stores, which leaves out a unit diagonal.
pub fn fill_triangle<T: Scalar, S>(
    queue: &Queue,
    value: T,
    to: Triangle<T, Exclusive, S>,
) -> Result<()> {
    span!("fill_triangle", queue, T::PRECISION);
    to.view.check("to", queue)?;
    queue.launch(Fill::new(value.to_c64(), to.operand()))
}
