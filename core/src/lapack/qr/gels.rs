//! Least squares and minimum norm, at full rank.

use super::{geqrf, ormqr};
use crate::blas::{Side, fill};
use crate::lapack::range::RangeScale;
use crate::lapack::{Status, Transpose, fused};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result};

/// Solves `A X = B`, or its transpose or adjoint, for an `m × n` matrix of full rank: by least
/// squares if there are more equations than unknowns, and for the smallest `X` if there are fewer.
///
/// `b` has `max(m, n)` rows. It holds `B` at its top, and gets `X` there. After least squares, the
/// rows under `X` have the norm of the residual in each column. `a` is left as [`geqrf`] leaves it,
/// or [`gelqf`](super::gelqf()) if `m < n`.
///
/// `A` and `B` may lie anywhere in the range, provided that `X` is finite.
///
/// A zero on the diagonal of the triangle is recorded in `status`, and that member gets infinities or
/// NaN. A matrix that is only near deficient rank goes unnoticed: see [`gelsy`](super::gelsy()).
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Status, Transpose}};
/// # let queue = Queue::open("cpu")?;
/// // The number nearest to 1, 2, 3 and 6.
/// let mut a = Matrix::from_column_major(&queue, 4, 1, &[1.0; 4])?;
/// let mut b = Matrix::from_column_major(&queue, 4, 1, &[1.0, 2.0, 3.0, 6.0])?;
/// lapack::gels(&queue, Transpose::No, a.view_mut(), b.view_mut(), &mut Status::new(&queue, 1)?)?;
/// assert!(f64::abs(b.to_column_major()?[0] - 3.0) < 1e-14);
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgels", "dgels", "cgels", "zgels"))]
pub fn gels<T: Field>(
    queue: &Queue,
    transpose: Transpose,
    a: MatMut<T>,
    mut b: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    span!("gels", queue, T::PRECISION);
    let wide = a.rows() < a.cols();
    let mut tall = if wide { a.transpose() } else { a };
    tall.check("a", queue)?;
    b.output("b", queue, [tall.rows(), b.cols(), tall.count()])?;
    status.check_output(queue, tall.count())?;
    let mut tau = Matrix::scratch(queue, tall.cols(), 1, tall.count())?;
    let of_a = RangeScale::columns(queue, tall.rb_mut())?;
    geqrf(queue, tall.rb_mut(), tau.view_mut())?;
    status.find_zero_pivot(queue, tall.rb())?;
    // The matrix of the system is the tall one or its adjoint, or the conjugate of either.
    let over = wide == (transpose != Transpose::No);
    let (qr, tau) = match (transpose == Transpose::Adjoint) == over {
        true => (tall.rb().conjugate(), tau.view().conjugate()),
        false => (tall.rb(), tau.view()),
    };
    let k = qr.cols();
    if over {
        // The columns of the tall matrix are the unknowns.
        let of_b = RangeScale::columns(queue, b.rb_mut())?;
        least_squares(queue, qr, tau, b.rb_mut())?;
        let (x, residuals) = b.split_rows(k)?;
        of_a.undo_solution(queue, &of_b, x)?;
        of_b.undo(queue, residuals.operand())?;
    } else {
        // The columns of the tall matrix are the equations.
        let given = b.rb_mut().split_rows(k)?.0;
        of_a.apply(queue, given.operand().transpose())?;
        let of_b = RangeScale::columns(queue, given)?;
        least_norm(queue, qr, tau, b.rb_mut())?;
        of_b.undo(queue, b.operand())?;
    }
    of_a.undo(queue, tall.leading(k, k).upper().operand())
}

/// `X = R⁻¹ Qᴴ B`.
pub(crate) fn least_squares<T: Field>(
    queue: &Queue,
    qr: MatRef<T>,
    tau: MatRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    ormqr(queue, Side::Left, Transpose::Adjoint, qr, tau, b.rb_mut())?;
    let (r, x) = (qr.split_rows(qr.cols())?.0.upper(), b.split_rows(qr.cols())?.0);
    fused::substitute(queue, r, x)
}

/// `X = Q [R⁻ᴴ B; 0]`.
pub(crate) fn least_norm<T: Field>(
    queue: &Queue,
    qr: MatRef<T>,
    tau: MatRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    let (r, (given, rest)) =
        (qr.split_rows(qr.cols())?.0.upper(), b.rb_mut().split_rows(qr.cols())?);
    fused::substitute(queue, r.adjoint(), given)?;
    fill(queue, T::ZERO, rest)?;
    ormqr(queue, Side::Left, Transpose::No, qr, tau, b)
}
