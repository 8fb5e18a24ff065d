//! Solving with LU factors.

use super::getrf::getrf;
use crate::backend::{Operand, Output};
use crate::base::{Result, Structure, Uplo};
use crate::routines::blas3::driver::trsm;
use crate::routines::factorization::driver::{Interchanges, Pivots, Status, offer_solve};
use crate::routines::factorization::op::Solve;
use crate::routines::options::{Side, Transpose};
use crate::runtime::{AnyMut, AnyRef, ONE, Queue};

/// Overwrites `B` with the solution of `A X = B`, or of its transpose or adjoint, where
/// `P A = L U`.
pub(crate) fn getrs(
    queue: &Queue,
    transpose: Transpose,
    lu: AnyRef,
    pivots: &Pivots,
    b: AnyMut,
) -> Result<()> {
    span!("getrs", queue, b.precision());
    let lu = check_system(queue, lu, &b)?;
    solve_pivoted(queue, transpose, lu, pivots.for_systems(queue, lu.rows(), b.count())?, b)
}

/// [`getrs`] where `A = L U`.
pub(crate) fn getrs_nopiv(
    queue: &Queue,
    transpose: Transpose,
    lu: AnyRef,
    b: AnyMut,
) -> Result<()> {
    span!("getrs_nopiv", queue, b.precision());
    solve_unpivoted(queue, transpose, check_system(queue, lu, &b)?, b)
}

/// Solves `A X = B` by [`getrf`] and [`getrs`].
pub(crate) fn gesv(
    queue: &Queue,
    mut a: AnyMut,
    pivots: &mut Pivots,
    b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("gesv", queue, a.precision());
    b.check_output("b", queue, a.check_square("a", queue)?, b.cols(), a.count())?;
    getrf(queue, a.rb_mut(), pivots, status)?;
    getrs(queue, Transpose::No, a.rb(), pivots, b)
}

/// Checks the arguments `lu` and `b`, and gives the factors with a member for each of `b`.
fn check_system<'a>(queue: &Queue, lu: AnyRef<'a>, b: &AnyMut) -> Result<AnyRef<'a>> {
    b.check_size("b", queue, lu.check_square("lu", queue)?, b.cols())?;
    lu.broadcast("lu", b.count())
}

/// [`getrs`] on arguments that have been checked.
pub(crate) fn solve_pivoted(
    queue: &Queue,
    transpose: Transpose,
    lu: AnyRef,
    interchanges: Interchanges,
    mut b: AnyMut,
) -> Result<()> {
    let whole =
        lu_solve_op(transpose, &lu.operand(), Some(interchanges.pivots.operand()), b.output());
    if offer_solve(queue, whole)? {
        Ok(())
    } else if transpose == Transpose::No {
        // X = U⁻¹ L⁻¹ P B
        interchanges.apply(queue, b.rb_mut())?;
        solve_unpivoted(queue, transpose, lu, b)
    } else {
        // X = Pᵀ L⁻ᵀ U⁻ᵀ B
        solve_unpivoted(queue, transpose, lu, b.rb_mut())?;
        interchanges.undo(queue, b)
    }
}

/// Solves with the product `L U`, leaving any interchanges out.
pub(crate) fn solve_unpivoted(
    queue: &Queue,
    transpose: Transpose,
    lu: AnyRef,
    mut b: AnyMut,
) -> Result<()> {
    if offer_solve(queue, lu_solve_op(transpose, &lu.operand(), None, b.output()))? {
        return Ok(());
    }
    let (l, u) = (lu.lower().unit(), lu.upper());
    let (first, second) = match transpose {
        Transpose::No => (l, u),
        Transpose::Yes => (u.transpose(), l.transpose()),
        Transpose::Adjoint => (u.adjoint(), l.adjoint()),
    };
    trsm(queue, Side::Left, ONE, first, b.rb_mut())?;
    trsm(queue, Side::Left, ONE, second, b)
}

/// The fused op that solves with `Pᵀ L U`, or with its transpose or adjoint.
pub(crate) fn lu_solve_op(
    transpose: Transpose,
    lu: &Operand,
    pivots: Option<Operand>,
    b: Output,
) -> Solve {
    let triangles = [Structure::UnitTriangular(Uplo::Lower), Structure::Triangular(Uplo::Upper)]
        .map(|structure| {
            let triangle = lu.clone().with_structure(structure);
            match transpose {
                Transpose::No => triangle,
                Transpose::Yes => triangle.transpose(),
                Transpose::Adjoint => triangle.transpose().conjugate(),
            }
        });
    Solve { pivots, undoes: transpose != Transpose::No, ..Solve::new(triangles, b) }
}
