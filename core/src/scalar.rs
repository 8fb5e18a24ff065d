//! The six precisions: types above the device boundary, and a tag below it.

use std::fmt::{self, Debug, Display};
use std::ops::Neg;
use std::str::FromStr;

use half::{bf16, f16};
use num_complex::Complex;
use num_traits::{Float, NumAssign};

use crate::Error;
use crate::divisor::Divisor;

/// A complex number made of two `f32`.
#[allow(non_camel_case_types)]
pub type c32 = Complex<f32>;
/// A complex number made of two `f64`.
#[allow(non_camel_case_types)]
pub type c64 = Complex<f64>;

/// A scalar type as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// IEEE half precision.
    F16,
    /// The upper 16 bits of an `f32`.
    Bf16,
    /// Single precision.
    F32,
    /// Double precision.
    F64,
    /// A pair of `f32`.
    C32,
    /// A pair of `f64`.
    C64,
}

impl Precision {
    /// Every precision.
    pub const ALL: &[Self] = &[Self::F16, Self::Bf16, Self::F32, Self::F64, Self::C32, Self::C64];
    /// The precisions that implement [`Field`].
    pub const FIELDS: &[Self] = &[Self::F32, Self::F64, Self::C32, Self::C64];

    /// The name used on the command line and in tuning tables.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "c32",
            Self::C64 => "c64",
        }
    }

    /// The size of one element.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 | Self::C32 => 8,
            Self::C64 => 16,
        }
    }

    /// Whether elements have an imaginary part.
    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// Whether it is `f16` or `bf16`.
    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// The tag of [`Scalar::Real`].
    #[inline]
    pub const fn real(self) -> Self {
        match self {
            Self::F64 | Self::C64 => Self::F64,
            _ => Self::F32,
        }
    }

    /// The tag of [`Scalar::Acc`].
    #[inline]
    pub const fn acc(self) -> Self {
        match self {
            Self::F16 | Self::Bf16 => Self::F32,
            field => field,
        }
    }
}

impl Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let found = Self::ALL.iter().find(|precision| precision.name() == name);
        found.copied().ok_or_else(|| {
            Error::invalid("precision", format!("`{name}` is not f16, bf16, f32, f64, c32 or c64"))
        })
    }
}

mod sealed {
    pub trait Sealed {}
}

/// An element of a matrix: `f16`, `bf16`, `f32`, `f64`, `c32` or `c64`.
pub trait Scalar:
    sealed::Sealed + bytemuck::Pod + Debug + Display + PartialEq + Send + Sync
{
    /// The type of moduli and norms, which is `f32` for the halves.
    type Real: Real;
    /// The type in which sums are formed, which is `f32` for the halves.
    type Acc: Field<Real = Self::Real>;
    /// The tag of this type.
    const PRECISION: Precision;
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;

    /// The same value, exactly.
    fn widen(self) -> Self::Acc;
    /// The nearest value.
    fn narrow(value: Self::Acc) -> Self;
    /// The same value, exactly.
    fn to_c64(self) -> c64;
    /// The nearest value. A real type drops the imaginary part.
    fn from_c64(value: c64) -> Self;
}

/// A scalar that factorizations accept: `f32`, `f64`, `c32` or `c64`.
pub trait Field: Scalar<Acc = Self> + NumAssign + Neg<Output = Self> {
    /// The same field in single precision: `f32` or `c32`.
    type Single: Field<Real = f32>;
    /// The real or complex type of double precision that matches this one: `f64` or `c64`.
    type Double: Field<Real = f64>;

    /// `re + i im`. A real type drops `im`.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;
    /// The real part.
    fn real(self) -> Self::Real;
    /// The imaginary part.
    fn imag(self) -> Self::Real;

    /// `re` with no imaginary part.
    #[inline]
    fn from_real(re: Self::Real) -> Self {
        Self::from_parts(re, Self::Real::ZERO)
    }

    /// The complex conjugate.
    #[inline]
    fn conjugate(self) -> Self {
        Self::from_parts(self.real(), -self.imag())
    }

