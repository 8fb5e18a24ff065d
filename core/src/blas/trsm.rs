//! The triangular solve, by recursive halving.

use super::gemm::{multiply, scale};
use crate::op::{Fill, Trsm, Value};
use crate::tuning::{Blocking, Shape};
use crate::{Coefficient, Field, MatMut, Queue, Result, Structured, TriRef, Uplo, c64};

/// The side on which a matrix multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `A X`.
    Left,
    /// `X A`.
    Right,
}

/// Overwrites `B` with `X`, where `A X = α B` or `X A = α B` and `A` is square and triangular.
///
/// It substitutes, and inverts no block. A zero on the diagonal gives infinities or NaN. If `α` is
/// zero, so is `X`, whatever `A` and `B` hold.
#[doc(alias("strsm", "dtrsm", "ctrsm", "ztrsm"))]
pub fn trsm<'a, T: Field>(
    queue: &Queue,
    side: Side,
    alpha: impl Into<Coefficient<'a, T>>,
    a: TriRef<T>,
    b: MatMut<T>,
) -> Result<()> {
    let order = a.view.check_square("a", queue)?;
    let a = a.with_view(a.view.broadcast("a", b.count())?);
    let alpha = alpha.into().value("alpha", queue, b.count())?;
    let (a, mut b) = match side {
        Side::Left => b.check_size("b", queue, order, b.cols()).map(|()| (a, b))?,
        // X A = B is Aᵀ Xᵀ = Bᵀ.
        Side::Right => {
            b.check_size("b", queue, b.rows(), order).map(|()| (a.transpose(), b.transpose()))?
        }
    };
    scale(queue, alpha.clone(), b.rb_mut())?;
    if b.layout().is_empty() || alpha.is(0.0) {
        return Ok(());
    }
    solve_left(queue, a, b.rb_mut())?;
    match alpha {
        Value::Host(_) => Ok(()),
        // The solve may have made NaN of a member whose α is zero, and whose A is not to matter.
        unless => queue.launch(Fill { unless, ..Fill::new(c64::ZERO, b.operand()) }),
    }
}

/// `B = A⁻¹ B`.
fn solve_left<T: Field>(queue: &Queue, a: TriRef<T>, mut b: MatMut<T>) -> Result<()> {
    let order = b.rows();
    let blocking = Blocking::of::<T>(queue, "trsm", Shape::new(order, b.cols(), order, b.count()));
    if blocking.offer(queue, order, || lower_form(a, b.rb_mut()))? {
        return Ok(());
    }
    let half = blocking.half(order);
    let (a11, a12, a21, a22) = a.view.split_at(half, half)?;
    let (b1, b2) = b.split_rows(half)?;
    let (first, mut solved, coupling, second, mut rest) = match a.uplo() {
        Uplo::Lower => (a11, b1, a21, a22, b2),
        Uplo::Upper => (a22, b2, a12, a11, b1),
    };
    solve_left(queue, a.with_view(first), solved.rb_mut())?;
    // B2 -= A21 X1, or B1 -= A12 X2
    multiply(queue, Value::MINUS_ONE, coupling, solved.rb(), Value::ONE, rest.rb_mut().operand())?;
    solve_left(queue, a.with_view(second), rest)
}

/// An upper triangle is a lower one with both indices reversed.
fn lower_form<T: Field>(a: TriRef<T>, b: MatMut<T>) -> Trsm {
    let (l, b) = match a.uplo() {
        Uplo::Lower => (a, b),
        Uplo::Upper => {
            (a.transpose().with_view(a.view.reverse_rows().reverse_cols()), b.reverse_rows())
        }
    };
    Trsm { l: Structured::from(l).operand(), b: b.operand() }
}
