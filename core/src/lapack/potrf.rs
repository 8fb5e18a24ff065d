//! Cholesky: right-looking with look-ahead, over recursive diagonal blocks.

use super::Status;
use crate::blas::{Side, gemm, herk, trsm};
use crate::error::require;
use crate::op::Potrf;
use crate::tuning::{Blocking, Shape};
use crate::{Error, Field, MatMut, Queue, Result, Scalar, TriMut, TriRef, Uplo};

/// Overwrites a triangle of a Hermitian positive definite matrix with its Cholesky factor: the
/// lower with `L`, where `A = L Lᴴ`, or the upper with `U`, where `A = Uᴴ U`.
///
/// The first pivot `j` that is not positive is recorded in `status`. That member's triangle then
/// holds the factor of its leading `j × j` block, and unspecified values elsewhere.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 2, &[4.0, 2.0, 0.0, 10.0])?;
/// let mut status = Status::new(&queue, 1)?;
/// lapack::potrf(&queue, a.view_mut().lower(), &mut status)?;
/// status.check(&queue)?;
/// assert_eq!(a.to_column_major()?, [2.0, 1.0, 0.0, 3.0]);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("spotrf", "dpotrf", "cpotrf", "zpotrf", "cholesky"))]
pub fn potrf<T: Field>(queue: &Queue, a: TriMut<T>, status: &mut Status) -> Result<()> {
    let mut lower = as_lower("a", queue, a)?;
    status.begin(queue, lower.count(), |member, pivot| Error::NotPositiveDefinite {
        member,
        pivot,
    })?;
    queue.with_rehearsal("potrf", &lower.operand(), |queue| {
        factor_blocked(queue, lower.rb_mut(), status)
    })
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle that
/// [`potrf`] gave.
#[doc(alias("spotrs", "dpotrs", "cpotrs", "zpotrs"))]
pub fn potrs<T: Field>(queue: &Queue, factor: TriRef<T>, mut b: MatMut<T>) -> Result<()> {
    let l = lower_factor(queue, factor, b.count())?;
    trsm(queue, Side::Left, T::ONE, l, b.rb_mut())?;
    trsm(queue, Side::Left, T::ONE, l.adjoint(), b)
}

/// Checks a triangle that is to be overwritten, and gives the view in which it is the lower one.
pub(super) fn as_lower<'a, T: Field>(
    name: &'static str,
    queue: &Queue,
    a: TriMut<'a, T>,
) -> Result<MatMut<'a, T>> {
    a.view.check_square(name, queue)?;
    require!(!a.unit, name, "a Cholesky factor has no unit diagonal");
    // A = Uᴴ U is Aᵀ = (Uᵀ) (Uᵀ)ᴴ.
    Ok(if a.uplo() == Uplo::Lower { a.view } else { a.view.transpose() })
}

/// Checks the argument `factor` for a batch of `count`, and gives it as `L`.
pub(super) fn lower_factor<'a, T: Field>(
    queue: &Queue,
    factor: TriRef<'a, T>,
    count: usize,
) -> Result<TriRef<'a, T>> {
    factor.view.check_square("factor", queue)?;
    require!(!factor.unit, "factor", "a Cholesky factor has no unit diagonal");
    let factor = factor.with_view(factor.view.broadcast("factor", count)?);
    Ok(if factor.uplo() == Uplo::Lower { factor } else { factor.adjoint() })
}

fn blocking<T: Field>(queue: &Queue, a: &MatMut<T>) -> Blocking {
    Blocking::of::<T>(queue, "potrf", Shape::new(a.cols(), a.cols(), a.cols(), a.count()))
}

/// Factors each panel while the matrix to its right is still taking the update of the one before.
fn factor_blocked<T: Field>(queue: &Queue, mut a: MatMut<T>, status: &mut Status) -> Result<()> {
    let (mut first, mut width) = (0, blocking(queue, &a).block.min(a.cols()));
    factor_panel(queue, a.rb_mut().split_cols(width)?.0, first, status)?;
    while width < a.cols() {
        let (_, _, panel, mut trailing) = a.split_at(width, width)?;
        let blocking = blocking(queue, &trailing);
        (first, width) = (first + width, blocking.block.min(trailing.cols()));
        let (l1, l2) = panel.into_ref().split_rows(width)?;
        let (mut next, rest) = trailing.rb_mut().split_cols(width)?;
        queue.overlap(
            blocking.look_ahead,
            |queue| {
                let (a11, a21) = next.rb_mut().split_rows(width)?;
                // A11 -= L1 L1ᴴ and A21 -= L2 L1ᴴ
                herk(queue, -T::Real::ONE, l1, T::Real::ONE, a11.lower())?;
                gemm(queue, -T::ONE, l2, l1.adjoint(), T::ONE, a21)?;
                factor_panel(queue, next, first, status)
            },
            // A22 -= L2 L2ᴴ
            |queue| herk(queue, -T::Real::ONE, l2, T::Real::ONE, rest.split_rows(width)?.1.lower()),
        )?;
        a = trailing;
    }
    Ok(())
}

/// Factors the square block at the top of a panel, and solves for the rows below it.
fn factor_panel<T: Field>(
    queue: &Queue,
    panel: MatMut<T>,
    first: usize,
    status: &mut Status,
) -> Result<()> {
    let width = panel.cols();
    let (mut a11, a21) = panel.split_rows(width)?;
    factor_diagonal(queue, a11.rb_mut(), first, status)?;
    // L21 = A21 L11⁻ᴴ
    trsm(queue, Side::Right, T::ONE, a11.rb().lower().adjoint(), a21)
}

/// Overwrites the lower triangle of `a`, which starts at pivot `first`, with `L`.
fn factor_diagonal<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    first: usize,
    status: &mut Status,
) -> Result<()> {
    let (order, blocking) = (a.cols(), blocking(queue, &a));
    let whole =
        || Potrf { a: a.rb().lower().hermitian().operand(), status: status.operand(), first };
    if blocking.offer(queue, order, whole)? {
        return Ok(());
    }
    let half = blocking.half(order);
    let (mut left, right) = a.split_cols(half)?;
    factor_panel(queue, left.rb_mut(), first, status)?;
    let (l21, mut a22) = (left.split_rows(half)?.1, right.split_rows(half)?.1);
    // A22 -= L21 L21ᴴ
    herk(queue, -T::Real::ONE, l21.rb(), T::Real::ONE, a22.rb_mut().lower())?;
    factor_diagonal(queue, a22, first + half, status)
}
