//! Matrix norms, as two reductions: within each column, and then across the columns.

use crate::base::Result;
use crate::routines::blas1::driver::column_norms_of_operand;
use crate::routines::blas1::op::{Reduce, Reduction};
use crate::runtime::{AnyMut, AnyStructured, Queue};

/// Which norm of a matrix is meant, as LAPACK's `norm` argument says it.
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
pub(crate) fn norm(queue: &Queue, norm: Norm, a: AnyStructured, out: AnyMut) -> Result<()> {
    span!("norm", queue, a.view.precision());
    let a = check_norm_arguments(queue, a, &out, 1)?;
    let along_memory = if a.operand().runs_down_columns() { a } else { a.transpose() };
    match norm {
        Norm::One => reduce_twice(queue, Reduction::Sum, Reduction::Max, a, out),
        Norm::Infinity => reduce_twice(queue, Reduction::Sum, Reduction::Max, a.transpose(), out),
        Norm::Frobenius => {
            reduce_twice(queue, Reduction::Euclidean, Reduction::Euclidean, along_memory, out)
        }
        Norm::Max => reduce_twice(queue, Reduction::Max, Reduction::Max, along_memory, out),
    }
}

/// Writes the largest `|re|` or `|im|` of each member of `a` to the 1 × 1 members of `out`.
pub(crate) fn max_part(queue: &Queue, a: AnyStructured, out: AnyMut) -> Result<()> {
    let a = check_norm_arguments(queue, a, &out, 1)?;
    let along_memory = if a.operand().runs_down_columns() { a } else { a.transpose() };
    reduce_twice(queue, Reduction::MaxOfParts, Reduction::MaxOfParts, along_memory, out)
}

/// Writes the sum of the moduli in each column of `a` to the column `out`.
pub(crate) fn column_sums(queue: &Queue, a: AnyStructured, mut out: AnyMut) -> Result<()> {
    let a = check_norm_arguments(queue, a, &out, a.view.cols())?;
    queue.launch(Reduce { reduction: Reduction::Sum, a: a.operand(), out: out.output() })
}

/// Checks the arguments `a` and `out`, which must be a column of `len`, and gives `a` with a member
/// for each of `out`.
fn check_norm_arguments<'a>(
    queue: &Queue,
    a: AnyStructured<'a>,
    out: &AnyMut,
    len: usize,
) -> Result<AnyStructured<'a>> {
    a.check("a", queue)?;
    out.check_size("out", queue, len, 1)?;
    a.broadcast("a", out.count())
}

fn reduce_twice(
    queue: &Queue,
    within_columns: Reduction,
    across_columns: Reduction,
    a: AnyStructured,
    mut out: AnyMut,
) -> Result<()> {
    let columns = column_norms_of_operand(queue, within_columns, a.operand())?;
    queue.launch(Reduce {
        reduction: across_columns,
        a: columns.view().operand(),
        out: out.output(),
    })
}
