//! What the drivers for symmetric and Hermitian indefinite matrices share.

use super::sizes::padded;
use crate::blas::{herkx, syrkx};
use crate::op::{Operand, Pivoting, Sytrf, Sytrs, SytrsStep};
use crate::view::{Structure, Triangle};
use crate::{Field, MatMut, MatRef, Matrix, Queue, Result, Scalar, TriRef, Uplo};

/// How a matrix mirrors its triangle. The drivers' formulas write `ᴴ` for either.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Symmetry {
    Symmetric,
    Hermitian,
}

impl Symmetry {
    /// `Aᵀ` or `Aᴴ`.
    pub fn mirror<T: Field>(self, a: MatRef<T>) -> MatRef<T> {
        if self == Self::Hermitian { a.adjoint() } else { a.transpose() }
    }

    /// The matrix that the lower triangle of `a` stands for.
    fn operand<T: Field>(self, a: MatRef<T>) -> Operand {
        let structure =
            if self == Self::Hermitian { Structure::Hermitian } else { Structure::Symmetric };
        Operand { structure: structure(Uplo::Lower), ..a.operand() }
    }

    /// `C -= A Bᴴ`, on the lower triangle.
    pub fn update<T: Field>(
        self,
        queue: &Queue,
        [a, b]: [MatRef<T>; 2],
        c: MatMut<T>,
    ) -> Result<()> {
        match self {
            Self::Symmetric => syrkx(queue, -T::ONE, a, b, T::ONE, c.lower()),
            Self::Hermitian => herkx(queue, -T::ONE, a, b, T::Real::ONE, c.lower()),
        }
    }

    /// A step on the factors in the lower triangle of `a`, with no pivots or status.
    pub fn step<T: Field>(self, step: SytrsStep, a: MatRef<T>, out: Operand) -> Sytrs {
        Sytrs { step, a: self.operand(a), pivots: None, out, status: None }
    }

    /// Checks the argument `factors` for a batch of `count`, and gives the view whose lower triangle
    /// holds `L`, where an upper one held `Lᴴ`.
    pub fn lower_factors<'a, T: Field>(
        self,
        queue: &Queue,
        factors: TriRef<'a, T>,
        count: usize,
    ) -> Result<MatRef<'a, T>> {
        check_triangle("factors", queue, &factors)?;
        let view = factors.view.broadcast("factors", count)?;
        Ok(if factors.uplo() == Uplo::Lower { view } else { self.mirror(view) })
    }
}

/// Checks a triangle of a symmetric matrix or of its factors, and returns its order.
pub(super) fn check_triangle<T: Field, A>(
    name: &'static str,
    queue: &Queue,
    a: &Triangle<T, A>,
) -> Result<usize> {
    a.rb().with_diagonal(name)?.view.check_square(name, queue)
}

/// The scratch of a factorization's panels.
pub(super) struct Panels<T: Field> {
    symmetry: Symmetry,
    block: usize,
    room: Matrix<T>,
}

impl<T: Field> Panels<T> {
    /// Room for panels of `block` columns in `count` matrices of an order.
    pub fn new(
        queue: &Queue,
        symmetry: Symmetry,
        [order, block, count]: [usize; 3],
    ) -> Result<Self> {
        let room = Matrix::scratch(queue, padded(order), 2 * (block + 1) + 2, count)?;
        Ok(Self { symmetry, block, room })
    }

    /// The op that factors the panel of `a` at column `first` with no pivots or status, and the `left` and
    /// `right` that it writes.
    pub fn op(&mut self, a: MatMut<T>, first: usize) -> Result<(Sytrf, [MatRef<'_, T>; 2])> {
        let width = self.block.min(a.cols() - first);
        let room = self.room.view_mut().block(0..a.rows(), 0..2 * (width + 1) + 2)?;
        let (candidates, rest) = room.split_cols(2)?;
        let (left, right) = rest.split_cols(width + 1)?;
        let op = Sytrf {
            a: self.symmetry.operand(a.rb()),
            first,
            width,
            pivoting: Pivoting::None,
            left: left.operand(),
            right: right.operand(),
            candidates: candidates.operand(),
            status: None,
            origin: 0,
            reversed: false,
        };
        Ok((op, [left.into_ref(), right.into_ref()]))
    }

    /// Factors the lower triangle of `a` with pivoting. A pivot may come from anywhere in the matrix
    /// that remains, so no panel can start before the whole update has ended.
    ///
    /// A status comes with the triangle in whose order it counts.
    pub fn factor(
        &mut self,
        queue: &Queue,
        mut a: MatMut<T>,
        pivoting: &Pivoting,
        status: Option<(&Operand, Uplo)>,
    ) -> Result<()> {
        let (n, symmetry) = (a.rows(), self.symmetry);
        let reversed = matches!(status, Some((_, Uplo::Upper)));
        for first in (0..n).step_by(self.block) {
            let (op, [left, right]) = self.op(a.rb_mut(), first)?;
            let end = first + op.width;
            let status = status.map(|(status, _)| status.clone());
            queue.launch(Sytrf { pivoting: pivoting.clone(), status, reversed, ..op })?;
            // A22 -= L2 (L2 D)ᴴ, or A22 -= (L2 T) L2ᴴ
            let below = [left.split_rows(end)?.1, right.split_rows(end)?.1];
            symmetry.update(queue, below, a.rb_mut().block(end..n, end..n)?)?;
        }
        Ok(())
    }
}
