//! What decides the rank of an equilibrated matrix: its extreme singular values, and the level of
//! rounding errors.

use PointwiseFunction::{Ldexp, Ratio};

use super::equilibrate::unit_shifts;
use super::pointwise::map_in_place;
use crate::base::{Precision, Result};
use crate::routines::blas1::driver::column_norms;
use crate::routines::blas1::op::Reduction;
use crate::routines::scaling::op::{PointwiseFunction, RandomSketch};
use crate::runtime::{AnyMatrix, AnyRef, Queue};

/// The share of the largest singular value of an `m × n` matrix up to which another counts as zero,
/// for a machine `epsilon`.
///
/// It is what a factorization's rounding may leave of a zero. That grows with the length of its
/// sums only while they are not blocked, so it has a bound that no number of rows moves.
pub(crate) fn rank_tolerance([m, n]: [usize; 2], epsilon: f64) -> f64 {
    (4.0 * (m.max(n) as f64).sqrt()).clamp(8.0, 128.0) * epsilon
}

/// A share lower than [`rank_tolerance`], above which the smallest singular value of a square
/// matrix shows that it has full rank. It is also what the rounding of the data may leave of a zero
/// at any shape.
pub(crate) fn singularity_tolerance([m, n]: [usize; 2], epsilon: f64) -> f64 {
    ((m.min(n) as f64).sqrt() / 4.0).clamp(2.0, 16.0) * epsilon
}

/// Scratch with pseudo-random numbers, uniform in `±1/16`. All members are equal, and so is every
/// call's result.
pub(crate) fn random_scratch(
    queue: &Queue,
    precision: Precision,
    rows: usize,
    cols: usize,
    count: usize,
) -> Result<AnyMatrix> {
    let mut random = queue.scratch(precision, rows, cols, count)?;
    queue.launch(RandomSketch { to: random.view_mut().output() }).map(|()| random)
}

/// A matrix that is known only by its products: the function multiplies its view by the matrix, or
/// by the adjoint if its flag is set.
pub(crate) type LinearOperator<'a> = &'a dyn Fn(bool, AnyRef) -> Result<AnyMatrix>;

/// Estimates, from below, the 2-norm of each of `count` operators with `cols` columns, by one step
/// of the power method from two random vectors. The estimate is NaN or infinite if a product
/// overflows. It does not wait.
pub(crate) fn two_norm(
    queue: &Queue,
    precision: Precision,
    cols: usize,
    count: usize,
    operator: LinearOperator,
) -> Result<AnyMatrix> {
    // y = A x, scaled to a length near one
    let mut y = operator(false, random_scratch(queue, precision, cols, 2, count)?.view())?;
    let shifts = unit_shifts(queue, Reduction::Euclidean, y.view())?;
    map_in_place(queue, Ldexp, y.view_mut(), &[(1.0, shifts.view().transpose())])?;
    // ‖Aᴴ y‖ / ‖y‖
    let lengths = column_norms(queue, Reduction::Euclidean, y.view())?;
    let mut gains = column_norms(queue, Reduction::Euclidean, operator(true, y.view())?.view())?;
    map_in_place(queue, Ratio, gains.view_mut(), &[(1.0, lengths.view())])?;
    column_norms(queue, Reduction::Max, gains.view())
}
