//! Least squares of minimum norm at any rank, by a complete orthogonal factorization.
//!
//! The rank stays on the device, so every step has the size of the whole and masks pick the rows.

use super::gels::least_norm;
use super::{ColumnPivoting, geqp3, geqrf, ormqr};
use crate::blas::{Side, axpy, dgmm_in_place, fill, fill_triangle};
use crate::lapack::counts::check_tolerance;
use crate::lapack::indices::Indices;
use crate::lapack::pivots::Steps;
use crate::lapack::range::RangeScale;
use crate::lapack::{Pivots, Ranks, Transpose, default_rank};
use crate::op::{Rank, Value};
use crate::{Field, MatMut, Matrix, Queue, Result, Scalar};

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, for an `m × n` matrix of any rank.
///
/// `b` has `max(m, n)` rows. It holds `B` at its top, and gets `X` there. `pivots` and `pivoting` are
/// those of [`geqp3`].
///
/// The rank `r` is the order of the largest leading triangle of `R` whose reciprocal condition number
/// is estimated to be at least `tolerance`. The rest of `R` counts as zero. `a` is left with a lower
/// triangle of order `r` in its corner, which has the singular values of what was kept.
///
/// With no tolerance, units do not decide the rank. The columns are first scaled to one length, and the
/// rows of a square matrix too if that gives it full rank, and the tolerance is the level of rounding. `X`
/// is still the smallest in the caller's variables, but the triangle in `a` is that of the scaled columns.
///
/// ```
/// # tessal_backend_cpu::link();
/// # use tessal_core::{Matrix, Queue, lapack::{self, Pivots, Ranks}};
/// # let queue = Queue::open("cpu")?;
/// let mut a = Matrix::from_column_major(&queue, 2, 2, &[1.0; 4])?;
/// let mut b = Matrix::from_column_major(&queue, 2, 1, &[1.0, 3.0])?;
/// let (mut pivots, mut ranks) = (Pivots::new(&queue, 2, 1)?, Ranks::new(&queue, 1)?);
/// let pivoting = Default::default();
/// lapack::gelsy(&queue, a.view_mut(), b.view_mut(), None, &mut pivots, &mut ranks, pivoting)?;
/// assert_eq!(ranks.to_vec(&queue)?, [1]);
/// assert!(b.to_column_major()?.iter().all(|&x| f64::abs(x - 1.0) < 1e-14));
/// # Ok::<(), tessal_core::Error>(())
/// ```
#[doc(alias("sgelsy", "dgelsy", "cgelsy", "zgelsy", "lstsq"))]
pub fn gelsy<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    mut b: MatMut<T>,
    tolerance: Option<T::Real>,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    pivoting: ColumnPivoting,
) -> Result<()> {
    span!("gelsy", queue, T::PRECISION);
    let (m, n, count) = (a.rows(), a.cols(), a.count());
    let k = m.min(n);
    check_tolerance(tolerance)?;
    ranks.check_output("ranks", queue, count)?;
    a.check("a", queue)?;
    b.output("b", queue, [m.max(n), b.cols(), count])?;
    pivots.check_output(queue, &a.rb_mut().transpose())?;
    let tolerance = match tolerance {
        None if !a.layout().is_empty() => {
            return default_rank::by_pivoted_qr(queue, a, b, pivots, ranks, pivoting);
        }
        given => given.unwrap_or(T::Real::ZERO),
    };
    let (mut tau, mut masks) =
        (Matrix::scratch(queue, k, 1, count)?, Matrix::scratch(queue, k, 2, count)?);
    let interchanges = Indices::scratch(queue, k, count)?;
    let mirror = Steps { pivots: interchanges.operand(), first: 0 };

    let of_a = RangeScale::whole(queue, a.operand())?;
    geqp3(queue, a.rb_mut(), pivots, tau.view_mut(), pivoting)?;
    if a.layout().is_empty() {
        return ranks.clear(queue).and(fill(queue, T::ZERO, b.split_rows(n)?.0));
    }
    // C = Qᴴ B
    let (v, mut c) = (a.rb().split_cols(k)?.0, b.rb_mut().split_rows(m)?.0);
    let of_b = RangeScale::columns(queue, c.rb_mut())?;
    ormqr(queue, Side::Left, Transpose::Adjoint, v, tau.view(), c)?;
    let (mut r, (mut x, residuals)) = (a.split_rows(k)?.0, b.split_rows(n)?);
    fill_triangle(queue, T::ZERO, r.rb_mut().lower().unit())?;
    queue.launch(Rank {
        r: r.rb().split_cols(k)?.0.upper().operand(),
        tolerance: Value::Host(tolerance.to_c64()),
        rank: ranks.operand(),
        mirror: mirror.pivots.clone(),
        masks: masks.view_mut().operand(),
    })?;

    // What is left is [R11 R12] Y = C1. With its rows and columns reversed R11 is lower triangular,
    // so that LQ has only R12 to remove, and changes nothing at full rank.
    let (kept, dropped) = masks.view().split_cols(1)?;
    for mut rows in [r.rb_mut(), x.rb_mut().split_rows(k)?.0] {
        dgmm_in_place(queue, Side::Left, kept, rows.rb_mut())?;
        mirror.apply(queue, rows)?;
    }
    let mut tall = r.transpose();
    mirror.apply(queue, tall.rb_mut())?;
    geqrf(queue, tall.rb_mut(), tau.view_mut())?;
    // The dropped equations become 1 z = 0.
    axpy(queue, T::ONE, dropped, tall.rb_mut().diagonal())?;
    least_norm(queue, tall.rb().conjugate(), tau.view().conjugate(), x.rb_mut())?;
    axpy(queue, -T::ONE, dropped, tall.rb_mut().diagonal())?;
    mirror.apply(queue, x.rb_mut())?;
    // X = P Y
    pivots.undo(queue, x.rb_mut())?;
    of_a.undo_solution(queue, &of_b, x)?;
    of_b.undo(queue, residuals.operand())?;
    of_a.undo(queue, tall.leading(k, k).upper().operand())
}
