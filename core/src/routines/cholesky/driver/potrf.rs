//! Cholesky: right-looking with look-ahead, or left-looking, over recursive diagonal blocks.

use crate::backend::Output;
use crate::backend::tuning::{Driver, WHOLE, driver_parameters};
use crate::base::{Result, Structure, Uplo};
use crate::routines::blas3::driver::{gemm, trsm};
use crate::routines::cholesky::op::Potrf;
use crate::routines::elementwise::driver::copy_triangle;
use crate::routines::factorization::driver::{
    PivotFailure, Status, Trailing, move_matrix, offer_fused, queue_for_factoring,
    with_indices_on_host,
};
use crate::routines::options::Side;
use crate::routines::recursion::{NEVER, OFF_OR_ON, offer_leaf, split_point};
use crate::runtime::{AnyMut, AnyRef, AnyTriMut, ONE, Queue};

driver_parameters! {
    /// How Cholesky splits a matrix. The right-looking form looks the parameters up again at each
    /// step, for the matrix that remains.
    pub(crate) struct PotrfParameters {
        /// The width of a panel.
        block: usize = usize::MAX, tuned &[32, 64, 96, 128, 192, 256, 384, 512, 768, 1024, WHOLE];
        /// The largest diagonal block that is offered to the backend as one op. A larger one is
        /// halved.
        leaf: usize = usize::MAX, tuned &[8, 16, 32, 48, 64, 128, 256, WHOLE];
        /// Whether the next panel is factored during the update.
        look_ahead: bool = false, tuned OFF_OR_ON;
        /// Whether each panel is updated only in its turn.
        left_looking: bool = false, tuned OFF_OR_ON;
        /// Whether diagonal blocks go to the host of a queue that has one.
        hybrid: bool = false, tuned NEVER;
        /// Whether a batch is first offered to the kernel that factors a small member whole.
        fused: bool = false, tuned OFF_OR_ON;
    }
}

pub(crate) const POTRF: Driver<PotrfParameters> = Driver::new("potrf");

fn parameters(queue: &Queue, a: AnyRef) -> PotrfParameters {
    queue.parameters(&POTRF, a.precision(), a.factor_shape())
}

/// Overwrites a triangle of `A` with its Cholesky factor.
pub(crate) fn potrf(queue: &Queue, a: AnyTriMut, status: &mut Status) -> Result<()> {
    span!("potrf", queue, a.precision());
    let mut lower = check_as_lower("a", queue, a)?;
    status.check_output(queue, lower.count())?;
    // The fused op clears the status itself, which saves small batches a launch.
    let whole = fused_potrf_op(lower.output(), status.view_mut().output());
    if !lower.is_empty() && offer_fused(queue, parameters(queue, lower.rb()).fused, whole)? {
        status.mark_written(PivotFailure::NotPositiveDefinite);
        return Ok(());
    }
    let status = status.begin(queue, lower.count(), PivotFailure::NotPositiveDefinite)?;
    factor_cholesky(queue, lower, status, Trailing::Full)
}

/// The op that factors the lower triangles of a whole batch.
pub(crate) fn fused_potrf_op(a: Output, status: Output) -> Potrf {
    Potrf { a: a.with_structure(Structure::Hermitian(Uplo::Lower)), status, first: 0, fused: true }
}

/// Checks a triangle that is to be overwritten with a Cholesky factor or from one, and gives the
/// view in which it is the lower triangle.
pub(crate) fn check_as_lower<'a>(
    argument: &'static str,
    queue: &Queue,
    a: AnyTriMut<'a>,
) -> Result<AnyMut<'a>> {
    a.view.check_square(argument, queue)?;
    require!(!a.unit, argument, "a Cholesky factor has no unit diagonal");
    // A = Uᴴ U is Aᵀ = (Uᵀ) (Uᵀ)ᴴ.
    Ok(if a.uplo() == Uplo::Lower { a.view } else { a.view.transpose() })
}

/// Factors the lower triangle of a matrix that has been checked, with a status that has been
/// cleared.
pub(crate) fn factor_cholesky(
    queue: &Queue,
    mut a: AnyMut,
    mut status: AnyMut,
    trailing: Trailing,
) -> Result<()> {
    let routine = if trailing.is_full() { "potrf" } else { "potrf in halves" };
    let PotrfParameters { block, leaf, left_looking, hybrid, .. } = parameters(queue, a.rb());
    if trailing.is_full()
        && a.cols() <= block.min(leaf)
        && !queue.has_host()
        && queue.offer(Potrf { fused: false, ..fused_potrf_op(a.output(), status.output()) })?
    {
        return Ok(());
    }
    queue_for_factoring(queue, a.rb(), hybrid).with_dry_run(routine, &a.operand(), &mut |queue| {
        // Looking left would round all of L to halves again for each panel.
        match left_looking && trailing.is_full() {
            true => look_left(queue, a.rb_mut(), status.rb_mut()),
            false => look_right(queue, a.rb_mut(), status.rb_mut(), trailing),
        }
    })
}

