//! LU of a band matrix, and its solves.

use super::partitioned::{Diagonals, GBSV_KEEP, offer_partitioned};
use super::storage::{BandTriangle, Bandwidths, band_output, check_array, check_order};
use crate::base::{Result, Uplo};
use crate::routines::band::op::{BandFactor, BandFactors};
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{PivotFailure, Pivots, Status};
use crate::routines::options::Transpose;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// Overwrites a band matrix of so many `rows` with its LU factors.
pub(crate) fn gbtrf(
    queue: &Queue,
    rows: usize,
    widths: Bandwidths,
    ab: AnyMut,
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    span!("gbtrf", queue, ab.precision());
    let cols = check_array("ab", queue, ab.rb(), widths.factor_rows())?;
    check_order("rows", rows)?;
    pivots.check_steps(queue, rows.min(cols), ab.count())?;
    let status = status.begin(queue, ab.count(), PivotFailure::Singular)?;
    pivots.write(rows, |pivots| factor_band(queue, rows, widths, ab, pivots, status))
}

/// Overwrites `B` with the solution of `A X = B`, or of its transpose or adjoint, from the factors
/// of [`gbtrf`].
pub(crate) fn gbtrs(
    queue: &Queue,
    transpose: Transpose,
    widths: Bandwidths,
    lu: AnyRef,
    pivots: &Pivots,
    b: AnyMut,
) -> Result<()> {
    span!("gbtrs", queue, b.precision());
    let n = check_array("lu", queue, lu, widths.factor_rows())?;
    b.check_size("b", queue, n, b.cols())?;
    let (lu, pivots) = (lu.broadcast("lu", b.count())?, pivots.for_systems(queue, n, b.count())?);
    solve_band(queue, transpose, widths, lu, pivots.pivots, b)
}

/// Solves `A X = B` by [`gbtrf`] and [`gbtrs`].
pub(crate) fn gbsv(
    queue: &Queue,
    widths: Bandwidths,
    mut ab: AnyMut,
    pivots: &mut Pivots,
    b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("gbsv", queue, ab.precision());
    let n = check_array("ab", queue, ab.rb(), widths.factor_rows())?;
    b.check_output("b", queue, n, b.cols(), ab.count())?;
    gbtrf(queue, n, widths, ab.rb_mut(), pivots, status)?;
    gbtrs(queue, Transpose::No, widths, ab.rb(), pivots, b)
}

/// Solves `A X = B`, and leaves `A` as it is.
pub(crate) fn gbsv_keep(
    queue: &Queue,
    widths: Bandwidths,
    ab: AnyRef,
    mut b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("gbsv_keep", queue, b.precision());
    let (n, count) = (check_array("ab", queue, ab, widths.rows())?, b.count());
    b.check_size("b", queue, n, b.cols())?;
    let ab = ab.broadcast("ab", count)?;
    let mut status = status.begin(queue, count, PivotFailure::Singular)?;
    let Some(last) = n.checked_sub(1) else { return Ok(()) };

    let (main, widths) =
        (widths.above, Bandwidths::new(widths.below.min(last), widths.above.min(last)));
    let ab = ab.block(main - widths.above..main + widths.below + 1, 0..n)?;
    let diagonals = Diagonals::of_band(ab, widths.above)?;
    if offer_partitioned(queue, &GBSV_KEEP, diagonals, b.rb_mut(), status.rb_mut())?
        || diagonals.offer_gtsv(queue, b.rb_mut(), status.rb_mut())?
    {
        return Ok(());
    }
    let mut lu = queue.scratch(b.precision(), widths.factor_rows(), n, count)?;
    copy(queue, ab, lu.view_mut().below(widths.below)?)?;
    factor_and_solve(queue, widths, lu.view_mut(), b, status)
}

/// [`gbsv`] on arguments that have been checked, with its pivots in scratch.
pub(super) fn factor_and_solve(
    queue: &Queue,
    widths: Bandwidths,
    mut ab: AnyMut,
    b: AnyMut,
    status: AnyMut,
) -> Result<()> {
    let mut pivots = queue.index_scratch(b.rows(), 1, b.count())?;
    factor_band(queue, b.rows(), widths, ab.rb_mut(), pivots.view_mut(), status)?;
    solve_band(queue, Transpose::No, widths, ab.rb(), pivots.view(), b)
}

/// [`gbtrf`] on arguments that have been checked.
pub(super) fn factor_band(
    queue: &Queue,
    rows: usize,
    widths: Bandwidths,
    ab: AnyMut,
    mut pivots: AnyMut,
    mut status: AnyMut,
) -> Result<()> {
    queue.launch(BandFactor {
        a: band_output(ab, rows, widths.below + widths.above)?,
        factors: BandFactors::Lu { above: widths.above, pivots: pivots.output() },
        status: status.output(),
    })
}

/// [`gbtrs`] on arguments that have been checked.
pub(super) fn solve_band(
    queue: &Queue,
    transpose: Transpose,
    widths: Bandwidths,
    lu: AnyRef,
    pivots: AnyRef,
    mut b: AnyMut,
) -> Result<()> {
    let main = widths.below + widths.above;
    let l = BandTriangle::unit_lower(lu.below(main)?, Some(pivots));
    let u = BandTriangle::new(lu.top(main + 1)?, Uplo::Upper);
    // X = U⁻¹ L⁻¹ B, or X = L⁻ᵀ U⁻ᵀ B
    let (first, second) = if transpose == Transpose::No { (l, u) } else { (u, l) };
    first.solve(queue, transpose, b.rb_mut())?;
    second.solve(queue, transpose, b)
}
