//! Tridiagonal systems, whose diagonals are separate columns. Their factors are those of a band,
//! so the routines that make or take factors copy the diagonals to band storage.

use super::lu::{factor_and_solve, factor_band, solve_band};
use super::partitioned::{Diagonals, GTSV, offer_partitioned};
use super::storage::{BandTriangle, Bandwidths, band_output, check_order};
use crate::base::{Precision, Result, Uplo};
use crate::routines::band::op::{BandFactor, BandFactors};
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::routines::factorization::driver::{PivotFailure, Pivots, Status};
use crate::routines::options::Transpose;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

const WIDTHS: Bandwidths = Bandwidths::new(1, 1);

/// The name of each diagonal of LU's factors, and its offset from the main one.
const DIAGONALS: [(&str, isize); 4] = [("dl", -1), ("d", 0), ("du", 1), ("du2", 2)];

/// Solves `A X = B` from the diagonals `dl`, `d` and `du`, and leaves those as they are.
pub(crate) fn gtsv(
    queue: &Queue,
    a: [AnyRef; 3],
    mut b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("gtsv", queue, b.precision());
    let a @ [lower, diagonal, upper] = check_inputs(queue, a, &b)?;
    let mut status = status.begin(queue, b.count(), PivotFailure::Singular)?;
    let diagonals = Diagonals { lower, diagonal, upper };
    if offer_partitioned(queue, &GTSV, diagonals, b.rb_mut(), status.rb_mut())?
        || diagonals.offer_gtsv(queue, b.rb_mut(), status.rb_mut())?
    {
        return Ok(());
    }
    factor_and_solve(queue, WIDTHS, to_band(queue, &a)?.view_mut(), b, status)
}

/// Overwrites the diagonals `dl`, `d` and `du` with LU factors, whose fill goes to `du2`.
pub(crate) fn gttrf(
    queue: &Queue,
    a: [AnyMut; 4],
    pivots: &mut Pivots,
    status: &mut Status,
) -> Result<()> {
    span!("gttrf", queue, a[1].precision());
    let (n, count) = (a[1].rows(), a[1].count());
    check_order("d", n)?;
    for (diagonal, (name, offset)) in a.iter().zip(DIAGONALS) {
        diagonal.check_output(name, queue, n.saturating_sub(offset.unsigned_abs()), 1, count)?;
    }
    pivots.check_steps(queue, n, count)?;
    let status = status.begin(queue, count, PivotFailure::Singular)?;
    let mut lu = to_band(queue, &[a[0].rb(), a[1].rb(), a[2].rb()])?;
    pivots.write(n, |pivots| factor_band(queue, n, WIDTHS, lu.view_mut(), pivots, status))?;
    for (diagonal, (_, offset)) in a.into_iter().zip(DIAGONALS) {
        copy(queue, diagonal_of(lu.view_mut(), 2, offset)?.rb(), diagonal)?;
    }
    Ok(())
}

/// Overwrites `B` with the solution of `A X = B`, or of its transpose or adjoint, from the factors
/// of [`gttrf`].
pub(crate) fn gttrs(
    queue: &Queue,
    transpose: Transpose,
    lu: [AnyRef; 4],
    pivots: &Pivots,
    b: AnyMut,
) -> Result<()> {
    span!("gttrs", queue, b.precision());
    let lu = check_inputs(queue, lu, &b)?;
    let pivots = pivots.for_systems(queue, b.rows(), b.count())?.pivots;
    solve_band(queue, transpose, WIDTHS, to_band(queue, &lu)?.view(), pivots, b)
}

/// Overwrites the real diagonal `d` and the subdiagonal `e` with `D` and `L`, where `A = L D Lᴴ`.
pub(crate) fn pttrf(queue: &Queue, d: AnyMut, e: AnyMut, status: &mut Status) -> Result<()> {
    span!("pttrf", queue, e.precision());
    check_hermitian_outputs(queue, &d, &e)?;
    factor_hermitian(queue, d, e, status).map(drop)
}

/// Overwrites `B` with the solution of `A X = B`, from the factors of [`pttrf`].
pub(crate) fn pttrs(queue: &Queue, d: AnyRef, e: AnyRef, b: AnyMut) -> Result<()> {
    span!("pttrs", queue, b.precision());
    let (n, count) = (d.rows(), b.count());
    let d = d.check_input("d", queue, n, 1, count)?;
    let e = e.check_input("e", queue, n.saturating_sub(1), 1, count)?;
    b.check_size("b", queue, n, b.cols())?;
    solve_hermitian(queue, to_lower_band(queue, b.precision(), d, e)?.view(), b)
}

