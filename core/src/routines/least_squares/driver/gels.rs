//! Least squares and minimum norm, at full rank.

use crate::base::{Precision, Result};
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::factorization::driver::{Status, find_zero_pivot, solve_triangular};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{geqrf, ormqr};
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Solves `A X = B`, or its transpose or adjoint, by the QR factorization of whichever of `A` and
/// `Aᵀ` is tall.
pub(crate) fn gels(
    queue: &Queue,
    transpose: Transpose,
    a: AnyMut,
    mut b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("gels", queue, a.precision());
    let is_wide = a.rows() < a.cols();
    let mut tall = if is_wide { a.transpose() } else { a };
    let (k, count) = (tall.cols(), tall.count());
    tall.check("a", queue)?;
    b.check_output("b", queue, tall.rows(), b.cols(), count)?;
    status.check_output(queue, count)?;
    let mut tau = queue.scratch(tall.precision(), k, 1, count)?;
    let of_a = RangeScale::columns(queue, tall.rb_mut())?;
    geqrf(queue, tall.rb_mut(), tau.view_mut())?;
    find_zero_pivot(queue, tall.rb(), status)?;
    // The matrix of the system is the tall one or its adjoint, or the conjugate of either.
    let is_overdetermined = is_wide == (transpose != Transpose::No);
    let (qr, tau) = match (transpose == Transpose::Adjoint) == is_overdetermined {
        true => (tall.rb().conjugate(), tau.view().conjugate()),
        false => (tall.rb(), tau.view()),
    };
    if is_overdetermined {
        // The columns of the tall matrix are the unknowns.
        let of_b = RangeScale::columns(queue, b.rb_mut())?;
        solve_least_squares(queue, qr, tau, b.rb_mut())?;
        let (x, mut residuals) = b.split_rows(k)?;
        of_a.undo_solution(queue, &of_b, x)?;
        of_b.undo(queue, residuals.output())?;
    } else {
        // The columns of the tall matrix are the equations.
        let mut given = b.rb_mut().top(k)?;
        of_a.apply(queue, given.rb_mut().transpose().output())?;
        let of_b = RangeScale::columns(queue, given)?;
        solve_least_norm(queue, qr, tau, b.rb_mut())?;
        of_b.undo(queue, b.output())?;
    }
    of_a.undo(queue, tall.leading(k, k).upper().output())
}

/// `X = R⁻¹ Qᴴ B`, which minimises `‖Q R X − B‖`. `X` takes the top of `b`.
pub(crate) fn solve_least_squares(
    queue: &Queue,
    qr: AnyRef,
    tau: AnyRef,
    mut b: AnyMut,
) -> Result<()> {
    ormqr(queue, Side::Left, Transpose::Adjoint, qr, tau, b.rb_mut())?;
    solve_triangular(queue, qr.top(qr.cols())?.upper(), b.top(qr.cols())?)
}

/// `X = Q [R⁻ᴴ B; 0]`, the smallest solution of `(Q R)ᴴ X = B`. `B` is at the top of `b`.
pub(crate) fn solve_least_norm(
    queue: &Queue,
    qr: AnyRef,
    tau: AnyRef,
    mut b: AnyMut,
) -> Result<()> {
    let (given, rest) = b.rb_mut().split_rows(qr.cols())?;
    solve_triangular(queue, qr.top(qr.cols())?.upper().adjoint(), given)?;
    set_to_zero(queue, rest)?;
    ormqr(queue, Side::Left, Transpose::No, qr, tau, b)
}

/// Checks the argument `tolerance`, by which a rank is decided. Messages show it in the matrix's
/// precision.
pub(super) fn check_tolerance(tolerance: Option<f64>, precision: Precision) -> Result<()> {
    let tolerance = tolerance.unwrap_or(0.0);
    let shown: &dyn std::fmt::Display =
        if precision.real() == Precision::F32 { &(tolerance as f32) } else { &tolerance };
    require!((0.0..).contains(&tolerance), "tolerance", "it is {shown}, not zero or more");
    Ok(())
}
