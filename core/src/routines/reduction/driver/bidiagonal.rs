//! The bidiagonal form of a matrix, in LAPACK's storage. A wide matrix is reduced as its transpose.

use super::band::{BandWidths, general_to_band};
use super::shared::{
    OneStageParameters, form_shifted, multiply_shifted, one_stage_block, read_diagonals,
    unscale_diagonals,
};
use crate::backend::tuning::Driver;
use crate::base::Result;
use crate::routines::blas1::driver::conjugate_in_place;
use crate::routines::elementwise::driver::set_to_zero;
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::{orgqr, ormqr};
use crate::routines::scaling::driver::RangeScale;
use crate::runtime::{AnyMut, AnyRef, Queue};

pub(crate) const GEBRD: Driver<OneStageParameters> = Driver::new("gebrd");

/// One of the unitary factors of `A = Q B Pᴴ`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BidiagonalFactor {
    /// The left factor.
    Q,
    /// The right factor.
    P,
}

/// Reduces a matrix as `A = Q B Pᴴ`, where `B` is real and bidiagonal.
pub(crate) fn gebrd(
    queue: &Queue,
    a: AnyMut,
    d: AnyMut,
    e: AnyMut,
    mut tauq: AnyMut,
    mut taup: AnyMut,
) -> Result<()> {
    span!("gebrd", queue, a.precision());
    let (k, count, is_wide) = (a.rows().min(a.cols()), a.count(), a.rows() < a.cols());
    a.check("a", queue)?;
    d.check_output("d", queue, k, 1, count)?;
    e.check_output("e", queue, k.saturating_sub(1), 1, count)?;
    tauq.check_output("tauq", queue, k, 1, count)?;
    taup.check_output("taup", queue, k, 1, count)?;
    if a.is_empty() {
        return Ok(());
    }
    let (mut tall, of_columns, mut of_rows) = match is_wide {
        true => (a.transpose(), taup.rb_mut(), tauq.rb_mut()),
        false => (a, tauq.rb_mut(), taup.rb_mut()),
    };
    // The last row needs no reflector.
    set_to_zero(queue, of_rows.rb_mut())?;
    let scale = RangeScale::whole(queue, tall.output())?;
    to_bidiagonal(queue, tall.rb_mut(), of_columns, of_rows)?;
    unscale_diagonals(queue, &scale, tall.rb_mut().leading(k, k).transpose())?;
    read_diagonals(queue, tall.rb().leading(k, k).transpose(), d, e)?;
    // Rows were reduced as the columns of Aᵀ, which has the conjugate reflectors.
    conjugate_in_place(queue, taup)
}

/// Reduces a matrix that has been checked and is not wide as `A = Q B Pᵀ`, in one stage.
pub(super) fn to_bidiagonal(queue: &Queue, a: AnyMut, tau_q: AnyMut, tau_p: AnyMut) -> Result<()> {
    let block = one_stage_block(queue, &GEBRD, a.rb());
    general_to_band(queue, a, tau_q, tau_p, BandWidths { band: 1, block })
}

/// Overwrites a matrix with the first columns of the `Q` of [`gebrd`], or with the first rows of
/// `Pᴴ`. `other` is the reduced matrix's other size.
pub(crate) fn orgbr(
    queue: &Queue,
    factor: BidiagonalFactor,
    a: AnyMut,
    other: usize,
    tau: AnyRef,
) -> Result<()> {
    span!("orgbr", queue, a.precision());
    let (a, tau) = match factor {
        BidiagonalFactor::Q => (a, tau),
        BidiagonalFactor::P => (a.transpose(), tau.conjugate()),
    };
    let (order, vectors) = (a.rows(), a.cols());
    let k = order.min(other);
    require!((k..=order).contains(&vectors), "a", "it has {vectors} vectors, not {k} to {order}");
    tau.check_input("tau", queue, k, 1, a.count())?;
    a.check("a", queue)?;
    match is_shifted(factor, order, other) {
        true => form_shifted(queue, a, tau.leading(k.saturating_sub(1), 1)),
        false => orgqr(queue, a, tau),
    }
}

/// Multiplies `C` from a side by the `Q` or the `P` of [`gebrd`], or by its transpose or adjoint.
pub(crate) fn ormbr(
    queue: &Queue,
    factor: BidiagonalFactor,
    side: Side,
    transpose: Transpose,
    a: AnyRef,
    tau: AnyRef,
    c: AnyMut,
) -> Result<()> {
    span!("ormbr", queue, c.precision());
    let a =
        if factor == BidiagonalFactor::Q { a } else { a.adjoint() }.broadcast("a", c.count())?;
    let (order, k) = (a.rows(), a.rows().min(a.cols()));
    a.check("a", queue)?;
    tau.check_input("tau", queue, k, 1, c.count())?;
    match is_shifted(factor, order, a.cols()) {
        true => multiply_shifted(queue, side, transpose, a, tau.leading(k.saturating_sub(1), 1), c),
        false => ormqr(queue, side, transpose, a.leading(order, k), tau, c),
    }
}

/// Whether a factor of an order is the one whose reflectors start off the diagonal, where the
/// reduced matrix's other size is `other`.
fn is_shifted(factor: BidiagonalFactor, order: usize, other: usize) -> bool {
    order < other || (order == other && factor == BidiagonalFactor::P)
}
