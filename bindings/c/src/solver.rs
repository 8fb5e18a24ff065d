//! The C function for the checked solver, which chooses its method and checks its answer.

use tessal::solver::{self, Method, Options, Report};
use tessal::{Error, blas};

use crate::checks::array_mut;
use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// The `method` of a report for LU with partial pivoting. Later releases may add methods.
pub const TESSAL_BY_LU: i32 = 1;
/// The `method` of a report for the Cholesky factorization.
pub const TESSAL_BY_CHOLESKY: i32 = 2;
/// The `method` of a report for the indefinite factorization `L D L^H`.
pub const TESSAL_BY_LDL: i32 = 3;
/// The `method` of a report for QR at full rank.
pub const TESSAL_BY_QR: i32 = 4;
/// The `method` of a report for QR with column pivots, which takes any rank.
pub const TESSAL_BY_PIVOTED_QR: i32 = 5;
/// The `method` of a report for sparse QR, which takes any rank.
pub const TESSAL_BY_SPARSE_QR: i32 = 6;
/// Sparse Cholesky, as the `method` of a report or of an analysis.
pub const TESSAL_BY_SPARSE_CHOLESKY: i32 = 7;
/// Sparse `L D L^H`, as the `method` of a report or of an analysis.
pub const TESSAL_BY_SPARSE_LDL: i32 = 8;
/// Sparse LU, as the `method` of a report or of an analysis.
pub const TESSAL_BY_SPARSE_LU: i32 = 9;

/// How a checked solver solved one member, and how accurate the solution is. Each error is that of
/// the worst right-hand side.
#[repr(C)]
pub struct tessal_report {
    /// One of the constants `TESSAL_BY_*`.
    pub method: i32,
    /// 1 if rounding errors may have left no correct digit, and else 0.
    pub in_doubt: i32,
    /// The numerical rank of A, after it has been scaled so that its units do not matter.
    pub rank: i64,
    /// The componentwise backward error, `max |b - A x| / (|A| |x| + |b|)`, or that of the normal equations.
    pub backward_error: f64,
    /// An estimated bound on the largest error in x, over its largest element.
    pub error_bound: f64,
    /// The 2-norm of `b - A x`.
    pub residual_norm: f64,
}

impl From<Report> for tessal_report {
    fn from(report: Report) -> Self {
        Self {
            method: match report.method {
                Method::Lu => TESSAL_BY_LU,
                Method::Cholesky => TESSAL_BY_CHOLESKY,
                Method::Ldl => TESSAL_BY_LDL,
                Method::Qr => TESSAL_BY_QR,
                Method::SparseQr => TESSAL_BY_SPARSE_QR,
                Method::SparseCholesky => TESSAL_BY_SPARSE_CHOLESKY,
                Method::SparseLdl => TESSAL_BY_SPARSE_LDL,
                Method::SparseLu => TESSAL_BY_SPARSE_LU,
                _ => TESSAL_BY_PIVOTED_QR,
            },
            in_doubt: report.is_in_doubt.into(),
            rank: report.rank as i64,
            backward_error: report.backward_error,
            error_bound: report.error_bound.unwrap_or(f64::NAN),
            residual_norm: report.residual_norm,
        }
    }
}

/// Overwrites `x` with the smallest X that minimises `|A X - B|`, for an m x n matrix A of any
/// rank, or a batch. B is m x r and X is n x r. A and B are only read. It scales away their units,
/// chooses a factorization, and refines and checks the solution.
///
/// `reports` is null, or a host array that gets a report for each member of `x`.
///
/// Waits for the solution, though its copy into `x` is only enqueued. Returns `TESSAL_OK`, or an
/// error. That is `TESSAL_NOT_FINITE` for NaN or an infinity in A. It is `TESSAL_INACCURATE` if the
/// solution overflows or has a large backward error, or if `reports` is null and the solution would
/// have been reported as in doubt.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_solve(
    queue: *const tessal_queue,
    a: tessal_matrix,
    b: tessal_matrix,
    x: tessal_matrix,
    reports: *mut tessal_report,
) -> tessal_status {
    routine!(queue, a, |T| {
        import_args!(queue, T: a, b, x);
        let (a, b, x) = (a.view()?, b.view()?, x.view_mut()?);
        let (rows, cols, count) =
            (a.cols(), b.cols(), if a.count() == 1 { b.count() } else { a.count() });
        if (x.rows(), x.cols(), x.count()) != (rows, cols, count) {
            return Err(Error::invalid(
                "x",
                format!("it must have {count} members of {rows} × {cols}"),
            ));
        }
        let options = Options::default().with_rcond(false).with_error_bound(!reports.is_null());
        let solution = solver::solve(queue, a, b, &options)?;
        if reports.is_null() {
            solution.check()?;
        }
        let places = array_mut("reports", reports, if reports.is_null() { 0 } else { count })?;
        places
            .iter_mut()
            .zip(&solution.reports)
            .for_each(|(place, &report)| *place = report.into());
        blas::copy(queue, solution.x.view(), x)
    })
}
