//! The Hessenberg form of a square matrix.

use std::ops::Range;

use super::shared::{
    OneStageParameters, form_shifted, multiply_shifted, one_stage_block, shifted_square,
};
use crate::backend::tuning::Driver;
use crate::base::Result;
use crate::routines::blas2::driver::gemv;
use crate::routines::blas3::driver::{gemm, gemm_or_gemv};
use crate::routines::elementwise::driver::{copy, set_to_identity, set_to_zero};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{BlockReflector, Panel, PanelUse};
use crate::routines::reduction::op::Lahr2;
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, ONE, Queue, ZERO};

pub(crate) const GEHRD: Driver<OneStageParameters> = Driver::new("gehrd");

/// Reduces the `active` rows and columns of a matrix as `A = Q H Qᴴ`, where `H` is upper
/// Hessenberg.
pub(crate) fn gehrd(
    queue: &Queue,
    mut a: AnyMut,
    active: Range<usize>,
    mut tau: AnyMut,
) -> Result<()> {
    span!("gehrd", queue, a.precision());
    let (n, count) = (check_active(queue, a.rb(), &active)?, a.count());
    tau.check_output("tau", queue, n.saturating_sub(1), 1, count)?;
    set_to_zero(queue, tau.rb_mut())?;
    let (block, end) = (one_stage_block(queue, &GEHRD, a.rb()), active.end);
    if active.len() < 2 || count == 0 {
        return Ok(());
    }
    // The reflectors mix the active block, the rows above it and the columns to its right, each
    // only within itself.
    let inner = a.rb_mut().block(active.clone(), active.clone())?.output();
    let above = a.rb_mut().block(0..active.start, active.clone())?.output();
    let beside = a.rb_mut().block(active.clone(), end..n)?.output();
    let of_inner = RangeScale::whole(queue, inner)?;
    let of_above = RangeScale::whole(queue, above.clone())?;
    let of_beside = RangeScale::whole(queue, beside.clone())?;
    for first in (active.start..end - 1).step_by(block) {
        let (width, rows) = (block.min(end - 1 - first), end - 1 - first);
        let scratch = |rows| queue.padded_scratch(a.precision(), rows, width, count);
        let (mut v, mut t, mut y) = (scratch(rows)?, scratch(width)?, scratch(end)?);
        let (mut y1, mut y2) = y.view_mut().split_rows(first + 1)?;
        let (a1, a2) = a.rb_mut().block(0..end, first..end)?.split_rows(first + 1)?;
        let tau = tau.rb_mut().block(first..first + width, 0..1)?;
        reduce_panel(queue, a2, tau, v.view_mut(), t.view_mut(), y2.rb_mut())?;
        let (v, t) = (v.view(), t.view());

        // A Q = A − Y Vᴴ, where Y = A V T. The panel has had that, but for the rows above it.
        let (mut vt, a1) = (queue.scratch_like(v)?, a1.trailing(0, 1)?);
        gemm(queue, ONE, v, t, ZERO, vt.view_mut())?;
        gemm(queue, ONE, a1.rb(), vt.view(), ZERO, y1.rb_mut())?;
        gemm(queue, -ONE, y1.rb(), v.adjoint(), ONE, a1)?;
        let mut trailing = a.rb_mut().block(first + 1..end, first + width..n)?;
        let v2 = v.below(width - 1)?;
        gemm(queue, -ONE, y2.rb(), v2.adjoint(), ONE, trailing.rb_mut().leading(rows, v2.rows()))?;
        // A = Qᴴ A
        BlockReflector::new(v, t)?.adjoint().apply(queue, trailing)?;
    }
    let mut h = a.block(active.clone(), active)?;
    of_inner.undo(queue, h.rb_mut().upper().output())?;
    of_inner.undo(queue, shifted_square(h, 1)?.diagonal().output())?;
    of_above.undo(queue, above)?;
    of_beside.undo(queue, beside)
}

