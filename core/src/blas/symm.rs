//! Products with a symmetric, Hermitian or triangular matrix.
//!
//! Up to the table's `leaf` the backend gets the structured matrix itself. Above it, `block` rows at
//! a time are expanded into scratch, so that the fastest general kernel does the work.

use std::ops::Range;

use super::gemm::multiply;
use super::{Side, copy};
use crate::op::{Gemm, Mend, Value};
use crate::tuning::{Blocking, Shape};
use crate::view::Structure;
use crate::{Coefficient, MatMut, MatRef, Matrix, Queue, Result, Scalar, Structured, TriRef, Uplo};

/// `C = α A B + β C` or `C = α B A + β C`, where `A` is the symmetric matrix of a triangle.
///
/// Zeros in `α` and `β` have the effect that they have in [`gemm`](super::gemm()).
#[doc(alias("ssymm", "dsymm", "csymm", "zsymm"))]
pub fn symm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    span!("symm", queue, T::PRECISION);
    mirrored(queue, side, alpha.into(), a.with_diagonal("a")?.symmetric(), b, beta.into(), c)
}

/// [`symm`] with the Hermitian matrix of a triangle.
#[doc(alias("chemm", "zhemm"))]
pub fn hemm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatRef<T>,
    beta: impl Into<Coefficient<'a, T::Acc>>,
    c: MatMut<T>,
) -> Result<()> {
    span!("hemm", queue, T::PRECISION);
    mirrored(queue, side, alpha.into(), a.with_diagonal("a")?.hermitian(), b, beta.into(), c)
}

fn mirrored<T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: Coefficient<T::Acc>,
    a: Structured<T>,
    b: MatRef<T>,
    beta: Coefficient<T::Acc>,
    c: MatMut<T>,
) -> Result<()> {
    let (order, count, size) = (a.view.check_square("a", queue)?, c.count(), (b.rows(), b.cols()));
    let b = side.on_the_left("b", queue, order, b)?.broadcast("b", count)?;
    c.check_size("c", queue, size.0, size.1)?;
    let (a, mut c) = if side == Side::Left { (a, c) } else { (a.transpose(), c.transpose()) };
    let whole = a.broadcast("a", count)?.operand();
    let [alpha, beta] = Value::pair(queue, alpha, beta, count)?;
    let blocking = Blocking::of::<T>(queue, "symm", Shape::new(order, b.cols(), order, count));
    if order <= blocking.leaf || alpha.is(0.0) || c.layout().is_empty() {
        return queue.launch(Gemm::new(alpha, whole, b.operand(), beta, c.operand()));
    }
    for rows in panels(order, blocking.block) {
        let part = c.rb_mut().block(rows.clone(), 0..b.cols())?;
        multiply_rows(queue, &alpha, a, rows, b, beta.clone(), part)?;
    }
    Ok(())
}

/// `B = α A B` or `B = α B A`, where `A` is square and triangular.
///
/// If `α` is zero, so is the result, whatever `A` and `B` hold. NaN or an infinity in `B` does not spread
/// through the zeros beside the triangle. It takes scratch for a panel of `B`.
#[doc(alias("strmm", "dtrmm", "ctrmm", "ztrmm"))]
pub fn trmm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    span!("trmm", queue, T::PRECISION);
    let (order, count) = (a.view.check_square("a", queue)?, b.count());
    let mut b = side.on_the_left("b", queue, order, b)?;
    let a = Structured::from(if side == Side::Left { a } else { a.transpose() });
    let (whole, n) = (a.broadcast("a", count)?.operand(), b.cols());
    let alpha = alpha.into().value("alpha", queue, count)?;
    let blocking = Blocking::of::<T>(queue, "trmm", Shape::new(order, n, order, count));
    if b.layout().is_empty() {
        return Ok(());
    } else if order <= blocking.leaf {
        for first in (0..n).step_by(blocking.block) {
            let part = b.rb_mut().block(0..order, first..first + blocking.block.min(n - first))?;
            let mut old = Matrix::scratch_like(queue, part.rb())?;
            copy(queue, part.rb(), old.view_mut())?;
            let (old, new) = (old.view(), part.operand());
            queue.launch(Gemm::new(
                alpha.clone(),
                whole.clone(),
                old.operand(),
                Value::ZERO,
                new,
            ))?;
            mend(queue, &alpha, a, 0..order, old, part)?;
        }
        return Ok(());
    }
    // Each panel of B is overwritten once no other needs it.
    let mut panels = Vec::from_iter(panels(order, blocking.block));
    if a.structure.uplo() == Some(Uplo::Lower) {
        panels.reverse();
    }
    for rows in panels {
        let mut new = Matrix::scratch_like(queue, b.rb().block(rows.clone(), 0..n)?)?;
        multiply_rows(queue, &alpha, a, rows.clone(), b.rb(), Value::ZERO, new.view_mut())?;
        mend(queue, &alpha, a, rows.clone(), b.rb(), new.view_mut())?;
        copy(queue, new.view(), b.rb_mut().block(rows, 0..n)?)?;
    }
    Ok(())
}

