//! Cholesky, LU and QR of mixed batches, and their solves. Each class is offered to a fused op, and
//! otherwise copied to a padded batch for the ordinary driver.

use super::blas3::solve_class;
use super::class::{Classes, Padding};
use super::pivots::Pivots;
use crate::base::{Result, Structure, Uplo, c64};
use crate::routines::cholesky::driver::{cholesky_solve_op, fused_potrf_op};
use crate::routines::cholesky::op::Potrf;
use crate::routines::factorization::driver::{PivotFailure, Status, offer_solve};
use crate::routines::lu::driver::{LuOutputs, lu_solve_op, offer_fused_getrf};
use crate::routines::mixed::view::{AnyBatch, AnyBatchTriangle};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{offer_fused_geqrf, offer_fused_ormqr, ormqr};
use crate::routines::qr::op::Ormqr;
use crate::routines::{cholesky, factorization, lu, qr};
use crate::runtime::{Exclusive, Queue, Shared};

/// Overwrites a triangle of each member with its Cholesky factor.
pub(crate) fn potrf(
    queue: &Queue,
    a: AnyBatchTriangle<Exclusive>,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::potrf", queue, a.0.precision);
    let lower = if a.uplo() == Uplo::Lower { a } else { a.transpose() };
    let mut a = lower.check_square_as("a", queue, Structure::Hermitian)?;
    status.begin_in_order(queue, &a.members.order.on_host, PivotFailure::NotPositiveDefinite)?;
    Classes::of(queue, &a).for_each(queue, "mixed potrf", &mut |class| {
        let (queue, mut status) = (class.queue, class.status(status)?);
        let op = fused_potrf_op(class.output(&mut a), status.view_mut().output());
        if queue.offer(op.clone())? || queue.offer(Potrf { fused: false, ..op })? {
            return Ok(());
        }
        let mut copy = class.padded_for_factoring(&a)?;
        cholesky::driver::potrf(queue, copy.view_mut().lower(), &mut status)?;
        class.restore_factors(&copy, &mut a, &mut status, None)
    })
}

/// Overwrites each member of `B` with the solution of `A X = B`, from the triangles that [`potrf`]
/// gave.
pub(crate) fn potrs(
    queue: &Queue,
    factor: AnyBatchTriangle<Shared>,
    mut b: AnyBatch<Exclusive>,
) -> Result<()> {
    span!("mixed::potrs", queue, b.precision);
    let lower = if factor.uplo() == Uplo::Lower { factor } else { factor.adjoint() };
    let l = lower.check_square_as("factor", queue, Structure::Triangular)?;
    b.check("b", queue, l.count(), &|member, [_, n]| [l.size(member)[0], n])?;
    Classes::of(queue, &l).for_each(queue, "mixed potrs", &mut |class| {
        if offer_solve(class.queue, cholesky_solve_op(class.operand(&l), class.output(&mut b)))? {
            return Ok(());
        }
        let (copy, mut x) =
            (class.padded(&l, class.bounds(&l), Padding::Identity)?, class.copied(&b)?);
        cholesky::driver::potrs(class.queue, copy.view().lower(), x.view_mut())?;
        class.restore(&x, &mut b)
    })
}

/// Overwrites each member, which is square, with `L` and `U`.
pub(crate) fn getrf(
    queue: &Queue,
    mut a: AnyBatch<Exclusive>,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    span!("mixed::getrf", queue, a.precision);
    a.check_square_lead("a", queue)?;
    pivots.check(queue, a.rb())?;
    status.begin_in_order(queue, &a.members.order.on_host, PivotFailure::Singular)?;
    pivots.is_written = false;
    Classes::of(queue, &a).for_each(queue, "mixed getrf", &mut |class| {
        let (queue, mut status) = (class.queue, class.status(status)?);
        let [order, _] = class.bounds(&a);
        pivots.classes[class.index].pivots.write(order, |mut pivots| {
            let outputs = LuOutputs::new(Some(pivots.rb_mut()), status.view_mut());
            if offer_fused_getrf(queue, class.output(&mut a), outputs)? {
                return Ok(());
            }
            let mut copy = class.padded_for_factoring(&a)?;
            let mut of_copy = factorization::driver::Pivots::scratch(queue, order, copy.count())?;
            lu::driver::getrf(queue, copy.view_mut(), &mut of_copy, &mut status)?;
            let both = (of_copy.written()?.operand(), pivots.output());
            class.restore_factors(&copy, &mut a, &mut status, Some(both))
        })
    })?;
    pivots.is_written = true;
    Ok(())
}

