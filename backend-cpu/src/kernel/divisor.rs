//! Division of a vector of numbers by one.

use tessal_core::Field;
use tessal_core::op::Divisor;

use crate::simd::{Vector, parts};

/// [`Divisor::divide`] of each element.
///
/// # Safety
/// The processor has the vector's instruction set.
#[inline(always)]
pub unsafe fn divide_vector<T: Field, V: Vector<Real = T::Real>>(x: V, divisor: Divisor<T>) -> V {
    // SAFETY: the caller vouches for the instruction set.
    unsafe {
        if parts::<T>() == 1 { x } else { x.scale(divisor.multiplier) }
            .div(V::splat(divisor.denominator))
    }
}
