//! gelsy, gelsd and pinv when no tolerance is given. They decide the rank on the equilibrated
//! matrix, and give the smallest solution in the caller's variables.
//!
//! The arguments have been checked, and the matrix is not empty. Nothing waits.

use super::row_choice::equilibrate_for_rank;
use super::row_space::{RankLevels, RowSpace};
use super::truncate::{TruncatedSvd, reduce_to_square};
use crate::base::Result;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{Pivots, Ranks};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{ColumnPivoting, geqp3, ormqr};
use crate::routines::scaling::driver::{Equilibration, map_in_place, rank_tolerance};
use crate::routines::scaling::op::PointwiseFunction::Ldexp;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

fn tolerance_for(a: AnyRef) -> f64 {
    rank_tolerance([a.rows(), a.cols()], a.precision().epsilon())
}

/// gelsy with no tolerance. `a` is left with `R₁₁ᵀ` of the equilibrated matrix in its corner.
pub(super) fn gelsy_equilibrated(
    queue: &Queue,
    mut a: AnyMut,
    mut b: AnyMut,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    pivoting: ColumnPivoting,
) -> Result<()> {
    let (m, n, k) = (a.rows(), a.cols(), a.rows().min(a.cols()));
    let scaling = equilibrate_for_rank(queue, a.rb_mut(), Some(b.rb()))?;
    let shifts = scaling.scale_right_hand_sides(queue, b.rb_mut().top(m)?)?;
    // Â P = Q R, and B = Qᴴ B
    let mut tau = queue.scratch(a.precision(), k, 1, a.count())?;
    geqp3(queue, a.rb_mut(), pivots, tau.view_mut(), pivoting)?;
    ormqr(queue, Side::Left, Transpose::Adjoint, a.rb().left(k)?, tau.view(), b.rb_mut().top(m)?)?;
    let levels = RankLevels::cut_at(tolerance_for(a.rb()));
    let space = RowSpace::new(queue, a.rb(), pivots, scaling.cols.view(), levels, ranks)?;
    let mut x = b.rb_mut().top(n)?;
    space.solve(queue, x.rb_mut())?;
    pivots.undo_untyped(queue, x)?;
    copy(queue, space.triangle().transpose(), a.leading(k, k))?;
    unscale(queue, &scaling, shifts.view(), b)
}

/// The solution of gelsd with no tolerance.
pub(super) fn gelsd_equilibrated(
    queue: &Queue,
    mut a: AnyMut,
    mut b: AnyMut,
    ranks: &mut Ranks,
    status: AnyMut,
) -> Result<()> {
    let (m, n, k, tolerance) = (a.rows(), a.cols(), a.rows().min(a.cols()), tolerance_for(a.rb()));
    let scaling = equilibrate_for_rank(queue, a.rb_mut(), Some(b.rb()))?;
    let shifts = scaling.scale_right_hand_sides(queue, b.rb_mut().top(m)?)?;
    reduce_to_square(queue, a.rb_mut(), b.rb_mut())?;
    // G Y = Uᴴ B
    let TruncatedSvd { u, g } = TruncatedSvd::new(queue, a.leading(k, n), tolerance, status)?;
    let mut c = queue.scratch(b.precision(), k, b.cols(), b.count())?;
    let x = b.rb_mut().top(n)?;
    gemm(queue, ONE, u.view().adjoint(), x.rb().top(k)?, ZERO, c.view_mut())?;
    solve_truncated(queue, g, c.view(), &scaling, tolerance, x, ranks)?;
    unscale(queue, &scaling, shifts.view(), b)
}

/// pinv with no tolerance. The transpose of `x` serves as the working copy.
pub(super) fn pinv_equilibrated(
    queue: &Queue,
    a: AnyRef,
    mut x: AnyMut,
    ranks: &mut Ranks,
    status: AnyMut,
) -> Result<()> {
    let (tolerance, mut scaled) = (tolerance_for(a), x.rb_mut().transpose());
    copy(queue, a, scaled.rb_mut())?;
    let scaling = equilibrate_for_rank(queue, scaled.rb_mut(), None)?;
    // G Y = Uᴴ
    let TruncatedSvd { u, g } = TruncatedSvd::new(queue, scaled, tolerance, status)?;
    solve_truncated(queue, g, u.view().adjoint(), &scaling, tolerance, x.rb_mut(), ranks)?;
    // A⁺ = C Y R
    map_in_place(
        queue,
        Ldexp,
        x,
        &[(1.0, scaling.cols.view()), (1.0, scaling.rows.view().transpose())],
    )
}

/// Writes to `y` the solution of `G Y = C` that is smallest once it is unscaled. `G` is that of a
/// [`TruncatedSvd`] with this `tolerance`.
fn solve_truncated(
    queue: &Queue,
    mut g: AnyMatrix,
    c: AnyRef,
    scaling: &Equilibration,
    tolerance: f64,
    mut y: AnyMut,
    ranks: &mut Ranks,
) -> Result<()> {
    let (k, count) = (g.rows(), g.count());
    let mut pivots = Pivots::scratch(queue, k, count)?;
    let mut tau = queue.scratch(g.precision(), k, 1, count)?;
    geqp3(queue, g.view_mut(), &mut pivots, tau.view_mut(), ColumnPivoting::default())?;
    let mut top = y.rb_mut().top(k)?;
    copy(queue, c, top.rb_mut())?;
    ormqr(queue, Side::Left, Transpose::Adjoint, g.view().leading(k, k), tau.view(), top)?;
    let space = RowSpace::new(
        queue,
        g.view(),
        &pivots,
        scaling.cols.view(),
        RankLevels::already_cut(tolerance),
        ranks,
    )?;
    space.solve(queue, y.rb_mut())?;
    pivots.undo_untyped(queue, y)
}

/// Unscales the solution at the top of `b`, and the residuals under it. `shifts` are those of the
/// right-hand sides.
fn unscale(queue: &Queue, scaling: &Equilibration, shifts: AnyRef, b: AnyMut) -> Result<()> {
    let (x, residuals) = b.split_rows(scaling.cols.rows())?;
    scaling.unscale_solution(queue, shifts, x)?;
    map_in_place(queue, Ldexp, residuals, &[(-1.0, shifts.transpose())])
}
