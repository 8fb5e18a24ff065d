//! The six precisions as run-time tags, which stand for the scalar types below the generic API.

use std::fmt::{self, Display};

/// A scalar type as a run-time value, which stands for the type below the generic API.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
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
    /// The precisions whose types implement [`Field`](crate::Field).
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

    /// The size of one element in bytes.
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

    /// Whether the precision is `f16` or `bf16`.
    #[inline]
    pub const fn is_half(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// The precision of moduli and norms, which is that of [`Scalar::Real`](crate::Scalar::Real).
    #[inline]
    pub const fn real(self) -> Self {
        match self {
            Self::F64 | Self::C64 => Self::F64,
            _ => Self::F32,
        }
    }

    /// The complex precision whose parts are [`real`](Self::real).
    pub const fn complex(self) -> Self {
        match self {
            Self::F64 | Self::C64 => Self::C64,
            _ => Self::C32,
        }
    }

    /// `c32` if this precision is complex, and else `f32`.
    pub(crate) const fn single(self) -> Self {
        if self.is_complex() { Self::C32 } else { Self::F32 }
    }

    /// `c64` if this precision is complex, and else `f64`.
    pub(crate) const fn double(self) -> Self {
        if self.is_complex() { Self::C64 } else { Self::F64 }
    }

    /// The smallest positive normal number of [`real`](Self::real).
    pub(crate) fn smallest_normal(self) -> f64 {
        if self.real() == Self::F64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() }
    }

    /// The machine epsilon of [`real`](Self::real), the precision in which norms and sums are
    /// formed.
    pub(crate) fn epsilon(self) -> f64 {
        if self.real() == Self::F64 { f64::EPSILON } else { f32::EPSILON.into() }
    }

    /// The precision in which sums are formed, which is that of
    /// [`Scalar::Acc`](crate::Scalar::Acc).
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

/// Evaluates an expression with a name bound to the [`Field`](crate::Field) that a [`Precision`]
/// stands for, or the last expression if it stands for none.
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

/// Evaluates an expression with a name bound to the [`Scalar`](crate::Scalar) that a [`Precision`]
/// stands for.
#[macro_export]
macro_rules! with_scalar {
    ($precision:expr, $T:ident => $body:expr) => {
        match $precision {
            $crate::Precision::F16 => { type $T = $crate::f16; $body }
            other => $crate::with_field!(other, $T => $body, _ => { type $T = $crate::bf16; $body }),
        }
    };
}