/// Solves `A X = B` by [`pttrf`] and [`pttrs`].
pub(crate) fn ptsv(
    queue: &Queue,
    d: AnyMut,
    e: AnyMut,
    b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("ptsv", queue, b.precision());
    check_hermitian_outputs(queue, &d, &e)?;
    b.check_output("b", queue, d.rows(), b.cols(), d.count())?;
    solve_hermitian(queue, factor_hermitian(queue, d, e, status)?.view(), b)
}

/// Checks the first [`DIAGONALS`] and `b`, and gives the diagonals with a member for each of `b`.
fn check_inputs<'a, const N: usize>(
    queue: &Queue,
    mut a: [AnyRef<'a>; N],
    b: &AnyMut,
) -> Result<[AnyRef<'a>; N]> {
    let n = a[1].rows();
    check_order("d", n)?;
    for (diagonal, (name, offset)) in a.iter_mut().zip(DIAGONALS) {
        let len = n.saturating_sub(offset.unsigned_abs());
        *diagonal = diagonal.check_input(name, queue, len, 1, b.count())?;
    }
    b.check_size("b", queue, n, b.cols()).map(|()| a)
}

fn check_hermitian_outputs(queue: &Queue, d: &AnyMut, e: &AnyMut) -> Result<()> {
    check_order("d", d.rows())?;
    d.check_size("d", queue, d.rows(), 1)?;
    e.check_output("e", queue, d.rows().saturating_sub(1), 1, d.count())
}

/// The diagonal at an offset from the main one, which is row `main` of an array, as a column.
fn diagonal_of(array: AnyMut, main: usize, offset: isize) -> Result<AnyMut> {
    let (row, n) = (main.wrapping_sub(offset as usize), array.cols());
    let outside = offset.unsigned_abs().min(n);
    let cols = if offset > 0 { outside..n } else { 0..n - outside };
    Ok(array.block(row..row + 1, cols)?.transpose())
}

/// Copies the first [`DIAGONALS`] to the storage of a band's LU factors.
fn to_band(queue: &Queue, a: &[AnyRef]) -> Result<AnyMatrix> {
    let (n, precision, count) = (a[1].rows(), a[1].precision(), a[1].count());
    let mut band = queue.scratch(precision, WIDTHS.factor_rows(), n, count)?;
    for (&diagonal, (_, offset)) in a.iter().zip(DIAGONALS) {
        copy(queue, diagonal, diagonal_of(band.view_mut(), 2, offset)?)?;
    }
    Ok(band)
}

/// Copies a real diagonal and a subdiagonal to the storage of a lower band.
fn to_lower_band(queue: &Queue, precision: Precision, d: AnyRef, e: AnyRef) -> Result<AnyMatrix> {
    let mut band = queue.scratch(precision, 2, d.rows(), d.count())?;
    if precision.is_complex() {
        set_to_zero(queue, band.view_mut())?;
    }
    copy(queue, d, diagonal_of(band.view_mut(), 0, 0)?.real_part())?;
    copy(queue, e, diagonal_of(band.view_mut(), 0, -1)?).map(|()| band)
}

/// [`pttrf`] on diagonals that have been checked. It gives the factors as a lower band too.
fn factor_hermitian(queue: &Queue, d: AnyMut, e: AnyMut, status: &mut Status) -> Result<AnyMatrix> {
    let status = status.begin(queue, d.count(), PivotFailure::NotPositiveDefinite)?.output();
    let mut band = to_lower_band(queue, e.precision(), d.rb(), e.rb())?;
    let a = band_output(band.view_mut(), d.rows(), 0)?;
    queue.launch(BandFactor { a, factors: BandFactors::Ldl, status })?;
    copy(queue, diagonal_of(band.view_mut(), 0, 0)?.real_part().rb(), d)?;
    copy(queue, diagonal_of(band.view_mut(), 0, -1)?.rb(), e).map(|()| band)
}

/// `X = L⁻ᴴ D⁻¹ L⁻¹ B`, from a lower band that holds `D` and `L`.
fn solve_hermitian(queue: &Queue, factors: AnyRef, mut b: AnyMut) -> Result<()> {
    let l = BandTriangle::unit_lower(factors, None);
    l.solve(queue, Transpose::No, b.rb_mut())?;
    BandTriangle::new(factors.top(1)?, Uplo::Lower).solve(queue, Transpose::No, b.rb_mut())?;
    l.solve(queue, Transpose::Adjoint, b)
}
