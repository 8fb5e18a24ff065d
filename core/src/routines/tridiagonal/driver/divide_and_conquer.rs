//! Divide and conquer, as in LAPACK's `stedc` and `bdsdc`, level by level from the leaves.
//!
//! At each level the vectors of all nodes lie under each other, in a matrix with as many columns as
//! a node has rows.

use std::ops::Range;

use crate::backend::tuning::{Driver, driver_parameters};
use crate::base::Result;
use crate::routines::blas3::driver::gemm;
use crate::routines::elementwise::driver::convert;
use crate::routines::parts::RowBlocks;
use crate::routines::tridiagonal::op::{DivideAndConquer, DivideAndConquerStep};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, ONE, Queue, ZERO};

driver_parameters! {
    /// Where divide and conquer starts, for tridiagonal and bidiagonal matrices.
    pub(crate) struct StedcParameters {
        /// The largest order of a leaf.
        leaf: usize = usize::MAX, tuned &[4, 8, 16, 32, 64];
    }
}

pub(crate) const STEDC: Driver<StedcParameters> = Driver::new("stedc");

/// To save scratch, the factor of a merge is made in about this many strips of columns.
const STRIPS: usize = 8;

/// The width of a strip is a multiple of this.
const STRIP_UNIT: usize = 512;

/// Which vectors of a node are meant. A tridiagonal matrix has only right ones.
#[derive(Clone, Copy, PartialEq)]
enum VectorSide {
    Right,
    Left,
}

/// The state that the steps of [`DivideAndConquer`] keep between them.
pub(super) struct MergeTree<'a> {
    diagonals: AnyRef<'a>,
    state: AnyMatrix,
    links: AnyMatrix,
}

impl<'a> MergeTree<'a> {
    pub fn new(queue: &Queue, diagonals: AnyRef<'a>, is_bidiagonal: bool) -> Result<Self> {
        let (rows, count) = (diagonals.rows() + usize::from(is_bidiagonal), diagonals.count());
        let state = queue.scratch(diagonals.precision(), rows, DivideAndConquer::STATE, count)?;
        Ok(Self {
            diagonals,
            state,
            links: queue.index_scratch(rows, DivideAndConquer::LINKS, count)?,
        })
    }

