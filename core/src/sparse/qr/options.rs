//! The caller's choices for a sparse factorization.

use crate::base::{Field, Result};
use crate::sparse::matrix::SparseMatrix;

/// How to factor a sparse matrix.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub(in crate::sparse) tolerance: Option<f64>,
    pub(in crate::sparse) memory_limit: Option<usize>,
    pub(in crate::sparse) wants_error_bound: bool,
    /// Whether columns are scaled as by default, but only one that vanishes is dead.
    pub(in crate::sparse) keeps_every_column: bool,
}

impl Options {
    /// Whether [`lstsq`](crate::sparse::lstsq()) estimates the [error
    /// bound](crate::solver::Report::error_bound), which it does not by default. That takes ten
    /// solves with one column, and thirty for least squares.
    pub fn with_error_bound(self, wants_error_bound: bool) -> Self {
        Self { wants_error_bound, ..self }
    }

    /// A column is dead if what is left of it in its turn is no longer than `tolerance` times the
    /// longest column of `A`. With no tolerance, units play no part: each column is held against
    /// its own length, at the level of rounding.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The most bytes that the factorization may hold on the device. If it needs more it is made in
    /// stages, and what each has finished goes to the host. The default is three quarters of what
    /// the context has left.
    pub fn with_memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: Some(bytes), ..self }
    }

    /// The share of the longest column up to which another is dead at the first try. The default is
    /// generous, since rounding grows along an elimination that does not pivot, and what it drops
    /// is then checked.
    pub(super) fn first_share<T: Field>(&self, a: &SparseMatrix<T>) -> Result<f64> {
        let generous = (20.0 * (a.rows() + a.cols()) as f64 * T::PRECISION.epsilon())
            .min(T::PRECISION.epsilon().sqrt());
        let share = self.tolerance.unwrap_or(if self.keeps_every_column { 0.0 } else { generous });
        require!((0.0..).contains(&share), "tolerance", "it is {share}, not zero or more");
        Ok(share)
    }
}