/// Factors each panel while the matrix to its right is still taking the update of the panel before.
fn look_right(queue: &Queue, mut a: AnyMut, mut status: AnyMut, trailing: Trailing) -> Result<()> {
    let (mut first, mut width) =
        (0, trailing.block(parameters(queue, a.rb()).block, a.rb()).min(a.cols()));
    factor_panel(queue, a.rb_mut().left(width)?, first, status.rb_mut())?;
    while width < a.cols() {
        let (_, _, panel, mut right) = a.split_at(width, width)?;
        let l = panel.into_ref();
        let PotrfParameters { block, look_ahead, .. } = parameters(queue, right.rb());
        (first, width) = (first + width, trailing.block(block, right.rb()).min(right.cols()));
        let (mut next, rest) = right.rb_mut().split_cols(width)?;
        queue.overlap(
            look_ahead,
            |queue| {
                trailing.subtract_lower(queue, l, next.rb_mut())?;
                factor_panel(queue, next, first, status.rb_mut())
            },
            |queue| trailing.subtract_lower(queue, l.below(width)?, rest.below(width)?),
        )?;
        a = right;
    }
    Ok(())
}

/// Brings each panel up to date in its turn, and factors its diagonal block while the rows under it
/// are updated.
fn look_left(queue: &Queue, mut a: AnyMut, mut status: AnyMut) -> Result<()> {
    let order = a.cols();
    let PotrfParameters { block, look_ahead, .. } = parameters(queue, a.rb());
    for first in (0..order).step_by(block) {
        let width = block.min(order - first);
        let (l, panel) = a.rb_mut().block(first..order, 0..first + width)?.split_cols(first)?;
        let (l1, l2) = l.rb().split_rows(width)?;
        let (mut a11, mut a21) = panel.split_rows(width)?;
        // A11 -= L1 L1ᴴ
        Trailing::Full.subtract_lower(queue, l1, a11.rb_mut())?;
        queue.overlap(
            look_ahead && first > 0 && l2.rows() > 0,
            |queue| factor_diagonal(queue, a11.rb_mut(), first, status.rb_mut()),
            // A21 -= L2 L1ᴴ
            |queue| gemm(queue, -ONE, l2, l1.adjoint(), ONE, a21.rb_mut()),
        )?;
        // L21 = A21 L11⁻ᴴ
        trsm(queue, Side::Right, ONE, a11.rb().lower().adjoint(), a21)?;
    }
    Ok(())
}

/// Factors the square block at the top of a panel, which starts at pivot `first`, and solves for
/// the rows below it.
fn factor_panel(queue: &Queue, panel: AnyMut, first: usize, status: AnyMut) -> Result<()> {
    let width = panel.cols();
    let (mut a11, a21) = panel.split_rows(width)?;
    factor_diagonal(queue, a11.rb_mut(), first, status)?;
    // L21 = A21 L11⁻ᴴ
    trsm(queue, Side::Right, ONE, a11.rb().lower().adjoint(), a21)
}

/// Overwrites the lower triangle of a diagonal block, which starts at pivot `first`, with `L`.
fn factor_diagonal(queue: &Queue, mut a: AnyMut, first: usize, mut status: AnyMut) -> Result<()> {
    let on_host = |host: &Queue| {
        let mut block = move_matrix(queue, a.rb().lower().into(), host)?;
        with_indices_on_host(queue, host, status.rb_mut(), |status| {
            factor_diagonal(host, block.view_mut(), first, status)
        })?;
        let factor = move_matrix(host, block.view().into(), queue)?;
        copy_triangle(queue, factor.view().into(), a.rb_mut().lower())
    };
    if queue.on_host(on_host)? {
        return Ok(());
    }
    let (order, leaf) = (a.cols(), parameters(queue, a.rb()).leaf);
    let whole =
        || Potrf { first, fused: false, ..fused_potrf_op(a.output(), status.output()) }.into();
    if offer_leaf(queue, order, leaf, whole)? {
        return Ok(());
    }
    let half = split_point(order, leaf);
    let (mut left, right) = a.split_cols(half)?;
    factor_panel(queue, left.rb_mut(), first, status.rb_mut())?;
    // A22 -= L21 L21ᴴ
    let (l21, mut a22) = (left.below(half)?, right.below(half)?);
    Trailing::Full.subtract_lower(queue, l21.rb(), a22.rb_mut())?;
    factor_diagonal(queue, a22, first + half, status)
}
