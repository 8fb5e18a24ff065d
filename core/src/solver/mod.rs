//! The solver that chooses its method and checks its answer.
//!
//! [`solve`] takes a dense system of any shape and rank, or a batch of them. [`Matrix::solve`], [`Matrix::lstsq`], the C
//! and Python interfaces and the command all call it, and [`sparse::lstsq`](crate::sparse::lstsq()) shares its checks.
//!
//! 1. Rows and columns are scaled by powers of two, so that units decide neither the pivots nor the rank.
//! 2. The fastest method that suits the matrix factors it: Cholesky, LDL, LU or QR.
//! 3. The solution is refined until its componentwise backward error is at the level of rounding.
//! 4. If that fails, or the matrix looks singular, surer methods follow: QR, another scaling, pivoted QR, and
//!    for single precision the same in double.
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Matrix, Queue, solver::{self, Method, Options}};
//! # let queue = Queue::open("cpu")?;
//! // Only its units make this matrix look singular.
//! let a = Matrix::from_row_major(&queue, 2, 2, &[1e30, 1.0, 1.0, 2.0])?;
//! let b = Matrix::from_column_major(&queue, 2, 1, &[1e30, 5.0])?;
//! let solution = solver::solve(&queue, a.view(), b.view(), &Options::default())?;
//! let report = solution.reports[0];
//! assert_eq!((report.method, report.rank), (Method::Cholesky, 2));
//! assert!(report.error_bound < Some(1e-14));
//! assert!(f64::abs(solution.x.to_column_major()?[1] - 2.0) < 1e-14);
//! # Ok::<(), tessal_core::Error>(())
//! ```

mod attempt;
pub(crate) mod balance;
mod estimates;
mod factors;
mod ladder;
mod pivoted;
mod refine;
mod report;
mod residual;
mod scalings;
pub(crate) mod system;

use attempt::{Answer, Problem};
pub(crate) use pivoted::Pivoted;
pub(crate) use refine::{CLEARER, Outcome};
pub use report::{Method, Options, Report, Solution};

use crate::blas::{convert, copy};
use crate::error::require;
use crate::factor::finite_norms;
use crate::lapack::columns::{largest, measure};
use crate::lapack::equilibrate::epsilon;
use crate::op::Reduction;
use crate::{Error, Field, Layout, MatRef, Matrix, Precision, Queue, Result, Scalar, host};

/// A kept singular value under this many rank tolerances shows that the values run on with no gap at the cut.
pub(crate) const GAP: f64 = 4.0;

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, which is `A⁻¹ B` if `A` has an inverse.
///
/// `A` is `m × n` and `B` has `m` rows. Either may be a batch, and a single member serves all of the other's. Neither is
/// written. NaN or an infinity in a column of `B` spreads to that column of `X`. It waits for the queue, and takes
/// scratch for one copy of `A` at full rank and several at a lower one.
///
/// # Errors
/// - [`Error::NotFinite`] for `A`.
/// - [`Error::Inaccurate`] if the solution overflows, or no method gives it a small backward error.
/// - [`Error::Singular`] and [`Error::NotPositiveDefinite`], if the options insist on full rank or on a method.
#[doc(alias("gesvx", "backslash", "mldivide"))]
pub fn solve<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    b: MatRef<T>,
    options: &Options,
) -> Result<Solution<T>> {
    span!("solver::solve", queue, T::PRECISION);
    let (m, n, sides) = (a.rows(), a.cols(), b.cols());
    a.check("a", queue)?;
    b.check_size("b", queue, m, sides)?;
    let count = if a.count() == 1 { b.count() } else { a.count() };
    let b = b.broadcast("b", count)?;
    let needs_square = matches!(
        options.method,
        Some(Method::Lu | Method::Cholesky | Method::Ldl | Method::Refine)
    );
    if needs_square {
        a.check_square("a", queue)?;
    }
    require!(
        options.method != Some(Method::SparseQr),
        "options",
        "sparse QR needs a sparse matrix"
    );
    finite_norms(queue, a.into())?;
    let mut x = Matrix::batch_of_zeros(queue, n, sides, count)?;
    if a.layout().is_empty() || count == 0 {
        let report = Report::exact(options.method.unwrap_or(Method::Qr), 0);
        let norms = largest(&measure(queue, Reduction::Euclidean, b)?, sides.max(1));
        let of_member =
            |member| Report { residual_norm: norms.get(member).copied().unwrap_or(0.0), ..report };
        return Ok(Solution { x, reports: host::collect((0..count).map(of_member))? });
    }

    // One matrix takes the members of B side by side. With no right-hand side its rank is still wanted.
    let width = sides * (count / a.count());
    let mut joined = system::zeros::<T>(queue, [m, width.max(1), a.count()])?.into_parts().0;
    let apart =
        |rows: usize| Layout::column_major(rows, sides).with_batch(count, (rows * sides) as isize);
    copy(queue, b, joined.view_mut(apart(m))?)?;
    let together =
        Layout::column_major(m, width.max(1)).with_batch(a.count(), (m * width.max(1)) as isize);
    let keeps_full_rank = match options.method {
        None => options.keeps_full_rank,
        Some(method) => !matches!(method, Method::PivotedQr | Method::Svd),
    };
    let options = Options { keeps_full_rank, ..*options };
    let problem = Problem { queue, a, b: joined.view(together)?, options, epsilon: epsilon::<T>() };
    if let Some(method @ (Method::Cholesky | Method::Ldl)) = options.method {
        require!(problem.is_hermitian()?, "a", "{method} needs a Hermitian matrix");
    }
    let mut answer = problem.solve()?;
    if options.method.is_none() && can_promote::<T>(queue) {
        promote(&problem, &mut answer)?;
    }
    if let Some(failure) = answer.outcomes.iter().find_map(|outcome| outcome.failure.clone()) {
        return Err(failure);
    }
    copy(queue, answer.x.buffer().view(apart(n))?, x.view_mut())?;
    let reports =
        host::collect(answer.outcomes.iter().map(|outcome| outcome.report).cycle().take(count))?;
    Ok(Solution { x, reports })
}

