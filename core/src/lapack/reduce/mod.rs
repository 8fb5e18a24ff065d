//! Reductions by unitary transformations: to tridiagonal, bidiagonal and Hessenberg form.
//!
//! The first two are the reduction to a band of one diagonal. A wider band takes products of level 3
//! alone, and a chase of bulges then finishes it.

mod band;
mod bidiagonal;
mod hessenberg;
mod stages;
mod tridiagonal;

pub(super) use band::mirror;
pub use bidiagonal::{BidiagonalFactor, gebrd, orgbr, ormbr};
pub use hessenberg::{gehrd, orghr, ormhr};
pub use stages::Stages;
pub(super) use stages::{Bidiagonal, Tridiagonal};
pub use tridiagonal::{hetrd, orgtr, ormtr};

use super::qr::{from, ormqr, set_to_identity};
use super::range::RangeScale;
use super::{Transpose, orgqr};
use crate::blas::{Side, copy, fill, gemm, gemv};
use crate::view::View;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar};

/// `C = α A B + β C`, by gemv if that serves.
fn product<T: Field>(
    queue: &Queue,
    alpha: T,
    [a, b]: [MatRef<T>; 2],
    beta: T,
    c: MatMut<T>,
) -> Result<()> {
    match c.cols() == 1 && a.cols() > 0 {
        true => gemv(queue, alpha, a, b, beta, c),
        false => gemm(queue, alpha, a, b, beta, c),
    }
}

/// The square under the first `skipped` rows, which holds the reflectors that leave those alone.
fn below<T: Scalar, A>(a: View<T, A>, skipped: usize) -> Result<View<T, A>> {
    let (rows, skipped) = (a.rows(), skipped.min(a.rows()));
    a.block(skipped..rows, 0..rows - skipped)
}

/// [`ormqr`] for reflectors that leave the first row of `C` alone, or from the right its first column.
fn multiply_shifted<T: Field>(
    queue: &Queue,
    (side, transpose): (Side, Transpose),
    a: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    let first = a.rows().min(1);
    let c = side.on_the_left("c", queue, a.rows(), c)?.split_rows(first)?.1;
    let c = if side == Side::Left { c } else { c.transpose() };
    ormqr(queue, side, transpose, below(a, 1)?, tau, c)
}

/// Overwrites a square matrix with the product of such reflectors, which it holds.
fn form_shifted<T: Field>(queue: &Queue, mut a: MatMut<T>, tau: MatRef<T>) -> Result<()> {
    /// The columns that are moved at a time.
    const STRIP: usize = 256;
    let n = a.rows();
    tau.input("tau", queue, [n.saturating_sub(1), 1, a.count()])?;
    if a.layout().is_empty() {
        return Ok(());
    }
    for first in (0..n - 1).step_by(STRIP).rev() {
        let (rows, end) = (first + 1..n, (n - 1).min(first + STRIP));
        let strip = a.rb().block(rows.clone(), first..end)?;
        let mut moved = Matrix::scratch_like(queue, strip)?;
        copy(queue, strip.lower().unit(), moved.view_mut())?;
        copy(queue, moved.view(), a.rb_mut().block(rows, first + 1..end + 1)?)?;
    }
    fill(queue, T::ZERO, a.rb_mut().split_rows(1)?.0)?;
    set_to_identity(queue, a.rb_mut(), 0..1)?;
    orgqr(queue, from(a, 1, 1)?, tau)
}

/// Undoes a scaling on the diagonal of a square, and on the one under it.
fn unscale_diagonals<T: Field>(
    queue: &Queue,
    scale: &RangeScale<T::Real>,
    mut a: MatMut<T>,
) -> Result<()> {
    scale.undo(queue, a.rb_mut().diagonal().operand())?;
    scale.undo(queue, below(a, 1)?.diagonal().operand())
}

/// Copies the real parts of the diagonal and of the one under it.
fn read_diagonals<T: Field>(
    queue: &Queue,
    a: MatRef<T>,
    d: MatMut<T::Real>,
    e: MatMut<T::Real>,
) -> Result<()> {
    copy(queue, a.diagonal().real_part(), d)?;
    copy(queue, below(a, 1)?.diagonal().real_part(), e)
}
