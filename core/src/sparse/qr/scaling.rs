//! The scale at which a sparse matrix is factored, and the tolerance at that scale.

use num_traits::Float;

use crate::base::{Field, Scalar};
use crate::routines::qr::op::Reflector;
use crate::sparse::matrix::SparseMatrix;

/// The factor that takes a matrix to where the squares of its columns are just clear of overflow.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    /// A power of two.
    pub factor: f64,
    /// The length of a dead column, once it is scaled.
    pub tolerance: f64,
}

impl Scaling {
    /// The scaling of a finite matrix, whose dead columns are no longer than a `share` of the
    /// longest.
    pub fn of<T: Field>(a: &SparseMatrix<T>, share: f64) -> Self {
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
        Self { factor, tolerance: (factor * largest * longest * share).max(least) }
    }

    /// Whether a column with just this entry is surely live, however its square is rounded.
    pub fn is_clear<T: Field>(&self, entry: T) -> bool {
        (entry.to_c64() * self.factor).norm() > 2.0 * self.tolerance
    }
}
