//! The norms of a [`Matrix`], and the reading of condition estimates.

use num_traits::Float;

use super::matrix::Matrix;
use crate::base::{Field, Real, Result, Scalar, max_or_nan};
use crate::lapack;
use crate::routines::condition::driver::{Norm, check_finite};
use crate::runtime::{MatMut, Queue, Structured};

impl<T: Field> Matrix<T> {
    /// Computes a norm of the matrix, or the largest norm of a member of a batch. It waits for the
    /// queue.
    pub fn norm(&self, norm: Norm) -> Result<T::Real> {
        let values = norms(self.queue(), norm, self.view().into())?.to_column_major()?;
        Ok(values.into_iter().fold(T::Real::ZERO, max_or_nan))
    }
}

/// A norm of each member, as a batch of 1 × 1 matrices on the device.
pub(super) fn norms<T: Field>(
    queue: &Queue,
    norm: Norm,
    a: Structured<T>,
) -> Result<Matrix<T::Real>> {
    let mut norms = Matrix::unwritten(queue, 1, 1, a.view.count())?;
    lapack::norm(queue, norm, a, norms.view_mut())?;
    Ok(norms)
}

/// The 1-norm of each member, or [`Error::NotFinite`](crate::Error::NotFinite) for a member with an
/// element that is not finite. It waits for the queue.
pub(super) fn finite_norms<T: Field>(queue: &Queue, a: Structured<T>) -> Result<Matrix<T::Real>> {
    check_finite(queue, a.untyped()).map(|norms| Matrix::from_untyped(queue, norms))
}

/// Lets `estimate` write the reciprocal condition numbers of `count` members, and reads the
/// smallest. It waits for the queue.
pub(super) fn smallest_rcond<R: Real>(
    queue: &Queue,
    count: usize,
    estimate: impl FnOnce(MatMut<R>) -> Result<()>,
) -> Result<R> {
    let mut rcond = Matrix::scratch(queue, 1, 1, count)?;
    estimate(rcond.view_mut())?;
    Ok(rcond.to_column_major()?.into_iter().fold(R::ONE, Float::min))
}
