//! The scale at which a sparse matrix is factored, and the tolerance at that scale.

use num_traits::Float;

use super::{Options, SparseMatrix};
use crate::error::require;
use crate::op::Reflector;
use crate::{Error, Field, Result, Scalar};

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
