//! Whether to scale the rows of a matrix as well as its columns, decided on the device for routines
//! that never wait.
//!
//! A decision is an indicator: a real 1 × 1 matrix for each member that holds 1 or 0. Multiplying
//! two is "and", and an indicator selects a scaling by being its coefficient.

use crate::base::{Result, c64};
use crate::routines::blas1::driver::{axpy, column_norms, scal};
use crate::routines::blas1::op::Reduction;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::fill;
use crate::routines::factorization::driver::{Pivots, Status};
use crate::routines::lu::driver::{getrf, getrs};
use crate::routines::options::Transpose;
use crate::routines::scaling::driver::{
    Equilibration, Term, map, map_in_place, map_to_real, rank_tolerance, two_norm,
};
use crate::routines::scaling::op::PointwiseFunction::{Exponent, Flush, Ldexp, Ratio};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

/// The times that the rows and then the columns of a square matrix are brought to one length.
const BALANCING_ROUNDS: usize = 3;

/// The factor by which two condition numbers must differ for one to be the better.
const CLEAR_FACTOR: f64 = 8.0;

/// Equilibrates each member in place, and gives the scaling.
///
/// The columns are always scaled. Rows are the weights of least squares, so they are scaled only in
/// a square member that then has full rank, whose solution does not depend on them.
pub(super) fn equilibrate_for_rank(
    queue: &Queue,
    a: AnyMut,
    b: Option<AnyRef>,
) -> Result<Equilibration> {
    let mut scaling = Equilibration::of_columns(queue, a.rb())?;
    if a.rows() == a.cols() {
        let mut change = Equilibration::of_largest(queue, a.rb())?;
        let mut scaled = change.scaled(queue, a.rb())?;
        for _ in 0..BALANCING_ROUNDS {
            change.normalize_rows(queue, scaled.view_mut())?;
            change.normalize_columns(queue, scaled.view_mut())?;
        }
        // From here on `change` leads from the scaling of the columns alone to that of both sides.
        axpy(queue, -ONE, scaling.cols.view(), change.cols.view_mut())?;
        let is_chosen = gains_from_rows(queue, scaled, &change, b.filter(|b| b.cols() > 0))?;
        axpy(queue, is_chosen.view().into(), change.rows.view(), scaling.rows.view_mut())?;
        axpy(queue, is_chosen.view().into(), change.cols.view(), scaling.cols.view_mut())?;
    }
    map_in_place(queue, Ldexp, a, &scaling.terms()).map(|()| scaling)
}

/// The indicator that a member of `a` clearly has full rank, and is better than before the `change`
/// of scaling that gave it.
///
/// The better condition decides. A penalty term or a triangle is well conditioned either way, but
/// an orthogonal method gives each unknown an error in proportion to the largest. So then the more
/// even solution for `b` decides.
fn gains_from_rows(
    queue: &Queue,
    mut a: AnyMatrix,
    change: &Equilibration,
    b: Option<AnyRef>,
) -> Result<AnyMatrix> {
    let (n, count, precision) = (a.rows(), a.count(), a.precision());
    let mut condition = two_norm(queue, precision, n, count, &|adjoint, x| {
        let mut y = queue.scratch_like(x)?;
        let a = if adjoint { a.view().adjoint() } else { a.view() };
        gemm(queue, ONE, a, x, ZERO, y.view_mut()).map(|()| y)
    })?;
    let mut pivots = Pivots::scratch(queue, n, count)?;
    getrf(queue, a.view_mut(), &mut pivots, &mut Status::scratch(queue, count)?)?;
    // With a weight of 0 this is ‖Â⁻¹‖, and with 1 the norm of the inverse before the change, which
    // is C Â⁻¹ R.
    let inverse_norm = |weight: f64| {
        two_norm(queue, precision, n, count, &|adjoint, x| {
            let (transpose, first, last) = match adjoint {
                true => (Transpose::Adjoint, &change.cols, &change.rows),
                false => (Transpose::No, &change.rows, &change.cols),
            };
            let mut y = map(queue, Ldexp, x, &[(weight, first.view())])?;
            getrs(queue, transpose, a.view(), &pivots, y.view_mut())?;
            map_in_place(queue, Ldexp, y.view_mut(), &[(weight, last.view())]).map(|()| y)
        })
    };
    let (after, before) = (inverse_norm(0.0)?, inverse_norm(1.0)?);
    scal(queue, after.view().into(), condition.view_mut())?;

    let mut one = queue.scratch(precision.real(), 1, 1, count)?;
    fill(queue, c64::ONE, one.view_mut())?;
    let exceeds = |above: &AnyMatrix, below: &AnyMatrix, bound: f64| {
        ratio_exceeds(queue, above.view(), below.view(), (bound, one.view()))
    };
    // An inverse that overflowed before the change is worse too, so "better" is found as "not
    // comparable".
    let mut is_better = map(queue, Ldexp, one.view(), &[])?;
    let is_comparable = exceeds(&after, &before, 1.0 / CLEAR_FACTOR)?;
    axpy(queue, -ONE, is_comparable.view(), is_better.view_mut())?;
    if let Some(b) = b {
        let mut y = map(queue, Ldexp, b, &[])?;
        change.scale_right_hand_sides(queue, y.view_mut())?;
        getrs(queue, Transpose::No, a.view(), &pivots, y.view_mut())?;
        let evenness_after = evenness(queue, y.view())?;
        map_in_place(queue, Ldexp, y.view_mut(), &[(1.0, change.cols.view())])?;
        let mut wins_tie = exceeds(&evenness_after, &evenness(queue, y.view())?, 1.0)?;
        scal(queue, is_comparable.view().into(), wins_tie.view_mut())?;
        let is_not_worse = exceeds(&before, &after, 1.0 / CLEAR_FACTOR)?;
        axpy(queue, is_not_worse.view().into(), wins_tie.view(), is_better.view_mut())?;
    }
    let has_full_rank =
        exceeds(&one, &condition, 2.0 * rank_tolerance([n, n], precision.epsilon()))?;
    scal(queue, has_full_rank.view().into(), is_better.view_mut()).map(|()| is_better)
}

/// The indicator that `above / below` exceeds a bound. It is 0 where the ratio is NaN, whose
/// exponent is that of a zero.
fn ratio_exceeds(queue: &Queue, above: AnyRef, below: AnyRef, bound: Term) -> Result<AnyMatrix> {
    let mut ratio = map_to_real(queue, Ratio, above, &[(1.0, below)])?;
    map_in_place(queue, Flush, ratio.view_mut(), &[bound])?;
    map_in_place(queue, Exponent, ratio.view_mut(), &[])?;
    map_to_real(queue, Ratio, ratio.view(), &[(1.0, ratio.view())])
}

/// About how many elements of each member are as large as the largest of their column.
fn evenness(queue: &Queue, y: AnyRef) -> Result<AnyMatrix> {
    let sums = column_norms(queue, Reduction::Sum, y)?;
    let largest = column_norms(queue, Reduction::Max, y)?;
    let shares = map_to_real(queue, Ratio, sums.view(), &[(1.0, largest.view())])?;
    column_norms(queue, Reduction::Sum, shares.view())
}
