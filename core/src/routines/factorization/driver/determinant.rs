//! The determinant from a triangular factor.

use crate::base::{Result, c64};
use crate::routines::elementwise::driver::{fill, set_to_zero};
use crate::routines::factorization::op::Determinant;
use crate::runtime::{AnyMut, AnyRef, Queue};

/// The three forms of a determinant, each of which is 1 × 1 for each member.
pub(crate) struct Determinants<'a> {
    pub value: AnyMut<'a>,
    /// The value over its modulus, or 0 if the value is.
    pub sign: AnyMut<'a>,
    /// The natural logarithm of the modulus, which is real.
    pub ln_abs: AnyMut<'a>,
}

/// Multiplies the diagonal of each member of `factors`, with the sign of any `pivots`. The
/// arguments have been checked.
pub(crate) fn multiply_diagonal(
    queue: &Queue,
    factors: AnyRef,
    pivots: Option<AnyRef>,
    out: Determinants,
) -> Result<()> {
    let Determinants { mut value, mut sign, mut ln_abs } = out;
    if factors.is_empty() {
        fill(queue, c64::ONE, value)?;
        fill(queue, c64::ONE, sign)?;
        return set_to_zero(queue, ln_abs);
    }
    queue.launch(Determinant {
        diagonal: factors.diagonal().operand(),
        pivots: pivots.map(|pivots| pivots.operand()),
        value: value.output(),
        sign: sign.output(),
        ln_abs: ln_abs.output(),
    })
}
