//! Condition estimates, by the method of Hager and Higham.
//!
//! LAPACK stops as soon as the estimate stops growing. Here every member takes LAPACK's largest
//! number of rounds, so the host need not wait to decide, and the estimate is never worse.

use super::getrs::solve_factors;
use super::potrf::lower_factor;
use super::{Norm, Transpose, potrs};
use crate::blas::{Side, trsm};
use crate::error::require;
use crate::op::{Probe, ProbeStep};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, TriRef};

/// Trial vectors after the first two.
const ROUNDS: usize = 4;

/// Estimates `1 / (‖A‖ ‖A⁻¹‖)` from the factors that [`getrf`](super::getrf()) gave, in the 1-norm
/// or the infinity norm.
///
/// `a_norm` holds that [`norm`](super::norm()) of `A` before it was factored; it and `rcond` are
/// 1 × 1. Up to rounding the estimate is never below the true value, and it is seldom over three
/// times that. It is 0 for a singular matrix or an
/// `a_norm` that has overflowed, 1 for an empty one, and NaN if `a_norm` is.
#[doc(alias("sgecon", "dgecon", "cgecon", "zgecon"))]
pub fn gecon<T: Field>(
    queue: &Queue,
    norm: Norm,
    lu: MatRef<T>,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    span!("gecon", queue, T::PRECISION);
    let order = lu.check_square("lu", queue)?;
    let lu = lu.broadcast("lu", rcond.count())?;
    let flip = is_infinity(norm)?;
    // Interchanges only permute the columns of A⁻¹, which changes neither norm.
    estimate(queue, order, a_norm, rcond, |adjoint, x| {
        solve_factors(
            queue,
            if adjoint == flip { Transpose::No } else { Transpose::Adjoint },
            lu,
            x,
        )
    })
}

/// As [`gecon`], from the triangle that [`potrf`](super::potrf()) gave. The two norms are equal.
#[doc(alias("spocon", "dpocon", "cpocon", "zpocon"))]
pub fn pocon<T: Field>(
    queue: &Queue,
    factor: TriRef<T>,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    span!("pocon", queue, T::PRECISION);
    let l = lower_factor(queue, factor, rcond.count())?;
    estimate(queue, l.view.rows(), a_norm, rcond, |_, x| potrs(queue, l, x))
}

/// As [`gecon`], for a square triangular matrix, whose norm it finds itself.
#[doc(alias("strcon", "dtrcon", "ctrcon", "ztrcon"))]
pub fn trcon<T: Field>(
    queue: &Queue,
    norm: Norm,
    a: TriRef<T>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    span!("trcon", queue, T::PRECISION);
    let order = a.view.check_square("a", queue)?;
    let a = a.with_view(a.view.broadcast("a", rcond.count())?);
    let flip = is_infinity(norm)?;
    let mut a_norm = Matrix::scratch(queue, 1, 1, rcond.count())?;
    super::norm(queue, norm, a, a_norm.view_mut())?;
    estimate(queue, order, a_norm.view(), rcond, |adjoint, x| {
        trsm(queue, Side::Left, T::ONE, if adjoint == flip { a } else { a.adjoint() }, x)
    })
}

/// `‖A⁻¹‖∞ = ‖A⁻ᴴ‖₁`, so the infinity norm exchanges the two solves.
pub fn is_infinity(norm: Norm) -> Result<bool> {
    let known = matches!(norm, Norm::One | Norm::Infinity);
    require!(
        known,
        "norm",
        "a condition is estimated in the 1-norm or the infinity norm, not {norm:?}"
    );
    Ok(norm == Norm::Infinity)
}

/// `solve(false, X)` overwrites `X` with `A⁻¹ X`, and `solve(true, X)` with `A⁻ᴴ X`.
pub fn estimate<T: Field>(
    queue: &Queue,
    order: usize,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
    solve: impl Fn(bool, MatMut<T>) -> Result<()>,
) -> Result<()> {
    a_norm.check_size("a_norm", queue, 1, 1)?;
    rcond.check_size("rcond", queue, 1, 1)?;
    let a_norm = a_norm.broadcast("a_norm", rcond.count())?;
    let probe = |step, x: MatMut<T>| {
        queue.launch(Probe {
            step,
            x: x.operand(),
            norm: a_norm.operand(),
            estimate: rcond.operand(),
        })
    };
    let mut trials = Matrix::scratch(queue, order, 2, rcond.count())?;
    probe(ProbeStep::Start, trials.view_mut())?;
    solve(false, trials.view_mut())?;
    probe(ProbeStep::Signs, trials.view_mut())?;
    let mut x = trials.view_mut().split_cols(1)?.0;
    for _ in 0..ROUNDS {
        // The gradient A⁻ᴴ sign(A⁻¹ x) points to the column of A⁻¹ to try next.
        solve(true, x.rb_mut())?;
        probe(ProbeStep::Peak, x.rb_mut())?;
        solve(false, x.rb_mut())?;
        probe(ProbeStep::Signs, x.rb_mut())?;
    }
    probe(ProbeStep::Finish, x)
}