    /// A matrix whose first column has all values, once [`find_vectors`](Self::find_vectors) has
    /// run.
    pub fn values(&self) -> AnyRef<'_> {
        self.state.view()
    }

    /// Solves the leaves and merges them up to the root. The vectors from position `first` on go to
    /// `right_out` and `left_out`.
    pub fn find_vectors(
        &mut self,
        queue: &Queue,
        first: usize,
        right_out: Option<AnyMut>,
        left_out: Option<AnyMut>,
    ) -> Result<()> {
        let (rows, count) = (self.state.rows(), self.state.count());
        let mut size = self.leaf_size(queue);
        let mut right = self.scratch_for_vectors(queue, size)?;
        let mut left =
            left_out.as_ref().map(|_| self.scratch_for_vectors(queue, size)).transpose()?;
        let mut scratch = queue.scratch(self.state.precision(), 2 * size, rows, count)?.transpose();
        let leaves = DivideAndConquerStep::Leaves {
            right: right.view_mut().output(),
            left: left.as_mut().map(|left| left.view_mut().output()),
            scratch: scratch.view_mut().output(),
        };
        self.launch(queue, size, leaves)?;
        drop(scratch);
        loop {
            self.launch(
                queue,
                size,
                DivideAndConquerStep::Merge { right: right.view().operand() },
            )?;
            if 2 * size >= rows {
                break;
            }
            right = self.merge_level(queue, VectorSide::Right, right.view())?;
            if let Some(left) = &mut left {
                *left = self.merge_level(queue, VectorSide::Left, left.view())?;
            }
            size *= 2;
        }
        self.merge_root(queue, VectorSide::Right, Some(right), first, right_out)?;
        self.merge_root(queue, VectorSide::Left, left, first, left_out)
    }

    /// The order of the leaves: about what halving would give, and even so that columns stay
    /// aligned.
    fn leaf_size(&self, queue: &Queue) -> usize {
        let shape = self.diagonals.leading(usize::MAX, 1).factor_shape();
        let largest = queue
            .parameters(&STEDC, self.diagonals.precision(), shape)
            .leaf
            .min(DivideAndConquer::LARGEST_LEAF);
        let mut size = self.state.rows().div_ceil(2);
        while size > largest {
            size = size.div_ceil(2);
        }
        size.next_multiple_of(size.min(2))
    }

    /// Makes the vectors of the next level from the `old` ones.
    fn merge_level(&mut self, queue: &Queue, side: VectorSide, old: AnyRef) -> Result<AnyMatrix> {
        let mut merged = self.scratch_for_vectors(queue, 2 * old.cols())?;
        for cols in strips(old.rows(), merged.cols()) {
            self.multiply(
                queue,
                side,
                old,
                cols.start,
                merged.view_mut().block(0..old.rows(), cols)?,
            )?;
        }
        Ok(merged)
    }

    /// Makes the wanted vectors of the last merge, from position `first` on, and converts them to
    /// the output's precision.
    fn merge_root(
        &mut self,
        queue: &Queue,
        side: VectorSide,
        old: Option<AnyMatrix>,
        first: usize,
        out: Option<AnyMut>,
    ) -> Result<()> {
        let (Some(old), Some(mut out)) = (old, out) else { return Ok(()) };
        let n = out.rows();
        for cols in strips(old.rows(), out.cols()) {
            let mut merged = self.scratch_for_vectors(queue, cols.len())?;
            self.multiply(queue, side, old.view(), first + cols.start, merged.view_mut())?;
            convert(queue, merged.view().top(n)?, out.rb_mut().block(0..n, cols)?)?;
        }
        Ok(())
    }

    /// Writes the merged vectors from column `first` on to `to`: each node's `old` vectors times
    /// its rows of the merge's factor.
    fn multiply(
        &mut self,
        queue: &Queue,
        side: VectorSide,
        old: AnyRef,
        first: usize,
        to: AnyMut,
    ) -> Result<()> {
        let (rows, size, count) = (old.rows(), old.cols(), old.count());
        // Stored by rows, so that threads side by side take columns side by side.
        let mut factor = queue.padded_scratch(old.precision(), to.cols(), rows, count)?.transpose();
        let is_left = side == VectorSide::Left;
        self.launch(
            queue,
            size,
            DivideAndConquerStep::Factor { is_left, first, to: factor.view_mut().output() },
        )?;
        // The nodes of full size are one batch. A smaller node may follow them.
        let nodes = RowBlocks { blocks: rows / size, members: count };
        let full = nodes.blocks * size;
        let (old, last_old) = old.split_rows(full)?;
        let (factor, last_factor) = factor.view().split_rows(full)?;
        let (mut to, last_to) = to.split_rows(full)?;
        for index in nodes.batches() {
            let (a, b) = (nodes.batch(old, index)?, nodes.batch(factor, index)?);
            gemm(queue, ONE, a, b, ZERO, nodes.batch(to.rb_mut(), index)?)?;
        }
        gemm(queue, ONE, last_old.left(rows - full)?, last_factor, ZERO, last_to)
    }

    /// Launches a step on all nodes of `size` rows.
    fn launch(&mut self, queue: &Queue, size: usize, step: DivideAndConquerStep) -> Result<()> {
        let (state, links) = (self.state.view_mut().output(), self.links.view_mut().output());
        queue.launch(DivideAndConquer {
            step,
            size,
            diagonals: self.diagonals.operand(),
            state,
            links,
        })
    }

    fn scratch_for_vectors(&self, queue: &Queue, cols: usize) -> Result<AnyMatrix> {
        queue.padded_scratch(self.state.precision(), self.state.rows(), cols, self.state.count())
    }
}

/// The strips in which `cols` columns of vectors with `rows` rows are merged.
fn strips(rows: usize, cols: usize) -> impl Iterator<Item = Range<usize>> {
    let width = (rows / STRIPS).next_multiple_of(STRIP_UNIT).max(STRIP_UNIT);
    (0..cols).step_by(width).map(move |first| first..cols.min(first + width))
}
