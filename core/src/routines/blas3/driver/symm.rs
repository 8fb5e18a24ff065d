//! Products with a symmetric, Hermitian or triangular matrix.
//!
//! Up to the table's `leaf` the backend gets the structured matrix itself. Above it, `block` rows
//! at a time are expanded into scratch, so that the fastest general kernel does the work.

use std::ops::Range;

use super::gemm::multiply;
use super::parameters::{SYMM, StructuredParameters, TRMM};
use crate::backend::Value;
use crate::backend::tuning::Shape;
use crate::base::{Result, Structure, Uplo};
use crate::routines::blas3::op::{Gemm, TrmmRepair};
use crate::routines::elementwise::driver::copy;
use crate::routines::options::Side;
use crate::runtime::{AnyCoefficient, AnyMut, AnyRef, AnyStructured, AnyTriRef, Queue, Structured};

/// `C = α A B + β C` or `C = α B A + β C`, for a symmetric `A`.
pub(crate) fn symm(
    queue: &Queue,
    side: Side,
    alpha: AnyCoefficient,
    a: AnyTriRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("symm", queue, c.precision());
    multiply_mirrored(queue, side, alpha, a.with_diagonal("a")?.symmetric(), b, beta, c)
}

/// [`symm`] for a Hermitian `A`.
pub(crate) fn hemm(
    queue: &Queue,
    side: Side,
    alpha: AnyCoefficient,
    a: AnyTriRef,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    span!("hemm", queue, c.precision());
    multiply_mirrored(queue, side, alpha, a.with_diagonal("a")?.hermitian(), b, beta, c)
}

fn multiply_mirrored(
    queue: &Queue,
    side: Side,
    alpha: AnyCoefficient,
    a: AnyStructured,
    b: AnyRef,
    beta: AnyCoefficient,
    c: AnyMut,
) -> Result<()> {
    let (order, count) = (a.view.check_square("a", queue)?, c.count());
    let (c_rows, c_cols) = (b.rows(), b.cols());
    let b = side.on_the_left("b", queue, order, b)?.broadcast("b", count)?;
    c.check_size("c", queue, c_rows, c_cols)?;
    let (a, mut c) = if side == Side::Left { (a, c) } else { (a.transpose(), c.transpose()) };
    let whole = a.broadcast("a", count)?.operand();
    let (alpha, beta) = (alpha.value("alpha", queue, count)?, beta.value("beta", queue, count)?);
    let parameters =
        queue.parameters(&SYMM, c.precision(), Shape::new(order, b.cols(), order, count));
    if order <= parameters.leaf || alpha.is(0.0) || c.is_empty() {
        return queue.launch(Gemm::new(alpha, whole, b.operand(), beta, c.output()));
    }
    for rows in row_panels(order, parameters.block) {
        let panel_of_c = c.rb_mut().block(rows.clone(), 0..b.cols())?;
        multiply_rows(queue, &alpha, a, rows, b, beta.clone(), panel_of_c)?;
    }
    Ok(())
}

/// `B = α A B` or `B = α B A`, for a triangular `A`.
pub(crate) fn trmm(
    queue: &Queue,
    side: Side,
    alpha: AnyCoefficient,
    a: AnyTriRef,
    b: AnyMut,
) -> Result<()> {
    span!("trmm", queue, b.precision());
    let (order, count) = (a.view.check_square("a", queue)?, b.count());
    let mut b = side.on_the_left("b", queue, order, b)?;
    let a = AnyStructured::from(if side == Side::Left { a } else { a.transpose() });
    let (whole, n) = (a.broadcast("a", count)?.operand(), b.cols());
    let alpha = alpha.value("alpha", queue, count)?;
    let StructuredParameters { block, leaf } =
        queue.parameters(&TRMM, b.precision(), Shape::new(order, n, order, count));
    if b.is_empty() {
        return Ok(());
    } else if order <= leaf {
        // The backend takes the triangle, and a copy of `block` columns of B at a time.
        for first in (0..n).step_by(block) {
            let mut columns = b.rb_mut().block(0..order, first..first + block.min(n - first))?;
            let mut old = queue.scratch_like(columns.rb())?;
            copy(queue, columns.rb(), old.view_mut())?;
            queue.launch(Gemm::new(
                alpha.clone(),
                whole.clone(),
                old.view().operand(),
                Value::ZERO,
                columns.output(),
            ))?;
            repair_nan(queue, &alpha, a, 0..order, old.view(), columns)?;
        }
        return Ok(());
    }
    // Each panel of B is overwritten once no other needs it.
    let mut panels = Vec::from_iter(row_panels(order, block));
    if a.structure.uplo() == Some(Uplo::Lower) {
        panels.reverse();
    }
    for rows in panels {
        let mut new = queue.scratch_like(b.rb().block(rows.clone(), 0..n)?)?;
        multiply_rows(queue, &alpha, a, rows.clone(), b.rb(), Value::ZERO, new.view_mut())?;
        repair_nan(queue, &alpha, a, rows.clone(), b.rb(), new.view_mut())?;
        copy(queue, new.view(), b.rb_mut().block(rows, 0..n)?)?;
    }
    Ok(())
}