/// Whether `T` is of single precision, and the device has its double.
pub(crate) fn can_promote<T: Field>(queue: &Queue) -> bool {
    T::Real::PRECISION == Precision::F32 && queue.check_precision(T::Double::PRECISION).is_ok()
}

/// Solves again in double precision the members that single precision has not settled, if there is the memory.
///
/// The factorization's own rounding then no longer blurs the small singular values. If those of a square matrix run on
/// with no gap, it is ill conditioned rather than deficient, and its data are taken as exact.
fn promote<T: Field>(problem: &Problem<T>, answer: &mut Answer<T>) -> Result<()> {
    let (queue, [m, n]) = (problem.queue, problem.size());
    let in_double = |epsilon: f64| -> Result<Answer<T>> {
        let (a, b) = (converted::<_, T::Double>(queue, problem.a)?, converted(queue, problem.b)?);
        let double = Problem { queue, a: a.view(), b: b.view(), options: problem.options, epsilon }
            .solve()?;
        let (x, mut outcomes) = (converted::<_, T>(queue, double.x.view())?, double.outcomes);
        let sizes = largest(&measure(queue, Reduction::Max, double.x.view())?, x.cols());
        for (member, (outcome, size)) in outcomes.iter_mut().zip(sizes).enumerate() {
            outcome.report = outcome.report.rounded_to_single();
            if size > f32::MAX.into() && size.is_finite() {
                outcome.failure = Some(Error::Inaccurate { member, cause: "it is not finite" });
            }
        }
        Ok(Answer { x, outcomes })
    };
    let mut retry = |is_wanted: &dyn Fn(&Outcome) -> bool, epsilon: f64| {
        let wanted = answer.which(is_wanted);
        if !wanted.contains(&true) {
            return Ok(());
        }
        match in_double(epsilon) {
            Err(Error::OutOfMemory { .. }) => Ok(()),
            double => answer.improve(queue, double?, &wanted, |new, old| {
                (new.failure.is_none() && !problem.options.keeps_full_rank)
                    || !ladder::is_better(old, new)
            }),
        }
    };
    let is_unsettled = |outcome: &Outcome| !outcome.is_settled(m.min(n));
    if problem.options.keeps_full_rank {
        return retry(&is_unsettled, f64::EPSILON);
    }
    retry(&is_unsettled, problem.epsilon)?;
    retry(&|outcome| m == n && outcome.report.rank < n && outcome.lacks_gap, f64::EPSILON)
}

/// A column-major copy in another precision.
pub(crate) fn converted<S: Field, T: Field>(queue: &Queue, from: MatRef<S>) -> Result<Matrix<T>> {
    let mut to = Matrix::scratch(queue, from.rows(), from.cols(), from.count())?;
    convert(queue, from, to.view_mut()).map(|()| to)
}
