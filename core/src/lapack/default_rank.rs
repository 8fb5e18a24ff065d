//! [`gelsy`](super::gelsy()), [`gelsd`](super::gelsd()) and [`pinv`](super::pinv()) when no tolerance is given. They
//! decide the rank on the equilibrated matrix, and give the smallest solution in the caller's variables.
//!
//! The arguments have been checked, and the matrix is not empty. Nothing waits.

use super::conditioning::rank_tolerance;
use super::equilibrate::{Equilibration, epsilon};
use super::pointwise::map_in_place;
use super::qr::{Levels, RowSpace};
use super::row_choice::equilibrate;
use super::spectral::truncate;
use super::{ColumnPivoting, Pivots, Ranks, Transpose, geqp3, geqrf, ormqr};
use crate::blas::{Side, copy, fill_triangle, gemm};
use crate::op::Operand;
use crate::op::PointwiseFunction::Ldexp;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// By pivoted QR. `a` is left with `R₁₁ᵀ` of the equilibrated matrix in its corner.
pub(super) fn by_pivoted_qr<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut b: MatMut<T>,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    pivoting: ColumnPivoting,
) -> Result<()> {
    let (m, n, k) = (a.rows(), a.cols(), a.rows().min(a.cols()));
    let scaling = equilibrate(queue, a.rb_mut(), Some(b.rb()))?;
    let shifts = scaling.scale_sides(queue, b.rb_mut().split_rows(m)?.0)?;
    let mut tau = Matrix::scratch(queue, k, 1, a.count())?;
    geqp3(queue, a.rb_mut(), pivots, tau.view_mut(), pivoting)?;
    let (v, c) = (a.rb().split_cols(k)?.0, b.rb_mut().split_rows(m)?.0);
    ormqr(queue, Side::Left, Transpose::Adjoint, v, tau.view(), c)?;
    let levels = Levels::cut_at(rank_tolerance([m, n], epsilon::<T>()));
    let space = RowSpace::new(queue, (a.rb(), pivots), scaling.cols.view(), levels, ranks)?;
    let mut x = b.rb_mut().split_rows(n)?.0;
    space.solve(queue, x.rb_mut())?;
    pivots.undo(queue, x)?;
    copy(queue, space.triangle().transpose(), a.leading(k, k))?;
    unscale(queue, &scaling, shifts.view(), b)
}

/// By the singular value decomposition.
pub(super) fn by_svd<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut b: MatMut<T>,
    ranks: &mut Ranks,
    status: &Operand,
) -> Result<()> {
    let (m, n, k, count) = (a.rows(), a.cols(), a.rows().min(a.cols()), a.count());
    let scaling = equilibrate(queue, a.rb_mut(), Some(b.rb()))?;
    let shifts = scaling.scale_sides(queue, b.rb_mut().split_rows(m)?.0)?;
    if m > n {
        let mut tau = Matrix::scratch(queue, n, 1, count)?;
        geqrf(queue, a.rb_mut(), tau.view_mut())?;
        ormqr(queue, Side::Left, Transpose::Adjoint, a.rb(), tau.view(), b.rb_mut())?;
        fill_triangle(queue, T::ZERO, a.rb_mut().leading(n, n).lower().unit())?;
    }
    let [u, g] = truncate(queue, a.leading(k, n), rank_tolerance([m, n], epsilon::<T>()), status)?;
    let (mut c, mut x) = (Matrix::scratch(queue, k, b.cols(), count)?, b.rb_mut().split_rows(n)?.0);
    gemm(queue, T::ONE, u.view().adjoint(), x.rb().split_rows(k)?.0, T::ZERO, c.view_mut())?;
    smallest(queue, g, c.view(), &scaling, x.rb_mut(), ranks)?;
    unscale(queue, &scaling, shifts.view(), b)
}

/// The pseudo-inverse, by the singular value decomposition.
pub(super) fn pseudoinverse<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    mut x: MatMut<T>,
    ranks: &mut Ranks,
    status: &Operand,
) -> Result<()> {
    let (tolerance, mut scaled) =
        (rank_tolerance([a.rows(), a.cols()], epsilon::<T>()), x.rb_mut().transpose());
    copy(queue, a, scaled.rb_mut())?;
    let scaling = equilibrate(queue, scaled.rb_mut(), None)?;
    let [u, g] = truncate(queue, scaled, tolerance, status)?;
    smallest(queue, g, u.view().adjoint(), &scaling, x.rb_mut(), ranks)?;
    // A⁺ = C Y R
    let back = [(1.0, scaling.cols.view()), (1.0, scaling.rows.view().transpose())];
    map_in_place(queue, Ldexp, x, &back)
}

/// Solves `G Y = C` for the smallest unscaled solution, where `G` is from [`truncate`].
fn smallest<T: Field>(
    queue: &Queue,
    mut g: Matrix<T>,
    c: MatRef<T>,
    scaling: &Equilibration<T::Real>,
    mut y: MatMut<T>,
    ranks: &mut Ranks,
) -> Result<()> {
    let (k, count) = (g.rows(), g.count());
    let (mut pivots, mut tau) =
        (Pivots::scratch(queue, k, count)?, Matrix::scratch(queue, k, 1, count)?);
    geqp3(queue, g.view_mut(), &mut pivots, tau.view_mut(), ColumnPivoting::default())?;
    let mut top = y.rb_mut().split_rows(k)?.0;
    copy(queue, c, top.rb_mut())?;
    ormqr(queue, Side::Left, Transpose::Adjoint, g.view().leading(k, k), tau.view(), top)?;
    let levels =
        Levels::already_cut(rank_tolerance([scaling.rows.rows(), g.cols()], epsilon::<T>()));
    let space = RowSpace::new(queue, (g.view(), &pivots), scaling.cols.view(), levels, ranks)?;
    space.solve(queue, y.rb_mut())?;
    pivots.undo(queue, y)
}

/// Unscales the solution at the top of `b`, and the residuals under it.
fn unscale<T: Field>(
    queue: &Queue,
    scaling: &Equilibration<T::Real>,
    shifts: MatRef<T::Real>,
    b: MatMut<T>,
) -> Result<()> {
    let (x, residuals) = b.split_rows(scaling.cols.rows())?;
    scaling.unscale_solution(queue, shifts, x)?;
    map_in_place(queue, Ldexp, residuals, &[(-1.0, shifts.transpose())])
}
