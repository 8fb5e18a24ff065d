//! The values and vectors of two diagonals, level by level from the leaves.

use super::scaling::Scaling;
use crate::blas::{convert, copy, gemm};
use crate::lapack::indices::Indices;
use crate::lapack::parts::Parts;
use crate::lapack::sizes::padded;
use crate::op::{Bisect, Conquer, ConquerStep, Operand};
use crate::tuning::Blocking;
use crate::{Field, MatMut, MatRef, Matrix, Queue, Real, Result};

/// A merge's factor is made in so many parts, to save scratch, but none of fewer columns than the second.
const PARTS: [usize; 2] = [8, 512];

/// Finds values from position `first` on, and any of their right and left vectors, of a tridiagonal matrix
/// or, if `singular`, of an upper bidiagonal one. `diagonals` has it as [`Bisect`] does, but at any scale.
pub(super) fn solve<T: Field>(
    queue: &Queue,
    (mut diagonals, singular): (Matrix<T::Real>, bool),
    first: usize,
    mut values: MatMut<T::Real>,
    vectors: [Option<MatMut<T>>; 2],
    status: &Operand,
) -> Result<()> {
    let has_vectors = vectors.iter().any(Option::is_some);
    let size = if singular && has_vectors { Conquer::SINGULAR_SIZE } else { 1.0 };
    let scaling = Scaling::apply(queue, diagonals.view_mut(), size, status)?;
    if !has_vectors {
        let diagonals = diagonals.view().operand();
        queue.launch(Bisect { diagonals, singular, first, values: values.operand() })?;
    } else {
        let tree = Tree::new(queue, diagonals.view(), singular)?;
        tree.grow(queue, first, vectors)?;
        copy(queue, tree.state.view().block(first..first + values.rows(), 0..1)?, values.rb_mut())?;
    }
    scaling.undo(queue, values)
}

struct Tree<'a, R: Real> {
    diagonals: MatRef<'a, R>,
    state: Matrix<R>,
    links: Indices,
}

impl<'a, R: Real> Tree<'a, R> {
    fn new(queue: &Queue, diagonals: MatRef<'a, R>, singular: bool) -> Result<Self> {
        let (rows, count) = (diagonals.rows() + usize::from(singular), diagonals.count());
        let state = Matrix::scratch(queue, rows, Conquer::STATE, count)?;
        Ok(Self { diagonals, state, links: Indices::scratch(queue, rows * Conquer::LINKS, count)? })
    }

    fn launch(&self, queue: &Queue, size: usize, step: ConquerStep) -> Result<()> {
        let (diagonals, state) = (self.diagonals.operand(), self.state.view().operand());
        queue.launch(Conquer {
            step,
            size,
            diagonals,
            state,
            links: self.links.columns(Conquer::LINKS),
        })
    }

    /// Room for so many columns of vectors.
    fn room(&self, queue: &Queue, cols: usize) -> Result<Matrix<R>> {
        Matrix::scratch(queue, padded(self.state.rows()), cols, self.state.count())
    }

    fn own<'b>(&self, room: &'b mut Matrix<R>) -> MatMut<'b, R> {
        room.view_mut().leading(self.state.rows(), usize::MAX)
    }

    fn grow<T: Field<Real = R>>(
        &self,
        queue: &Queue,
        first: usize,
        outputs: [Option<MatMut<T>>; 2],
    ) -> Result<()> {
        let (rows, count) = (self.state.rows(), self.state.count());
        let leaf =
            Blocking::of::<R>(queue, "stedc", self.diagonals.leading(rows, 1).factor_shape()).leaf;
        // Leaves of about the size that halving would give, and even so that columns stay aligned.
        let mut size = rows.div_ceil(2);
        while size > leaf.min(Conquer::LARGEST_LEAF) {
            size = size.div_ceil(2);
        }
        size = size.next_multiple_of(size.min(2));

        let mut right = self.room(queue, size)?;
        let mut left = outputs[1].as_ref().map(|_| self.room(queue, size)).transpose()?;
        let room = Matrix::<R>::scratch(queue, 2 * size, rows, count)?;
        let step = ConquerStep::Leaves {
            right: self.own(&mut right).operand(),
            left: left.as_mut().map(|left| self.own(left).operand()),
            room: room.view().transpose().operand(),
        };
        self.launch(queue, size, step)?;
        drop(room);
        loop {
            self.launch(queue, size, ConquerStep::Merge { right: self.own(&mut right).operand() })?;
            if 2 * size >= rows {
                break;
            }
            for (side, vectors) in [&mut right].into_iter().chain(&mut left).enumerate() {
                let mut merged = self.room(queue, 2 * size)?;
                for cols in self.parts(2 * size) {
                    let to = self.own(&mut merged).block(0..rows, cols.clone())?;
                    self.multiply(queue, side, self.own(vectors).rb(), cols.start, to)?;
                }
                *vectors = merged;
            }
            size *= 2;
        }
        for (side, pair) in [Some(right), left].into_iter().zip(outputs).enumerate() {
            let (Some(mut vectors), Some(mut output)) = pair else { continue };
            for cols in self.parts(output.cols()) {
                let mut merged = self.room(queue, cols.len())?;
                let old = self.own(&mut vectors);
                self.multiply(queue, side, old.rb(), first + cols.start, self.own(&mut merged))?;
                let n = output.rows();
                convert(
                    queue,
                    merged.view().leading(n, cols.len()),
                    output.rb_mut().block(0..n, cols)?,
                )?;
            }
        }
        Ok(())
    }

    fn parts(&self, cols: usize) -> impl Iterator<Item = std::ops::Range<usize>> + use<R> {
        let width = (self.state.rows() / PARTS[0]).next_multiple_of(PARTS[1]).max(PARTS[1]);
        (0..cols).step_by(width).map(move |first| first..cols.min(first + width))
    }

    /// Makes the merged right or left vectors, from column `first` on.
    fn multiply(
        &self,
        queue: &Queue,
        side: usize,
        old: MatRef<R>,
        first: usize,
        to: MatMut<R>,
    ) -> Result<()> {
        let (rows, size, count) = (old.rows(), old.cols(), old.count());
        // Stored by rows, so that threads side by side take columns side by side.
        let mut room = Matrix::<R>::scratch(queue, padded(to.cols()), rows, count)?;
        let factor = room.view_mut().transpose().leading(rows, to.cols());
        self.launch(
            queue,
            size,
            ConquerStep::Factor { is_left: side == 1, first, to: factor.operand() },
        )?;

        let (parts, whole) = (Parts { parts: rows / size, members: count }, rows / size * size);
        let ((old, short), (factor, own)) =
            (old.split_rows(whole)?, factor.rb().split_rows(whole)?);
        let (mut to, last) = to.split_rows(whole)?;
        for index in parts.batches() {
            let (a, b) = (parts.cut(old, index)?, parts.cut(factor, index)?);
            gemm(queue, R::ONE, a, b, R::ZERO, parts.cut(to.rb_mut(), index)?)?;
        }
        gemm(queue, R::ONE, short.split_cols(rows - whole)?.0, own, R::ZERO, last)
    }
}
