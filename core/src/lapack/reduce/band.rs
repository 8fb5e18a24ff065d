//! The reduction of a dense matrix to a band, with the updates of several panels made as one.
//!
//! Until then the matrix stands for itself less `L Rᵀ`, or less `L Rᴴ` if it is Hermitian. So a panel
//! reads the matrix once for each side, and never writes it.

use super::product;
use crate::blas::{copy, gemm, hemv, herkx};
use crate::lapack::qr::{Panel, from};
use crate::lapack::sizes::padded;
use crate::op::CopyMatrix;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar, c64};

/// The diagonals that a band has beside its own, and the columns whose updates are made together.
#[derive(Clone, Copy)]
pub(super) struct Widths {
    pub band: usize,
    pub block: usize,
}

impl Widths {
    fn whole_bands(self, columns: usize) -> usize {
        self.block.min(columns).max(1).next_multiple_of(self.band)
    }
}

/// Factors a panel, writes out its `V`, and gives `V T`.
fn factor<T: Field>(
    queue: &Queue,
    columns: MatMut<T>,
    tau: MatMut<T>,
    mut v: MatMut<T>,
) -> Result<Matrix<T>> {
    let (mut own, wider) = columns.split_cols(v.cols())?;
    let mut panel = Panel::new(queue, v.cols(), v.count())?;
    panel.factor(queue, own.rb_mut(), tau, true)?;
    copy(queue, own.rb(), v.rb_mut())?;
    panel.restore(queue, own)?;
    panel.block(v.rb())?.apply(queue, true, wider)?;
    let mut vt = Matrix::scratch(queue, v.rows(), v.cols(), v.count())?;
    product(queue, T::ONE, [v.rb(), panel.t()], T::ZERO, vt.view_mut()).map(|()| vt)
}

/// `Y -= L (R X)`.
fn subtract_delayed<T: Field>(
    queue: &Queue,
    [l, r, x]: [MatRef<T>; 3],
    y: MatMut<T>,
) -> Result<()> {
    let mut inner = Matrix::scratch(queue, r.rows(), x.cols(), y.count())?;
    product(queue, T::ONE, [r, x], T::ZERO, inner.view_mut())?;
    product(queue, -T::ONE, [l, inner.view()], T::ONE, y)
}

/// Makes the upper triangle of a square the adjoint of its lower.
pub(in crate::lapack) fn mirror<T: Field>(queue: &Queue, a: MatMut<T>) -> Result<()> {
    let to = a.rb().upper().unit().operand();
    queue.launch(CopyMatrix { from: a.rb().lower().unit().adjoint().operand(), to })
}

/// `A = Q B Qᴴ` for a Hermitian matrix with a real diagonal. `B` takes the lower band, and the reflectors
/// the rest of that triangle. A band wider than one reads and overwrites the other triangle too.
pub(super) fn hermitian<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut tau: MatMut<T>,
    widths: Widths,
) -> Result<()> {
    let (n, band, reflectors) = (a.rows(), widths.band, tau.rows());
    let block = widths.whole_bands(reflectors);
    let room = || Matrix::<T>::scratch(queue, padded(n), 2 * block, a.count());
    let (mut l, mut r) = (room()?, room()?);
    for start in (0..reflectors).step_by(block) {
        let (mut top, mut used) = (start, 0);
        while top < reflectors.min(start + block) {
            let (first, width) = (top, band.min(reflectors - top));
            top += band;
            let (mut columns, trailing) = from(a.rb_mut(), first, first)?.split_cols(band)?;
            let delayed = [
                l.view().block(first..n, 0..used)?,
                r.view().block(first..top, 0..used)?.adjoint(),
            ];
            product(queue, -T::ONE, delayed, T::ONE, columns.rb_mut())?;

            // L gains [V W], and R gains [W V].
            let [(l_old, l_new), (r_old, r_new)] = [
                l.view_mut().block(top..n, 0..used + 2 * width)?.split_cols(used)?,
                r.view_mut().block(top..n, 0..used + 2 * width)?.split_cols(used)?,
            ];
            let ((mut v, w_again), (mut w, v_again)) =
                (l_new.split_cols(width)?, r_new.split_cols(width)?);
            let tau = tau.rb_mut().block(first..first + width, 0..1)?;
            let vt = factor(queue, columns.split_rows(band)?.1, tau, v.rb_mut())?;
            // W = X − V (V T)ᴴ X / 2, where X = A22 V T
            let (a22, vt) = (trailing.rb().split_rows(band)?.1, vt.view());
            match band {
                1 => hemv(queue, T::ONE, a22.lower(), vt, T::ZERO, w.rb_mut())?,
                _ => gemm(queue, T::ONE, a22, vt, T::ZERO, w.rb_mut())?,
            }
            subtract_delayed(queue, [l_old.rb(), r_old.rb().adjoint(), vt], w.rb_mut())?;
            let mut inner = Matrix::scratch(queue, width, width, w.count())?;
            product(queue, T::ONE, [vt.adjoint(), w.rb()], T::ZERO, inner.view_mut())?;
            product(
                queue,
                T::from_c64(c64::from(-0.5)),
                [v.rb(), inner.view()],
                T::ONE,
                w.rb_mut(),
            )?;
            copy(queue, v.rb(), v_again)?;
            copy(queue, w.rb(), w_again)?;
            used += 2 * width;
        }
        let ([l, r], mut a22) =
            ([&l, &r].map(|x| x.view().block(top..n, 0..used)), from(a.rb_mut(), top, top)?);
        herkx(queue, -T::ONE, l?, r?, T::Real::ONE, a22.rb_mut().lower())?;
        if band > 1 {
            mirror(queue, a22)?;
        }
    }
    Ok(())
}

