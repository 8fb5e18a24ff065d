//! The arithmetic that generates one Householder reflector, which references and kernels must do
//! alike.

use num_traits::Float;

use crate::base::{Field, Scalar, power_of_two};

/// A Householder reflector `H = I − τ v vᴴ`, for which `Hᴴ (α, x) = (β, 0)`, as LAPACK's `larfg`
/// defines it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[doc(alias = "larfg")]
pub struct Reflector<T: Field> {
    /// `β`, whose sign is opposite to that of the real part of `α` unless `τ` is zero.
    pub beta: T::Real,
    /// `τ`, which is zero if `x` is and `α` is real.
    pub tau: T,
    /// The factor that makes the vector: `v = (1, factor x)`.
    pub factor: T,
}

impl<T: Field> Reflector<T> {
    /// The power of two that takes a column, whose largest element is about `size`, to where its
    /// squares are just clear of overflow. Whatever then underflows is far below the column's
    /// rounding errors.
    pub fn scale(size: T::Real) -> T::Real {
        let mut scale = power_of_two::<T::Real>(-96, -576);
        for step in [power_of_two(32, 256), power_of_two(8, 32)] {
            while size * (scale * step) <= power_of_two(44, 480) {
                scale *= step;
            }
        }
        scale
    }

    /// The reflector of a column that has been [scaled](Self::scale), from `α` and `‖x‖²`.
    #[inline]
    pub fn new(alpha: T, squares: T::Real) -> Self {
        let (re, im, negligible) = (alpha.real(), alpha.imag(), power_of_two(-96, -960));
        let reduced = squares < negligible && (re * re + im * im).is_finite();
        // A tail that is dropped must not count in the length, or H would not be unitary.
        let total = re * re + im * im + if reduced { T::Real::ZERO } else { squares };
        if total < negligible || (reduced && im == T::Real::ZERO) {
            return Self { beta: re, tau: T::ZERO, factor: T::ZERO };
        }
        let beta = if re < T::Real::ZERO { total.sqrt() } else { -total.sqrt() };
        let factor = if reduced { T::ZERO } else { T::ONE.quotient(alpha - T::from_real(beta)) };
        Self { beta, tau: T::from_parts((beta - re) / beta, -im / beta), factor }
    }
}
