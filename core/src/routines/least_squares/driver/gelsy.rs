//! Least squares of minimum norm at any rank, by a complete orthogonal factorization.
//!
//! The rank stays on the device, so every step has the size of the whole and masks pick the rows.

use super::default_rank::gelsy_equilibrated;
use super::gels::{check_tolerance, solve_least_norm};
use crate::backend::Value;
use crate::base::Result;
use crate::routines::blas1::driver::axpy;
use crate::routines::elementwise::driver::{dgmm_in_place, set_to_zero, zero_below_diagonal};
use crate::routines::factorization::driver::{Interchanges, Pivots, Ranks};
use crate::routines::least_squares::op::RankEstimate;
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{ColumnPivoting, geqp3, geqrf, ormqr};
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, ONE, Queue};

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, by QR with column pivoting.
pub(crate) fn gelsy(
    queue: &Queue,
    mut a: AnyMut,
    mut b: AnyMut,
    tolerance: Option<f64>,
    pivots: &mut Pivots,
    ranks: &mut Ranks,
    pivoting: ColumnPivoting,
) -> Result<()> {
    let (m, n, count, precision) = (a.rows(), a.cols(), a.count(), a.precision());
    span!("gelsy", queue, precision);
    let k = m.min(n);
    check_tolerance(tolerance, precision)?;
    ranks.check_output("ranks", queue, count)?;
    a.check("a", queue)?;
    b.check_output("b", queue, m.max(n), b.cols(), count)?;
    pivots.check_output(queue, a.rb().transpose())?;
    if tolerance.is_none() && !a.is_empty() {
        return gelsy_equilibrated(queue, a, b, pivots, ranks, pivoting);
    }
    let (mut tau, mut masks) =
        (queue.scratch(precision, k, 1, count)?, queue.scratch(precision, k, 2, count)?);
    let mut reversal = queue.index_scratch(k, 1, count)?;
    // A P = Q R
    let of_a = RangeScale::whole(queue, a.output())?;
    geqp3(queue, a.rb_mut(), pivots, tau.view_mut(), pivoting)?;
    if a.is_empty() {
        return ranks.clear(queue).and(set_to_zero(queue, b.top(n)?));
    }
    // C = Qᴴ B
    let mut c = b.rb_mut().top(m)?;
    let of_b = RangeScale::columns(queue, c.rb_mut())?;
    ormqr(queue, Side::Left, Transpose::Adjoint, a.rb().left(k)?, tau.view(), c)?;
    let mut r = a.top(k)?;
    let (mut x, mut residuals) = b.split_rows(n)?;
    zero_below_diagonal(queue, r.rb_mut())?;
    queue.launch(RankEstimate {
        r: r.rb().left(k)?.upper().operand(),
        tolerance: Value::Host(tolerance.unwrap_or(0.0).into()),
        rank: ranks.output(),
        reversal: reversal.view_mut().output(),
        masks: masks.view_mut().output(),
    })?;

    // What is left is [R11 R12] Y = C1. With its rows and columns reversed R11 is lower triangular,
    // so that LQ has only R12 to remove, and changes nothing at full rank.
    let reversal = Interchanges::new(reversal.view());
    let (kept, dropped) = masks.view().split_cols(1)?;
    for mut rows in [r.rb_mut(), x.rb_mut().top(k)?] {
        dgmm_in_place(queue, Side::Left, kept, rows.rb_mut())?;
        reversal.apply(queue, rows)?;
    }
    let mut tall = r.transpose();
    reversal.apply(queue, tall.rb_mut())?;
    geqrf(queue, tall.rb_mut(), tau.view_mut())?;
    // The dropped equations become 1 z = 0.
    axpy(queue, ONE, dropped, tall.rb_mut().diagonal())?;
    solve_least_norm(queue, tall.rb().conjugate(), tau.view().conjugate(), x.rb_mut())?;
    axpy(queue, -ONE, dropped, tall.rb_mut().diagonal())?;
    reversal.apply(queue, x.rb_mut())?;
    // X = P Y
    pivots.undo_untyped(queue, x.rb_mut())?;
    of_a.undo_solution(queue, &of_b, x)?;
    of_b.undo(queue, residuals.output())?;
    of_a.undo(queue, tall.leading(k, k).upper().output())
}
