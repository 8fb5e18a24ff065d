//! Division that neither overflows nor underflows on the way to a quotient that does not.

use num_traits::Float;

use super::arithmetic::power_of_two;
use super::scalar::{Field, Scalar};

/// Smith's form of a divisor `d`: `x / d = x turn / size`. There is no reciprocal, which a tiny
/// divisor would overflow, and no part is squared.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Divisor<T: Field> {
    /// A multiple of the conjugate of `d`, or one if `T` is real.
    pub turn: T,
    /// `d turn`.
    pub size: T::Real,
}

impl<T: Field> Divisor<T> {
    /// The form of a divisor.
    #[inline(always)]
    pub fn new(divisor: T) -> Self {
        let (re, im, one) = (divisor.real(), divisor.imag(), T::Real::ONE);
        if !T::PRECISION.is_complex() {
            return Self { turn: T::ONE, size: re };
        }
        let is_flat = re.abs() >= im.abs();
        let (large, small) = if is_flat { (re, im) } else { (im, re) };
        // Halving keeps a sum of two parts finite. Lifting keeps a subnormal one from being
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
        let turn = match is_flat {
            true => T::from_parts(scale, -scale * ratio),
            false => T::from_parts(scale * ratio, -scale),
        };
        Self { turn, size: scale * large + scale * small * ratio }
    }

    /// `x / d`.
    #[inline(always)]
    pub fn divide(self, x: T) -> T {
        let x = if T::PRECISION.is_complex() { x * self.turn } else { x };
        T::from_parts(x.real() / self.size, x.imag() / self.size)
    }
}
