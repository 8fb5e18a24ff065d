//! The values and vectors of a real matrix of two diagonals: by bisection for values alone, and by
//! divide and conquer with vectors.

use super::divide_and_conquer::MergeTree;
use super::normalize::Normalization;
use crate::base::Result;
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::routines::tridiagonal::op::{Bisect, DivideAndConquer};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, Queue};

/// A symmetric tridiagonal or an upper bidiagonal matrix, at any scale.
pub(crate) struct TwoDiagonals {
    /// A real `n × 2` matrix: the main diagonal, and the one beside it with a last zero.
    pub columns: AnyMatrix,
    /// Whether the matrix is bidiagonal, so that its singular values are wanted.
    pub is_bidiagonal: bool,
}

/// Where the values and vectors of a decomposition go.
pub(crate) struct ValuesAndVectors<'a> {
    /// The position of the first value that is wanted. Eigenvalues ascend, and singular values
    /// descend.
    pub first: usize,
    pub values: AnyMut<'a>,
    /// The eigenvectors, or the right singular vectors.
    pub right: Option<AnyMut<'a>>,
    /// The left singular vectors.
    pub left: Option<AnyMut<'a>>,
}

impl TwoDiagonals {
    /// Finds values and vectors. A member that is not finite is recorded in `status`.
    pub fn solve(mut self, queue: &Queue, out: ValuesAndVectors, status: AnyMut) -> Result<()> {
        let ValuesAndVectors { first, mut values, right, left } = out;
        let has_vectors = right.is_some() || left.is_some();
        let size =
            if self.is_bidiagonal && has_vectors { DivideAndConquer::SINGULAR_SIZE } else { 1.0 };
        let normalization = Normalization::apply(queue, self.columns.view_mut(), size, status)?;
        let diagonals = self.columns.view();
        if has_vectors {
            let mut tree = MergeTree::new(queue, diagonals, self.is_bidiagonal)?;
            tree.find_vectors(queue, first, right, left)?;
            copy(queue, tree.values().block(first..first + values.rows(), 0..1)?, values.rb_mut())?;
        } else {
            queue.launch(Bisect {
                diagonals: diagonals.operand(),
                is_bidiagonal: self.is_bidiagonal,
                first,
                values: values.output(),
            })?;
        }
        normalization.undo(queue, values)
    }
}

/// Checks the arguments `d` and `e` as inputs to a batch of `count`, and gives the order of their
/// matrix.
pub(crate) fn check_diagonals(queue: &Queue, d: AnyRef, e: AnyRef, count: usize) -> Result<usize> {
    d.check_input("d", queue, d.rows(), 1, count)?;
    e.check_input("e", queue, d.rows().saturating_sub(1), 1, count).map(|_| d.rows())
}

/// Copies `d` and `e` side by side, as [`TwoDiagonals`] has them.
pub(crate) fn join_diagonals(
    queue: &Queue,
    d: AnyRef,
    e: AnyRef,
    count: usize,
) -> Result<AnyMatrix> {
    let mut both = queue.scratch(d.precision(), d.rows(), 2, count)?;
    set_to_zero(queue, both.view_mut())?;
    copy(queue, d, both.view_mut().left(1)?)?;
    copy(queue, e, both.view_mut().block(0..e.rows(), 1..2)?).map(|()| both)
}
