//! Determinants, as a sign and a logarithm, since most would overflow.

use crate::base::{Field, Result, Scalar, c64, largest_part};
use crate::routines::factorization::driver::Pivots;
use crate::runtime::{MatRef, Queue};

/// A determinant, as `sign × exp(ln_abs)`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LogDet<T: Field> {
    /// The determinant over its modulus, or 0 for a matrix with a zero pivot.
    pub sign: T,
    /// The natural logarithm of the determinant's modulus.
    pub ln_abs: T::Real,
}

/// Writes a number that is not zero as `size × rest`, where `size` is positive and `rest` has a
/// modulus near one. The number's modulus itself might overflow, or be rounded to a subnormal.
pub(crate) fn split(x: c64) -> (f64, c64) {
    let size = largest_part(x).min(f64::MAX);
    (size, x.unscale(size))
}

/// The determinant of each member, from its triangular factor: the product of the diagonal, to a
/// `power`, with the sign of any interchanges. It waits for the queue.
pub(crate) fn of_diagonal<T: Field>(
    queue: &Queue,
    factors: MatRef<T>,
    power: f64,
    pivots: Option<&Pivots>,
) -> Result<Vec<LogDet<T>>> {
    let (order, diagonals) = (factors.rows(), factors.diagonal().to_column_major(queue)?);
    let rows = pivots.map(|pivots| pivots.to_vec(queue)).transpose()?;
    let of_member = |member: usize| {
        let (mut sign, mut ln_abs) = (c64::ONE, 0.0);
        for step in 0..order {
            let pivot = diagonals[member * order + step].to_c64();
            let swapped = rows.as_ref().is_some_and(|rows| rows[member * order + step] != step);
            if pivot == c64::ZERO {
                (sign, ln_abs) = (c64::ZERO, f64::NEG_INFINITY);
                break;
            }
            let (size, rest) = split(pivot);
            sign *= rest.unscale(if swapped { -rest.norm() } else { rest.norm() });
            ln_abs += power * (size.ln() + rest.norm().ln());
        }
        LogDet { sign: T::from_c64(sign), ln_abs: T::Real::from_c64(ln_abs.into()) }
    };
    crate::host::collect((0..factors.count()).map(of_member))
}
