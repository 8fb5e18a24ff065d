//! The caller's choices for a sparse factorization, and the limits that follow from them.

use num_traits::Float;

use super::SparseMatrix;
use crate::error::require;
use crate::op::Reflector;
use crate::{Error, Field, Result, Scalar};

/// How to factor a sparse matrix.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    tolerance: Option<f64>,
    pub(super) memory_limit: Option<usize>,
}

impl Options {
    /// A column is dead if what is left of it in its turn is no longer than `tolerance` times the longest
    /// column of `A`. The default is `20 (m + n) ε`, or `√ε` if that is less.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most bytes that the factorization may hold on the device. If it needs more it is made in stages, and
    /// what each has finished goes to the host. The default is three quarters of what the context has left.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }
}

/// What takes a matrix to where the squares of its columns are just clear of overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scaling {
    /// A power of two.
    pub factor: f64,
    /// The length of a dead column, once it is scaled.
    pub tolerance: f64,
}

impl Scaling {
    pub fn of<T: Field>(a: &SparseMatrix<T>, options: &Options) -> Result<Self> {
        let epsilon: f64 = T::Real::epsilon().into();
        let usual = (20.0 * (a.rows() + a.cols()) as f64 * epsilon).min(epsilon.sqrt());
        let share = options.tolerance.unwrap_or(usual);
        require!((0.0..).contains(&share), "tolerance", "it is {share}, not zero or more");
        if !a.values().iter().all(|x| x.to_c64().is_finite()) {
            return Err(Error::NotFinite { member: 0 });
        }
        let part = |x: &T| x.real().abs().max(x.imag().abs()).into();
        let largest = a.values().iter().map(part).fold(f64::MIN_POSITIVE, f64::max);
        let squares = |j| {
            a.values()[a.pattern.range(j)]
                .iter()
                .map(|x| x.to_c64().unscale(largest).norm_sqr())
                .sum()
        };
        let longest = (0..a.cols()).map(squares).fold(0.0, f64::max).sqrt();
        let size = T::Real::from_c64((largest * longest).into()).min(T::Real::max_value());
        let factor = Reflector::<T>::scale(size).into();
        // The kernels drop what is much smaller than this.
        let least: f64 = (T::Real::min_positive_value().sqrt() / T::Real::epsilon()).into();
        Ok(Self { factor, tolerance: (factor * largest * longest * share).max(least) })
    }

    /// Whether a column with just this entry is surely live, however its square is rounded.
    pub fn is_clear<T: Field>(&self, entry: T) -> bool {
        (entry.to_c64() * self.factor).norm() > 2.0 * self.tolerance
    }
}
