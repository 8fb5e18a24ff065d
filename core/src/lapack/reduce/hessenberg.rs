//! The Hessenberg form of a square matrix.

use std::ops::Range;

use super::{below, form_shifted, multiply_shifted, product};
use crate::blas::{Side, copy, fill, gemm, gemv};
use crate::error::require;
use crate::lapack::Transpose;
use crate::lapack::qr::{Block, Panel, from, set_to_identity};
use crate::lapack::range::RangeScale;
use crate::lapack::sizes::{block_of, padded};
use crate::op::Operand;
use crate::view::View;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar};

/// Reduces a square matrix to upper Hessenberg form: `A = Q H Qᴴ`.
///
/// It works on the `active` rows and columns, which are `0..n` unless the matrix is known to be triangular
/// outside them. `H` takes its place, and the vectors of the reflectors the rest. `tau` has `n − 1` factors,
/// which are zero for the columns that need no reflector.
#[doc(alias("sgehrd", "dgehrd", "cgehrd", "zgehrd"))]
pub fn gehrd<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    active: Range<usize>,
    mut tau: MatMut<T>,
) -> Result<()> {
    span!("gehrd", queue, T::PRECISION);
    let (n, count) = (check(queue, &a, &active)?, a.count());
    tau.output("tau", queue, [n.saturating_sub(1), 1, count])?;
    fill(queue, T::ZERO, tau.rb_mut())?;
    let (block, end) = (block_of::<T>(queue, "gehrd", a.factor_shape()), active.end);
    if active.len() < 2 || count == 0 {
        return Ok(());
    }
    // The reflectors mix the active block, the rows above it and the columns to its right, each only within itself.
    let inner = a.rb_mut().block(active.clone(), active.clone())?.operand();
    let above = a.rb_mut().block(0..active.start, active.clone())?.operand();
    let beside = a.rb_mut().block(active.clone(), end..n)?.operand();
    let scale = |part: &Operand| RangeScale::<T::Real>::whole(queue, part.clone());
    let (of_inner, of_above, of_beside) = (scale(&inner)?, scale(&above)?, scale(&beside)?);
    for first in (active.start..end - 1).step_by(block) {
        let (width, rows) = (block.min(end - 1 - first), end - 1 - first);
        let room = |rows| Matrix::<T>::scratch(queue, padded(rows), width, count);
        let (mut v, mut t, mut y) = (room(rows)?, room(width)?, room(end)?);
        let (mut v, mut t) =
            (v.view_mut().leading(rows, width), t.view_mut().leading(width, width));
        let mut y = y.view_mut().leading(end, width);
        let (mut y1, mut y2) = y.rb_mut().split_rows(first + 1)?;
        let (a1, a2) = a.rb_mut().block(0..end, first..end)?.split_rows(first + 1)?;
        let tau = tau.rb_mut().block(first..first + width, 0..1)?;
        reduce_panel(queue, a2, tau, [v.rb_mut(), t.rb_mut(), y2.rb_mut()])?;

        // A Q = A − Y Vᴴ, where Y = A V T. The panel has had that, but for the rows above it.
        let (mut vt, a1) = (Matrix::scratch_like(queue, v.rb())?, a1.split_cols(1)?.1);
        gemm(queue, T::ONE, v.rb(), t.rb(), T::ZERO, vt.view_mut())?;
        gemm(queue, T::ONE, a1.rb(), vt.view(), T::ZERO, y1.rb_mut())?;
        gemm(queue, -T::ONE, y1.rb(), v.rb().adjoint(), T::ONE, a1)?;
        let mut trailing = a.rb_mut().block(first + 1..end, first + width..n)?;
        let v2 = v.rb().split_rows(width - 1)?.1;
        gemm(
            queue,
            -T::ONE,
            y2.rb(),
            v2.adjoint(),
            T::ONE,
            trailing.rb_mut().leading(rows, v2.rows()),
        )?;
        Block::new(v.rb(), t.rb())?.apply(queue, true, trailing)?;
    }
    let mut h = a.block(active.clone(), active)?;
    of_inner.undo(queue, h.rb_mut().upper().operand())?;
    of_inner.undo(queue, below(h, 1)?.diagonal().operand())?;
    of_above.undo(queue, above)?;
    of_beside.undo(queue, beside)
}

