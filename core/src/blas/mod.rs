//! BLAS, in place and asynchronous, without the type letter.
//!
//! Every routine takes one matrix or a batch, only enqueues, and checks its arguments before it
//! writes: a wrong size, batch or device is an [`Error::InvalidArgument`](crate::Error). A vector is
//! a view of one column. Options for transposition, triangles, and band and packed storage are in
//! the [views](crate::view), so [`trsv`] is also tbsv and tpsv, and [`gemv`] also gbmv.
//!
//! For `f16` and `bf16`, scalars, sums and the results of reductions are `f32`, and each element of
//! an output is rounded once.
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Matrix, Queue, Uplo, blas};
//! # let queue = Queue::open("cpu")?;
//! // The symmetric [2 -1 0; -1 2 -1; 0 -1 2], as a band of two diagonals.
//! let band = Matrix::from_row_major(&queue, 2, 3, &[2.0, 2.0, 2.0, -1.0, -1.0, f64::NAN])?;
//! let x = Matrix::from_column_major(&queue, 3, 1, &[1.0, 2.0, 3.0])?;
//! let (mut y, mut energy) = (Matrix::zeros(&queue, 3, 1)?, Matrix::zeros(&queue, 1, 1)?);
//! let a = band.view().triangular_band(Uplo::Lower)?;
//! blas::symv(&queue, 1.0, a, x.view(), 0.0, y.view_mut())?;
//! blas::dot(&queue, x.view(), y.view(), energy.view_mut())?;
//! // The scalar goes from one call to the next without leaving the device.
//! blas::scal(&queue, energy.view(), y.view_mut())?;
//! assert_eq!(y.to_column_major()?, [0.0, 0.0, 48.0]);
//! # Ok::<(), tessal_core::Error>(())
//! ```

mod add;
mod copy;
mod gather;
mod gemm;
mod gemv;
mod ger;
mod herk;
mod long_sum;
mod realign;
mod reduce;
mod rotate;
mod scale;
mod semiring;
mod split_k;
mod symm;
mod trsm;
mod trtri;

pub use add::{axpby, axpy, geam};
pub use copy::{convert, copy, copy_triangle, fill, fill_triangle};
pub use gather::{Selection, gather_cols, gather_rows, scatter_cols, scatter_rows};
pub(crate) use gemm::multiply;
pub use gemm::{gemm, gemm_tf32, gemm_wide};
pub use gemv::{gemv, hemv, symv, trmv};
pub use ger::{ger, gerc, her, her2, syr, syr2};
pub use herk::{her2k, herk, herkx, syr2k, syrk, syrkx};
pub use reduce::{Positions, asum, dot, dotc, iamax, iamin, nrm2};
pub use rotate::{ModifiedRotation, rot, rot_real, rotg, rotm, rotmg, swap};
pub use scale::{dgmm, dgmm_in_place, scal, scal_real};
pub use semiring::{min_plus, plus_min};
pub use symm::{hemm, symm, trmm};
pub use trsm::{trsm, trsv};
pub use trtri::trtri;

use crate::view::View;
use crate::{Queue, Result, Scalar};

/// The side on which a matrix multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `A X`.
    Left,
    /// `X A`.
    Right,
}

impl Side {
    /// Checks that a matrix of an order can multiply `x` from this side. It gives `x`, transposed if
    /// that is the right, since `X A` is `(Aᵀ Xᵀ)ᵀ`.
    pub(crate) fn on_the_left<'a, T: Scalar, A>(
        self,
        argument: &'static str,
        queue: &Queue,
        order: usize,
        x: View<'a, T, A>,
    ) -> Result<View<'a, T, A>> {
        match self {
            Self::Left => x.check_size(argument, queue, order, x.cols()).map(|()| x),
            Self::Right => x.check_size(argument, queue, x.rows(), order).map(|()| x.transpose()),
        }
    }
}
