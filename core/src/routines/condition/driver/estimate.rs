//! Condition estimates, by the method of Hager and Higham that LAPACK has in `lacn2`.
//!
//! LAPACK stops as soon as the estimate stops growing. Here every member takes LAPACK's largest
//! number of rounds, so the host need not wait to decide, and the estimate is never worse.

use super::norm::{Norm, norm};
use crate::base::{Precision, Result};
use crate::routines::blas3::driver::trsm;
use crate::routines::cholesky::driver::{check_lower_factor, potrs};
use crate::routines::condition::op::{NormEstimate, NormEstimateStep};
use crate::routines::indefinite::driver::{BlockPivots, check_block_factors, hetrs, sytrs};
use crate::routines::lu::driver::solve_unpivoted;
use crate::routines::options::{Side, Transpose};
use crate::runtime::{AnyMut, AnyRef, AnyTriRef, ONE, Queue};

/// The trial vectors after the first two.
const ROUNDS: usize = 4;

/// Overwrites its view `X` with `A⁻¹ X` when given [`Transpose::No`], and with `A⁻ᴴ X` when given
/// [`Transpose::Adjoint`].
pub(crate) type InverseOperator<'a> = &'a dyn Fn(Transpose, AnyMut) -> Result<()>;

/// Estimates `1 / (‖A‖ ‖A⁻¹‖)` from the factors of LU.
pub(crate) fn gecon(
    queue: &Queue,
    norm: Norm,
    lu: AnyRef,
    a_norm: AnyRef,
    rcond: AnyMut,
) -> Result<()> {
    span!("gecon", queue, lu.precision());
    let order = lu.check_square("lu", queue)?;
    let lu = lu.broadcast("lu", rcond.count())?;
    // Interchanges only permute the columns of A⁻¹, which changes neither norm.
    estimate_rcond(queue, lu.precision(), norm, order, a_norm, rcond, &|transpose, x| {
        solve_unpivoted(queue, transpose, lu, x)
    })
}

/// [`gecon`] from a Cholesky factor.
pub(crate) fn pocon(queue: &Queue, factor: AnyTriRef, a_norm: AnyRef, rcond: AnyMut) -> Result<()> {
    span!("pocon", queue, factor.precision());
    let l = check_lower_factor(queue, factor, rcond.count())?;
    estimate_rcond(queue, l.precision(), Norm::One, l.view.rows(), a_norm, rcond, &|_, x| {
        potrs(queue, l, x)
    })
}

/// [`gecon`] for a triangular matrix, whose norm it finds itself.
pub(crate) fn trcon(queue: &Queue, kind: Norm, a: AnyTriRef, rcond: AnyMut) -> Result<()> {
    span!("trcon", queue, a.precision());
    let order = a.view.check_square("a", queue)?;
    let a = a.broadcast("a", rcond.count())?;
    check_norm(kind)?;
    let mut a_norm = queue.scratch(a.precision().real(), 1, 1, rcond.count())?;
    norm(queue, kind, a.into(), a_norm.view_mut())?;
    estimate_rcond(queue, a.precision(), kind, order, a_norm.view(), rcond, &|transpose, x| {
        trsm(queue, Side::Left, ONE, if transpose == Transpose::No { a } else { a.adjoint() }, x)
    })
}

/// [`gecon`] from the factors of sytrf.
pub(crate) fn sycon(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &BlockPivots,
    a_norm: AnyRef,
    rcond: AnyMut,
) -> Result<()> {
    span!("sycon", queue, factors.precision());
    let order = check_block_factors(queue, factors, pivots, rcond.count())?;
    // Aᴴ is the conjugate of a symmetric A.
    estimate_rcond(queue, factors.precision(), Norm::One, order, a_norm, rcond, &|transpose, x| {
        sytrs(
            queue,
            if transpose == Transpose::No { factors } else { factors.conjugate() },
            pivots,
            x,
        )
    })
}

/// [`gecon`] from the factors of hetrf.
pub(crate) fn hecon(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &BlockPivots,
    a_norm: AnyRef,
    rcond: AnyMut,
) -> Result<()> {
    span!("hecon", queue, factors.precision());
    let order = check_block_factors(queue, factors, pivots, rcond.count())?;
    estimate_rcond(queue, factors.precision(), Norm::One, order, a_norm, rcond, &|_, x| {
        hetrs(queue, factors, pivots, x)
    })
}

fn check_norm(norm: Norm) -> Result<()> {
    let is_known = matches!(norm, Norm::One | Norm::Infinity);
    require!(
        is_known,
        "norm",
        "a condition is estimated in the 1-norm or the infinity norm, not {norm:?}"
    );
    Ok(())
}

/// Writes an estimate of `1 / (‖A‖ ‖A⁻¹‖)` to `rcond`, for matrices of a precision and an order
/// that are known by their norm and their inverse.
pub(crate) fn estimate_rcond(
    queue: &Queue,
    precision: Precision,
    norm: Norm,
    order: usize,
    a_norm: AnyRef,
    mut rcond: AnyMut,
    inverse: InverseOperator,
) -> Result<()> {
    check_norm(norm)?;
    a_norm.check_size("a_norm", queue, 1, 1)?;
    rcond.check_size("rcond", queue, 1, 1)?;
    let a_norm = a_norm.broadcast("a_norm", rcond.count())?;
    // ‖A⁻¹‖∞ = ‖A⁻ᴴ‖₁, so the infinity norm exchanges the two solves.
    let (forward, backward) = match norm {
        Norm::Infinity => (Transpose::Adjoint, Transpose::No),
        _ => (Transpose::No, Transpose::Adjoint),
    };
    let mut trials = queue.scratch(precision, order, 2, rcond.count())?;
    let mut launch = |step, mut x: AnyMut| {
        queue.launch(NormEstimate {
            step,
            x: x.output(),
            norm: a_norm.operand(),
            estimate: rcond.output(),
        })
    };
    launch(NormEstimateStep::Start, trials.view_mut())?;
    inverse(forward, trials.view_mut())?;
    launch(NormEstimateStep::Signs, trials.view_mut())?;
    let mut x = trials.view_mut().left(1)?;
    for _ in 0..ROUNDS {
        // The gradient A⁻ᴴ sign(A⁻¹ x) points to the column of A⁻¹ to try next.
        inverse(backward, x.rb_mut())?;
        launch(NormEstimateStep::Peak, x.rb_mut())?;
        inverse(forward, x.rb_mut())?;
        launch(NormEstimateStep::Signs, x.rb_mut())?;
    }
    launch(NormEstimateStep::Finish, x)
}
