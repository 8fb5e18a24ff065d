//! The parts of drivers that `tessal-distributed` runs on one rank.

use super::reduce::Tridiagonal;
use super::{Eigenpairs, Pivots, Status, qr};
use crate::blas::fill;
use crate::op::{Reduce, Reduction};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar, Structured};

pub use super::condition::{estimate as estimate_condition, is_infinity};
pub use super::sizes::padded;
pub use qr::triangular_factor;

/// Interchanges of the first of `rows` rows with any of them.
pub fn interchanges(queue: &Queue, rows: usize, indices: &[usize]) -> Result<Pivots> {
    Pivots::from_steps(queue, [rows, indices.len(), 1], indices)
}

/// Records the first zero on the diagonal.
pub fn find_zero_pivot<T: Field>(queue: &Queue, a: MatRef<T>, status: &mut Status) -> Result<()> {
    a.check("a", queue).and_then(|()| status.find_zero_pivot(queue, a))
}

/// The largest `|re|` or `|im|` of one matrix. It waits for the queue.
pub fn largest_part<T: Field>(queue: &Queue, a: MatRef<T>) -> Result<T::Real> {
    a.check("a", queue)?;
    Ok(super::largest_part::<T::Real>(queue, a.operand())?.to_column_major()?[0])
}

/// The sum of moduli in each column. It waits for the queue.
pub fn column_sums<T: Field>(queue: &Queue, a: Structured<T>) -> Result<Vec<T::Real>> {
    a.check("a", queue)?;
    let mut sums = Matrix::scratch(queue, a.view.cols(), 1, a.view.count())?;
    queue.launch(Reduce {
        reduction: Reduction::Sum,
        a: a.operand(),
        out: sums.view_mut().operand(),
    })?;
    sums.to_column_major()
}

/// Solves the Hermitian band of `width` subdiagonals in `a`, which is not empty and has a norm near one. The vectors are
/// those of two diagonals, and the upper triangle gets what [`back_transform`] needs.
pub fn solve_band<T: Field>(
    queue: &Queue,
    mut a: MatMut<T>,
    width: usize,
    mut out: Eigenpairs<T>,
) -> Result<()> {
    let mut status = Status::new(queue, 1)?;
    let recorded = out.begin(queue, a.check_square("a", queue)?, &mut status)?;
    if T::PRECISION.is_complex() {
        fill(queue, T::Real::ZERO, a.rb_mut().diagonal().imag_part()?)?;
    }
    out.solve(queue, Tridiagonal::chase_band(queue, a, width)?, &|_| Ok(()), &recorded)?;
    status.check(queue)
}

/// Makes vectors from [`solve_band`] those of the matrix whose reduction left its reflectors under the band.
pub fn back_transform<T: Field>(
    queue: &Queue,
    [a, tau]: [MatRef<T>; 2],
    width: usize,
    z: MatMut<T>,
) -> Result<()> {
    z.check_size("z", queue, a.check_square("a", queue)?, z.cols())?;
    Tridiagonal::factor(a, tau, Some(width))?.apply(queue, z)
}
