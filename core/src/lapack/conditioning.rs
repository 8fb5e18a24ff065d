//! What decides the rank of an equilibrated matrix: its extreme singular values, and the level of rounding errors.

use super::equilibrate::unit_shifts;
use super::pointwise::{column_norms, map_in_place};
use crate::op::PointwiseFunction::Ldexp;
use crate::op::{Noise, Reduction};
use crate::{Field, MatRef, Matrix, Queue, Result};

/// The share of the largest singular value up to which another counts as zero, for a machine `epsilon`.
///
/// It is what a factorization's rounding may leave of a zero. That grows with the length of its sums only while
/// they are not blocked, so it has a bound that no number of rows moves.
pub(crate) fn rank_tolerance([m, n]: [usize; 2], epsilon: f64) -> f64 {
    (4.0 * (m.max(n) as f64).sqrt()).clamp(8.0, 128.0) * epsilon
}

/// The lower share, above which the smallest singular value of a square matrix shows that it has full rank. It is
/// also what the rounding of the data may leave of a zero at any shape.
pub(crate) fn singularity_tolerance([m, n]: [usize; 2], epsilon: f64) -> f64 {
    ((m.min(n) as f64).sqrt() / 4.0).clamp(2.0, 16.0) * epsilon
}

/// A batch of random numbers, spread evenly over `±1/16`. All members are equal.
pub(crate) fn noise<T: Field>(queue: &Queue, [rows, cols, count]: [usize; 3]) -> Result<Matrix<T>> {
    let mut noise = Matrix::scratch(queue, rows, cols, count)?;
    queue.launch(Noise { to: noise.view_mut().operand() }).map(|()| noise)
}

/// A product with some matrix, or with its adjoint if the flag is set.
pub(crate) type Product<'a, T> = &'a dyn Fn(bool, MatRef<T>) -> Result<Matrix<T>>;

/// Estimates, from below, the 2-norm of each member of a matrix with `cols` columns, by one step of the power
/// method from two random vectors. It is NaN or infinite if a product overflows. It does not wait.
pub(crate) fn two_norm<T: Field>(
    queue: &Queue,
    [cols, count]: [usize; 2],
    multiply: Product<T>,
) -> Result<Matrix<T::Real>> {
    let mut image = multiply(false, noise(queue, [cols, 2, count])?.view())?;
    let shifts = unit_shifts(queue, Reduction::Euclidean, image.view())?;
    map_in_place(queue, Ldexp, image.view_mut(), &[(1.0, shifts.view().transpose())])?;
    let lengths = column_norms(queue, Reduction::Euclidean, image.view())?;
    let mut gains =
        column_norms(queue, Reduction::Euclidean, multiply(true, image.view())?.view())?;
    map_in_place(
        queue,
        crate::op::PointwiseFunction::Ratio,
        gains.view_mut(),
        &[(1.0, lengths.view())],
    )?;
    column_norms(queue, Reduction::Max, gains.view())
}
