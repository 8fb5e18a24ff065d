//! The bidiagonal form of a matrix, in LAPACK's storage.

use super::band::{self, Widths};
use super::{form_shifted, multiply_shifted, read_diagonals, unscale_diagonals};
use crate::blas::{Side, fill, scal};
use crate::error::require;
use crate::lapack::range::RangeScale;
use crate::lapack::sizes::block_of;
use crate::lapack::{Transpose, orgqr, ormqr};
use crate::{Field, MatMut, MatRef, Queue, Result, Scalar};

/// One of the unitary factors of `A = Q B Pᴴ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BidiagonalFactor {
    /// The left.
    Q,
    /// The right.
    P,
}

/// Reduces an `m × n` matrix to a real bidiagonal one: `A = Q B Pᴴ`. `B` is upper unless `m < n`.
///
/// With `k = min(m, n)`, `d` gets the diagonal of `B`, and `e` the `k − 1` elements beside it. `a` is left
/// with both, with the vectors of `Q` under them, and with the conjugates of those of `P` to their right.
/// `tauq` and `taup` get the `k` factors of each one's reflectors.
///
/// Half of the work is in level 2. [`gesdd`](crate::lapack::gesdd()) has a faster way for large matrices.
#[doc(alias("sgebrd", "dgebrd", "cgebrd", "zgebrd"))]
pub fn gebrd<T: Field>(
    queue: &Queue,
    a: MatMut<T>,
    d: MatMut<T::Real>,
    e: MatMut<T::Real>,
    mut tauq: MatMut<T>,
    mut taup: MatMut<T>,
) -> Result<()> {
    span!("gebrd", queue, T::PRECISION);
    let (k, count, is_wide) = (a.rows().min(a.cols()), a.count(), a.rows() < a.cols());
    a.check("a", queue)?;
    d.output("d", queue, [k, 1, count])?;
    e.output("e", queue, [k.saturating_sub(1), 1, count])?;
    tauq.output("tauq", queue, [k, 1, count])?;
    taup.output("taup", queue, [k, 1, count])?;
    if a.layout().is_empty() {
        return Ok(());
    }
    let (mut tall, [all, mut fewer]) = match is_wide {
        true => (a.transpose(), [taup.rb_mut(), tauq.rb_mut()]),
        false => (a, [tauq.rb_mut(), taup.rb_mut()]),
    };
    fill(queue, T::ZERO, fewer.rb_mut())?;
    let scale = RangeScale::whole(queue, tall.operand())?;
    reduce(queue, tall.rb_mut(), [all, fewer])?;
    unscale_diagonals(queue, &scale, tall.rb_mut().leading(k, k).transpose())?;
    read_diagonals(queue, tall.rb().leading(k, k).transpose(), d, e)?;
    // Rows were reduced as the columns of Aᵀ, which has the conjugate reflectors.
    match T::PRECISION.is_complex() {
        true => scal(queue, -T::Real::ONE, taup.imag_part()?),
        false => Ok(()),
    }
}

/// Reduces a matrix that has been checked and is not wide, as `A = Q B Pᵀ`.
pub(super) fn reduce<T: Field>(queue: &Queue, a: MatMut<T>, tau: [MatMut<T>; 2]) -> Result<()> {
    let block = block_of::<T>(queue, "gebrd", a.factor_shape());
    band::general(queue, a, tau, Widths { band: 1, block })
}

/// Overwrites a matrix with the first columns of the `Q` of [`gebrd`], or with the first rows of `Pᴴ`.
///
/// For `Q`, `a` has the rows of the reduced matrix, and starts with its columns, of which there were `other`.
/// It has at least `min(rows, other)` columns, and is not wide. For `Pᴴ`, exchange rows and columns. `tau` is
/// that factor's.
#[doc(alias("sorgbr", "dorgbr", "cungbr", "zungbr", "ungbr"))]
pub fn orgbr<T: Field>(
    queue: &Queue,
    factor: BidiagonalFactor,
    a: MatMut<T>,
    other: usize,
    tau: MatRef<T>,
) -> Result<()> {
    span!("orgbr", queue, T::PRECISION);
    let (a, tau) = match factor {
        BidiagonalFactor::Q => (a, tau),
        BidiagonalFactor::P => (a.transpose(), tau.conjugate()),
    };
    let (order, vectors) = (a.rows(), a.cols());
    let k = order.min(other);
    require!((k..=order).contains(&vectors), "a", "it has {vectors} vectors, not {k} to {order}");
    tau.input("tau", queue, [k, 1, a.count()])?;
    a.check("a", queue)?;
    match is_shifted(factor, order, other) {
        true => form_shifted(queue, a, tau.leading(k.saturating_sub(1), 1)),
        false => orgqr(queue, a, tau),
    }
}

/// Multiplies `C` from a side by the `Q` or the `P` of [`gebrd`], or by its transpose or adjoint. `a` is the
/// whole of the reduced matrix, and `tau` is that factor's.
#[doc(alias("sormbr", "dormbr", "cunmbr", "zunmbr", "unmbr"))]
pub fn ormbr<T: Field>(
    queue: &Queue,
    factor: BidiagonalFactor,
    side: Side,
    transpose: Transpose,
    a: MatRef<T>,
    tau: MatRef<T>,
    c: MatMut<T>,
) -> Result<()> {
    span!("ormbr", queue, T::PRECISION);
    let a =
        if factor == BidiagonalFactor::Q { a } else { a.adjoint() }.broadcast("a", c.count())?;
    let (order, k) = (a.rows(), a.rows().min(a.cols()));
    a.check("a", queue)?;
    tau.input("tau", queue, [k, 1, c.count()])?;
    match is_shifted(factor, order, a.cols()) {
        true => {
            multiply_shifted(queue, (side, transpose), a, tau.leading(k.saturating_sub(1), 1), c)
        }
        false => ormqr(queue, side, transpose, a.leading(order, k), tau, c),
    }
}

/// Whether a factor of an order is the one whose reflectors start off the diagonal.
fn is_shifted(factor: BidiagonalFactor, order: usize, other: usize) -> bool {
    order < other || (order == other && factor == BidiagonalFactor::P)
}
