//! What the reductions to tridiagonal, bidiagonal and Hessenberg form share. Their reflectors are
//! shifted: each starts one row under the diagonal, so `Q` leaves the first row alone.

use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::routines::elementwise::driver::{copy, set_to_identity, set_to_zero};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{orgqr, ormqr};
use crate::routines::recursion::panel_width;
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, AnyView, Queue};

driver_parameters! {
    /// How a reduction in one stage splits a matrix.
    pub(crate) struct OneStageParameters {
        /// The columns whose updates of the trailing matrix are made together.
        block: usize = usize::MAX, tuned &[8, 16, 24, 32, 48, 64, 96, 128];
    }
}

/// The width of the panels in which a driver reduces `a` in one stage.
pub(super) fn one_stage_block(
    queue: &Queue,
    driver: &Driver<OneStageParameters>,
    a: AnyRef,
) -> usize {
    panel_width(queue.parameters(driver, a.precision(), a.factor_shape()).block, a.rows())
}

/// The square whose diagonal is subdiagonal `shift` of `a`. It holds reflectors that are shifted so
/// far, as geqrf would.
pub(super) fn shifted_square<A>(a: AnyView<A>, shift: usize) -> Result<AnyView<A>> {
    let (rows, shift) = (a.rows(), shift.min(a.rows()));
    a.block(shift..rows, 0..rows - shift)
}

/// [`ormqr`] for the shifted reflectors in `a`, which leave the first row of `C` alone, or from the
/// right its first column.
pub(super) fn multiply_shifted(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: AnyRef,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    let c = side.on_the_left("c", queue, a.rows(), c)?.below(a.rows().min(1))?;
    let c = if side == Side::Left { c } else { c.transpose() };
    ormqr(queue, side, transpose, shifted_square(a, 1)?, tau, c)
}

/// Overwrites a square matrix with the product of the shifted reflectors that it holds.
pub(super) fn form_shifted(queue: &Queue, mut a: AnyMut, tau: AnyRef) -> Result<()> {
    /// The columns that are moved at a time.
    const STRIP: usize = 256;
    let n = a.rows();
    tau.check_input("tau", queue, n.saturating_sub(1), 1, a.count())?;
    if a.is_empty() {
        return Ok(());
    }
    // The vectors move one column to the right, where orgqr expects them.
    for first in (0..n - 1).step_by(STRIP).rev() {
        let (rows, end) = (first + 1..n, (n - 1).min(first + STRIP));
        let strip = a.rb().block(rows.clone(), first..end)?;
        let mut moved = queue.scratch_like(strip)?;
        copy(queue, strip.lower().unit(), moved.view_mut())?;
        copy(queue, moved.view(), a.rb_mut().block(rows, first + 1..end + 1)?)?;
    }
    set_to_zero(queue, a.rb_mut().top(1)?)?;
    set_to_identity(queue, a.rb_mut(), 0..1)?;
    orgqr(queue, a.trailing(1, 1)?, tau)
}

/// Undoes a scaling on the diagonal of a square, and on the diagonal under it.
pub(super) fn unscale_diagonals(queue: &Queue, scale: &RangeScale, mut a: AnyMut) -> Result<()> {
    scale.undo(queue, a.rb_mut().diagonal().output())?;
    scale.undo(queue, shifted_square(a, 1)?.diagonal().output())
}

/// Copies the real parts of the diagonal of a square to `d`, and those of the diagonal under it to
/// `e`.
pub(super) fn read_diagonals(queue: &Queue, a: AnyRef, d: AnyMut, e: AnyMut) -> Result<()> {
    copy(queue, a.diagonal().real_part(), d)?;
    copy(queue, shifted_square(a, 1)?.diagonal().real_part(), e)
}