/// Recomputes any NaN in `C = α A(rows, :) B`, which may have come from multiplying an infinity by
/// the zeros beside the triangle.
fn repair_nan(
    queue: &Queue,
    alpha: &Value,
    a: AnyStructured,
    rows: Range<usize>,
    b: AnyRef,
    c: AnyMut,
) -> Result<()> {
    let order = b.rows();
    if a.structure.uplo() == Some(Uplo::Lower) {
        // With both indices reversed, a lower triangle is an upper one.
        let upper = Structured { view: a.view.reversed(), structure: a.structure.transpose() };
        let rows = order - rows.end..order - rows.start;
        return repair_nan(queue, alpha, upper, rows, b.reverse_rows(), c.reverse_rows());
    }
    let (b, mut c) = (b.below(rows.start)?, c);
    let trapezoid = Structured { view: a.view.block(rows.clone(), rows.start..order)?, ..a };
    let a = trapezoid.broadcast("a", c.count())?.operand();
    queue.launch(TrmmRepair { alpha: alpha.clone(), a, b: b.operand(), c: c.output() })
}

/// The rows in panels of at most `block`, and of about half the order at most, so that no panel is
/// the whole matrix.
fn row_panels(order: usize, block: usize) -> impl Iterator<Item = Range<usize>> {
    let height = block.min(order.div_ceil(2).next_multiple_of(16));
    (0..order).step_by(height).map(move |first| first..order.min(first + height))
}

/// `C = α A(rows, :) B + β C`, from a general copy of those rows of `A` without the zeros beside a
/// triangle.
fn multiply_rows(
    queue: &Queue,
    alpha: &Value,
    a: AnyStructured,
    rows: Range<usize>,
    b: AnyRef,
    beta: Value,
    mut c: AnyMut,
) -> Result<()> {
    let (is_lower, order) = (a.structure.uplo() == Some(Uplo::Lower), b.rows());
    let nonzero = match a.structure.is_mirrored() {
        true => 0..order,
        false if is_lower => 0..rows.end,
        false => rows.start..order,
    };
    let mirror = match a.structure {
        Structure::Hermitian(_) => a.view.adjoint(),
        _ => a.view.transpose(),
    };
    let (before_diagonal, after_diagonal) =
        if is_lower { (a.view, mirror) } else { (mirror, a.view) };
    let mut panel = queue.scratch(c.precision(), rows.len(), nonzero.len(), a.view.count())?;
    for (view, structure, cols) in [
        (before_diagonal, Structure::General, nonzero.start..rows.start),
        (a.view, a.structure, rows.clone()),
        (after_diagonal, Structure::General, rows.end..nonzero.end),
    ] {
        let in_panel = cols.start - nonzero.start..cols.end - nonzero.start;
        let from = Structured { view: view.block(rows.clone(), cols)?, structure };
        copy(queue, from, panel.view_mut().block(0..rows.len(), in_panel)?)?;
    }
    let (a, b) = (panel.view().broadcast("a", c.count())?, b.block(nonzero, 0..b.cols())?);
    multiply(queue, Gemm::new(alpha.clone(), a.operand(), b.operand(), beta, c.output()))
}
