//! An equilibrated system, as refinement and the error estimates see it. The dense and the sparse
//! solver both use it.

use crate::base::{Precision, Result};
use crate::routines::elementwise::driver::{convert, copy, set_to_zero};
use crate::routines::scaling::driver::Equilibration;
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// A product of magnitudes that is formed along with a product with `Â`: `sums += |Â| factors`.
pub(crate) struct Magnitudes<'a> {
    pub factors: AnyRef<'a>,
    pub sums: AnyMut<'a>,
}

/// Products with the equilibrated matrix `Â`.
pub(crate) trait Operator {
    /// Computes `Y -= Â X`, and the product of any `magnitudes`. With `adjoint`, both use `Âᴴ`
    /// instead.
    fn subtract(
        &self,
        queue: &Queue,
        adjoint: bool,
        x: AnyRef,
        y: AnyMut,
        magnitudes: Option<Magnitudes>,
    ) -> Result<()>;
}

/// Products with what the factors give for `Â⁻¹`, or for its pseudo-inverse.
pub(crate) trait Inverse {
    /// Finds the `Y` that solves `Â Y = B`.
    fn solve(&self, queue: &Queue, b: AnyRef) -> Result<AnyMatrix>;

    /// Applies the adjoint of the map that [`solve`](Self::solve) is. Only estimates use it.
    fn solve_adjoint(&self, queue: &Queue, c: AnyRef) -> Result<AnyMatrix>;
}

/// The equilibrated system `Â Y = B̂`, for one matrix or a batch that is not empty.
pub(crate) struct ScaledSystem<'a> {
    pub queue: &'a Queue,
    pub operator: &'a dyn Operator,
    pub scaling: &'a Equilibration,
    /// The scaled right-hand sides `B̂ = R B S`.
    pub b: &'a AnyMatrix,
    /// The exponents of `S`.
    pub shifts: &'a AnyMatrix,
    /// For each member, whether it is a least-squares fit: its rank is below its number of rows, so
    /// that its residual need not vanish.
    pub is_fit: Vec<bool>,
    /// The machine epsilon of the precision in which the problem was given.
    pub epsilon: f64,
}

impl ScaledSystem<'_> {
    /// The precision in which the system is solved, which may be above that in which it was given.
    pub fn precision(&self) -> Precision {
        self.b.precision()
    }
}

/// Scratch of `[rows, cols, count]` that is full of zeros.
pub(crate) fn zero_scratch(
    queue: &Queue,
    precision: Precision,
    [rows, cols, count]: [usize; 3],
) -> Result<AnyMatrix> {
    let mut zeros = queue.scratch(precision, rows, cols, count)?;
    set_to_zero(queue, zeros.view_mut()).map(|()| zeros)
}

/// Copies a view to column-major scratch with so many rows, cutting it short or adding rows of
/// zeros.
pub(crate) fn copy_with_rows(queue: &Queue, from: AnyRef, rows: usize) -> Result<AnyMatrix> {
    let mut to = queue.scratch(from.precision(), rows, from.cols(), from.count())?;
    let (top, rest) = to.view_mut().split_rows(from.rows().min(rows))?;
    copy(queue, from.leading(rows, from.cols()), top)?;
    set_to_zero(queue, rest).map(|()| to)
}

/// Copies a view to column-major scratch of another precision.
pub(crate) fn converted(queue: &Queue, precision: Precision, from: AnyRef) -> Result<AnyMatrix> {
    let mut to = queue.scratch(precision, from.rows(), from.cols(), from.count())?;
    convert(queue, from, to.view_mut()).map(|()| to)
}
