//! The traits of element types, by which the public API is generic.

use std::fmt::{Debug, Display};
use std::ops::Neg;

use num_complex::Complex;
use num_traits::{Float, NumAssign};

use super::precision::Precision;

/// A complex number made of two `f32`.
#[allow(non_camel_case_types)]
pub type c32 = Complex<f32>;
/// A complex number made of two `f64`.
#[allow(non_camel_case_types)]
pub type c64 = Complex<f64>;

/// Keeps other crates from implementing [`Scalar`], since they cannot name this trait.
pub trait Sealed {}

/// An element of a matrix: `f16`, `bf16`, `f32`, `f64`, `c32` or `c64`.
pub trait Scalar: Sealed + bytemuck::Pod + Debug + Display + PartialEq + Send + Sync {
    /// The type of moduli and norms, which is `f32` for `f16` and `bf16`.
    type Real: Real;
    /// The type in which sums are accumulated: `f32` for `f16` and `bf16`, and otherwise this type.
    type Acc: Field<Real = Self::Real>;
    /// This type as a run-time value.
    const PRECISION: Precision;
    /// Zero.
    const ZERO: Self;
    /// One.
    const ONE: Self;

    /// Converts to the type of sums, exactly.
    fn widen(self) -> Self::Acc;
    /// Rounds a sum to the nearest value of this type.
    fn narrow(value: Self::Acc) -> Self;
    /// Converts to `c64`, exactly.
    fn to_c64(self) -> c64;
    /// Rounds to the nearest value of this type. A real type drops the imaginary part.
    fn from_c64(value: c64) -> Self;
}

/// A scalar that factorizations accept: `f32`, `f64`, `c32` or `c64`.
pub trait Field: Scalar<Acc = Self> + NumAssign + Neg<Output = Self> {
    /// The real or complex type of single precision that matches this one: `f32` or `c32`.
    type Single: Field<Real = f32>;
    /// The real or complex type of double precision that matches this one: `f64` or `c64`.
    type Double: Field<Real = f64>;
    /// The complex type of this precision, in which the eigenvalues of a general matrix lie.
    type Complex: Field<Real = Self::Real>;

    /// Makes `re + i im`. A real type drops `im`.
    fn from_parts(re: Self::Real, im: Self::Real) -> Self;
    /// The real part.
    fn real(self) -> Self::Real;
    /// The imaginary part.
    fn imag(self) -> Self::Real;

    /// Makes the number `re`, with no imaginary part.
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
    fn quotient(self, divisor: Self) -> Self;
}

/// A real scalar that factorizations accept: `f32` or `f64`.
pub trait Real: Field<Real = Self> + Float + Into<f64> {}
