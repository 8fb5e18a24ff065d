//! The one call for a sparse system of any shape.

use super::options::SolverOptions;
use super::sparse_solver::SparseSolver;
use crate::base::{Error, Field, Result};
use crate::dense::solver::Solution;
use crate::routines::options::Transpose;
use crate::runtime::{MatRef, Queue};
use crate::sparse::lstsq::lstsq;
use crate::sparse::matrix::SparseMatrix;
use crate::sparse::ordering::Ordering;
use crate::sparse::qr::options::Options;

/// Finds the smallest `X` among those that minimise `‖A X − B‖`, for a sparse matrix of any shape
/// and rank. It waits for the queue.
///
/// A square matrix goes to a [`SparseSolver`] from order 200 up, or if the options rule QR out. Any
/// other goes to [sparse QR](lstsq()), as does one whose factors the device cannot hold, since QR
/// can work in stages. It fails as those two do.
pub fn solve<T: Field>(
    queue: &Queue,
    a: &SparseMatrix<T>,
    b: MatRef<T>,
    options: &SolverOptions,
) -> Result<Solution<T>> {
    let mut ordering = &options.ordering;
    if options.prefers_square(a.rows(), a.cols()) {
        b.untyped().check_input("b", queue, a.rows(), b.cols(), 1)?;
        let solver = SparseSolver::new(queue, a, options);
        match solver.and_then(|solver| solver.solve(Transpose::No, b)) {
            Err(Error::OutOfMemory { .. }) if !options.forbids_qr => ordering = &Ordering::Auto,
            outcome => return outcome,
        }
    }
    let of_qr = Options::default().with_error_bound(options.wants_error_bound);
    let found = lstsq(queue, a, b, ordering, &of_qr)?;
    Ok(Solution { x: found.x, reports: vec![found.report] })
}
