//! Aasen's `L T Lᴴ`, in the blocked form of Rozložník, Shklarski and Toledo, and its solve.

use super::panels::PanelWorkspace;
use super::symmetry::Symmetry;
use crate::base::{Result, Uplo};
use crate::routines::blas3::driver::trsm;
use crate::routines::factorization::driver::{PivotFailure, Pivots, Status};
use crate::routines::indefinite::op::{Pivoting, Sytrf, Sytrs, SytrsStep};
use crate::routines::options::Side;
use crate::runtime::{AnyMut, AnyTriMut, AnyTriRef, ONE, Queue};

/// The columns in which [`SytrsStep::Eliminate`] leaves the LU factors of `T`.
const FACTOR_COLUMNS_OF_T: usize = 5;

/// Overwrites a triangle of a symmetric matrix with the factors of `P A Pᵀ = L T Lᵀ`.
pub(crate) fn sytrf_aa(queue: &Queue, a: AnyTriMut, pivots: &mut Pivots) -> Result<()> {
    span!("sytrf_aa", queue, a.precision());
    factor(queue, Symmetry::Symmetric, a, pivots)
}

/// [`sytrf_aa`] for a Hermitian matrix.
pub(crate) fn hetrf_aa(queue: &Queue, a: AnyTriMut, pivots: &mut Pivots) -> Result<()> {
    span!("hetrf_aa", queue, a.precision());
    factor(queue, Symmetry::Hermitian, a, pivots)
}

/// Overwrites `B` with the solution of `A X = B`, from what [`sytrf_aa`] gave.
pub(crate) fn sytrs_aa(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &Pivots,
    b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("sytrs_aa", queue, b.precision());
    solve(queue, Symmetry::Symmetric, factors, pivots, b, status)
}

/// [`sytrs_aa`] for what [`hetrf_aa`] gave.
pub(crate) fn hetrs_aa(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &Pivots,
    b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    span!("hetrs_aa", queue, b.precision());
    solve(queue, Symmetry::Hermitian, factors, pivots, b, status)
}

fn factor(queue: &Queue, symmetry: Symmetry, a: AnyTriMut, pivots: &mut Pivots) -> Result<()> {
    let n = a.check_mirrored("a", queue)?;
    // A = Uᴴ T U is Aᵀ = (Uᵀ) Tᵀ (Uᵀ)ᴴ.
    let mut a = if a.uplo() == Uplo::Lower { a.view } else { a.view.transpose() };
    pivots.check_output(queue, a.rb())?;
    let mut workspace = PanelWorkspace::for_pivoting(queue, symmetry, a.rb())?;
    pivots.write(n, |mut pivots| {
        let mut add_pivoting = |op| Sytrf { pivoting: Pivoting::Aasen(pivots.output()), ..op };
        queue.with_dry_run("sytrf_aa", &a.operand(), &mut |queue| {
            workspace.factor(queue, a.rb_mut(), &mut add_pivoting)
        })
    })
}

fn solve(
    queue: &Queue,
    symmetry: Symmetry,
    factors: AnyTriRef,
    pivots: &Pivots,
    mut b: AnyMut,
    status: &mut Status,
) -> Result<()> {
    let a = symmetry.check_lower_factors(queue, factors, b.count())?;
    let (n, count) = (a.rows(), b.count());
    b.check_size("b", queue, n, b.cols())?;
    let interchanges = pivots.for_systems(queue, n, count)?;
    let mut lu_of_t = queue.scratch(b.precision(), n, FACTOR_COLUMNS_OF_T, count)?;
    let mut status = status.begin(queue, count, PivotFailure::Singular)?;
    if n == 0 {
        return Ok(());
    }
    let eliminate = symmetry.solve_step(SytrsStep::Eliminate, a, lu_of_t.view_mut());
    queue.launch(Sytrs { status: Some(status.output()), ..eliminate })?;
    // B = L⁻¹ P B, in which the first row stays
    let l = a.block(1..n, 0..n - 1)?;
    interchanges.apply(queue, b.rb_mut())?;
    trsm(queue, Side::Left, ONE, l.lower().unit(), b.rb_mut().below(1)?)?;
    // B = T⁻¹ B
    let substitute = symmetry.solve_step(SytrsStep::Substitute, a, b.rb_mut());
    queue.launch(Sytrs { a: lu_of_t.view().operand(), ..substitute })?;
    // B = Pᵀ L⁻ᴴ B
    trsm(queue, Side::Left, ONE, symmetry.mirror(l).upper().unit(), b.rb_mut().below(1)?)?;
    interchanges.undo(queue, b)
}
