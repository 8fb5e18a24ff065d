//! Sums of scaled matrices, and products with a diagonal matrix.

use crate::backend::{Output, Value};
use crate::base::Result;
use crate::routines::elementwise::op::{Geam, Multiplier, Scale};
use crate::routines::options::Side;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, Queue};

/// `C = α A + β B`.
pub(crate) fn geam(
    queue: &Queue,
    alpha: AnyCoefficient,
    a: AnyRef,
    beta: AnyCoefficient,
    b: AnyRef,
    mut c: AnyMut,
) -> Result<()> {
    span!("geam", queue, c.precision());
    let (m, n, count) = (a.rows(), a.cols(), c.count());
    let a = a.check_input("a", queue, m, n, count)?.operand();
    let b = b.check_input("b", queue, m, n, count)?.operand();
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    c.check_size("c", queue, m, n)?;
    queue.launch(Geam { alpha, a, beta, b: Some(b), c: c.output() })
}

/// `C = α C` for a checked `α`. Nothing is launched if the host knows `α` to be one.
pub(crate) fn scale_output(queue: &Queue, alpha: Value, c: Output) -> Result<()> {
    if alpha.is(1.0) {
        return Ok(());
    }
    queue.launch(Scale { by: Multiplier::Scalar(alpha), a: None, c })
}

/// `C = diag(x) A` or `C = A diag(x)`.
pub(crate) fn dgmm(queue: &Queue, side: Side, a: AnyRef, x: AnyRef, mut c: AnyMut) -> Result<()> {
    span!("dgmm", queue, c.precision());
    let a = a.check_input("a", queue, a.rows(), a.cols(), c.count())?;
    let by = diagonal_multiplier(queue, side, x, a)?;
    c.check_size("c", queue, a.rows(), a.cols())?;
    queue.launch(Scale { by, a: Some(a.operand()), c: c.output() })
}

/// `C = diag(x) C` or `C = C diag(x)`.
pub(crate) fn dgmm_in_place(queue: &Queue, side: Side, x: AnyRef, mut c: AnyMut) -> Result<()> {
    span!("dgmm_in_place", queue, c.precision());
    c.check("c", queue)?;
    let by = diagonal_multiplier(queue, side, x, c.rb())?;
    queue.launch(Scale { by, a: None, c: c.output() })
}

/// Checks `x`, and repeats it along each row of `a` for the left side, or down each column for the
/// right.
fn diagonal_multiplier(queue: &Queue, side: Side, x: AnyRef, a: AnyRef) -> Result<Multiplier> {
    let (len, repeats) =
        if side == Side::Left { (a.rows(), a.cols()) } else { (a.cols(), a.rows()) };
    let mut rows = x.check_input("x", queue, len, 1, a.count())?.transpose().operand();
    rows.layout = rows.layout.with_rows(repeats, 0);
    Ok(Multiplier::Elements(if side == Side::Left { rows.transpose() } else { rows }))
}
