//! Solving with the factors of Bunch and Kaufman.
//!
//! As LAPACK stores `L`, each column has its rows in the order of that column's step. A panel at a
//! time is copied into one order, as LAPACK's `syconv` does for the whole matrix. It is then a
//! trapezoid that level 3 of BLAS can apply.

use super::block_pivots::BlockPivots;
use super::symmetry::Symmetry;
use crate::backend::tuning::{Driver, Shape};
use crate::base::{Result, Uplo};
use crate::routines::blas3::driver::{gemm, trsm};
use crate::routines::indefinite::op::{Sytrs, SytrsStep};
use crate::routines::options::Side;
use crate::routines::recursion::{Panelled, panel_width};
use crate::runtime::{AnyMut, AnyTriRef, ONE, Queue};

pub(crate) const SYTRS: Driver<Panelled> = Driver::new("sytrs");

/// Overwrites `B` with the solution of `A X = B`, from what sytrf gave.
pub(crate) fn sytrs(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &BlockPivots,
    b: AnyMut,
) -> Result<()> {
    span!("sytrs", queue, b.precision());
    solve(queue, Symmetry::Symmetric, factors, pivots, b)
}

/// [`sytrs`] for what hetrf gave.
pub(crate) fn hetrs(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &BlockPivots,
    b: AnyMut,
) -> Result<()> {
    span!("hetrs", queue, b.precision());
    solve(queue, Symmetry::Hermitian, factors, pivots, b)
}

/// Checks the arguments `factors` and `pivots` as inputs to a batch of `count`, and returns their
/// order.
pub(crate) fn check_block_factors(
    queue: &Queue,
    factors: AnyTriRef,
    pivots: &BlockPivots,
    count: usize,
) -> Result<usize> {
    let order = factors.check_mirrored("factors", queue)?;
    factors.broadcast("factors", count)?;
    pivots.for_systems(queue, factors.uplo(), order, count).map(|_| order)
}

fn solve(
    queue: &Queue,
    symmetry: Symmetry,
    factors: AnyTriRef,
    pivots: &BlockPivots,
    b: AnyMut,
) -> Result<()> {
    let (count, uplo) = (b.count(), factors.uplo());
    let n = check_block_factors(queue, factors, pivots, count)?;
    b.check_size("b", queue, n, b.cols())?;
    if b.is_empty() {
        return Ok(());
    }
    let launch_step = |step, out: AnyMut| {
        let a = factors.view.broadcast("factors", out.count())?.reversed_if_upper(uplo);
        let pivots = Some(pivots.for_systems(queue, uplo, n, out.count())?.pivots.operand());
        queue.launch(Sytrs { pivots, ..symmetry.solve_step(step, a, out) })
    };
    let interchanges = pivots.for_systems(queue, uplo, n, count)?;
    let block = panel_width(
        queue.parameters(&SYTRS, b.precision(), Shape::new(n, b.cols(), n, count)).block,
        n,
    );
    // One factorization that serves a whole batch is unpacked once.
    let factorizations = factors.view.count().max(pivots.count());
    let mut scratch = queue.padded_scratch(b.precision(), n, block, factorizations)?;

    // Applies the inverse of the panel of L at column `first`, or the inverse of its mirror image.
    // The products get their operands in the order of memory, which is the fast one.
    let mut solve_panel = |first: usize, is_mirrored: bool, b: AnyMut| {
        let (width, mut b) = (block.min(n - first), b.below(first)?);
        let interchanges = interchanges.part(first..first + width)?;
        let mut panel = scratch.view_mut().block(0..n - first, 0..width)?.reversed_if_upper(uplo);
        launch_step(SytrsStep::Unpack { first }, panel.rb_mut())?;
        let (l1, l2) = panel.into_ref().split_rows(width)?;
        let (l1, l2) = (l1.reversed_if_upper(uplo), l2.reversed_if_upper(uplo));
        if !is_mirrored {
            interchanges.apply(queue, b.rb_mut())?;
        }
        let (b1, b2) = b.rb_mut().split_rows(width)?;
        let (mut b1, b2) = (rows_reversed_if_upper(uplo, b1), rows_reversed_if_upper(uplo, b2));
        if is_mirrored {
            // B = Pᵀ [L1⁻ᴴ (B1 − L2ᴴ B2); B2]
            gemm(queue, -ONE, symmetry.mirror(l2), b2.rb(), ONE, b1.rb_mut())?;
            trsm(queue, Side::Left, ONE, symmetry.mirror(l1).triangle(uplo.flip()).unit(), b1)?;
            interchanges.undo(queue, b)
        } else {
            // B1 = L1⁻¹ B1 and B2 -= L2 B1
            trsm(queue, Side::Left, ONE, l1.triangle(uplo).unit(), b1.rb_mut())?;
            gemm(queue, -ONE, l2, b1.rb(), ONE, b2)
        }
    };

    let (mut b, panels) = (rows_reversed_if_upper(uplo, b), (0..n).step_by(block));
    // B = L⁻ᴴ D⁻¹ L⁻¹ B
    panels.clone().try_for_each(|first| solve_panel(first, false, b.rb_mut()))?;
    launch_step(SytrsStep::Divide, b.rb_mut())?;
    panels.rev().try_for_each(|first| solve_panel(first, true, b.rb_mut()))
}

/// The right-hand sides that go with a triangle which was reversed if it is the upper one.
fn rows_reversed_if_upper(uplo: Uplo, b: AnyMut) -> AnyMut {
    if uplo == Uplo::Lower { b } else { b.reverse_rows() }
}
