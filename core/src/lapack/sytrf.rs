//! `L D Lᴴ` with the pivots of Bunch and Kaufman: right-looking, over left-looking panels.

use super::sizes::block_of;
use super::status::singular;
use super::symmetry::{Panels, Symmetry, check_triangle};
use super::{BlockPivots, Status};
use crate::op::Pivoting;
use crate::tuning::Shape;
use crate::view::View;
use crate::{Field, Queue, Result, TriMut, Uplo};

/// Overwrites a triangle of a symmetric matrix with its factors: the lower with `L` and `D`, where
/// `A = L D Lᵀ`, or the upper with `U` and `D`, where `A = U D Uᵀ`.
///
/// `D` has 1 × 1 and 2 × 2 blocks. `L` is a product of interchanges and unit triangles, one of each
/// for a block, and so is `U`, which is found from the last column to the first. `pivots` and
/// `status` need a member for each of `a`.
///
/// The first 1 × 1 block to be found zero or NaN is recorded in `status`, and the factorization goes
/// on to its end.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, BlockPivot, BlockPivots, Status}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 2, &[0.0, 2.0, 2.0, 0.0])?;
/// let mut b = Matrix::from_column_major(&queue, 2, 1, &[6.0, 2.0])?;
/// let (mut pivots, mut status) = (BlockPivots::new(&queue, 2, 1)?, Status::new(&queue, 1)?);
/// lapack::sytrf(&queue, a.view_mut().lower(), &mut pivots, &mut status)?;
/// lapack::sytrs(&queue, a.view().lower(), &pivots, b.view_mut())?;
/// status.check(&queue)?;
/// assert_eq!(pivots.to_vec(&queue)?, [BlockPivot::Double(1); 2]);
/// assert_eq!(b.to_column_major()?, [1.0, 3.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("ssytrf", "dsytrf", "csytrf", "zsytrf", "ldl", "bunch_kaufman"))]
pub fn sytrf<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    span!("sytrf", queue, T::PRECISION);
    factor(queue, Symmetry::Symmetric, a, pivots, status)
}

/// [`sytrf`] for a Hermitian matrix: `A = L D Lᴴ` or `A = U D Uᴴ`. The imaginary part of the diagonal
/// is taken for zero, and becomes zero.
#[doc(alias("chetrf", "zhetrf"))]
pub fn hetrf<T: Field>(
    queue: &Queue,
    a: TriMut<T>,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    span!("hetrf", queue, T::PRECISION);
    factor(queue, Symmetry::Hermitian, a, pivots, status)
}

/// An upper triangle is a lower one with both indices reversed.
pub(super) fn turned<T: Field, A>(uplo: Uplo, a: View<T, A>) -> View<T, A> {
    if uplo == Uplo::Lower { a } else { a.reverse_rows().reverse_cols() }
}

fn factor<T: Field>(
    queue: &Queue,
    symmetry: Symmetry,
    a: TriMut<T>,
    pivots: &mut BlockPivots,
    status: &mut Status,
) -> Result<()> {
    let (n, count, uplo) = (check_triangle("a", queue, &a)?, a.view.count(), a.uplo());
    pivots.check_output(queue, n, count)?;
    let block = block_of::<T>(queue, "sytrf", Shape::new(n, n, n, count));
    let mut panels = Panels::new(queue, symmetry, [n, block, count])?;
    status.begin(queue, count, singular)?;
    let mut a = turned(uplo, a.view);
    pivots.write(uplo, |pivots| {
        let (pivoting, status) = (Pivoting::BunchKaufman(pivots), status.operand());
        queue.with_rehearsal("sytrf", &a.operand(), |queue| {
            panels.factor(queue, a.rb_mut(), &pivoting, Some((&status, uplo)))
        })
    })
}
