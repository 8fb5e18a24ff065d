//! Copies of right-hand sides, which the solves of the factorizations overwrite.

use super::matrix::Matrix;
use crate::base::{Field, Result};

/// Copies the right-hand sides `b`, with a member for each system with the matrix `a`.
pub(super) fn copy_of_rhs<T: Field>(a: &Matrix<T>, b: &Matrix<T>) -> Result<Matrix<T>> {
    rhs_with_rows(a, b, a.rows(), a.rows())
}

/// [`copy_of_rhs`] for a `b` of `equations` rows, which goes to the top of a matrix of `rows` rows.
/// The other rows are left unwritten.
pub(super) fn rhs_with_rows<T: Field>(
    a: &Matrix<T>,
    b: &Matrix<T>,
    equations: usize,
    rows: usize,
) -> Result<Matrix<T>> {
    b.view().check_size("b", a.queue(), equations, b.cols())?;
    let count = if a.count() == 1 { b.count() } else { a.count() };
    let given = b.view().broadcast("b", count)?;
    let mut x = Matrix::unwritten(a.queue(), rows, b.cols(), count)?;
    crate::blas::copy(a.queue(), given, x.view_mut().split_rows(equations)?.0).map(|()| x)
}
