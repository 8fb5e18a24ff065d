//! Vector registers. A complex number takes two neighbouring lanes, as it does in memory.

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

use num_traits::Float;
use tessal_core::{Field, Real, Scalar};

pub use portable::Lanes;

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// The most lanes in any vector.
const WIDEST: usize = 16;

/// How many lanes one `T` takes.
pub const fn parts<T: Field>() -> usize {
    if T::PRECISION.is_complex() { 2 } else { 1 }
}

/// An even number of real lanes.
///
/// # Safety
/// Every `unsafe` method needs a processor with the vector's instruction set, and `load` and
/// `store` need a vector's worth of memory, which may be unaligned. They are fast only where they
/// are inlined into a function that enables that instruction set, which a closure does not.
pub trait Vector: Copy {
    type Real: Real;
    const LANES: usize = size_of::<Self>() / size_of::<Self::Real>();
    /// Whether `mul_add` rounds once.
    const FUSED: bool;

    unsafe fn splat(value: Self::Real) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn mul(self, other: Self) -> Self;
    unsafe fn div(self, other: Self) -> Self;
    /// `self factor + sum`.
    unsafe fn mul_add(self, factor: Self, sum: Self) -> Self;
    /// Exchanges lanes 0 and 1, 2 and 3, and so on.
    unsafe fn swap_pairs(self) -> Self;

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: the caller vouches for the instruction set.
        unsafe { Self::splat(Self::Real::ZERO) }
    }

    #[inline(always)]
    unsafe fn load<T>(from: *const T) -> Self {
        // SAFETY: the caller vouches for the memory, and any bits make a vector.
        unsafe { (*from.cast::<Unaligned<Self>>()).0 }
    }

    #[inline(always)]
    unsafe fn store<T>(self, to: *mut T) {
        // SAFETY: the caller vouches for the memory.
        unsafe { *to.cast() = Unaligned(self) }
    }

    /// `i factor self + sum`, for complex lanes.
    #[inline(always)]
    unsafe fn mul_i_add(self, factor: Self, sum: Self) -> Self {
        let signs = const { [[-1.0f32, 1.0]; WIDEST / 2] };
        let signs64 = const { [[-1.0f64, 1.0]; WIDEST / 2] };
        // SAFETY: the caller vouches for the instruction set, and the signs fill any vector.
        unsafe {
            let single = size_of::<Self::Real>() == size_of::<f32>();
            let signs = if single { Self::load(&signs) } else { Self::load(&signs64) };
            self.swap_pairs().mul_add(factor.mul(signs), sum)
        }
    }

    /// `factor self + sum`, for lanes that hold `T`.
    #[inline(always)]
    unsafe fn scale_add<T: Field<Real = Self::Real>>(self, factor: T, sum: Self) -> Self {
        // SAFETY: the caller vouches for the instruction set.
        unsafe {
            let sum = self.mul_add(Self::splat(factor.real()), sum);
            if parts::<T>() == 2 { self.mul_i_add(Self::splat(factor.imag()), sum) } else { sum }
        }
    }

    /// `factor self`, for lanes that hold `T`.
    #[inline(always)]
    unsafe fn scale<T: Field<Real = Self::Real>>(self, factor: T) -> Self {
        // SAFETY: the caller vouches for the instruction set.
        unsafe {
            let real = self.mul(Self::splat(factor.real()));
            if parts::<T>() == 2 { self.mul_i_add(Self::splat(factor.imag()), real) } else { real }
        }
    }

    /// [`scale_add`](Self::scale_add) on one element, to the same bits, so that equal rows of a
    /// matrix stay equal wherever they lie.
    #[inline(always)]
    fn scale_add_one<T: Field<Real = Self::Real>>(x: T, factor: T, sum: T) -> T {
        let re = Self::mul_add_one(x.real(), factor.real(), sum.real());
        if parts::<T>() == 1 {
            return T::from_real(re);
        }
        let im = Self::mul_add_one(x.imag(), factor.real(), sum.imag());
        T::from_parts(
            Self::mul_add_one(x.imag(), -factor.imag(), re),
            Self::mul_add_one(x.real(), factor.imag(), im),
        )
    }

    /// [`mul_add`](Self::mul_add) on one lane.
    #[inline(always)]
    fn mul_add_one(x: Self::Real, factor: Self::Real, sum: Self::Real) -> Self::Real {
        if Self::FUSED { x.mul_add(factor, sum) } else { x * factor + sum }
    }
}

/// Unlike `read_unaligned`, this costs nothing in a build with debug assertions.
#[repr(C, packed)]
struct Unaligned<V>(V);

/// Hints that a cache line will be wanted. The address need not be valid.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
    let _ = address;
}

/// Implements [`Vector`] by intrinsics.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! vector {
    ($vector:ty, $real:ty, $splat:ident, $add:ident, $mul:ident, $div:ident,
     |$x:ident, $factor:ident, $sum:ident| $mul_add:expr, $swap_pairs:expr) => {
        impl $crate::simd::Vector for $vector {
            type Real = $real;
            const FUSED: bool = true;

            #[inline(always)]
            unsafe fn splat(value: $real) -> Self {
                // SAFETY: the caller vouches for the instruction set.
                unsafe { $splat(value) }
            }
            #[inline(always)]
            unsafe fn add(self, other: Self) -> Self {
                // SAFETY: as above.
                unsafe { $add(self, other) }
            }
            #[inline(always)]
            unsafe fn mul(self, other: Self) -> Self {
                // SAFETY: as above.
                unsafe { $mul(self, other) }
            }
            #[inline(always)]
            unsafe fn div(self, other: Self) -> Self {
                // SAFETY: as above.
                unsafe { $div(self, other) }
            }
            #[inline(always)]
            unsafe fn mul_add(self, $factor: Self, $sum: Self) -> Self {
                let $x = self;
                // SAFETY: as above.
                unsafe { $mul_add }
            }
            #[inline(always)]
            unsafe fn swap_pairs(self) -> Self {
                let $x = self;
                // SAFETY: as above.
                unsafe { $swap_pairs }
            }
        }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use vector;
