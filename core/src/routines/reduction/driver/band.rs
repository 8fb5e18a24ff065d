//! The reduction of a dense matrix to a band, with the updates of several panels made as one. For a
//! band of one diagonal this is LAPACK's `latrd` and `labrd`, and for a wider one the first stage
//! of `sytrd_2stage`.
//!
//! Until that update is made, the trailing matrix is what is stored minus `L Rᵀ`, or minus `L Rᴴ`
//! if it is Hermitian. So a panel reads the matrix once for each side, and never writes it.

use crate::base::{Result, c64};
use crate::routines::blas2::driver::hemv;
use crate::routines::blas3::driver::{gemm, gemm_or_gemv, herkx};
use crate::routines::elementwise::driver::{copy, mirror_lower};
use crate::routines::qr::driver::{Panel, PanelUse};
use crate::runtime::{AnyCoefficient, AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

/// The two widths of a reduction to a band.
#[derive(Clone, Copy)]
pub(crate) struct BandWidths {
    /// The diagonals that are left beside the main one, which is also the width of a panel.
    pub band: usize,
    /// The columns whose updates of the trailing matrix are made together.
    pub block: usize,
}

impl BandWidths {
    /// `block`, within so many columns and rounded up to whole panels.
    fn block_within(self, columns: usize) -> usize {
        self.block.min(columns).max(1).next_multiple_of(self.band)
    }
}

/// Factors as many of the `columns` as `v` has, and applies their reflectors to the others. It
/// writes `V` out to `v`, and gives `V T`.
fn factor_panel(queue: &Queue, columns: AnyMut, tau: AnyMut, mut v: AnyMut) -> Result<AnyMatrix> {
    let (mut factored, others) = columns.split_cols(v.cols())?;
    let mut panel = Panel::new(queue, v.precision(), v.cols(), v.count())?;
    panel.factor(queue, factored.rb_mut(), tau, PanelUse::Applied)?;
    copy(queue, factored.rb(), v.rb_mut())?;
    panel.restore_r(queue, factored)?;
    panel.reflector(v.rb())?.adjoint().apply(queue, others)?;
    let mut vt = queue.scratch(v.precision(), v.rows(), v.cols(), v.count())?;
    gemm_or_gemv(queue, ONE, v.rb(), panel.t(), ZERO, vt.view_mut()).map(|()| vt)
}

/// `Y -= L (R X)`.
fn subtract_delayed(queue: &Queue, l: AnyRef, r: AnyRef, x: AnyRef, y: AnyMut) -> Result<()> {
    let mut rx = queue.scratch(y.precision(), r.rows(), x.cols(), y.count())?;
    gemm_or_gemv(queue, ONE, r, x, ZERO, rx.view_mut())?;
    gemm_or_gemv(queue, -ONE, l, rx.view(), ONE, y)
}

/// Reduces a Hermitian matrix with a real diagonal as `A = Q B Qᴴ`. `B` takes the lower band, and
/// the reflectors the rest of that triangle. A band wider than one reads and overwrites the upper
/// triangle too.
pub(super) fn hermitian_to_band(
    queue: &Queue,
    mut a: AnyMut,
    mut tau: AnyMut,
    widths: BandWidths,
) -> Result<()> {
    const MINUS_HALF: AnyCoefficient = AnyCoefficient::Host(c64::new(-0.5, 0.0));
    let (n, band, reflectors) = (a.rows(), widths.band, tau.rows());
    let (precision, count, block) = (a.precision(), a.count(), widths.block_within(reflectors));
    let delayed = || queue.padded_scratch(precision, n, 2 * block, count);
    let (mut l, mut r) = (delayed()?, delayed()?);
    for start in (0..reflectors).step_by(block) {
        // `top` is the first row under the band of the last panel, and `used` counts the columns of
        // L and R.
        let (mut top, mut used) = (start, 0);
        while top < reflectors.min(start + block) {
            let (first, width) = (top, band.min(reflectors - top));
            top += band;
            // The panel takes the updates so far.
            let (mut columns, trailing) = a.rb_mut().trailing(first, first)?.split_cols(band)?;
            let (l_so_far, r_so_far) =
                (l.view().block(first..n, 0..used)?, r.view().block(first..top, 0..used)?);
            gemm_or_gemv(queue, -ONE, l_so_far, r_so_far.adjoint(), ONE, columns.rb_mut())?;

            // L gains [V W], and R gains [W V].
            let (l_old, l_new) =
                l.view_mut().block(top..n, 0..used + 2 * width)?.split_cols(used)?;
            let (r_old, r_new) =
                r.view_mut().block(top..n, 0..used + 2 * width)?.split_cols(used)?;
            let (mut v, w_in_l) = l_new.split_cols(width)?;
            let (mut w, v_in_r) = r_new.split_cols(width)?;
            let tau = tau.rb_mut().block(first..first + width, 0..1)?;
            let vt = factor_panel(queue, columns.below(band)?, tau, v.rb_mut())?;

            // W = X − V (V T)ᴴ X / 2, where X = A22 V T
            let (a22, vt) = (trailing.rb().below(band)?, vt.view());
            match band {
                1 => hemv(queue, ONE, a22.lower(), vt, ZERO, w.rb_mut())?,
                _ => gemm(queue, ONE, a22, vt, ZERO, w.rb_mut())?,
            }
            subtract_delayed(queue, l_old.rb(), r_old.rb().adjoint(), vt, w.rb_mut())?;
            let mut inner = queue.scratch(precision, width, width, count)?;
            gemm_or_gemv(queue, ONE, vt.adjoint(), w.rb(), ZERO, inner.view_mut())?;
            gemm_or_gemv(queue, MINUS_HALF, v.rb(), inner.view(), ONE, w.rb_mut())?;
            copy(queue, v.rb(), v_in_r)?;
            copy(queue, w.rb(), w_in_l)?;
            used += 2 * width;
        }
        // A22 -= L Rᴴ
        let (l, r) = (l.view().block(top..n, 0..used)?, r.view().block(top..n, 0..used)?);
        let mut a22 = a.rb_mut().trailing(top, top)?;
        herkx(queue, -ONE, l, r, ONE, a22.rb_mut().lower())?;
        if band > 1 {
            mirror_lower(queue, a22)?;
        }
    }
    Ok(())
}

/// Reduces a matrix that is not wide as `A = Q B Pᵀ`. `B` takes the upper band. The reflectors of
/// `Q` lie under it, and those of `P` to its right, each as geqrf leaves them.
pub(super) fn general_to_band(
    queue: &Queue,
    mut a: AnyMut,
    mut tau_q: AnyMut,
    mut tau_p: AnyMut,
    widths: BandWidths,
) -> Result<()> {
    let (m, n, band) = (a.rows(), a.cols(), widths.band);
    let block = widths.block_within(n);
    let delayed = |rows| queue.padded_scratch(a.precision(), rows, 2 * block, a.count());
    let (mut l, mut r) = (delayed(m)?, delayed(n)?);
    for start in (0..n).step_by(block) {
        let (end, mut used) = (n.min(start + block), 0);
        for first in (start..end).step_by(band) {
            // The columns under the band, from the left.
            let delayed =
                Delayed { l: l.view_mut().below(first)?, r: r.view_mut().below(first)?, used };
            used += clear_columns(
                queue,
                a.rb_mut().trailing(first, first)?,
                tau_q.rb_mut().below(first)?,
                band,
                delayed,
            )?;
            // The rows beside the band, from the right, as the columns of the transpose.
            let next = n.min(first + band);
            if next < n {
                let delayed =
                    Delayed { l: r.view_mut().below(next)?, r: l.view_mut().below(first)?, used };
                let rows = a.rb_mut().trailing(first, next)?.transpose();
                used += clear_columns(queue, rows, tau_p.rb_mut().below(first)?, band, delayed)?;
            }
        }
        // A22 -= L Rᵀ
        let (l, r) = (l.view().block(end..m, 0..used)?, r.view().block(end..n, 0..used)?);
        gemm(queue, -ONE, l, r.transpose(), ONE, a.rb_mut().trailing(end, end)?)?;
    }
    Ok(())
}

/// The update `L Rᵀ` that a matrix has yet to take, which is in the first `used` columns of both.
struct Delayed<'a> {
    l: AnyMut<'a>,
    r: AnyMut<'a>,
    used: usize,
}

