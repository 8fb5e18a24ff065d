//! `L D Lᴴ` without pivoting: right-looking, and its solve.

use super::panels::PanelWorkspace;
use super::symmetry::Symmetry;
use crate::backend::tuning::Driver;
use crate::base::{Result, Uplo};
use crate::routines::blas3::driver::trsm;
use crate::routines::elementwise::driver::copy;
use crate::routines::factorization::driver::{PivotFailure, Status};
use crate::routines::indefinite::op::{Sytrf, SytrsStep};
use crate::routines::options::Side;
use crate::routines::recursion::{Panelled, panel_width};
use crate::runtime::{AnyMut, AnyTriMut, AnyTriRef, ONE, Queue};

pub(crate) const SYTRF_NOPIV: Driver<Panelled> = Driver::new("sytrf_nopiv");

/// Overwrites a triangle of a symmetric matrix with the factors of `A = L D Lᵀ`, where `D` is
/// diagonal.
pub(crate) fn sytrf_nopiv(queue: &Queue, a: AnyTriMut, status: &mut Status) -> Result<()> {
    span!("sytrf_nopiv", queue, a.precision());
    factor(queue, Symmetry::Symmetric, a, status)
}

/// [`sytrf_nopiv`] for a Hermitian matrix.
pub(crate) fn hetrf_nopiv(queue: &Queue, a: AnyTriMut, status: &mut Status) -> Result<()> {
    span!("hetrf_nopiv", queue, a.precision());
    factor(queue, Symmetry::Hermitian, a, status)
}

/// Overwrites `B` with the solution of `A X = B`, from what [`sytrf_nopiv`] gave.
pub(crate) fn sytrs_nopiv(queue: &Queue, factors: AnyTriRef, b: AnyMut) -> Result<()> {
    span!("sytrs_nopiv", queue, b.precision());
    solve(queue, Symmetry::Symmetric, factors, b)
}

/// [`sytrs_nopiv`] for what [`hetrf_nopiv`] gave.
pub(crate) fn hetrs_nopiv(queue: &Queue, factors: AnyTriRef, b: AnyMut) -> Result<()> {
    span!("hetrs_nopiv", queue, b.precision());
    solve(queue, Symmetry::Hermitian, factors, b)
}

fn factor(queue: &Queue, symmetry: Symmetry, a: AnyTriMut, status: &mut Status) -> Result<()> {
    let (n, count, precision) = (a.check_mirrored("a", queue)?, a.view.count(), a.precision());
    // A = Uᴴ D U is Aᵀ = (Uᵀ) D (Uᵀ)ᴴ.
    let mut a = if a.uplo() == Uplo::Lower { a.view } else { a.view.transpose() };
    let block = panel_width(queue.parameters(&SYTRF_NOPIV, precision, a.factor_shape()).block, n);
    let mut workspace = PanelWorkspace::new(queue, symmetry, a.rb(), block, block)?;
    let mut scratch = queue.padded_scratch(precision, n.saturating_sub(block), block, count)?;
    let mut status = status.begin(queue, count, PivotFailure::Singular)?;
    queue.with_dry_run("sytrf_nopiv", &a.operand(), &mut |queue| {
        for origin in (0..n).step_by(block) {
            let width = block.min(n - origin);
            let (mut a11, _, mut a21, a22) =
                a.rb_mut().trailing(origin, origin)?.split_at(width, width)?;
            // A11 = L11 D L11ᴴ
            let op = workspace.step(a11.rb_mut(), 0)?.op;
            queue.launch(Sytrf { status: Some(status.output()), origin, ..op })?;
            // W = A21 L11⁻ᴴ
            let mut w = scratch.view_mut().block(0..a21.rows(), 0..width)?;
            trsm(queue, Side::Right, ONE, symmetry.mirror(a11.rb()).upper().unit(), a21.rb_mut())?;
            copy(queue, a21.rb(), w.rb_mut())?;
            // L21 = W D⁻¹
            queue.launch(symmetry.solve_step(
                SytrsStep::Divide,
                a11.rb(),
                a21.rb_mut().transpose(),
            ))?;
            // A22 -= L21 Wᴴ
            symmetry.update(queue, a21.rb(), w.rb(), a22)?;
        }
        Ok(())
    })
}

fn solve(queue: &Queue, symmetry: Symmetry, factors: AnyTriRef, mut b: AnyMut) -> Result<()> {
    let a = symmetry.check_lower_factors(queue, factors, b.count())?;
    // B = L⁻ᴴ D⁻¹ L⁻¹ B
    trsm(queue, Side::Left, ONE, a.lower().unit(), b.rb_mut())?;
    queue.launch(symmetry.solve_step(SytrsStep::Divide, a, b.rb_mut()))?;
    trsm(queue, Side::Left, ONE, symmetry.mirror(a).upper().unit(), b)
}
