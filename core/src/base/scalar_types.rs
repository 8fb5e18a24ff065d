//! The implementations of the scalar traits for the six element types.

use num_complex::Complex;

pub use half::{bf16, f16};

use super::divisor::Divisor;
use super::precision::Precision;
use super::scalar::{Field, Real, Scalar, Sealed, c32, c64};

/// Implements [`Scalar`] for a type, from its precision, its real type, its type of sums, its zero
/// and one, its conversions to and from `c64`, and for halves the rounding of a sum.
macro_rules! scalar {
    ($type:ty, $tag:ident, $real:ty, $acc:ty, $zero:expr, $one:expr, $to:expr, $from:expr) => {
        scalar!($type, $tag, $real, $acc, $zero, $one, $to, $from, std::convert::identity);
    };
    ($type:ty, $tag:ident, $real:ty, $acc:ty, $zero:expr, $one:expr, $to:expr, $from:expr, $narrow:expr) => {
        impl Sealed for $type {}
        impl Scalar for $type {
            type Real = $real;
            type Acc = $acc;
            const PRECISION: Precision = Precision::$tag;
            const ZERO: Self = $zero;
            const ONE: Self = $one;

            #[inline]
            fn widen(self) -> $acc {
                self.into()
            }

            #[inline]
            fn narrow(value: $acc) -> Self {
                $narrow(value)
            }

            #[inline]
            fn to_c64(self) -> c64 {
                let convert: fn(Self) -> c64 = $to;
                convert(self)
            }

            #[inline]
            fn from_c64(value: c64) -> Self {
                let convert: fn(c64) -> Self = $from;
                convert(value)
            }
        }
    };
}

/// Rounds to `f32` so that a second rounding, to a half, gives what rounding `x` directly would. An
/// inexact result is the neighbour whose last bit is odd.
#[inline]
fn round_to_odd(x: f64) -> f32 {
    let near = x as f32;
    if f64::from(near) == x || x.is_nan() {
        return near;
    }
    f32::from_bits((near.to_bits() - u32::from(f64::from(near).abs() > x.abs())) | 1)
}

scalar!(
    f16,
    F16,
    f32,
    f32,
    f16::ZERO,
    f16::ONE,
    |x| x.to_f64().into(),
    |z| f16::from_f32(round_to_odd(z.re)),
    f16::from_f32
);
scalar!(
    bf16,
    Bf16,
    f32,
    f32,
    bf16::ZERO,
    bf16::ONE,
    |x| x.to_f64().into(),
    |z| bf16::from_f32(round_to_odd(z.re)),
    bf16::from_f32
);

/// Implements the scalar traits for a real type and for its complex type.
macro_rules! field_pair {
    ($real:ty, $real_tag:ident, $complex:ty, $complex_tag:ident) => {
        scalar!($real, $real_tag, $real, $real, 0.0, 1.0, |x| f64::from(x).into(), |z| z.re as _);
        scalar!(
            $complex,
            $complex_tag,
            $real,
            $complex,
            Complex::new(0.0, 0.0),
            Complex::new(1.0, 0.0),
            |z| Complex::new(z.re.into(), z.im.into()),
            |z| Complex::new(z.re as _, z.im as _)
        );

        impl Real for $real {}

        impl Field for $real {
            type Single = f32;
            type Double = f64;
            type Complex = $complex;

            #[inline]
            fn quotient(self, divisor: Self) -> Self {
                Divisor::new(divisor).divide(self)
            }

            #[inline]
            fn from_parts(re: $real, _: $real) -> Self {
                re
            }
            #[inline]
            fn real(self) -> $real {
                self
            }
            #[inline]
            fn imag(self) -> $real {
                0.0
            }
        }

        impl Field for $complex {
            type Single = c32;
            type Double = c64;
            type Complex = $complex;

            #[inline]
            fn quotient(self, divisor: Self) -> Self {
                Divisor::new(divisor).divide(self)
            }

            #[inline]
            fn from_parts(re: $real, im: $real) -> Self {
                Complex::new(re, im)
            }
            #[inline]
            fn real(self) -> $real {
                self.re
            }
            #[inline]
            fn imag(self) -> $real {
                self.im
            }
        }
    };
}

field_pair!(f32, F32, c32, C32);
field_pair!(f64, F64, c64, C64);
