//! The triangular solves, by recursive halving.

use super::Side;
use super::copy::convert_stored;
use super::gemm::multiply;
use super::scale::scale;
use crate::op::{Fill, Gemm, Gemv, Op, Trsm, Trsv, Value};
use crate::tuning::{Blocking, Shape};
use crate::view::{Shared, Triangle};
use crate::{Coefficient, MatMut, Matrix, Queue, Result, Scalar, TriRef, Uplo, c64};

/// Overwrites `B` with `X`, where `A X = α B` or `X A = α B` and `A` is square and triangular.
///
/// It substitutes, and inverts no block. A zero on the diagonal gives infinities or NaN. If `α` is
/// zero, so is `X`, whatever `A` and `B` hold. Halves take scratch for both matrices in `f32`.
#[doc(alias("strsm", "dtrsm", "ctrsm", "ztrsm"))]
pub fn trsm<'a, T: Scalar>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T::Acc>>,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    span!("trsm", queue, T::PRECISION);
    let b = side.on_the_left("b", queue, a.view.check_square("a", queue)?, b)?;
    a.view.broadcast("a", b.count())?;
    let alpha = alpha.into().value("alpha", queue, b.count())?;
    let a = if side == Side::Left { a } else { a.transpose() };
    if b.layout().is_empty() || alpha.is(0.0) {
        return queue.launch(Fill::new(c64::ZERO, b.operand()));
    }
    if !T::PRECISION.is_half() {
        return solve_scaled(queue, alpha, a, b);
    }
    let mut triangle = Matrix::<T::Acc>::scratch_like(queue, a.view)?;
    let mut x = Matrix::<T::Acc>::scratch_like(queue, b.rb())?;
    convert_stored(queue, a.operand(), a.with_view(triangle.view_mut()).operand())?;
    convert_stored(queue, b.operand(), x.view_mut().operand())?;
    solve_scaled(queue, alpha, a.with_view(triangle.view()), x.view_mut())?;
    convert_stored(queue, x.view().operand(), b.operand())
}

/// `x = A⁻¹ x`, where `A` is square and triangular, and may be a band or packed.
///
/// It substitutes, and inverts no block. A zero on the diagonal gives infinities or NaN.
#[doc(alias("strsv", "dtrsv", "ctrsv", "ztrsv", "tbsv", "tpsv"))]
pub fn trsv<T: Scalar, S>(queue: &Queue, a: Triangle<T, Shared, S>, x: MatMut<T>) -> Result<()> {
    span!("trsv", queue, T::PRECISION);
    x.check_size("x", queue, a.view.check_square("a", queue)?, 1)?;
    let a = a.with_view(a.view.broadcast("a", x.count())?);
    // A band has little to gain from halving, and halves would be rounded at each update.
    match x.layout().is_empty() || a.view.layout().band().is_some() || T::PRECISION.is_half() {
        true => queue.launch(lower_form(a, x)),
        false => solve_left(queue, a, x),
    }
}

/// `B = A⁻¹ (α B)`.
fn solve_scaled<T: Scalar>(
    queue: &Queue,
    alpha: Value,
    a: TriRef<T>,
    mut b: MatMut<T>,
) -> Result<()> {
    scale(queue, alpha.clone(), b.operand())?;
    solve_left(queue, a.with_view(a.view.broadcast("a", b.count())?), b.rb_mut())?;
    match alpha {
        Value::Host(_) => Ok(()),
        // The solve may have made NaN of a member whose α is zero, and whose A is not to matter.
        unless => queue.launch(Fill { unless, ..Fill::new(c64::ZERO, b.operand()) }),
    }
}

/// `B = A⁻¹ B`. A single column takes the ops of level 2, which also take packed storage.
fn solve_left<T: Scalar, S>(
    queue: &Queue,
    a: Triangle<T, Shared, S>,
    mut b: MatMut<T>,
) -> Result<()> {
    let (order, vector) = (b.rows(), b.cols() == 1);
    let shape = Shape::new(order, b.cols(), order, b.count());
    let blocking = Blocking::of::<T>(queue, if vector { "trsv" } else { "trsm" }, shape);
    if blocking.offer(queue, order, || lower_form(a, b.rb_mut()))? {
        return Ok(());
    }
    let half = blocking.half(order);
    let (a11, a12, a21, a22) = a.view.split_at(half, half)?;
    let (b1, b2) = b.split_rows(half)?;
    let (first, mut solved, coupling, second, rest) = match a.uplo() {
        Uplo::Lower => (a11, b1, a21, a22, b2),
        Uplo::Upper => (a22, b2, a12, a11, b1),
    };
    solve_left(queue, a.with_view(first), solved.rb_mut())?;
    // B2 -= A21 X1, or B1 -= A12 X2
    let (alpha, beta) = (Value::MINUS_ONE, Value::ONE);
    let (coupling, x, y) = (coupling.operand(), solved.operand(), rest.operand());
    match vector {
        true => queue.launch(Gemv { alpha, a: coupling, x, beta, y })?,
        false => multiply::<T>(queue, Gemm::new(alpha, coupling, x, beta, y))?,
    }
    solve_left(queue, a.with_view(second), rest)
}

/// An upper triangle is a lower one with both indices reversed.
fn lower_form<T: Scalar, S>(a: Triangle<T, Shared, S>, b: MatMut<T>) -> Op {
    let (l, b) = if a.uplo() == Uplo::Lower { (a, b) } else { (a.reverse(), b.reverse_rows()) };
    match b.cols() {
        1 => Trsv { l: l.operand(), x: b.operand() }.into(),
        _ => Trsm { l: l.operand(), b: b.operand() }.into(),
    }
}
