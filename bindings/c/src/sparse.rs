//! The C function for sparse least squares.

use std::ffi::c_void;

use tessal::lapack::Transpose;
use tessal::sparse::{self, SolverOptions, SparseMatrix, SparseSolver};
use tessal::{Error, blas};

use crate::checks::{array, sizes};
use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::tessal_status;

/// Overwrites `x` with the smallest X that minimises `|A X - B|`, and refines and checks it. A is
/// m x n, B is m x r and X is n x r. A and B are only read.
///
/// It takes sparse QR. With a negative `tolerance` and a null `rcond`, a square A of order 200 or
/// more goes to the faster Cholesky, LDL or LU, unless they leave its rank in doubt.
///
/// A is on the host, in compressed sparse columns that count from 0: `starts` has n + 1 entries,
/// and `rows` and `values` have `starts[n]`. The values have the type of `b`.
///
/// A column counts as dependent if what is left of it is at most `tolerance` times the longest
/// column. A negative `tolerance` scales A first, so that its units do not decide the rank, and
/// cuts at the level of rounding errors.
///
/// Each of the last three arguments is null, or points to a value on the host. `rank` gets the
/// rank, and `rcond` an estimate of the reciprocal condition number of R. `rank_in_doubt` gets 1 if
/// R has a singular value under the tolerance or X may have no correct digit, and else 0.
///
/// Waits for the solution, though its copy into `x` is only enqueued. Returns `TESSAL_OK`, or an
/// error. That is `TESSAL_NOT_FINITE` for NaN or an infinity in A, and `TESSAL_INACCURATE` if the
/// solution overflows or has a large backward error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_lstsq(
    queue: *const tessal_queue,
    starts: *const i64,
    rows: *const i64,
    values: *const c_void,
    b: tessal_matrix,
    x: tessal_matrix,
    tolerance: f64,
    rank: *mut i64,
    rcond: *mut f64,
    rank_in_doubt: *mut i32,
) -> tessal_status {
    routine!(queue, b, |T| {
        import_args!(queue, T: b, x);
        let (b, x) = (b.view()?, x.view_mut()?);
        if (x.cols(), x.count()) != (b.cols(), 1) {
            return Err(Error::invalid(
                "x",
                format!("it must be one matrix of {} columns", b.cols()),
            ));
        }
        let starts = sizes("starts", starts, x.rows() + 1)?;
        let (rows, values) = (
            sizes("rows", rows, starts[x.rows()])?,
            array("values", values.cast::<T>(), starts[x.rows()])?,
        );
        let a = SparseMatrix::from_columns(b.rows(), x.rows(), &starts, &rows, values)?;
        let of_square = SolverOptions::default();
        if tolerance < 0.0
            && rcond.is_null()
            && b.count() == 1
            && of_square.prefers_square(a.rows(), a.cols())
            && let solver = SparseSolver::new(queue, &a, &of_square)?
            && solver.are_sound() == [true]
        {
            let found = solver.solve(Transpose::No, b)?;
            let report = found.reports[0];
            rank.as_mut().into_iter().for_each(|to| *to = report.rank as i64);
            rank_in_doubt.as_mut().into_iter().for_each(|to| *to = report.is_in_doubt.into());
            return blas::copy(queue, found.x.view(), x);
        }
        let defaults = sparse::Options::default();
        let options = if tolerance < 0.0 { defaults } else { defaults.with_tolerance(tolerance) };
        let found = sparse::lstsq(queue, &a, b, &Default::default(), &options)?;
        if !(rcond.is_null() && rank_in_doubt.is_null()) {
            let condition = found.factors.condition()?;
            rcond.as_mut().into_iter().for_each(|to| *to = condition.rcond);
            let is_in_doubt = found.report.is_in_doubt || condition.contradicts_rank;
            rank_in_doubt.as_mut().into_iter().for_each(|to| *to = is_in_doubt.into());
        }
        rank.as_mut().into_iter().for_each(|rank| *rank = found.report.rank as i64);
        blas::copy(queue, found.x.view(), x)
    })
}
