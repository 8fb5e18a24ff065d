//! Solving with LU factors.

use super::pivots::Steps;
use super::{Pivots, Status, fused, getrf};
use crate::blas::{Side, trsm};
use crate::{Field, MatMut, MatRef, Queue, Result};

/// Which system the factors of `A` are to solve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transpose {
    /// `A X = B`.
    No,
    /// `Aᵀ X = B`.
    Yes,
    /// `Aᴴ X = B`.
    Adjoint,
}

/// Overwrites the `n × r` matrix `B` with the solution `X`, from the factors and pivots that
/// [`getrf`](super::getrf()) gave for an `n × n` matrix.
///
/// A member that was singular gets infinities or NaN.
#[doc(alias("sgetrs", "dgetrs", "cgetrs", "zgetrs"))]
pub fn getrs<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
) -> Result<()> {
    span!("getrs", queue, T::PRECISION);
    let order = lu.check_square("lu", queue)?;
    b.check_size("b", queue, order, b.cols())?;
    let lu = lu.broadcast("lu", b.count())?;
    solve_pivoted(queue, transpose, lu, &pivots.read(queue, order, b.count())?, b)
}

/// [`getrs`] on arguments that have been checked.
pub(super) fn solve_pivoted<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    steps: &Steps,
    mut b: MatMut<T>,
) -> Result<()> {
    let whole = fused::getrs(transpose, &lu.operand(), Some(steps.pivots.clone()), b.operand());
    if fused::offer(queue, "solve", whole)? {
        Ok(())
    } else if transpose == Transpose::No {
        steps.apply(queue, b.rb_mut())?;
        solve_factors(queue, transpose, lu, b)
    } else {
        solve_factors(queue, transpose, lu, b.rb_mut())?;
        steps.undo(queue, b)
    }
}

/// [`getrs`] for what [`getrf_nopiv`](super::getrf_nopiv()) gave.
pub fn getrs_nopiv<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    span!("getrs_nopiv", queue, T::PRECISION);
    let order = lu.check_square("lu", queue)?;
    b.check_size("b", queue, order, b.cols())?;
    solve_factors(queue, transpose, lu.broadcast("lu", b.count())?, b)
}

/// Solves `A X = B`: [`getrf`](super::getrf()) on the square `a`, and then [`getrs`] on `b`.
#[doc(alias("sgesv", "dgesv", "cgesv", "zgesv", "solve"))]
pub fn gesv<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    pivots: &mut Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    span!("gesv", queue, T::PRECISION);
    b.output("b", queue, [a.check_square("a", queue)?, b.cols(), a.count()])?;
    getrf(queue, a.rb_mut(), pivots, status)?;
    getrs(queue, Transpose::No, a.rb(), pivots, b)
}

/// Solves with the product `L U`, leaving the interchanges out.
pub(super) fn solve_factors<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    if fused::offer(queue, "solve", fused::getrs(transpose, &lu.operand(), None, b.operand()))? {
        return Ok(());
    }
    let (l, u) = (lu.lower().unit(), lu.upper());
    let (first, second) = match transpose {
        Transpose::No => (l, u),
        Transpose::Yes => (u.transpose(), l.transpose()),
        Transpose::Adjoint => (u.adjoint(), l.adjoint()),
    };
    trsm(queue, Side::Left, T::ONE, first, b.rb_mut())?;
    trsm(queue, Side::Left, T::ONE, second, b)
}