/// Reduces the first columns of `a`, which starts a row under the diagonal, and makes their `V`,
/// `T` and `Y`, as LAPACK's `lahr2` does.
fn reduce_panel(
    queue: &Queue,
    mut a: AnyMut,
    mut tau: AnyMut,
    mut v: AnyMut,
    mut t: AnyMut,
    mut y: AnyMut,
) -> Result<()> {
    let op =
        Lahr2 { a: a.output(), tau: tau.output(), v: v.output(), t: t.output(), y: y.output() };
    if queue.offer(op)? {
        return Ok(());
    }
    set_to_zero(queue, v.rb_mut())?;
    set_to_zero(queue, t.rb_mut())?;
    let (rows, precision, count) = (a.rows(), a.precision(), a.count());
    let mut one_column = Panel::new(queue, precision, 1, count)?;
    for j in 0..tau.rows() {
        let (mut column, right) = a.rb_mut().trailing(0, j)?.split_cols(1)?;
        let (v1, later_v) = v.rb_mut().split_cols(j)?;
        let (y1, later_y) = y.rb_mut().split_cols(j)?;
        let (t11, t12, _, t22) = t.rb_mut().leading(j + 1, j + 1).split_at(j, j)?;
        if j > 0 {
            // The column takes the reflectors so far, from the right and from the left.
            let row = v1.rb().block(j - 1..j, 0..j)?;
            gemv(queue, -ONE, y1.rb().into(), row.adjoint(), ONE, column.rb_mut())?;
            BlockReflector::new(v1.rb(), t11.rb())?.adjoint().apply(queue, column.rb_mut())?;
        }
        let (mut tail, mut new_v) = (column.below(j)?, later_v.block(j..rows, 0..1)?);
        one_column.factor(
            queue,
            tail.rb_mut(),
            tau.rb_mut().block(j..j + 1, 0..1)?,
            PanelUse::Applied,
        )?;
        copy(queue, tail.rb(), new_v.rb_mut())?;
        one_column.restore_r(queue, tail)?;

        // With x = τ V1ᴴ v, the new column of Y is τ A v − Y1 x, and that of T is −T11 x over τ.
        let (mut x, mut new_y) = (queue.scratch(precision, j, 1, count)?, later_y.left(1)?);
        let new_tau = one_column.t();
        gemv(
            queue,
            new_tau.into(),
            v1.rb().below(j)?.adjoint().into(),
            new_v.rb(),
            ZERO,
            x.view_mut(),
        )?;
        gemv(queue, new_tau.into(), right.rb().into(), new_v.rb(), ZERO, new_y.rb_mut())?;
        gemm_or_gemv(queue, -ONE, y1.rb(), x.view(), ONE, new_y)?;
        gemm_or_gemv(queue, -ONE, t11.rb(), x.view(), ZERO, t12)?;
        copy(queue, new_tau, t22)?;
    }
    Ok(())
}

/// Overwrites a matrix with the `Q` that [`gehrd`] left in it.
pub(crate) fn orghr(queue: &Queue, mut a: AnyMut, active: Range<usize>, tau: AnyRef) -> Result<()> {
    span!("orghr", queue, a.precision());
    let n = check_active(queue, a.rb(), &active)?;
    let tau = check_active_tau(queue, tau, n, a.count(), &active)?;
    set_to_identity(queue, a.rb_mut(), 0..active.start)?;
    set_to_identity(queue, a.rb_mut(), active.end..n)?;
    for rows in [0..active.start, active.end..n] {
        set_to_zero(queue, a.rb_mut().block(rows, active.clone())?)?;
    }
    form_shifted(queue, a.block(active.clone(), active)?, tau)
}

/// Multiplies `C` from a side by the `Q` of [`gehrd`], or by its transpose or adjoint.
pub(crate) fn ormhr(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: AnyRef,
    active: Range<usize>,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    span!("ormhr", queue, c.precision());
    let n = check_active(queue, a, &active)?;
    let tau = check_active_tau(queue, tau, n, c.count(), &active)?;
    let a = a.broadcast("a", c.count())?.block(active.clone(), active.clone())?;
    let c = side.on_the_left("c", queue, n, c)?;
    let cols = c.cols();
    let c = c.block(active, 0..cols)?;
    let c = if side == Side::Left { c } else { c.transpose() };
    multiply_shifted(queue, side, transpose, a, tau, c)
}

/// Checks the arguments `a` and `active`, and returns the order of the matrix.
fn check_active(queue: &Queue, a: AnyRef, active: &Range<usize>) -> Result<usize> {
    let n = a.check_square("a", queue)?;
    require!(
        active.start <= active.end && active.end <= n,
        "active",
        "{active:?} is not within 0..{n}"
    );
    Ok(n)
}

/// Checks the argument `tau` for `count` matrices of order `n`, and gives the factors of the active
/// columns.
fn check_active_tau<'a>(
    queue: &Queue,
    tau: AnyRef<'a>,
    n: usize,
    count: usize,
    active: &Range<usize>,
) -> Result<AnyRef<'a>> {
    tau.check_input("tau", queue, n.saturating_sub(1), 1, count)?;
    tau.block(if active.is_empty() { 0..0 } else { active.start..active.end - 1 }, 0..1)
}
