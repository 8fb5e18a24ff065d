//! The working copy of a small matrix, in the form that the kernels for small matrices take.

use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::Mat;
use crate::scratch::Scratch;

/// Scratch for a matrix whose rows are contiguous, and padded to whole vectors. It starts as zeros.
pub struct WorkingRows<T> {
    /// The matrix with its padding.
    pub padded: Mat<T>,
    _scratch: Scratch<T>,
}

impl<T: Field> WorkingRows<T> {
    pub fn new(rows: usize, cols: usize, kernels: &Kernels<T>) -> Result<Self> {
        let cols = kernels.whole_vectors(cols + kernels.lanes - 1);
        let scratch = Scratch::new(rows.saturating_mul(cols))?;
        let matrix = Self { padded: scratch.matrix(cols, rows).transpose(), _scratch: scratch };
        matrix.clear();
        Ok(matrix)
    }

    /// Sets all elements to zero, and the padding too.
    pub fn clear(&self) {
        // SAFETY: the scratch has these elements, and all bits zero are the number zero.
        unsafe { self.padded.at(0, 0).write_bytes(0, self.padded.rows * self.padded.cols) }
    }

    /// Copies `f` of each element of `from` into the corner. Row `i` comes from row `source(i)`.
    ///
    /// # Safety
    /// `from` is valid, and no larger than this matrix.
    #[inline(always)]
    pub unsafe fn load(&self, from: Mat<T>, source: impl Fn(usize) -> usize, f: impl Fn(T) -> T) {
        for i in 0..from.rows {
            let (row, to) = (source(i), self.padded.at(i, 0));
            // SAFETY: the caller vouches for the elements.
            (0..from.cols).for_each(|j| unsafe { *to.add(j) = f(from.get(row, j)) });
        }
    }

    /// Copies the corner to `to`. Row `i` goes to row `target(i)`.
    ///
    /// # Safety
    /// `to` is valid, and no larger than this matrix.
    #[inline(always)]
    pub unsafe fn store(&self, to: Mat<T>, target: impl Fn(usize) -> usize) {
        for i in 0..to.rows {
            let (row, from) = (target(i), self.padded.at(i, 0));
            // SAFETY: the caller vouches for the elements.
            (0..to.cols).for_each(|j| unsafe { to.set(row, j, *from.add(j)) });
        }
    }
}