/// `A = Q B Pᵀ` for a matrix that is not wide. `B` takes the upper band. The reflectors of `Q` lie under
/// it, and those of `P` to its right, each as [`geqrf`](crate::lapack::geqrf()) leaves them.
pub(super) fn general<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    [mut of_q, mut of_p]: [MatMut<T>; 2],
    widths: Widths,
) -> Result<()> {
    let (m, n, band) = (a.rows(), a.cols(), widths.band);
    let block = widths.whole_bands(n);
    let room = |rows| Matrix::<T>::scratch(queue, padded(rows), 2 * block, a.count());
    let (mut l, mut r) = (room(m)?, room(n)?);
    let (mut l, mut r) = (l.view_mut().split_rows(m)?.0, r.view_mut().split_rows(n)?.0);
    for start in (0..n).step_by(block) {
        let (end, mut used) = (n.min(start + block), 0);
        for first in (start..end).step_by(band) {
            let next = n.min(first + band);
            let delayed = [from(l.rb_mut(), first, 0)?, from(r.rb_mut(), first, 0)?];
            let (own, tau) = (from(a.rb_mut(), first, first)?, from(of_q.rb_mut(), first, 0)?);
            used += clear_columns(queue, own, tau, band, delayed, used)?;
            if next < n {
                let delayed = [from(r.rb_mut(), next, 0)?, from(l.rb_mut(), first, 0)?];
                let (own, tau) = (from(a.rb_mut(), first, next)?, from(of_p.rb_mut(), first, 0)?);
                used += clear_columns(queue, own.transpose(), tau, band, delayed, used)?;
            }
        }
        let (l, r) = (l.rb().block(end..m, 0..used)?, r.rb().block(end..n, 0..used)?);
        gemm(queue, -T::ONE, l, r.transpose(), T::ONE, from(a.rb_mut(), end, end)?)?;
    }
    Ok(())
}

/// Factors the first columns of `A − L Rᵀ`, and adds the update of the others to the `used` columns of `L`
/// and `R`. It says how many that takes.
fn clear_columns<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    tau: MatMut<T>,
    band: usize,
    [l, r]: [MatMut<T>; 2],
    used: usize,
) -> Result<usize> {
    let cleared = band.min(a.cols());
    let width = cleared.min(a.rows());
    let (mut columns, rest) = a.split_cols(cleared)?;
    let ((l, v), (r, y)) = (l.split_cols(used)?, r.split_cols(used)?);
    let (r1, r2) = r.rb().split_rows(cleared)?;
    product(queue, -T::ONE, [l.rb(), r1.transpose()], T::ONE, columns.rb_mut())?;
    let vt = factor(queue, columns, tau.split_rows(width)?.0, v.split_cols(width)?.0)?;
    // Qᴴ A = A − V Yᵀ, where Y = Aᵀ conj(V T)
    let (mut y, x) = (y.split_rows(cleared)?.1.split_cols(width)?.0, vt.view().conjugate());
    product(queue, T::ONE, [rest.rb().transpose(), x], T::ZERO, y.rb_mut())?;
    subtract_delayed(queue, [r2, l.rb().transpose(), x], y).map(|()| width)
}