    /// The absolute value, free of needless overflow. It is NaN if either part is.
    #[inline]
    fn modulus(self) -> Self::Real {
        let bound = self.abs1();
        if Self::PRECISION.is_complex() && !bound.is_nan() {
            self.real().hypot(self.imag())
        } else {
            bound
        }
    }

    /// `|re| + |im|`, by which BLAS and LAPACK choose pivots.
    #[inline]
    fn abs1(self) -> Self::Real {
        if Self::PRECISION.is_complex() {
            self.real().abs() + self.imag().abs()
        } else {
            self.real().abs()
        }
    }

    /// `self / divisor`, with no overflow or underflow that the result does not have.
    #[inline]
    fn quotient(self, divisor: Self) -> Self {
        Divisor::new(divisor).divide(self)
    }
}

/// The larger of `|re|` and `|im|`, which unlike the modulus cannot overflow. It is NaN if either is.
#[inline(always)]
pub fn largest_part<T: Field>(x: T) -> T::Real {
    let (re, im) = (x.real().abs(), x.imag().abs());
    if !T::PRECISION.is_complex() || re.is_nan() | (re > im) { re } else { im }
}

/// Two to one exponent in single precision, and to another in double. It must be a normal number.
#[inline(always)]
pub(crate) fn power_of_two<R: Real>(single: i32, double: i32) -> R {
    let exponent = if R::PRECISION == Precision::F32 { single } else { double };
    R::from_c64(f64::from_bits(((exponent + 1023) as u64) << 52).into())
}

/// `f32` or `f64`.
pub trait Real: Field<Real = Self> + Float + Into<f64> {}

/// Adds a term to a sum, and the rounding error of that to what the sum has `lost`, by Knuth's two-sum.
#[inline(always)]
pub fn add_exactly<S: Field>([sum, lost]: &mut [S; 2], term: S) {
    let rounded = *sum + term;
    let taken = rounded - *sum;
    *lost += (*sum - (rounded - taken)) + (term - taken);
    *sum = rounded;
}

macro_rules! scalar {
    ($type:ty, $tag:ident, $real:ty, $acc:ty, $zero:expr, $one:expr, $to:expr, $from:expr) => {
        scalar!($type, $tag, $real, $acc, $zero, $one, $to, $from, std::convert::identity);
    };
    ($type:ty, $tag:ident, $real:ty, $acc:ty, $zero:expr, $one:expr, $to:expr, $from:expr, $narrow:expr) => {
        impl sealed::Sealed for $type {}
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

/// An `f32` that rounds to the same half as `x` does: if inexact, the neighbour with an odd last bit.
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

/// Evaluates an expression with a name bound to the [`Field`] that a [`Precision`] stands for, or
/// the last expression if it stands for none.
///
/// ```
/// # use tessal_core::{Precision, with_field};
/// assert_eq!(with_field!(Precision::C32, T => size_of::<T>(), _ => 0), 8);
/// ```
#[macro_export]
macro_rules! with_field {
    ($precision:expr, $T:ident => $body:expr, _ => $otherwise:expr $(,)?) => {
        match $precision {
            $crate::Precision::F32 => {
                type $T = f32;
                $body
            }
            $crate::Precision::F64 => {
                type $T = f64;
                $body
            }
            $crate::Precision::C32 => {
                type $T = $crate::c32;
                $body
            }
            $crate::Precision::C64 => {
                type $T = $crate::c64;
                $body
            }
            _ => $otherwise,
        }
    };
}

/// Evaluates an expression with a name bound to the [`Scalar`] that a [`Precision`] stands for.
#[macro_export]
macro_rules! with_scalar {
    ($precision:expr, $T:ident => $body:expr) => {
        match $precision {
            $crate::Precision::F16 => { type $T = $crate::f16; $body }
            other => $crate::with_field!(other, $T => $body, _ => { type $T = $crate::bf16; $body }),
        }
    };
}
