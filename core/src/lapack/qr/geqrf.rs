//! QR, right-looking with look-ahead, and its mirror images.

use super::panel::Panel;
use super::{from, reversed};
use crate::blas::scal;
use crate::lapack::fused;
use crate::lapack::range::RangeScale;
use crate::op::Geqrf;
use crate::tuning::{Blocking, SMALLEST_SPLIT, driver_param};
use crate::{Field, MatMut, MatRef, Queue, Result, Scalar};

/// Factors an `m × n` matrix as `A = Q R`. The upper triangle becomes `R`, whose diagonal is real.
///
/// `Q = H₁ ⋯ Hₖ` with `k = min(m, n)` and `Hⱼ = I − τⱼ vⱼ vⱼᴴ`. Element `j` of `vⱼ` is one, those
/// before it are zero, and the others are left under the diagonal. `tau` is `k × 1`.
/// [`ormqr`](super::ormqr()) applies `Q`, and [`orgqr`](super::orgqr()) forms it.
///
/// A tall matrix is reduced in parts, side by side, and still gets these ordinary reflectors. Columns near an
/// end of the range are scaled, so nothing overflows unless `R` does.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 1, &[3.0, 4.0])?;
/// let mut tau = Matrix::zeros(&queue, 1, 1)?;
/// lapack::geqrf(&queue, a.view_mut(), tau.view_mut())?;
/// assert_eq!((a.to_column_major()?, tau.to_column_major()?), (vec![-5.0, 0.5], vec![1.6]));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgeqrf", "dgeqrf", "cgeqrf", "zgeqrf", "qr", "tsqr"))]
pub fn geqrf<T: Field>(queue: &Queue, mut a: MatMut<T>, mut tau: MatMut<T>) -> Result<()> {
    span!("geqrf", queue, T::PRECISION);
    check_outputs(queue, &a, &tau)?;
    if a.layout().is_empty() || fused::geqrf(queue, a.operand(), tau.operand())? {
        return Ok(());
    }
    queue.for_factoring("geqrf", &a.operand()).with_rehearsal("geqrf", &a.operand(), |queue| {
        if offer_whole(queue, a.rb_mut(), tau.rb_mut())? {
            return Ok(());
        }
        // An op scales its own columns, but the products that apply a block of reflectors do not.
        let Blocking { block, leaf, .. } = blocking(queue, a.rb());
        let has_products = a.cols() > a.rows().min(block).min(leaf).min(SMALLEST_SPLIT);
        let scale = has_products.then(|| RangeScale::columns(queue, a.rb_mut())).transpose()?;
        factor_blocked(queue, a.rb_mut(), tau.rb_mut(), &|_| usize::MAX)?;
        let r = a.rb_mut().split_rows(tau.rows())?.0.upper();
        scale.map_or(Ok(()), |scale| scale.undo(queue, r.operand()))
    })
}

/// [`geqrf`] for a matrix that is not empty, and whose first `j` columns are zero from row `reach(j)` down. That is no
/// less than `min(j, m)`.
pub(crate) fn geqrf_staircase<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut tau: MatMut<T>,
    reach: &dyn Fn(usize) -> usize,
) -> Result<()> {
    queue.for_factoring("geqrf", &a.operand()).with_rehearsal("staircase", &a.operand(), |queue| {
        factor_blocked(queue, a.rb_mut(), tau.rb_mut(), reach)
    })
}

/// Factors an `m × n` matrix as `A = L Q`. The lower triangle becomes `L`.
///
/// `Q = Hₖᴴ ⋯ H₁ᴴ`, and row `j` holds the conjugate of `vⱼ` to the right of the diagonal. All else is
/// as in [`geqrf`].
#[doc(alias("sgelqf", "dgelqf", "cgelqf", "zgelqf", "lq"))]
pub fn gelqf<T: Field>(queue: &Queue, a: MatMut<T>, mut tau: MatMut<T>) -> Result<()> {
    span!("gelqf", queue, T::PRECISION);
    geqrf(queue, a.transpose(), tau.rb_mut())?;
    // Aᵀ has the conjugates of the reflectors of Aᴴ.
    match T::PRECISION.is_complex() {
        true => scal(queue, -T::Real::ONE, tau.imag_part()?),
        false => Ok(()),
    }
}

