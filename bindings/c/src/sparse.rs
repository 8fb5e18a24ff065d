//! Sparse least squares.

use std::ffi::c_void;

use tessal::sparse::{self, SparseMatrix};
use tessal::{Error, Result, blas};

use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::{array, size, tessal_status};

/// Overwrites `x` with the smallest X that minimises |A X - B|, by sparse QR, refined and checked. It waits.
///
/// A is on the host in compressed columns that count from 0, with values of the type of `b`, and has as many columns as
/// `x` has rows. A column counts as dependent if what is left of it is at most `tolerance` times the longest. A negative
/// tolerance asks for the rank once units are taken out, at the level of rounding.
///
/// The last three may be null. `rcond` gets an estimate of 1 / the condition of R. `rank_in_doubt` gets 1 if R has a
/// singular value under the tolerance, or if X may have no correct digit.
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
        hold!(queue, T: b, x);
        let (b, x) = (b.view()?, x.view_mut()?);
        if (x.cols(), x.count()) != (b.cols(), 1) {
            return Err(Error::invalid(
                "x",
                format!("it must be one matrix of {} columns", b.cols()),
            ));
        }
        let sizes = |name, start, len| {
            let mut all = tessal::host::with_capacity(len)?;
            array(name, start, len)?
                .iter()
                .try_for_each(|&value| size(name, value).map(|value| all.push(value)))?;
            Result::Ok(all)
        };
        let starts = sizes("starts", starts, x.rows() + 1)?;
        let (rows, values) = (
            sizes("rows", rows, starts[x.rows()])?,
            array("values", values.cast::<T>(), starts[x.rows()])?,
        );
        let a = SparseMatrix::from_columns(b.rows(), x.rows(), &starts, &rows, values)?;
        let usual = sparse::Options::default();
        let options = if tolerance < 0.0 { usual } else { usual.with_tolerance(tolerance) };
        let found = sparse::lstsq(queue, &a, b, &Default::default(), &options)?;
        if !(rcond.is_null() && rank_in_doubt.is_null()) {
            let condition = found.factors.condition()?;
            rcond.as_mut().into_iter().for_each(|to| *to = condition.rcond);
            let is_in_doubt = found.report.is_in_doubt || condition.contradicts_rank;
            rank_in_doubt.as_mut().into_iter().for_each(|to| *to = is_in_doubt.into());
        }
        rank.as_mut().into_iter().for_each(|rank| *rank = found.factors.rank() as i64);
        blas::copy(queue, found.x.view(), x)
    })
}
