//! The diagonal blocks of an upper quasi-triangular matrix, which are of order 1 or, if the matrix
//! is real, of order 2.

use std::ops::Range;

use crate::backend::{Host, Operand};
use crate::base::Field;

/// One member of an upper quasi-triangular operand. Nothing below its subdiagonal is read, and for
/// a complex matrix nothing below its diagonal.
pub(super) struct QuasiTriangle<'a, T> {
    pub elements: Host<'a, T>,
    pub order: usize,
}

impl<'a, T: Field> QuasiTriangle<'a, T> {
    /// # Safety
    /// As for [`Host::new`].
    pub unsafe fn new(operand: &'a Operand, member: usize) -> Self {
        // SAFETY: the conditions are passed on.
        Self { elements: unsafe { Host::new(operand, member) }, order: operand.rows() }
    }

    /// Whether rows `k − 1` and `k` form a block. Of several neighbours on the subdiagonal that are
    /// not zero, which no Schur form has, only the first counts.
    pub fn joins(&self, k: usize) -> bool {
        let is_coupled = |k: usize| k > 0 && self.elements.stored(k, k - 1) != T::ZERO;
        !T::PRECISION.is_complex() && k < self.order && is_coupled(k) && !is_coupled(k - 1)
    }

    /// The first row from `k` on at which a block starts, or else the order.
    pub fn boundary(&self, k: usize) -> usize {
        k.min(self.order) + usize::from(self.joins(k))
    }

    /// The rows of the block that has row `k`.
    pub fn block_of(&self, k: usize) -> Range<usize> {
        k - usize::from(self.joins(k))..self.boundary(k + 1)
    }

    /// The rows of each block.
    pub fn blocks(&self) -> Vec<Range<usize>> {
        (0..self.order).filter(|&k| !self.joins(k)).map(|k| self.block_of(k)).collect()
    }
}

/// Whether a solution has overflowed, from the largest parts of the coefficients, of the right-hand
/// side and of the solution.
pub(super) fn has_overflowed([coefficients, right_side, solution]: [f64; 3]) -> bool {
    coefficients.is_finite() && right_side.is_finite() && !solution.is_finite()
}

/// Reads one member of a column of three sizes.
///
/// # Safety
/// As for [`Host::new`].
pub(super) unsafe fn read_sizes<T: Field>(sizes: &Operand, member: usize) -> [f64; 3] {
    // SAFETY: the conditions are passed on.
    let sizes = unsafe { Host::<T::Real>::new(sizes, member) };
    std::array::from_fn(|row| sizes.stored(row, 0).into())
}
