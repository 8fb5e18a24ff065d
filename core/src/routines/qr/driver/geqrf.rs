//! QR, right-looking with look-ahead. LQ is QR of the transpose, and QL is QR with both indices
//! reversed.

use super::panel::{GEQRF, GeqrfParameters, Panel, PanelUse};
use crate::backend::tuning::SMALLEST_SPLIT;
use crate::backend::{Operation, Output};
use crate::base::Result;
use crate::routines::blas1::driver::conjugate_in_place;
use crate::routines::factorization::driver::{offer_fused, queue_for_factoring};
use crate::routines::qr::op::Geqrf;
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, Queue};

fn parameters(queue: &Queue, a: AnyRef) -> GeqrfParameters {
    queue.parameters(&GEQRF, a.precision(), a.factor_shape())
}

/// Factors `A = Q R`.
pub(crate) fn geqrf(queue: &Queue, mut a: AnyMut, mut tau: AnyMut) -> Result<()> {
    span!("geqrf", queue, a.precision());
    check_qr_outputs(queue, &a, &tau)?;
    if a.is_empty() || offer_fused_geqrf(queue, a.output(), tau.output())? {
        return Ok(());
    }
    let GeqrfParameters { block, leaf, tallest, hybrid, .. } = parameters(queue, a.rb());
    queue_for_factoring(queue, a.rb(), hybrid).with_dry_run("geqrf", &a.operand(), &mut |queue| {
        let is_one_leaf = a.cols() <= leaf && (a.cols()..=tallest).contains(&a.rows());
        if is_one_leaf && queue.offer(Geqrf::new(a.output(), tau.output()))? {
            return Ok(());
        }
        // An op scales the columns that it factors, but the products that apply a block reflector
        // do not.
        let has_products = a.cols() > a.rows().min(block).min(leaf).min(SMALLEST_SPLIT);
        let scale = has_products.then(|| RangeScale::columns(queue, a.rb_mut())).transpose()?;
        factor_blocked(queue, a.rb_mut(), tau.rb_mut(), &|_| usize::MAX)?;
        let r = a.rb_mut().top(tau.rows())?.upper().output();
        scale.map_or(Ok(()), |scale| scale.undo(queue, r))
    })
}

/// [`geqrf`] for a staircase: a matrix that is not empty, and whose first `j` columns are zero from
/// row `reach(j)` down. `reach(j)` is no less than `min(j, m)`.
pub(crate) fn geqrf_staircase(
    queue: &Queue,
    mut a: AnyMut,
    mut tau: AnyMut,
    reach: &dyn Fn(usize) -> usize,
) -> Result<()> {
    let queue = queue_for_factoring(queue, a.rb(), parameters(queue, a.rb()).hybrid);
    queue.with_dry_run("staircase", &a.operand(), &mut |queue| {
        factor_blocked(queue, a.rb_mut(), tau.rb_mut(), reach)
    })
}

/// Factors `A = L Q`.
pub(crate) fn gelqf(queue: &Queue, a: AnyMut, mut tau: AnyMut) -> Result<()> {
    span!("gelqf", queue, a.precision());
    geqrf(queue, a.transpose(), tau.rb_mut())?;
    // Aᵀ has the conjugates of the reflectors of Aᴴ.
    conjugate_in_place(queue, tau)
}

/// Factors `A = Q L`.
pub(crate) fn geqlf(queue: &Queue, a: AnyMut, tau: AnyMut) -> Result<()> {
    span!("geqlf", queue, a.precision());
    geqrf(queue, a.reversed(), tau.reverse_rows())
}

/// Checks the arguments `a` and `tau` of a QR factorization.
pub(super) fn check_qr_outputs(queue: &Queue, a: &AnyMut, tau: &AnyMut) -> Result<()> {
    a.check("a", queue)?;
    tau.check_output("tau", queue, a.rows().min(a.cols()), 1, a.count())
}

/// Offers the whole factorization of a batch as one op, and says whether the backend took it. The
/// members may have mixed sizes.
pub(crate) fn offer_fused_geqrf(queue: &Queue, a: Output, tau: Output) -> Result<bool> {
    let is_tall = a.rows() >= a.cols();
    let op = Geqrf { fused: true, ..Geqrf::new(a, tau) };
    Ok(is_tall
        && offer_fused(queue, queue.parameters(&GEQRF, op.precision(), op.shape()).fused, op)?)
}

/// Factors each panel while the matrix to its right is still taking the update of the panel before.
/// `reach` is that of [`geqrf_staircase`].
fn factor_blocked(
    queue: &Queue,
    mut a: AnyMut,
    mut tau: AnyMut,
    reach: &dyn Fn(usize) -> usize,
) -> Result<()> {
    let (precision, count) = (a.precision(), a.count());
    let width = parameters(queue, a.rb()).block.min(tau.rows());
    let (mut panel, usage) =
        (Panel::new(queue, precision, width, count)?, PanelUse::before(a.cols() - width));
    panel.factor_hybrid(
        queue,
        a.rb_mut().leading(reach(width), width),
        tau.rb_mut().top(width)?,
        usage,
    )?;
    let mut done = 0;
    while panel.width() > 0 {
        let width = panel.width();
        let (v, mut trailing) = a.split_cols(width)?;
        let v = v.leading(reach(done + width) - done, width);
        done += width;
        tau = tau.below(width)?;
        let GeqrfParameters { block, look_ahead, .. } =
            parameters(queue, trailing.rb().below(width)?);
        let mut next_panel = Panel::new(queue, precision, block.min(tau.rows()), count)?;
        let (mut next, rest) = trailing.rb_mut().split_cols(next_panel.width())?;
        let (next_tau, next_rows) =
            (tau.rb_mut().top(next.cols())?, reach(done + next.cols()) - done);
        let (q_adjoint, rows, usage) =
            (panel.reflector(v.rb())?.adjoint(), v.rows(), PanelUse::before(rest.cols()));
        queue.overlap(
            look_ahead && rest.cols() > 0 && next.cols() > 0,
            |queue| {
                q_adjoint.apply(queue, next.rb_mut().leading(rows, usize::MAX))?;
                let unfinished = next.below(width)?.leading(next_rows, usize::MAX);
                next_panel.factor_hybrid(queue, unfinished, next_tau, usage)
            },
            |queue| q_adjoint.apply(queue, rest.leading(rows, usize::MAX)),
        )?;
        panel.restore_r(queue, v)?;
        (a, panel) = (trailing.below(width)?, next_panel);
    }
    Ok(())
}
