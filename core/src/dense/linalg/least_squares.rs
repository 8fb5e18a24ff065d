//! Least squares and the pseudo-inverse, at any shape and rank, with a status for each member.

use super::full_rank::{Limits, read_frobenius_norms, replace_hard, solve_by_qr};
use super::unsettled::solve_each;
use crate::base::{Field, Result, host};
use crate::dense::solver::Options;
use crate::routines::blas1::op::Reduction;
use crate::routines::condition::driver::read_column_norms;
use crate::routines::elementwise::driver::{copy, copy_to_scratch, set_to_identity};
use crate::routines::factorization::driver::{Ranks, Status};
use crate::routines::least_squares::driver::{self, gelsd};
use crate::routines::svd::driver::{AnyTriplets, gesdd};
use crate::runtime::{AnyMut, AnyRef, MatMut, MatRef, Queue};

/// Finds the `X` of minimum norm among those that minimise `‖A X − B‖`, for an `m × n` matrix of
/// any rank, and returns each member's rank. The `min(m, n) × 1` `values` get the singular values.
///
/// Values of at most `tolerance` times the largest count as zero. With no tolerance, a clearly well
/// conditioned member is solved by QR and refined. For any other the [checked solver](crate::solver)
/// decides the rank, and the status is as from [`Solver::Checked`](super::Solver::Checked). It waits
/// for the queue.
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
    mut x: AnyMut,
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
    let are_easy = try_by_qr(queue, a, b, &found.read_real(queue)?, x.rb_mut())?;
    let (mut infos, mut ranks) = (host::filled(0, count)?, host::filled(m.min(n), count)?);
    if are_easy.contains(&false) {
        let options = Options::default().with_rcond(false).with_error_bound(false);
        let each = solve_each(queue, a, b, &options)?;
        replace_hard(queue, &are_easy, each.x.view(), x)?;
        let of_values = of_values.read(queue)?;
        for member in (0..count).filter(|&member| !are_easy[member]) {
            let first = of_values[member % a.count()];
            infos[member] = if first == 0 { each.infos[member] } else { first };
            ranks[member] = each.reports[member].rank;
        }
    }
    status.write(queue, &infos).map(|()| ranks)
}

/// Solves by QR unless the singular `values` rule that out for all members, and says for which the
/// solution is good.
fn try_by_qr(
    queue: &Queue,
    a: AnyRef,
    b: AnyRef,
    values: &[f64],
    mut x: AnyMut,
) -> Result<Vec<bool>> {
    /// The largest bound on a solution's relative error that is accepted.
    const MOST_ERROR: f64 = 0.01;
    let (limits, k, cols) = (Limits::of(a), a.rows().min(a.cols()), x.cols());
    let extremes = || values.chunks(k).map(|values| (values[0], values[k - 1]));
    if a.is_empty() || x.is_empty() || !extremes().any(|(most, least)| limits.admit(most, least)) {
        return host::filled(false, x.count());
    }
    solve_by_qr(queue, a, b, x.rb_mut())?;
    let of_b = read_column_norms(queue, Reduction::Euclidean, b)?;
    let of_x = read_column_norms(queue, Reduction::Euclidean, x.rb())?;
    let members = of_b.chunks(cols).zip(of_x.chunks(cols)).zip(extremes().cycle());
    host::collect(members.map(|((of_b, of_x), (most, least))| {
        // The error is about ε κ ‖b‖ / σ, since no residual is longer than b.
        let error_rate = a.precision().epsilon() * (most / least) / least;
        let is_sure = |(&b, &x)| limits.is_moderate(x) && error_rate * b <= MOST_ERROR * x;
        limits.admit(most, least) && of_b.iter().zip(of_x).all(is_sure)
    }))
}

/// Writes the pseudo-inverse of an `m × n` matrix of any rank to `x`, which is `n × m`. It waits for
/// the queue.
///
/// A clearly well conditioned member takes one QR factorization. Any other gets its result and its
/// status from [`lapack::pinv`](crate::lapack::pinv) with no tolerance.
pub fn pinv<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    x: MatMut<T>,
    status: &mut Status,
) -> Result<()> {
    pinv_untyped(queue, a.untyped(), x.untyped(), status)
}

fn pinv_untyped(queue: &Queue, a: AnyRef, mut x: AnyMut, status: &mut Status) -> Result<()> {
    span!("linalg::pinv", queue, a.precision());
    let (m, n, count) = (a.rows(), a.cols(), x.count());
    let a = a.check_input("a", queue, m, n, count)?;
    x.check_size("x", queue, n, m)?;
    status.check_output(queue, count)?;
    if x.is_empty() {
        return status.write(queue, &host::filled(0, count)?);
    }
    // A X = I if A is wide, and Aᵀ Xᵀ = I if it is tall.
    let (wide, mut tall) =
        if m > n { (a.transpose(), x.rb_mut().transpose()) } else { (a, x.rb_mut()) };
    let mut identity = queue.scratch(a.precision(), m.min(n), m.min(n), 1)?;
    set_to_identity(queue, identity.view_mut(), 0..m.min(n))?;
    solve_by_qr(queue, wide, identity.view().broadcast("a", count)?, tall.rb_mut())?;
    let (limits, sizes) = (Limits::of(a), read_frobenius_norms(queue, a)?);
    let pairs = sizes.into_iter().zip(read_frobenius_norms(queue, x.rb())?);
    let are_easy = host::collect(pairs.map(|(of_a, of_x)| limits.admit(of_a, of_x.recip())))?;
    let mut infos = host::filled(0, count)?;
    if are_easy.contains(&false) {
        let mut surer = queue.scratch_like(x.rb())?;
        let ranks = &mut Ranks::new(queue, count)?;
        driver::pinv(queue, a, surer.view_mut(), None, ranks, status)?;
        replace_hard(queue, &are_easy, surer.view(), x)?;
        infos = status.read(queue)?;
    }
    status.write(queue, &infos)
}