/// Reduces the first columns of `a`, which starts a row under the diagonal, and makes their `V`, `T` and `Y`.
fn reduce_panel<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut tau: MatMut<T>,
    [mut v, mut t, mut y]: [MatMut<T>; 3],
) -> Result<()> {
    fill(queue, T::ZERO, v.rb_mut())?;
    fill(queue, T::ZERO, t.rb_mut())?;
    let (rows, mut panel) = (a.rows(), Panel::new(queue, 1, a.count())?);
    for j in 0..tau.rows() {
        let (mut column, right) = from(a.rb_mut(), 0, j)?.split_cols(1)?;
        let ((v1, own), (y1, new_y)) = (v.rb_mut().split_cols(j)?, y.rb_mut().split_cols(j)?);
        let (t11, t12, _, t22) = t.rb_mut().leading(j + 1, j + 1).split_at(j, j)?;
        if j > 0 {
            let row = v1.rb().block(j - 1..j, 0..j)?;
            gemv(queue, -T::ONE, y1.rb(), row.adjoint(), T::ONE, column.rb_mut())?;
            Block::new(v1.rb(), t11.rb())?.apply(queue, true, column.rb_mut())?;
        }
        let (mut tail, mut own) = (column.split_rows(j)?.1, own.block(j..rows, 0..1)?);
        panel.factor(queue, tail.rb_mut(), tau.rb_mut().block(j..j + 1, 0..1)?, true)?;
        copy(queue, tail.rb(), own.rb_mut())?;
        panel.restore(queue, tail)?;

        // With x = τ V1ᴴ v, the new columns are τ A v − Y1 x, and −T11 x over τ.
        let (mut x, mut new_y) =
            (Matrix::scratch(queue, j, 1, v1.count())?, new_y.split_cols(1)?.0);
        gemv(
            queue,
            panel.t(),
            v1.rb().split_rows(j)?.1.adjoint(),
            own.rb(),
            T::ZERO,
            x.view_mut(),
        )?;
        gemv(queue, panel.t(), right.rb(), own.rb(), T::ZERO, new_y.rb_mut())?;
        product(queue, -T::ONE, [y1.rb(), x.view()], T::ONE, new_y)?;
        product(queue, -T::ONE, [t11.rb(), x.view()], T::ZERO, t12)?;
        copy(queue, panel.t(), t22)?;
    }
    Ok(())
}

/// Overwrites a matrix with the `Q` that [`gehrd`] left in it, for the same `active` rows.
#[doc(alias("sorghr", "dorghr", "cunghr", "zunghr", "unghr"))]
pub fn orghr<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    active: Range<usize>,
    tau: MatRef<T>,
) -> Result<()> {
    span!("orghr", queue, T::PRECISION);
    let n = check(queue, &a, &active)?;
    let tau = own_factors(queue, tau, [n, a.count()], &active)?;
    set_to_identity(queue, a.rb_mut(), 0..active.start)?;
    set_to_identity(queue, a.rb_mut(), active.end..n)?;
    for rows in [0..active.start, active.end..n] {
        fill(queue, T::ZERO, a.rb_mut().block(rows, active.clone())?)?;
    }
    form_shifted(queue, a.block(active.clone(), active)?, tau)
}

/// Multiplies `C` from a side by the `Q` of [`gehrd`], or by its transpose or adjoint.
#[doc(alias("sormhr", "dormhr", "cunmhr", "zunmhr", "unmhr"))]
pub fn ormhr<T: Field>(
    queue: &Queue,
    side: Side,
    transpose: Transpose,
    a: MatRef<T>,
    active: Range<usize>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("ormhr", queue, T::PRECISION);
    let n = check(queue, &a, &active)?;
    let tau = own_factors(queue, tau, [n, c.count()], &active)?;
    let a = a.broadcast("a", c.count())?.block(active.clone(), active.clone())?;
    let c = side.on_the_left("c", queue, n, c)?;
    let cols = c.cols();
    let c = c.block(active, 0..cols)?;
    let c = if side == Side::Left { c } else { c.transpose() };
    multiply_shifted(queue, (side, transpose), a, tau, c)
}

/// Checks a matrix and its active rows, and returns its order.
fn check<T: Scalar, A>(queue: &Queue, a: &View<T, A>, active: &Range<usize>) -> Result<usize> {
    let n = a.check_square("a", queue)?;
    require!(
        active.start <= active.end && active.end <= n,
        "active",
        "{active:?} is not within 0..{n}"
    );
    Ok(n)
}

/// Checks `tau`, and gives the factors of the active columns.
fn own_factors<'a, T: Field>(
    queue: &Queue,
    tau: MatRef<'a, T>,
    [n, count]: [usize; 2],
    active: &Range<usize>,
) -> Result<MatRef<'a, T>> {
    tau.input("tau", queue, [n.saturating_sub(1), 1, count])?;
    tau.block(if active.is_empty() { 0..0 } else { active.start..active.end - 1 }, 0..1)
}
