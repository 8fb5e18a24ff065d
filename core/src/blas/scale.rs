//! Scaling by a number or a diagonal matrix.

use super::Side;
use crate::op::{Multiplier, Operand, Scale, Value};
use crate::{Coefficient, MatMut, MatRef, Queue, Result, Scalar};

/// `X = α X`. Zero multiplies like any number, so it leaves NaN where it finds NaN or an infinity.
#[doc(alias("sscal", "dscal", "cscal", "zscal"))]
pub fn scal<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    x: MatMut<T>,
) -> Result<()> {
    span!("scal", queue, T::PRECISION);
    x.check("x", queue)?;
    scale(queue, alpha.into().value("alpha", queue, x.count())?, x.operand())
}

/// [`scal`] with a real `α`.
#[doc(alias("csscal", "zdscal"))]
pub fn scal_real<'a, T: Scalar>(
    queue: &Queue,
    alpha: impl Into<Coefficient<'a, T::Real>>,
    x: MatMut<T>,
) -> Result<()> {
    span!("scal_real", queue, T::PRECISION);
    x.check("x", queue)?;
    scale(queue, alpha.into().value("alpha", queue, x.count())?, x.operand())
}

pub(super) fn scale(queue: &Queue, alpha: Value, c: Operand) -> Result<()> {
    if alpha.is(1.0) {
        return Ok(());
    }
    queue.launch(Scale { by: Multiplier::Scalar(alpha), a: None, c })
}

/// `C = diag(x) A` or `C = A diag(x)`, where `A` and `C` are `m × n`.
#[doc(alias("sdgmm", "ddgmm", "cdgmm", "zdgmm"))]
pub fn dgmm<T: Scalar>(
    queue: &Queue,
    side: Side,
    a: MatRef<T>,
    x: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("dgmm", queue, T::PRECISION);
    let size = [a.rows(), a.cols(), c.count()];
    let (a, by) = (a.input("a", queue, size)?, diagonal(queue, side, x, size)?);
    queue.launch(Scale { by, a: Some(a), c: c.output("c", queue, size)? })
}

/// `C = diag(x) C` or `C = C diag(x)`.
#[doc(alias("lascl2", "lascl_diag"))]
pub fn dgmm_in_place<T: Scalar>(
    queue: &Queue,
    side: Side,
    x: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("dgmm_in_place", queue, T::PRECISION);
    c.check("c", queue)?;
    let by = diagonal(queue, side, x, [c.rows(), c.cols(), c.count()])?;
    queue.launch(Scale { by, a: None, c: c.operand() })
}

/// `x` repeated along each row, or down each column, of an `m × n` matrix.
fn diagonal<T: Scalar>(
    queue: &Queue,
    side: Side,
    x: MatRef<T>,
    [m, n, count]: [usize; 3],
) -> Result<Multiplier> {
    let (len, repeats) = if side == Side::Left { (m, n) } else { (n, m) };
    let mut rows = x.input("x", queue, [len, 1, count])?.transpose();
    rows.layout = rows.layout.with_rows(repeats, 0);
    Ok(Multiplier::Elements(if side == Side::Left { rows.transpose() } else { rows }))
}
