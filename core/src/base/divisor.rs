//! Complex division by Smith's method, which does not overflow or underflow unless the quotient
//! does.

use num_traits::Float;

use super::arithmetic::power_of_two;
use super::scalar::{Field, Scalar};

/// A divisor `d` that is prepared for Smith's method: `x / d = x multiplier / denominator`, where
/// `denominator` is real.
///
/// No reciprocal is formed, which a tiny divisor would overflow, and no part is squared. LAPACK's
/// counterpart is `ladiv`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "ladiv")]
pub struct Divisor<T: Field> {
    /// A multiple of the conjugate of `d`, or one if `T` is real.
    pub multiplier: T,
    /// The real number `d multiplier`.
    pub denominator: T::Real,
}

impl<T: Field> Divisor<T> {
    /// Prepares a divisor.
    #[inline(always)]
    pub fn new(divisor: T) -> Self {
        let (re, im, one) = (divisor.real(), divisor.imag(), T::Real::ONE);
        if !T::PRECISION.is_complex() {
            return Self { multiplier: T::ONE, denominator: re };
        }
        let real_is_larger = re.abs() >= im.abs();
        let (large, small) = if real_is_larger { (re, im) } else { (im, re) };
        // Halving keeps a sum of two parts finite. Scaling up keeps a subnormal one from being
        // rounded.
        let half = power_of_two(-1, -1);
        let scale = if small != T::Real::ZERO && large.abs() >= half {
            half
        } else if large.abs() < power_of_two(-26, -55) {
            power_of_two(25, 54)
        } else {
            one
        };
        let ratio = small / large;
        let multiplier = match real_is_larger {
            true => T::from_parts(scale, -scale * ratio),
            false => T::from_parts(scale * ratio, -scale),
        };
        Self { multiplier, denominator: scale * large + scale * small * ratio }
    }

    /// The quotient `x / d`.
    #[inline(always)]
    pub fn divide(self, x: T) -> T {
        let x = if T::PRECISION.is_complex() { x * self.multiplier } else { x };
        T::from_parts(x.real() / self.denominator, x.imag() / self.denominator)
    }
}
