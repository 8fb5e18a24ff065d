//! Sparse least squares.

use std::ffi::c_void;

use tessal::sparse::{self, SparseMatrix};
use tessal::{Error, Result, blas};

use crate::matrix::tessal_matrix;
use crate::queue::tessal_queue;
use crate::status::{array, size, tessal_status};

/// Finds the X that minimises |A X - B|, by sparse QR: the smallest one if A is wide. It waits.
///
/// A is on the host in compressed columns that count from 0, with values of the type of `b`, and has as many columns as
/// `x` has rows. `rank` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tessal_sparse_lstsq(
    queue: *const tessal_queue,
    starts: *const i64,
    rows: *const i64,
    values: *const c_void,
    b: tessal_matrix,
    x: tessal_matrix,
    rank: *mut i64,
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
            array(name, start, len)?.iter().map(|&own| size(name, own)).collect::<Result<Vec<_>>>()
        };
        let starts = sizes("starts", starts, x.rows() + 1)?;
        let (rows, values) = (
            sizes("rows", rows, starts[x.rows()])?,
            array("values", values.cast::<T>(), starts[x.rows()])?,
        );
        let a = SparseMatrix::from_columns(b.rows(), x.rows(), &starts, &rows, values)?;
        let found = sparse::lstsq(queue, &a, b, &Default::default(), &Default::default())?;
        rank.as_mut().into_iter().for_each(|rank| *rank = found.factors.rank() as i64);
        blas::copy(queue, found.x.view(), x)
    })
}
