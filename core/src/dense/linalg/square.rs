//! Square systems, with a status for each member.

use super::unsettled::{settle, solve_each};
use crate::base::{Field, Result};
use crate::dense::solver::{Method, Options};
use crate::routines::elementwise::driver::{copy, copy_to_scratch};
use crate::routines::factorization::driver::{PivotFailure, Pivots, Status, find_zero_pivot};
use crate::routines::refine::driver::{ScaledLu, factor_scaled, offer_checked_solve};
use crate::runtime::{AnyMut, AnyRef, MatMut, MatRef, Queue};

/// How [`solve`] goes about a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Solver {
    /// LU with scaled rows and one step of refinement. It never waits, and the status gets only a
    /// zero pivot.
    Unchecked,
    /// LU as for [`Unchecked`](Self::Unchecked), and then a check of each solution. The few members
    /// that fail it go to the [checked solver](crate::solver), and the status says if that finds
    /// one singular, not finite, inaccurate or in doubt. All but the last get NaN for a solution.
    /// It waits for the queue.
    Checked,
    /// The checked solver's [`Method::Refine`], which factors in low precision, with the status
    /// of [`Checked`](Self::Checked). It waits for the queue.
    MixedPrecision,
}

/// The checked solver's options for a system that must keep its rank.
fn at_full_rank() -> Options {
    Options::default().with_full_rank(true).with_rcond(false).with_error_bound(false)
}

/// Checks the arguments of a solve, and gives `b` with a member for each of `x`.
fn check_system<'a>(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef<'a>,
    x: &AnyMut,
    status: &Status,
) -> Result<AnyRef<'a>> {
    let n = a.check_square("a", queue)?;
    a.broadcast("a", x.count())?;
    let b = b.check_input("b", queue, n, b.cols(), x.count())?;
    x.check_size("x", queue, n, b.cols())?;
    status.check_output(queue, x.count()).map(|()| b)
}

/// Solves `A X = B`, where `A` is `n × n`, and `B` and `X` are `n × r`. If `X` is empty, `A` is not
/// read.
///
/// A single `A` is factored once for all members of `B`. Above order 32, those of them that fail
/// the check go to the checked solver as one system, and share its status.
#[doc(alias = "gesvx")]
pub fn solve<T: Field>(
    queue: &Queue,
    solver: Solver,
    a: MatRef<T>,
    b: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    solve_untyped(queue, solver, a.untyped(), b.untyped(), x.untyped(), status)
}

fn solve_untyped(
    queue: &Queue,
    solver: Solver,
    a: AnyRef,
    b: AnyRef,
    mut x: AnyMut,
    status: &mut Status,
) -> Result<()> {
    /// Up to this order, factoring a shared matrix for each member costs less than joining them.
    const LARGEST_REFACTORED: usize = 8;
    span!("linalg::solve", queue, a.precision());
    let b = check_system(queue, a, b, &x, status)?;
    let (n, count, checks) = (a.rows(), a.count(), solver == Solver::Checked);
    if x.is_empty() {
        return status.begin(queue, x.count(), PivotFailure::Singular).map(drop);
    }
    if solver == Solver::MixedPrecision {
        let each = solve_each(queue, a, b, &at_full_rank().with_method(Method::Refine))?;
        copy(queue, each.x.view(), x)?;
        return status.write(queue, &each.infos);
    }
    let is_shared = count < x.count();
    if (!is_shared || n <= LARGEST_REFACTORED)
        && offer_checked_solve(queue, a, b, x.rb_mut(), checks, status)?
    {
        return match checks {
            true => settle(queue, a, b, x, &status.failed_members(queue)?, &at_full_rank(), status),
            false => Ok(()),
        };
    }
    let mut lu = queue.scratch(a.precision(), n, n, count)?;
    let mut shifts = queue.scratch(a.precision().real(), n, 1, count)?;
    let mut pivots = Pivots::scratch(queue, n, count)?;
    factor_scaled(
        queue,
        a,
        lu.view_mut(),
        &mut pivots,
        shifts.view_mut(),
        &mut Status::scratch(queue, count)?,
    )?;
    let system =
        ScaledLu { a, is_adjoint: false, lu: lu.view(), pivots: &pivots, shifts: shifts.view() };
    solve_system(queue, checks, system, b, x, status)
}

