//! Least squares at any shape and rank, with a status for each member.

use super::unsettled::solve_each;
use crate::base::{Field, Result, host};
use crate::dense::solver::Options;
use crate::routines::elementwise::driver::{copy, copy_to_scratch};
use crate::routines::factorization::driver::{Ranks, Status};
use crate::routines::least_squares::driver::gelsd;
use crate::routines::svd::driver::{AnyTriplets, gesdd};
use crate::runtime::{AnyMut, AnyRef, MatMut, MatRef, Queue};

/// Finds the `X` of minimum norm among those that minimise `‖A X − B‖`, for an `m × n` matrix of
/// any rank, and returns each member's rank. The `min(m, n) × 1` `values` get the singular values.
///
/// Values of at most `tolerance` times the largest count as zero. With no tolerance, the
/// [checked solver](crate::solver) decides the rank and solves, and the status is as from
/// [`Solver::Checked`](super::Solver::Checked). It waits for the queue.
pub fn lstsq<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    b: MatRef<T>,
    tolerance: Option<T::Real>,
    x: MatMut<T>,
    values: MatMut<T::Real>,
    status: &mut Status,
) -> Result<Vec<usize>> {
    lstsq_untyped(
        queue,
        a.untyped(),
        b.untyped(),
        tolerance.map(Into::into),
        x.untyped(),
        values.untyped(),
        status,
    )
}

fn lstsq_untyped(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef,
    tolerance: Option<f64>,
    x: AnyMut,
    values: AnyMut,
    status: &mut Status,
) -> Result<Vec<usize>> {
    span!("linalg::lstsq", queue, a.precision());
    let (m, n, cols, count) = (a.rows(), a.cols(), b.cols(), x.count());
    let for_each = a.check_input("a", queue, m, n, count)?;
    let b = b.check_input("b", queue, m, cols, count)?;
    x.check_size("x", queue, n, cols)?;
    values.check_output("values", queue, m.min(n), 1, count)?;
    status.check_output(queue, count)?;
    if tolerance.is_some() {
        let mut a = copy_to_scratch(queue, for_each.into())?;
        let mut b_then_x = queue.scratch(a.precision(), m.max(n), cols, count)?;
        copy(queue, b, b_then_x.view_mut().top(m)?)?;
        let mut ranks = Ranks::new(queue, count)?;
        gelsd(queue, a.view_mut(), b_then_x.view_mut(), values, tolerance, &mut ranks, status)?;
        copy(queue, b_then_x.view().top(n)?, x)?;
        return ranks.to_vec(queue);
    }
    // A matrix that serves all members is decomposed once.
    let mut found = queue.scratch(values.precision(), m.min(n), 1, a.count())?;
    let mut of_values = Status::scratch(queue, a.count())?;
    gesdd(queue, a, AnyTriplets::new(found.view_mut(), None, None), &mut of_values)?;
    copy(queue, found.view(), values)?;
    let options = Options::default().with_rcond(false).with_error_bound(false);
    let mut each = solve_each(queue, a, b, &options)?;
    for (info, &other) in each.infos.iter_mut().zip(of_values.read(queue)?.iter().cycle()) {
        *info = if other == 0 { *info } else { other };
    }
    copy(queue, each.x.view(), x)?;
    status.write(queue, &each.infos)?;
    host::collect(each.reports.iter().map(|report| report.rank))
}
