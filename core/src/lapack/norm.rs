//! Matrix norms.

use crate::op::{Operand, Reduce, Reduction};
use crate::{Field, MatMut, Matrix, Queue, Real, Result, Structured};

/// A measure of a matrix's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The largest sum of moduli in a column.
    One,
    /// The largest sum of moduli in a row.
    Infinity,
    /// The root of the sum of squared moduli, free of needless overflow and underflow.
    Frobenius,
    /// The largest modulus.
    Max,
}

/// Writes a norm of each member of `a` to the 1 × 1 members of `out`.
///
/// `a` may be a view, a triangle, or the symmetric or Hermitian matrix of a triangle. The norm is 0
/// if it is empty, and NaN if it holds NaN.
#[doc(alias("lange", "lansy", "lanhe", "lantr"))]
pub fn norm<'a, T: Field>(
    queue: &Queue,
    norm: Norm,
    a: impl Into<Structured<'a, T>>,
    out: MatMut<T::Real>,
) -> Result<()> {
    span!("norm", queue, T::PRECISION);
    let a = a.into();
    a.check("a", queue)?;
    out.check_size("out", queue, 1, 1)?;
    let a = a.broadcast("a", out.count())?;
    let along_memory = if a.operand().runs_down_columns() { a } else { a.transpose() };
    let (a, within, across) = match norm {
        Norm::One => (a, Reduction::Sum, Reduction::Max),
        Norm::Infinity => (a.transpose(), Reduction::Sum, Reduction::Max),
        Norm::Frobenius => (along_memory, Reduction::Euclidean, Reduction::Euclidean),
        Norm::Max => (along_memory, Reduction::Max, Reduction::Max),
    };
    let mut columns = Matrix::<T::Real>::scratch(queue, a.view.cols(), 1, out.count())?;
    queue.launch(Reduce {
        reduction: within,
        a: a.operand(),
        out: columns.view_mut().operand(),
    })?;
    queue.launch(Reduce { reduction: across, a: columns.view().operand(), out: out.operand() })
}

/// The largest `|re|` or `|im|` of each member, in scratch. Unlike any norm, it is finite just if the member is.
pub(crate) fn largest_part<R: Real>(queue: &Queue, a: Operand) -> Result<Matrix<R>> {
    let a = if a.runs_down_columns() { a } else { a.transpose() };
    let mut columns = Matrix::<R>::scratch(queue, a.cols(), 1, a.count())?;
    let mut largest = Matrix::scratch(queue, 1, 1, a.count())?;
    let reduction = Reduction::MaxOfParts;
    queue.launch(Reduce { reduction, a, out: columns.view_mut().operand() })?;
    let (a, out) = (columns.view().operand(), largest.view_mut().operand());
    queue.launch(Reduce { reduction, a, out }).map(|()| largest)
}
