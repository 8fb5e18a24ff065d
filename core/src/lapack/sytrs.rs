//! Solving with the factors of Bunch and Kaufman.
//!
//! As stored, each column of `L` has its rows in an order of its own. A panel at a time is copied
//! into one order, and is then a trapezoid that level 3 of BLAS can apply.

use super::BlockPivots;
use super::condition::estimate;
use super::sizes::{block_of, padded};
use super::symmetry::{Symmetry, check_triangle};
use super::sytrf::turned;
use crate::blas::{Side, gemm, trsm};
use crate::op::{Sytrs, SytrsStep};
use crate::tuning::Shape;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, TriRef, Uplo};

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle and pivots
/// that [`sytrf`](super::sytrf()) gave.
///
/// A member that was singular gets infinities or NaN.
#[doc(alias("ssytrs", "dsytrs", "csytrs", "zsytrs", "sytrs2"))]
pub fn sytrs<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    b: MatMut<T>,
) -> Result<()> {
    span!("sytrs", queue, T::PRECISION);
    solve(queue, Symmetry::Symmetric, factors, pivots, b)
}

/// [`sytrs`] for what [`hetrf`](super::hetrf) gave.
#[doc(alias("chetrs", "zhetrs", "hetrs2"))]
pub fn hetrs<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    b: MatMut<T>,
) -> Result<()> {
    span!("hetrs", queue, T::PRECISION);
    solve(queue, Symmetry::Hermitian, factors, pivots, b)
}

/// As [`gecon`](super::gecon), from what [`sytrf`](super::sytrf()) gave. The two norms are equal.
#[doc(alias("ssycon", "dsycon", "csycon", "zsycon"))]
pub fn sycon<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    span!("sycon", queue, T::PRECISION);
    let order = check(queue, factors, pivots, rcond.count())?;
    // Aᴴ is the conjugate of A.
    estimate(queue, order, a_norm, rcond, |adjoint, x| {
        sytrs(queue, if adjoint { factors.conjugate() } else { factors }, pivots, x)
    })
}

/// [`sycon`] for what [`hetrf`](super::hetrf) gave.
#[doc(alias("checon", "zhecon"))]
pub fn hecon<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    a_norm: MatRef<T::Real>,
    rcond: MatMut<T::Real>,
) -> Result<()> {
    span!("hecon", queue, T::PRECISION);
    let order = check(queue, factors, pivots, rcond.count())?;
    estimate(queue, order, a_norm, rcond, |_, x| hetrs(queue, factors, pivots, x))
}

/// Checks a factorization for a batch of `count`, and returns its order.
fn check<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    count: usize,
) -> Result<usize> {
    let order = check_triangle("factors", queue, &factors)?;
    factors.view.broadcast("factors", count)?;
    pivots.read(queue, factors.uplo(), order, count).map(|_| order)
}

fn solve<T: Field>(
    queue: &Queue,
    symmetry: Symmetry,
    factors: TriRef<T>,
    pivots: &BlockPivots,
    b: MatMut<T>,
) -> Result<()> {
    let (n, count, uplo) = (check(queue, factors, pivots, b.count())?, b.count(), factors.uplo());
    b.check_size("b", queue, n, b.cols())?;
    if b.layout().is_empty() {
        return Ok(());
    }
    // One factorization that serves a whole batch is unpacked once.
    let distinct = factors.view.count().max(pivots.count());
    let step = |step, count, out| -> Result<()> {
        let a = turned(uplo, factors.view.broadcast("factors", count)?);
        let pivots = Some(pivots.read(queue, uplo, n, count)?.pivots);
        queue.launch(Sytrs { pivots, ..symmetry.step(step, a, out) })
    };
    let steps = pivots.read(queue, uplo, n, count)?;
    let block = block_of::<T>(queue, "sytrs", Shape::new(n, b.cols(), n, count));
    let mut room = Matrix::<T>::scratch(queue, padded(n), block, distinct)?;

    // Applies the inverse of the panel at `first`, or of its mirror image. The products get their
    // operands in the order of memory, which is the fast one.
    let mut apply = |first: usize, mirrored: bool, b: MatMut<T>| {
        let (width, mut b) = (block.min(n - first), b.split_rows(first)?.1);
        let steps = steps.part(first..first + width)?;
        let panel = turned(uplo, room.view_mut().block(0..n - first, 0..width)?);
        step(SytrsStep::Unpack { first }, distinct, panel.operand())?;
        let (l1, l2) = panel.into_ref().split_rows(width)?;
        let (l1, l2) = (turned(uplo, l1), turned(uplo, l2));
        if !mirrored {
            steps.apply(queue, b.rb_mut())?;
        }
        let (b1, b2) = b.rb_mut().split_rows(width)?;
        let (mut b1, b2) = (turned_rows(uplo, b1), turned_rows(uplo, b2));
        if mirrored {
            // B = Pᵀ [L1⁻ᴴ (B1 − L2ᴴ B2); B2]
            gemm(queue, -T::ONE, symmetry.mirror(l2), b2.rb(), T::ONE, b1.rb_mut())?;
            trsm(queue, Side::Left, T::ONE, symmetry.mirror(l1).triangle(uplo.flip()).unit(), b1)?;
            steps.undo(queue, b)
        } else {
            // B1 = L1⁻¹ B1 and B2 -= L2 B1
            trsm(queue, Side::Left, T::ONE, l1.triangle(uplo).unit(), b1.rb_mut())?;
            gemm(queue, -T::ONE, l2, b1.rb(), T::ONE, b2)
        }
    };
    let (mut b, panels) = (turned_rows(uplo, b), (0..n).step_by(block));
    panels.clone().try_for_each(|first| apply(first, false, b.rb_mut()))?;
    // B = D⁻¹ B
    step(SytrsStep::Divide, count, b.operand())?;
    panels.rev().try_for_each(|first| apply(first, true, b.rb_mut()))
}

fn turned_rows<T: Field>(uplo: Uplo, b: MatMut<T>) -> MatMut<T> {
    if uplo == Uplo::Lower { b } else { b.reverse_rows() }
}