/// Takes back any NaN that the zeros beside a triangle have left in `C = α A(rows, :) B`.
fn mend<T: Scalar>(
    queue: &Queue,
    alpha: &Value,
    a: Structured<T>,
    rows: Range<usize>,
    b: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    let order = b.rows();
    // With both indices reversed, a lower triangle is an upper one.
    let (view, structure, rows, b, c) = match a.structure.uplo() {
        Some(Uplo::Lower) => {
            let (view, rows) =
                (a.view.reverse_rows().reverse_cols(), order - rows.end..order - rows.start);
            (view, a.structure.transpose(), rows, b.reverse_rows(), c.reverse_rows())
        }
        _ => (a.view, a.structure, rows, b, c),
    };
    let (b, view) = (b.split_rows(rows.start)?.1, view.block(rows.clone(), rows.start..order)?);
    let a = Structured { view, structure }.broadcast("a", c.count())?.operand();
    queue.launch(Mend { alpha: alpha.clone(), a, b: b.operand(), c: c.operand() })
}

/// The rows in panels of at most `block`, and of about a half at most, so that none is the whole.
fn panels(order: usize, block: usize) -> impl Iterator<Item = Range<usize>> {
    let height = block.min(order.div_ceil(2).next_multiple_of(16));
    (0..order).step_by(height).map(move |first| first..order.min(first + height))
}

/// `C = α A(rows, :) B + β C`.
fn multiply_rows<T: Scalar>(
    queue: &Queue,
    alpha: &Value,
    a: Structured<T>,
    rows: Range<usize>,
    b: MatRef<T>,
    beta: Value,
    c: MatMut<T>,
) -> Result<()> {
    let (lower, order) = (a.structure.uplo() == Some(Uplo::Lower), b.rows());
    let inner = match a.structure.is_mirrored() {
        true => 0..order,
        false if lower => 0..rows.end,
        false => rows.start..order,
    };
    let mirror = match a.structure {
        Structure::Hermitian(_) => a.view.adjoint(),
        _ => a.view.transpose(),
    };
    let (left, right) = if lower { (a.view, mirror) } else { (mirror, a.view) };
    let mut panel = Matrix::scratch(queue, rows.len(), inner.len(), a.view.count())?;
    for (view, structure, cols) in [
        (left, Structure::General, inner.start..rows.start),
        (a.view, a.structure, rows.clone()),
        (right, Structure::General, rows.end..inner.end),
    ] {
        let own = cols.start - inner.start..cols.end - inner.start;
        let from = Structured { view: view.block(rows.clone(), cols)?, structure };
        copy(queue, from, panel.view_mut().block(0..rows.len(), own)?)?;
    }
    let (a, b) = (panel.view().broadcast("a", c.count())?, b.block(inner, 0..b.cols())?);
    multiply::<T>(queue, Gemm::new(alpha.clone(), a.operand(), b.operand(), beta, c.operand()))
}
