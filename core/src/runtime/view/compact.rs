//! Band and packed storage, as BLAS has them.
//!
//! Both are read from an ordinary view, so they take any strides and batches. Storage by rows is
//! the transpose of storage by columns.

use super::matrix::{MatRef, Shared, View};
use super::triangle::{Structured, Triangle};
use crate::base::{Result, Scalar, Uplo};

/// Marks a [`Triangle`] of which only the first diagonals are stored. The others are zero.
#[derive(Clone, Copy, Debug)]
pub enum Band {}

/// Marks a [`Triangle`] whose columns follow each other with no gaps.
#[derive(Clone, Copy, Debug)]
pub enum Packed {}

impl<'a, T: Scalar> MatRef<'a, T> {
    /// The matrix of `rows` rows with `below` and `above` diagonals beside the main one, whose
    /// element `(i, j)` is `(above + i − j, j)` of this view. The view's unused corners are not
    /// read.
    pub fn band(self, rows: usize, below: usize, above: usize) -> Result<Structured<'a, T>> {
        let (given, needed) = (self.rows(), below.saturating_add(above).saturating_add(1));
        require!(
            given == needed,
            "self",
            "it has {given} rows, but the band has {needed} diagonals"
        );
        require!(rows <= isize::MAX as usize, "rows", "{rows} is beyond any memory");
        Ok(self.with_layout::<T, Shared>(self.layout().as_band(rows, below, above)).into())
    }

    /// The square triangle whose diagonals are the rows of this view. The main one is the first row
    /// of a lower band, and the last row of an upper one.
    pub fn triangular_band(self, uplo: Uplo) -> Result<Triangle<'a, T, Shared, Band>> {
        require!(self.rows() > 0, "self", "it has no row for the main diagonal");
        let beside = self.rows() - 1;
        let (below, above) = if uplo == Uplo::Lower { (beside, 0) } else { (0, beside) };
        Ok(Triangle::new(self.band(self.cols(), below, above)?.view, uplo))
    }
}

impl<'a, T: Scalar, A> View<'a, T, A> {
    /// The triangle of order `n` that this column of `n (n + 1) / 2` elements lists, by columns.
    pub fn packed(self, uplo: Uplo) -> Result<Triangle<'a, T, A, Packed>> {
        let (len, cols) = (self.rows(), self.cols());
        let order = (2 * len).isqrt();
        let fits = cols == 1 && order * (order + 1) / 2 == len;
        require!(fits, "self", "it is {len} × {cols}, but must be n (n + 1) / 2 × 1");
        Ok(Triangle::new(self.with_layout(self.layout().as_packed(order, uplo)), uplo))
    }
}
