//! Aasen's `L T Lᴴ`, in the blocked form of Rozložník, Shklarski and Toledo, and its solve.

use super::sizes::block_of;
use super::status::singular;
use super::symmetry::{Panels, Symmetry, check_triangle};
use super::{Pivots, Status};
use crate::blas::{Side, trsm};
use crate::op::{Pivoting, Sytrs, SytrsStep};
use crate::tuning::Shape;
use crate::{Field, MatMut, Matrix, Queue, Result, TriMut, TriRef, Uplo};

/// Overwrites a triangle of a symmetric matrix with its factors: the lower with `L` and `T`, where
/// `P A Pᵀ = L T Lᵀ`, or the upper with `U = Lᵀ` and `T`.
///
/// `T` is tridiagonal and lies in its own place. The first column of the unit triangle `L` is that of
/// the identity, and the others lie below `T`, one column to the left. `pivots` needs `n` steps, and a
/// member for each of `a`.
///
/// Every matrix has these factors, so there is no status: [`sytrs_aa`] finds out if `T` is singular.
#[doc(alias("ssytrf_aa", "dsytrf_aa", "csytrf_aa", "zsytrf_aa", "aasen"))]
pub fn sytrf_aa<T: Field>(queue: &Queue, a: TriMut<T>, pivots: &mut Pivots) -> Result<()> {
    span!("sytrf_aa", queue, T::PRECISION);
    factor(queue, Symmetry::Symmetric, a, pivots)
}

/// [`sytrf_aa`] for a Hermitian matrix: `P A Pᵀ = L T Lᴴ`, and `U = Lᴴ`. The imaginary part of the
/// diagonal is taken for zero, and becomes zero.
#[doc(alias("chetrf_aa", "zhetrf_aa"))]
pub fn hetrf_aa<T: Field>(queue: &Queue, a: TriMut<T>, pivots: &mut Pivots) -> Result<()> {
    span!("hetrf_aa", queue, T::PRECISION);
    factor(queue, Symmetry::Hermitian, a, pivots)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle and pivots
/// that [`sytrf_aa`] gave. `status` needs a member for each of `b`.
///
/// `T` is eliminated with partial pivoting. Its first pivot that is exactly zero is recorded in
/// `status`, and that member gets infinities or NaN.
#[doc(alias("ssytrs_aa", "dsytrs_aa", "csytrs_aa", "zsytrs_aa"))]
pub fn sytrs_aa<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    span!("sytrs_aa", queue, T::PRECISION);
    solve(queue, Symmetry::Symmetric, factors, pivots, b, status)
}

/// [`sytrs_aa`] for what [`hetrf_aa`] gave.
#[doc(alias("chetrs_aa", "zhetrs_aa"))]
pub fn hetrs_aa<T: Field>(
    queue: &Queue,
    factors: TriRef<T>,
    pivots: &Pivots,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    span!("hetrs_aa", queue, T::PRECISION);
    solve(queue, Symmetry::Hermitian, factors, pivots, b, status)
}

fn factor<T: Field>(
    queue: &Queue,
    symmetry: Symmetry,
    a: TriMut<T>,
    pivots: &mut Pivots,
) -> Result<()> {
    let (n, count) = (check_triangle("a", queue, &a)?, a.view.count());
    // A = Uᴴ T U is Aᵀ = (Uᵀ) Tᵀ (Uᵀ)ᴴ.
    let mut a = if a.uplo() == Uplo::Lower { a.view } else { a.view.transpose() };
    pivots.check_output(queue, &a)?;
    let block = block_of::<T>(queue, "sytrf", Shape::new(n, n, n, count));
    let mut panels = Panels::new(queue, symmetry, [n, block, count])?;
    pivots.write(n, |steps| {
        let pivoting = Pivoting::Aasen(steps.pivots.clone());
        queue.with_rehearsal("sytrf_aa", &a.operand(), |queue| {
            panels.factor(queue, a.rb_mut(), &pivoting, None)
        })
    })
}

fn solve<T: Field>(
    queue: &Queue,
    symmetry: Symmetry,
    factors: TriRef<T>,
    pivots: &Pivots,
    mut b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    let a = symmetry.lower_factors(queue, factors, b.count())?;
    let (n, count) = (a.rows(), b.count());
    b.check_size("b", queue, n, b.cols())?;
    let steps = pivots.read(queue, n, count)?;
    let mut lu = Matrix::<T>::scratch(queue, n, 5, count)?;
    status.begin(queue, count, singular)?;
    if n == 0 {
        return Ok(());
    }
    let eliminate = symmetry.step(SytrsStep::Eliminate, a, lu.view_mut().operand());
    queue.launch(Sytrs { status: Some(status.operand()), ..eliminate })?;
    // B = L⁻¹ P B, in which the first row stays
    let l = a.block(1..n, 0..n - 1)?;
    steps.apply(queue, b.rb_mut())?;
    trsm(queue, Side::Left, T::ONE, l.lower().unit(), b.rb_mut().split_rows(1)?.1)?;
    // B = T⁻¹ B
    let substitute = symmetry.step(SytrsStep::Substitute, a, b.operand());
    queue.launch(Sytrs { a: lu.view().operand(), ..substitute })?;
    // B = Pᵀ L⁻ᴴ B
    trsm(
        queue,
        Side::Left,
        T::ONE,
        symmetry.mirror(l).upper().unit(),
        b.rb_mut().split_rows(1)?.1,
    )?;
    steps.undo(queue, b)
}
