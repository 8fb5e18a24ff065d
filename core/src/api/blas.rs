//! BLAS, in place and asynchronous, without the type letter.
//!
//! Every routine takes one matrix or a batch, only enqueues, and checks its arguments before it
//! writes: a wrong size, batch or device is an [`Error::InvalidArgument`](crate::Error). A vector
//! is a view of one column. Options for transposition, triangles, and band and packed storage are
//! in the [views](crate::view), so [`trsv`] is also tbsv and tpsv, and [`gemv`] also gbmv.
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

pub use crate::routines::options::Side;
pub use crate::routines::{blas1::*, blas2::*, blas3::*, elementwise::*};
