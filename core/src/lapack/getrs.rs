//! Solving with LU factors.

use super::Pivots;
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
    mut b: MatMut<T>,
) -> Result<()> {
    let order = lu.check_square("lu", queue)?;
    b.check_size("b", queue, order, b.cols())?;
    let lu = lu.broadcast("lu", b.count())?;
    let steps = pivots.read(queue, order, b.count())?;
    if transpose == Transpose::No {
        steps.apply(queue, b.rb_mut())?;
        solve_factors(queue, transpose, lu, b)
    } else {
        solve_factors(queue, transpose, lu, b.rb_mut())?;
        steps.undo(queue, b)
    }
}

/// Solves with the product `L U`, leaving the interchanges out.
pub(super) fn solve_factors<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    lu: MatRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    let (l, u) = (lu.lower().unit(), lu.upper());
    let (first, second) = match transpose {
        Transpose::No => (l, u),
        Transpose::Yes => (u.transpose(), l.transpose()),
        Transpose::Adjoint => (u.adjoint(), l.adjoint()),
    };
    trsm(queue, Side::Left, T::ONE, first, b.rb_mut())?;
    trsm(queue, Side::Left, T::ONE, second, b)
}
