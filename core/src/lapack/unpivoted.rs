//! `L D Lᴴ` without pivoting: right-looking, and its solve.

use super::Status;
use super::sizes::{block_of, padded};
use super::status::singular;
use super::symmetry::{Panels, Symmetry, check_triangle};
use crate::blas::{Side, copy, trsm};
use crate::op::{Sytrf, SytrsStep};
use crate::tuning::Shape;
use crate::{Field, MatMut, Matrix, Queue, Result, TriMut, TriRef, Uplo};

/// Overwrites a triangle of a symmetric matrix with a diagonal `D` and a unit triangle: the lower
/// with `L`, where `A = L D Lᵀ`, or the upper with `U = Lᵀ`.
///
/// It is stable only for matrices that need no pivoting, such as definite or diagonally dominant
/// ones. The first pivot `j` that is zero or NaN is recorded in `status`. That member's triangle then
/// holds the factors of its leading `j × j` block, and unspecified values elsewhere.
#[doc(alias("ssytrf_nopiv", "dsytrf_nopiv", "csytrf_nopiv", "zsytrf_nopiv"))]
pub fn sytrf_nopiv<T: Field>(queue: &Queue, a: TriMut<T>, status: &mut Status) -> Result<()> {
    span!("sytrf_nopiv", queue, T::PRECISION);
    factor(queue, Symmetry::Symmetric, a, status)
}

/// [`sytrf_nopiv`] for a Hermitian matrix: `A = L D Lᴴ`, and `U = Lᴴ`. The imaginary part of the
/// diagonal is taken for zero, and becomes zero.
#[doc(alias("chetrf_nopiv", "zhetrf_nopiv"))]
pub fn hetrf_nopiv<T: Field>(queue: &Queue, a: TriMut<T>, status: &mut Status) -> Result<()> {
    span!("hetrf_nopiv", queue, T::PRECISION);
    factor(queue, Symmetry::Hermitian, a, status)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle that
/// [`sytrf_nopiv`] gave.
pub fn sytrs_nopiv<T: Field>(queue: &Queue, factors: TriRef<T>, b: MatMut<T>) -> Result<()> {
    span!("sytrs_nopiv", queue, T::PRECISION);
    solve(queue, Symmetry::Symmetric, factors, b)
}

/// [`sytrs_nopiv`] for what [`hetrf_nopiv`] gave.
pub fn hetrs_nopiv<T: Field>(queue: &Queue, factors: TriRef<T>, b: MatMut<T>) -> Result<()> {
    span!("hetrs_nopiv", queue, T::PRECISION);
    solve(queue, Symmetry::Hermitian, factors, b)
}

fn factor<T: Field>(
    queue: &Queue,
    symmetry: Symmetry,
    a: TriMut<T>,
    status: &mut Status,
) -> Result<()> {
    let (n, count) = (check_triangle("a", queue, &a)?, a.view.count());
    // A = Uᴴ D U is Aᵀ = (Uᵀ) D (Uᵀ)ᴴ.
    let mut a = if a.uplo() == Uplo::Lower { a.view } else { a.view.transpose() };
    let block = block_of::<T>(queue, "sytrf_nopiv", Shape::new(n, n, n, count));
    let mut panels = Panels::new(queue, symmetry, [block, block, count])?;
    let mut room = Matrix::<T>::scratch(queue, padded(n.saturating_sub(block)), block, count)?;
    status.begin(queue, count, singular)?;
    queue.with_rehearsal("sytrf_nopiv", &a.operand(), |queue| {
        for origin in (0..n).step_by(block) {
            let (width, rest) = (block.min(n - origin), a.rb_mut().block(origin..n, origin..n)?);
            let (mut a11, _, mut a21, a22) = rest.split_at(width, width)?;
            let (op, _) = panels.op(a11.rb_mut(), 0)?;
            queue.launch(Sytrf { status: Some(status.operand()), origin, ..op })?;
            // W = A21 L11⁻ᴴ
            let mut w = room.view_mut().block(0..a21.rows(), 0..width)?;
            trsm(
                queue,
                Side::Right,
                T::ONE,
                symmetry.mirror(a11.rb()).upper().unit(),
                a21.rb_mut(),
            )?;
            copy(queue, a21.rb(), w.rb_mut())?;
            // L21 = W D⁻¹
            let rows = a21.rb_mut().transpose().operand();
            queue.launch(symmetry.step(SytrsStep::Divide, a11.rb(), rows))?;
            // A22 -= L21 Wᴴ
            symmetry.update(queue, [a21.rb(), w.rb()], a22)?;
        }
        Ok(())
    })
}

fn solve<T: Field>(
    queue: &Queue,
    symmetry: Symmetry,
    factors: TriRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    let a = symmetry.lower_factors(queue, factors, b.count())?;
    // B = L⁻ᴴ D⁻¹ L⁻¹ B
    trsm(queue, Side::Left, T::ONE, a.lower().unit(), b.rb_mut())?;
    queue.launch(symmetry.step(SytrsStep::Divide, a, b.operand()))?;
    trsm(queue, Side::Left, T::ONE, symmetry.mirror(a).upper().unit(), b)
}
