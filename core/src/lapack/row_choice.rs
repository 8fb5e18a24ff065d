//! Whether to scale the rows of a matrix as well as its columns, decided on the device for routines that never wait.

use super::conditioning::{rank_tolerance, two_norm};
use super::equilibrate::{Equilibration, epsilon};
use super::pointwise::{column_norms, map, map_in_place, map_to_real};
use super::{Pivots, Status, Transpose, getrf, getrs};
use crate::blas::{axpy, fill, gemm, scal};
use crate::op::PointwiseFunction::{Exponent, Flush, Ldexp, Ratio};
use crate::op::Reduction;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Real, Result, Scalar};

/// The times that the rows and then the columns of a square matrix are brought to one length.
const SWEEPS: usize = 3;

/// The factor by which two conditions must differ for one to be the better.
const CLEARLY: f64 = 8.0;

/// Scales the columns of each member. Rows are the weights of least squares, so they are scaled only in a square
/// member that then has full rank, whose solution does not depend on them.
pub(super) fn equilibrate<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    b: Option<MatRef<T>>,
) -> Result<Equilibration<T::Real>> {
    let mut scaling = Equilibration::of_columns(queue, a.rb())?;
    if a.rows() == a.cols() {
        let mut both = Equilibration::of_largest(queue, a.rb())?;
        let mut scaled = both.scaled(queue, a.rb())?;
        for _ in 0..SWEEPS {
            both.normalize_rows(queue, scaled.view_mut())?;
            both.normalize_columns(queue, scaled.view_mut())?;
        }
        axpy(queue, -T::Real::ONE, scaling.cols.view(), both.cols.view_mut())?;
        let is_chosen = suits_rows(queue, scaled, &both, b.filter(|b| b.cols() > 0))?;
        axpy(queue, is_chosen.view(), both.rows.view(), scaling.rows.view_mut())?;
        axpy(queue, is_chosen.view(), both.cols.view(), scaling.cols.view_mut())?;
    }
    map_in_place(queue, Ldexp, a.rb_mut(), &scaling.terms()).map(|()| scaling)
}

/// 1 for each member of `a` that clearly has full rank, and is better than before the `change` of scaling that gave it.
/// The others get 0.
///
/// The better condition decides. A penalty term or a triangle is well conditioned either way, but an orthogonal method
/// gives each unknown an error in proportion to the largest. So then the more even solution for `b` decides.
fn suits_rows<T: Field>(
    queue: &Queue,
    mut a: Matrix<T>,
    change: &Equilibration<T::Real>,
    b: Option<MatRef<T>>,
) -> Result<Matrix<T::Real>> {
    let (n, count) = (a.rows(), a.count());
    let mut condition = two_norm(queue, [n, count], &|adjoint, x: MatRef<T>| {
        let mut y = Matrix::scratch_like(queue, x)?;
        let a = if adjoint { a.view().adjoint() } else { a.view() };
        gemm(queue, T::ONE, a, x, T::ZERO, y.view_mut()).map(|()| y)
    })?;
    let mut pivots = Pivots::scratch(queue, n, count)?;
    getrf(queue, a.view_mut(), &mut pivots, &mut Status::scratch(queue, count)?)?;
    // With a weight of 1 it is the inverse from before the change, which is C Â⁻¹ R.
    let inverse_norm = |weight: f64| {
        two_norm(queue, [n, count], &|adjoint, x: MatRef<T>| {
            let (form, first, last) = match adjoint {
                true => (Transpose::Adjoint, &change.cols, &change.rows),
                false => (Transpose::No, &change.rows, &change.cols),
            };
            let mut y = map(queue, Ldexp, x, &[(weight, first.view())])?;
            getrs(queue, form, a.view(), &pivots, y.view_mut())?;
            map_in_place(queue, Ldexp, y.view_mut(), &[(weight, last.view())]).map(|()| y)
        })
    };
    let (after, before) = (inverse_norm(0.0)?, inverse_norm(1.0)?);
    scal(queue, after.view(), condition.view_mut())?;
    let mut one = Matrix::scratch(queue, 1, 1, count)?;
    fill(queue, T::Real::ONE, one.view_mut())?;
    let exceeds = |above: &Matrix<T::Real>, below: &Matrix<T::Real>, bound: f64| {
        indicator(queue, above.view(), below.view(), (bound, one.view()))
    };
    // An inverse that overflowed before the change is worse too, so the question is put the other way round.
    let mut is_better = map(queue, Ldexp, one.view(), &[])?;
    let is_comparable = exceeds(&after, &before, 1.0 / CLEARLY)?;
    axpy(queue, -T::Real::ONE, is_comparable.view(), is_better.view_mut())?;
    if let Some(b) = b {
        let mut y = map(queue, Ldexp, b, &[])?;
        change.scale_sides(queue, y.view_mut())?;
        getrs(queue, Transpose::No, a.view(), &pivots, y.view_mut())?;
        let now = evenness(queue, y.view())?;
        map_in_place(queue, Ldexp, y.view_mut(), &[(1.0, change.cols.view())])?;
        let mut wins_tie = exceeds(&now, &evenness(queue, y.view())?, 1.0)?;
        scal(queue, is_comparable.view(), wins_tie.view_mut())?;
        axpy(
            queue,
            exceeds(&before, &after, 1.0 / CLEARLY)?.view(),
            wins_tie.view(),
            is_better.view_mut(),
        )?;
    }
    let has_full_rank = exceeds(&one, &condition, 2.0 * rank_tolerance([n, n], epsilon::<T>()))?;
    scal(queue, has_full_rank.view(), is_better.view_mut()).map(|()| is_better)
}

/// 1 where a ratio is above a bound, and 0 where it is not or is NaN, whose exponent is that of a zero.
fn indicator<R: Real>(
    queue: &Queue,
    above: MatRef<R>,
    below: MatRef<R>,
    bound: (f64, MatRef<R>),
) -> Result<Matrix<R>> {
    let mut ratio = map_to_real(queue, Ratio, above, &[(1.0, below)])?;
    map_in_place(queue, Flush, ratio.view_mut(), &[bound])?;
    map_in_place(queue, Exponent, ratio.view_mut(), &[])?;
    map_to_real(queue, Ratio, ratio.view(), &[(1.0, ratio.view())])
}

/// About how many elements of each member are as large as the largest of their column.
fn evenness<T: Field>(queue: &Queue, y: MatRef<T>) -> Result<Matrix<T::Real>> {
    let (sums, largest) =
        (column_norms(queue, Reduction::Sum, y)?, column_norms(queue, Reduction::Max, y)?);
    let shares = map_to_real(queue, Ratio, sums.view(), &[(1.0, largest.view())])?;
    column_norms(queue, Reduction::Sum, shares.view())
}
