//! Cholesky: right-looking with look-ahead, or left-looking, over recursive diagonal blocks.

use super::hybrid::{moved, with_indices};
use super::status::indefinite;
use super::trailing::Trailing;
use super::{Status, fused};
use crate::blas::{Side, copy_triangle, gemm, trsm};
use crate::error::require;
use crate::op::{Operand, Potrf};
use crate::tuning::{Blocking, driver_param};
use crate::{Field, MatMut, Queue, Result, TriMut, TriRef, Uplo};

/// Overwrites a triangle of a Hermitian positive definite matrix with its Cholesky factor: the
/// lower with `L`, where `A = L Lᴴ`, or the upper with `U`, where `A = Uᴴ U`.
///
/// The first pivot `j` that is not positive is recorded in `status`. That member's triangle then
/// holds the factor of its leading `j × j` block, and unspecified values elsewhere.
///
/// The tuning's `left_looking` chooses between the two forms of the algorithm.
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
    span!("potrf", queue, T::PRECISION);
    let lower = as_lower("a", queue, a)?;
    status.check_output(queue, lower.count())?;
    // An op that clears the status itself saves small batches a launch.
    let whole = fused::potrf(lower.operand(), status.operand());
    if !lower.layout().is_empty() && fused::offer(queue, "potrf", whole)? {
        status.written_by(indefinite);
        return Ok(());
    }
    status.begin(queue, lower.count(), indefinite)?;
    factor(queue, lower, &status.operand(), Trailing::Full)
}

/// Overwrites the `n × r` matrix `B` with the solution of `A X = B`, from the triangle that
/// [`potrf`] gave.
#[doc(alias("spotrs", "dpotrs", "cpotrs", "zpotrs"))]
pub fn potrs<T: Field>(queue: &Queue, factor: TriRef<T>, mut b: MatMut<T>) -> Result<()> {
    span!("potrs", queue, T::PRECISION);
    let l = lower_factor(queue, factor, b.count())?;
    b.check_size("b", queue, l.view.rows(), b.cols())?;
    if fused::offer(queue, "solve", fused::potrs(l.view.operand(), b.operand()))? {
        return Ok(());
    }
    trsm(queue, Side::Left, T::ONE, l, b.rb_mut())?;
    trsm(queue, Side::Left, T::ONE, l.adjoint(), b)
}

/// Solves `A X = B`: [`potrf`] on `a`, and then [`potrs`] on `b`. A member that is not positive
/// definite gets unspecified values.
#[doc(alias("sposv", "dposv", "cposv", "zposv"))]
pub fn posv<T: Field>(
    queue: &Queue,
    mut a: TriMut<T>,
    b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    span!("posv", queue, T::PRECISION);
    b.output("b", queue, [a.view.check_square("a", queue)?, b.cols(), a.view.count()])?;
    potrf(queue, a.rb_mut(), status)?;
    potrs(queue, a.rb(), b)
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

/// Factors the lower triangle of a matrix that has been checked.
pub(super) fn factor<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    status: &Operand,
    trailing: Trailing,
) -> Result<()> {
    let is_full = matches!(trailing, Trailing::Full);
    let routine = if is_full { "potrf" } else { "potrf in halves" };
    // Looking left would round all of L to halves again for each panel.
    let looks_left = is_full
        && driver_param(queue, "potrf", T::PRECISION, a.factor_shape(), "left_looking") > Some(0);
    queue.for_factoring("potrf", &a.operand()).with_rehearsal(routine, &a.operand(), |queue| {
        match looks_left {
            true => look_left(queue, a.rb_mut(), status),
            false => look_right(queue, a.rb_mut(), status, trailing),
        }
    })
}

/// Factors each panel while the matrix to its right is still taking the update of the one before.
fn look_right<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    status: &Operand,
    trailing: Trailing,
) -> Result<()> {
    let blocking = |a: &MatMut<T>| trailing.blocking::<T>(queue, "potrf", a.factor_shape());
    let (mut first, mut width) = (0, blocking(&a).block.min(a.cols()));
    factor_panel(queue, a.rb_mut().split_cols(width)?.0, first, status)?;
    while width < a.cols() {
        let (_, _, panel, mut right) = a.split_at(width, width)?;
        let (l, blocking) = (panel.into_ref(), blocking(&right));
        (first, width) = (first + width, blocking.block.min(right.cols()));
        let (mut next, rest) = right.rb_mut().split_cols(width)?;
        queue.overlap(
            blocking.look_ahead,
            |queue| {
                trailing.subtract_lower(queue, l, next.rb_mut())?;
                factor_panel(queue, next, first, status)
            },
            |queue| {
                trailing.subtract_lower(queue, l.split_rows(width)?.1, rest.split_rows(width)?.1)
            },
        )?;
        a = right;
    }
    Ok(())
}

/// Brings each panel up to date in its turn, and factors its diagonal block beside the rest of that.
fn look_left<T: Field>(queue: &Queue, mut a: MatMut<T>, status: &Operand) -> Result<()> {
    let (order, blocking) = (a.cols(), Blocking::of::<T>(queue, "potrf", a.factor_shape()));
    for first in (0..order).step_by(blocking.block) {
        let width = blocking.block.min(order - first);
        let (l, panel) = a.rb_mut().block(first..order, 0..first + width)?.split_cols(first)?;
        let ((l1, l2), (mut a11, mut a21)) = (l.rb().split_rows(width)?, panel.split_rows(width)?);
        Trailing::Full.subtract_lower(queue, l1, a11.rb_mut())?;
        queue.overlap(
            blocking.look_ahead && first > 0 && l2.rows() > 0,
            |queue| factor_diagonal(queue, a11.rb_mut(), first, status),
            // A21 -= L2 L1ᴴ
            |queue| gemm(queue, -T::ONE, l2, l1.adjoint(), T::ONE, a21.rb_mut()),
        )?;
        // L21 = A21 L11⁻ᴴ
        trsm(queue, Side::Right, T::ONE, a11.rb().lower().adjoint(), a21)?;
    }
    Ok(())
}

/// Factors the square block at the top of a panel, and solves for the rows below it.
fn factor_panel<T: Field>(
    queue: &Queue,
    panel: MatMut<T>,
    first: usize,
    status: &Operand,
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
    mut a: MatMut<T>,
    first: usize,
    status: &Operand,
) -> Result<()> {
    let on_host = |host: &Queue| {
        let mut block = moved(queue, a.rb().lower(), host)?;
        with_indices([queue, host], status, |status| {
            factor_diagonal(host, block.view_mut(), first, &status)
        })?;
        copy_triangle(queue, moved(host, block.view(), queue)?.view(), a.rb_mut().lower())
    };
    if queue.on_host(on_host)? {
        return Ok(());
    }
    let (order, blocking) = (a.cols(), Blocking::of::<T>(queue, "potrf", a.factor_shape()));
    let whole = || Potrf { first, fused: false, ..fused::potrf(a.operand(), status.clone()) };
    if blocking.offer(queue, order, whole)? {
        return Ok(());
    }
    let half = blocking.half(order);
    let (mut left, right) = a.split_cols(half)?;
    factor_panel(queue, left.rb_mut(), first, status)?;
    let (l21, mut a22) = (left.split_rows(half)?.1, right.split_rows(half)?.1);
    Trailing::Full.subtract_lower(queue, l21.rb(), a22.rb_mut())?;
    factor_diagonal(queue, a22, first + half, status)
}
