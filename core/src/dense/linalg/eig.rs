//! Eigenproblems of general matrices.

use crate::base::{Field, Result};
use crate::routines::factorization::driver::Status;
use crate::routines::schur::driver::geev;
use crate::runtime::{MatMut, MatRef, Queue};

/// Finds the eigenvalues of an `n × n` matrix, and any left and right eigenvectors, as
/// [`geev`](crate::lapack::geev) does. The vectors of a real matrix are complex too, with one in each
/// column.
pub fn eig<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    values: MatMut<T::Complex>,
    left: Option<MatMut<T::Complex>>,
    right: Option<MatMut<T::Complex>>,
    status: &mut Status,
) -> Result<()> {
    let vectors = [left.map(MatMut::untyped), right.map(MatMut::untyped)];
    geev(queue, a.untyped(), values.untyped(), vectors, status)
}
