//! The options that routines of several families take.

use crate::base::Result;
use crate::runtime::{AnyView, Queue};

/// The side on which a matrix multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The matrix `A` is on the left, as in `A X`.
    Left,
    /// The matrix `A` is on the right, as in `X A`.
    Right,
}

impl Side {
    /// Checks that a square matrix of an order can multiply `x` from this side. It gives `x` as a
    /// matrix that is multiplied from the left: transposed if the side is the right, since `X A` is
    /// `(Aᵀ Xᵀ)ᵀ`.
    pub(crate) fn on_the_left<'a, A>(
        self,
        argument: &'static str,
        queue: &Queue,
        order: usize,
        x: AnyView<'a, A>,
    ) -> Result<AnyView<'a, A>> {
        match self {
            Self::Left => x.check_size(argument, queue, order, x.cols()).map(|()| x),
            Self::Right => x.check_size(argument, queue, x.rows(), order).map(|()| x.transpose()),
        }
    }
}

/// Whether a routine uses a factored matrix `A` as it is, transposed, or as its adjoint. This is
/// LAPACK's `trans`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transpose {
    /// `A` itself, as in `A X = B`.
    No,
    /// The transpose, as in `Aᵀ X = B`.
    Yes,
    /// The conjugate transpose, as in `Aᴴ X = B`.
    Adjoint,
}