/// Factors the first `band` columns of `A − L Rᵀ`, and appends the update of the other columns to
/// `L` and `R`. It says how many columns of those that takes.
fn clear_columns(
    queue: &Queue,
    a: AnyMut,
    tau: AnyMut,
    band: usize,
    delayed: Delayed,
) -> Result<usize> {
    let cleared = band.min(a.cols());
    let width = cleared.min(a.rows());
    let (mut columns, rest) = a.split_cols(cleared)?;
    let (l, v) = delayed.l.split_cols(delayed.used)?;
    let (r, y) = delayed.r.split_cols(delayed.used)?;
    let (r1, r2) = r.rb().split_rows(cleared)?;
    gemm_or_gemv(queue, -ONE, l.rb(), r1.transpose(), ONE, columns.rb_mut())?;
    let vt = factor_panel(queue, columns, tau.top(width)?, v.left(width)?)?;
    // Qᴴ A = A − V Yᵀ, where Y = Aᵀ conj(V T)
    let (mut y, x) = (y.below(cleared)?.left(width)?, vt.view().conjugate());
    gemm_or_gemv(queue, ONE, rest.rb().transpose(), x, ZERO, y.rb_mut())?;
    subtract_delayed(queue, r2, l.rb().transpose(), x, y).map(|()| width)
}
