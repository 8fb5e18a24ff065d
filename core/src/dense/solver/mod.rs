//! The solver that chooses its method and checks its answer.
//!
//! [`solve`] takes a dense system of any shape and rank, or a batch of them.
//! [`Matrix::solve`](crate::Matrix::solve), [`Matrix::lstsq`](crate::Matrix::lstsq),
//! [`linalg`](crate::linalg), the C and Python interfaces and the command all call it, and
//! [`sparse::lstsq`](crate::sparse::lstsq()) shares its checks.
//!
//! 1. Rows and columns are scaled by powers of two, so that the units of the equations and of the
//!    unknowns decide neither the pivots nor the rank.
//! 2. The fastest method that suits the matrix factors it: Cholesky, LDL, LU or QR.
//! 3. The solution is refined until its componentwise backward error is at the level of rounding.
//! 4. If that fails, or the matrix looks singular, more robust methods follow: QR, another scaling,
//!    pivoted QR, and for a problem in single precision all of these again in double.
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

// The files, in the order in which a call reaches them:
//
// - `driver` checks the arguments, and tries again in double precision.
// - `strategy` chooses which methods and scalings to try. `scalings` and `balance` find the
//   scalings.
// - `attempt` solves by one method under one scaling, with `factors` or `pivoted`.
// - `refine`, `residual` and `estimates` refine and judge the solution of a `system`, dense or
//   sparse.
//
// Throughout, `Â = R A C` is the equilibrated matrix and `Â Y = B̂` its system, where `B̂ = R B S`
// and `X = C Y S⁻¹`. A *fit* is a system whose rank is below its number of rows, so that its
// residual need not vanish. A matrix's *separation* is its smallest kept singular value over its
// largest.
mod attempt;
pub(crate) mod balance;
mod dense_operator;
pub(crate) mod driver;
mod estimates;
mod factors;
pub(crate) mod pivoted;
pub(crate) mod refine;
mod report;
pub(crate) mod residual;
mod scalings;
mod strategy;
pub(crate) mod system;

pub use report::{Method, Options, Report, Solution};

use super::matrix::Matrix;
use crate::base::{Field, Result};
use crate::runtime::{MatRef, Queue};

/// Finds the `X` of minimum norm among those that minimise `‖A X − B‖`, which is `A⁻¹ B` if `A` has
/// an inverse.
///
/// `A` is `m × n` and `B` has `m` rows. Either may be a batch, and a single member serves all of
/// the other's. Neither is written. NaN or an infinity in a column of `B` spreads to that column of
/// `X`. It waits for the queue, and takes scratch for one copy of `A` at full rank and several at a
/// lower one.
///
/// # Errors
/// - [`Error::NotFinite`](crate::Error::NotFinite) if `A` holds NaN or an infinity.
/// - [`Error::Inaccurate`](crate::Error::Inaccurate) if the solution overflows, or no method gives
///   it a small backward error.
/// - [`Error::Singular`](crate::Error::Singular) and
///   [`Error::NotPositiveDefinite`](crate::Error::NotPositiveDefinite), if the options insist on
///   full rank or on a method.
#[doc(alias("gesvx", "backslash", "mldivide"))]
pub fn solve<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    b: MatRef<T>,
    options: &Options,
) -> Result<Solution<T>> {
    let (x, reports) = driver::solve_and_check(queue, a.untyped(), b.untyped(), options)?;
    Ok(Solution { x: Matrix::from_untyped(queue, x), reports })
}