/// Solves with the factors of a system that is not empty, for arguments that have been checked.
fn solve_system(
    queue: &Queue,
    checks: bool,
    system: ScaledLu,
    b: AnyRef,
    mut x: AnyMut,
    status: &mut Status,
) -> Result<()> {
    let (n, cols, count) = (x.rows(), x.cols(), x.count());
    let try_first = |b: AnyRef, x: AnyMut| match checks {
        true => system.solve_and_check(queue, b, x, count),
        false => system.solve(queue, b, x).map(|()| Vec::new()),
    };
    let counts =
        [system.a.count(), system.lu.count(), system.shifts.count(), system.pivots.count()];
    let unsettled = if count > 1 && counts == [1; 4] {
        // The members of B become the columns of one system.
        let joined_b = copy_to_scratch(queue, b.into())?.reshaped(n, cols * count, 1)?;
        let mut joined_x = queue.scratch(x.precision(), n, cols * count, 1)?;
        let unsettled = try_first(joined_b.view(), joined_x.view_mut())?;
        copy(queue, joined_x.reshaped(n, cols, count)?.view(), x.rb_mut())?;
        unsettled
    } else {
        try_first(b, x.rb_mut())?
    };
    if !checks {
        return find_zero_pivot(queue, system.lu.broadcast("lu", count)?, status);
    }
    status.begin(queue, count, PivotFailure::Singular)?;
    settle(queue, system.a, b, x, &unsettled, &at_full_rank(), status)
}

/// The factors that [`factor_for_solves`] wrote, as an input.
#[derive(Clone, Copy, Debug)]
pub struct Factors<'a, T: Field> {
    /// `L` and `U` of the matrix with its rows scaled.
    pub lu: MatRef<'a, T>,
    /// The row interchanges.
    pub pivots: &'a Pivots,
    /// The power of two by which each row was scaled, as an exponent.
    pub shifts: MatRef<'a, T::Real>,
}

/// Factors an `n × n` matrix as [`solve`] does, so that [`solve_factored`] can solve with it or its
/// adjoint many times. `lu` is `n × n`, and `shifts` is `n × 1`.
pub fn factor_for_solves<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    lu: MatMut<T>,
    pivots: &mut Pivots,
    shifts: MatMut<T::Real>,
) -> Result<()> {
    let (n, count) = (a.check_square("a", queue)?, lu.count());
    let (a, lu, shifts) = (a.untyped().broadcast("a", count)?, lu.untyped(), shifts.untyped());
    lu.check_output("lu", queue, n, n, count)?;
    shifts.check_output("shifts", queue, n, 1, count)?;
    pivots.check_output(queue, a)?;
    factor_scaled(queue, a, lu, pivots, shifts, &mut Status::scratch(queue, count)?)
}

/// Solves `A X = B`, or with `is_adjoint` `Aᴴ X = B`, as [`solve`] does but from the factors of
/// `A`. The `solver` is [`Solver::Unchecked`] or [`Solver::Checked`].
#[allow(clippy::too_many_arguments, reason = "they are those of `solve`, with the factors")]
pub fn solve_factored<T: Field>(
    queue: &Queue,
    solver: Solver,
    is_adjoint: bool,
    a: MatRef<T>,
    factors: Factors<T>,
    b: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    let (a, x, n) = (a.untyped(), x.untyped(), a.rows());
    require!(solver != Solver::MixedPrecision, "solver", "it would not use the factors");
    let b = check_system(queue, a, b.untyped(), &x, status)?;
    let (lu, pivots, shifts) = (factors.lu.untyped(), factors.pivots, factors.shifts.untyped());
    lu.check_input("lu", queue, n, n, x.count())?;
    shifts.check_input("shifts", queue, n, 1, x.count())?;
    pivots.for_systems(queue, n, x.count())?;
    if x.is_empty() {
        return status.begin(queue, x.count(), PivotFailure::Singular).map(drop);
    }
    let a = if is_adjoint { a.adjoint() } else { a };
    solve_system(
        queue,
        solver == Solver::Checked,
        ScaledLu { a, is_adjoint, lu, pivots, shifts },
        b,
        x,
        status,
    )
}
