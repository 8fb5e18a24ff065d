//! Division of many numbers by one. There is no reciprocal, which a tiny divisor would overflow.

use num_traits::Float;
use tessal_core::{Field, Scalar};

use crate::simd::{Vector, parts};

/// Smith's form of a divisor `d`: `x / d = x turn / size`, where no part of `turn` exceeds one.
#[derive(Clone, Copy)]
pub struct Divisor<T: Field> {
    turn: T,
    size: T::Real,
}

impl<T: Field> Divisor<T> {
    #[inline(always)]
    pub fn new(divisor: T) -> Self {
        let (re, im, one) = (divisor.real(), divisor.imag(), T::Real::ONE);
        if parts::<T>() == 1 {
            Self { turn: T::ONE, size: re }
        } else if re.abs() >= im.abs() {
            let ratio = im / re;
            Self { turn: T::from_parts(one, -ratio), size: re + im * ratio }
        } else {
            let ratio = re / im;
            Self { turn: T::from_parts(ratio, -one), size: im + re * ratio }
        }
    }

    /// # Safety
    /// The processor has the vector's instruction set.
    #[inline(always)]
    pub unsafe fn divide<V: Vector<Real = T::Real>>(self, x: V) -> V {
        // SAFETY: the caller vouches for the instruction set.
        unsafe { if parts::<T>() == 1 { x } else { x.scale(self.turn) }.div(V::splat(self.size)) }
    }

    #[inline(always)]
    pub fn divide_one(self, x: T) -> T {
        let x = if parts::<T>() == 1 { x } else { x * self.turn };
        T::from_parts(x.real() / self.size, x.imag() / self.size)
    }
}
