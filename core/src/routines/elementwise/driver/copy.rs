//! Copying, converting and filling.

use crate::backend::{Operand, Output};
use crate::base::{Result, Structure, c64};
use crate::routines::elementwise::op::{Convert, CopyMatrix, Fill};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, AnyStructured, AnyTriMut, Queue};

/// `to = from`. A triangle or a band is expanded to the matrix that it stands for.
pub(crate) fn copy<'a>(
    queue: &Queue,
    from: impl Into<AnyStructured<'a>>,
    to: AnyMut,
) -> Result<()> {
    copy_structured(queue, from.into(), to)
}

/// [`copy`] with its source already converted, so that it is compiled once.
pub(crate) fn copy_structured(queue: &Queue, from: AnyStructured, mut to: AnyMut) -> Result<()> {
    span!("copy", queue, to.precision());
    let from = check_source(queue, from, &to)?;
    queue.launch(CopyMatrix { from, to: to.output() })
}

/// [`copy`] into just the elements that a triangle stores.
pub(crate) fn copy_triangle(queue: &Queue, from: AnyStructured, mut to: AnyTriMut) -> Result<()> {
    span!("copy_triangle", queue, to.precision());
    let from = check_source(queue, from, &to.view)?;
    queue.launch(CopyMatrix { from, to: to.output() })
}

/// Copies a view into new scratch, by columns.
pub(crate) fn copy_to_scratch(queue: &Queue, from: AnyStructured) -> Result<AnyMatrix> {
    let view = from.view;
    let mut to = queue.scratch(view.precision(), view.rows(), view.cols(), view.count())?;
    copy(queue, from, to.view_mut()).map(|()| to)
}

/// Checks the arguments `from` and `to` of a copy, and gives `from` as an input.
fn check_source(queue: &Queue, from: AnyStructured, to: &AnyMut) -> Result<Operand> {
    from.check("from", queue)?;
    to.check_size("to", queue, from.view.rows(), from.view.cols())?;
    Ok(from.broadcast("from", to.count())?.operand())
}

/// `to = from`, where the two may differ in precision.
pub(crate) fn convert(queue: &Queue, from: AnyRef, mut to: AnyMut) -> Result<()> {
    let (source, target) = (from.precision(), to.precision());
    span!("convert", queue, target);
    let keeps_parts = target.is_complex() || !source.is_complex();
    require!(keeps_parts, "to", "{target} cannot hold the imaginary parts of {source}");
    convert_stored(queue, check_source(queue, from.into(), &to)?, to.output())
}

/// `to = from` on the elements that `to` stores, in whatever precisions the two have.
pub(crate) fn convert_stored(queue: &Queue, from: Operand, to: Output) -> Result<()> {
    let structure = match to.structure {
        Structure::Symmetric(uplo) | Structure::Hermitian(uplo) => Structure::Triangular(uplo),
        other => other,
    };
    let (from, to) = (from.with_structure(structure), to.with_structure(structure));
    match from.precision() == to.precision() {
        true => queue.launch(CopyMatrix { from, to }),
        false => queue.launch(Convert { from, to, remainder: false }),
    }
}

/// Sets every element of `to` to `value`.
pub(crate) fn fill(queue: &Queue, value: c64, mut to: AnyMut) -> Result<()> {
    span!("fill", queue, to.precision());
    to.check("to", queue)?;
    queue.launch(Fill::new(value, to.output()))
}

/// Sets the elements that a triangle stores to `value`.
pub(crate) fn fill_triangle(queue: &Queue, value: c64, mut to: AnyTriMut) -> Result<()> {
    span!("fill_triangle", queue, to.precision());
    to.view.check("to", queue)?;
    queue.launch(Fill::new(value, to.output()))
}

/// Sets every element of `to` to zero.
pub(crate) fn set_to_zero(queue: &Queue, to: AnyMut) -> Result<()> {
    fill(queue, c64::ZERO, to)
}

/// Makes some columns of `a` those of the identity.
pub(crate) fn set_to_identity(
    queue: &Queue,
    a: AnyMut,
    cols: std::ops::Range<usize>,
) -> Result<()> {
    let (rows, first) = (a.rows(), cols.start);
    let mut columns = a.block(0..rows, cols)?;
    set_to_zero(queue, columns.rb_mut())?;
    fill(queue, c64::ONE, columns.below(first)?.diagonal())
}

/// Sets the elements under the diagonal to zero, which leaves an upper triangle as a general
/// matrix.
pub(crate) fn zero_below_diagonal(queue: &Queue, a: AnyMut) -> Result<()> {
    fill_triangle(queue, c64::ZERO, a.lower().unit())
}

/// Makes the upper triangle of a square the adjoint of its lower triangle.
pub(crate) fn mirror_lower(queue: &Queue, a: AnyMut) -> Result<()> {
    let from = a.rb().lower().unit().adjoint().operand();
    queue.launch(CopyMatrix { from, to: a.upper().unit().output() })
}

/// Drops the imaginary parts of the diagonal, if there are any.
pub(crate) fn make_diagonal_real(queue: &Queue, a: AnyMut) -> Result<()> {
    match a.precision().is_complex() {
        true => set_to_zero(queue, a.diagonal().imag_part()?),
        false => Ok(()),
    }
}