/// Overwrites each member of `B` with its solution, from what [`getrf`] gave.
pub(crate) fn getrs(
    queue: &Queue,
    transpose: Transpose,
    factors: AnyBatch<Shared>,
    pivots: &Pivots,
    mut b: AnyBatch<Exclusive>,
) -> Result<()> {
    span!("mixed::getrs", queue, b.precision);
    let count = factors.check_square_lead("lu", queue)?;
    b.check("b", queue, count, &|member, [_, n]| [factors.size(member)[0], n])?;
    pivots.check(queue, factors).and(pivots.check_written())?;
    Classes::of(queue, &factors).for_each(queue, "mixed getrs", &mut |class| {
        let (queue, pivots) = (class.queue, &pivots.classes[class.index].pivots);
        let indices = Some(pivots.written()?.operand());
        if offer_solve(
            queue,
            lu_solve_op(transpose, &class.operand(&factors), indices, class.output(&mut b)),
        )? {
            return Ok(());
        }
        let copy = class.padded(&factors, class.bounds(&factors), Padding::Identity)?;
        let mut x = class.copied(&b)?;
        lu::driver::getrs(queue, transpose, copy.view(), pivots, x.view_mut())?;
        class.restore(&x, &mut b)
    })
}

/// Factors each member as `A = Q R`.
pub(crate) fn geqrf(
    queue: &Queue,
    mut a: AnyBatch<Exclusive>,
    mut tau: AnyBatch<Exclusive>,
) -> Result<()> {
    span!("mixed::geqrf", queue, a.precision);
    tau.check("tau", queue, a.check_lead("a", queue)?, &|member, _| [a.shorter_side(member), 1])?;
    Classes::of(queue, &a).for_each(queue, "mixed geqrf", &mut |class| {
        if offer_fused_geqrf(class.queue, class.output(&mut a), class.output(&mut tau))? {
            return Ok(());
        }
        let mut copy = class.copied(&a)?;
        let mut tau_of_copy = class.scratch(a.precision, [copy.rows().min(copy.cols()), 1])?;
        qr::driver::geqrf(class.queue, copy.view_mut(), tau_of_copy.view_mut())?;
        class.restore(&copy, &mut a)?;
        class.restore(&tau_of_copy, &mut tau)
    })
}

/// Solves each member's least-squares problem as `X = R⁻¹ Qᴴ B`, from what [`geqrf`] gave.
pub(crate) fn geqrs(
    queue: &Queue,
    factors: AnyBatch<Shared>,
    tau: AnyBatch<Shared>,
    mut b: AnyBatch<Exclusive>,
) -> Result<()> {
    span!("mixed::geqrs", queue, b.precision);
    let count = factors.check_lead("qr", queue)?;
    let wide = (0..count).find(|&member| factors.size(member)[0] < factors.size(member)[1]);
    require!(wide.is_none(), "qr", "member {} has fewer rows than columns", wide.unwrap_or(0));
    tau.check("tau", queue, count, &|member, _| [factors.size(member)[1], 1])?;
    b.check("b", queue, count, &|member, [_, n]| [factors.size(member)[0], n])?;
    Classes::of(queue, &factors).for_each(queue, "mixed geqrs", &mut |class| {
        let op =
            Ormqr::new(Some(class.operand(&factors)), class.operand(&tau), class.output(&mut b));
        if !offer_fused_ormqr(class.queue, Ormqr { adjoint: true, ..op })? {
            let (v, tau, mut x) = (class.copied(&factors)?, class.copied(&tau)?, class.copied(&b)?);
            ormqr(class.queue, Side::Left, Transpose::Adjoint, v.view(), tau.view(), x.view_mut())?;
            class.restore(&x, &mut b)?;
        }
        solve_class(class, c64::ONE, factors.upper(), &mut b)
    })
}
