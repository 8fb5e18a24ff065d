//! Arrays, which the compiler turns into whatever vectors the target is sure to have.

use std::array::from_fn;

use tessal_core::Real;

use super::Vector;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Lanes<R, const N: usize>([R; N]);

impl<R: Real, const N: usize> Vector for Lanes<R, N> {
    type Real = R;
    const FUSED: bool = false;

    #[inline(always)]
    unsafe fn splat(value: R) -> Self {
        Self([value; N])
    }
    #[inline(always)]
    unsafe fn add(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] + other.0[i]))
    }
    #[inline(always)]
    unsafe fn mul(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] * other.0[i]))
    }
    #[inline(always)]
    unsafe fn div(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] / other.0[i]))
    }
    #[inline(always)]
    unsafe fn mul_add(self, factor: Self, sum: Self) -> Self {
        Self(from_fn(|i| self.0[i] * factor.0[i] + sum.0[i]))
    }
    #[inline(always)]
    unsafe fn swap_pairs(self) -> Self {
        Self(from_fn(|i| self.0[i ^ 1]))
    }
}