/// Factors an `m × n` matrix as `A = Q L`, where `L` lies on and below the diagonal that ends in the
/// last element.
///
/// `Q = Hₖ ⋯ H₁`. Element `m − k + j` of `vⱼ` is one, and those before it are left in column
/// `n − k + j`. All else is as in [`geqrf`].
#[doc(alias("sgeqlf", "dgeqlf", "cgeqlf", "zgeqlf", "ql"))]
pub fn geqlf<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatMut<T>) -> Result<()> {
    span!("geqlf", queue, T::PRECISION);
    geqrf(queue, reversed(a), tau.reverse_rows())
}

pub(super) fn check_outputs<T: Field>(queue: &Queue, a: &MatMut<T>, tau: &MatMut<T>) -> Result<()> {
    a.check("a", queue)?;
    tau.output("tau", queue, [a.rows().min(a.cols()), 1, a.count()]).map(drop)
}

/// Offers a small matrix as one op, and says whether it was taken.
fn offer_whole<T: Field>(queue: &Queue, a: MatMut<T>, tau: MatMut<T>) -> Result<bool> {
    let tallest = driver_param(queue, "geqrf", T::PRECISION, a.factor_shape(), "tallest");
    let suits = a.cols() <= blocking(queue, a.rb()).leaf
        && (a.cols()..=tallest.unwrap_or(usize::MAX)).contains(&a.rows());
    Ok(suits && queue.offer(Geqrf::new(a.operand(), tau.operand()), false)?)
}

fn blocking<T: Field>(queue: &Queue, a: MatRef<T>) -> Blocking {
    Blocking::of::<T>(queue, "geqrf", a.factor_shape())
}

/// Factors each panel while the matrix to its right is still taking the update of the one before.
fn factor_blocked<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut tau: MatMut<T>,
    reach: &dyn Fn(usize) -> usize,
) -> Result<()> {
    let (count, width) = (a.count(), blocking(queue, a.rb()).block.min(tau.rows()));
    let (mut panel, applied) = (Panel::new(queue, width, count)?, width < a.cols());
    panel.factor_anywhere(
        queue,
        a.rb_mut().leading(reach(width), width),
        tau.rb_mut().split_rows(width)?.0,
        applied,
    )?;
    let mut done = 0;
    while panel.width() > 0 {
        let width = panel.width();
        let (v, mut trailing) = a.split_cols(width)?;
        let v = v.leading(reach(done + width) - done, width);
        done += width;
        tau = tau.split_rows(width)?.1;
        let blocking = blocking(queue, from(trailing.rb(), width, 0)?);
        let mut following = Panel::new(queue, blocking.block.min(tau.rows()), count)?;
        let (mut next, rest) = trailing.rb_mut().split_cols(following.width())?;
        let (block, next_tau) = (panel.block(v.rb())?, tau.rb_mut().split_rows(next.cols())?.0);
        let (applied, rows, next_rows) =
            (rest.cols() > 0, v.rows(), reach(done + next.cols()) - done);
        queue.overlap(
            blocking.look_ahead && applied && next.cols() > 0,
            |queue| {
                block.apply(queue, true, next.rb_mut().leading(rows, usize::MAX))?;
                let own = from(next, width, 0)?.leading(next_rows, usize::MAX);
                following.factor_anywhere(queue, own, next_tau, applied)
            },
            |queue| block.apply(queue, true, rest.leading(rows, usize::MAX)),
        )?;
        panel.restore(queue, v)?;
        (a, panel) = (from(trailing, width, 0)?, following);
    }
    Ok(())
}
