//! Scalar arithmetic that references, host code and backends must all do alike.

use num_traits::Float;

use super::precision::Precision;
use super::scalar::{Field, Real, Scalar};

/// The larger of `|re|` and `|im|`, which unlike the modulus cannot overflow. It is NaN if either
/// is.
#[inline(always)]
pub fn largest_part<T: Field>(x: T) -> T::Real {
    let (re, im) = (x.real().abs(), x.imag().abs());
    if !T::PRECISION.is_complex() || re.is_nan() | (re > im) { re } else { im }
}

/// `2^single` if `R` is `f32`, and `2^double` if it is `f64`. The result must be a normal number.
#[inline(always)]
pub(crate) fn power_of_two<R: Real>(single: i32, double: i32) -> R {
    let exponent = if R::PRECISION == Precision::F32 { single } else { double };
    R::from_c64(f64::from_bits(((exponent + 1023) as u64) << 52).into())
}

/// Adds a term to a compensated sum, by Knuth's two-sum. `sum` gets the rounded result, and `lost`
/// collects the rounding errors.
#[inline(always)]
pub fn add_exactly<S: Field>([sum, lost]: &mut [S; 2], term: S) {
    let rounded = *sum + term;
    let taken = rounded - *sum;
    *lost += (*sum - (rounded - taken)) + (term - taken);
    *sum = rounded;
}

/// The product `factor x`. A real factor multiplies the two parts of `x` separately, so an infinity
/// in one part does not make the other NaN.
#[inline(always)]
pub fn scaled<T: Field>(factor: T, x: T) -> T {
    match factor.imag() == T::Real::ZERO {
        true => T::from_parts(factor.real() * x.real(), factor.real() * x.imag()),
        false => factor * x,
    }
}

/// The larger of two numbers, or NaN if either is.
pub(crate) fn max_or_nan<R: Real>(x: R, y: R) -> R {
    if x.is_nan() || x > y { x } else { y }
}

/// The position of the first NaN, or else of the first maximum.
pub(crate) fn first_largest<R: Real>(values: impl Iterator<Item = R>) -> usize {
    let mut best = (0, R::neg_infinity());
    for (position, value) in values.enumerate() {
        if value.is_nan() {
            return position;
        } else if value > best.1 {
            best = (position, value);
        }
    }
    best.0
}
