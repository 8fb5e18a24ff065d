//! Determinants, as a sign and a logarithm, since most would overflow.

use super::matrix::Matrix;
use crate::base::{Field, Result, Scalar, c64, host, largest_part};
use crate::routines::factorization::driver::{Determinants, Pivots, multiply_diagonal};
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
    let count = factors.count();
    let [mut value, mut sign] =
        [Matrix::<T>::scratch(queue, 1, 1, count)?, Matrix::scratch(queue, 1, 1, count)?];
    let mut ln_abs = Matrix::<T::Real>::scratch(queue, 1, 1, count)?;
    let out = Determinants {
        value: value.view_mut().untyped(),
        sign: sign.view_mut().untyped(),
        ln_abs: ln_abs.view_mut().untyped(),
    };
    multiply_diagonal(queue, factors.untyped(), pivots.map(Pivots::written).transpose()?, out)?;
    let (pairs, power) = (
        sign.to_column_major()?.into_iter().zip(ln_abs.to_column_major()?),
        T::Real::from_c64(power.into()),
    );
    host::collect(pairs.map(|(sign, ln_abs)| LogDet { sign, ln_abs: power * ln_abs }))
}
