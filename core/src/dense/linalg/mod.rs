//! Factorizations and solvers that leave their inputs as they are, and write to the caller's views.
//!
//! These are the routines under `numpy.linalg` and `scipy.linalg`, for programs that own their
//! arrays, as the Python package's do. They lie between [`Matrix`](crate::Matrix), which allocates
//! its results and waits to report a failure, and [`lapack`](crate::lapack), which works in place.
//!
//! Every routine takes one matrix or a batch. The outputs give the number of members, and an input
//! with one member serves them all. Each output is overwritten whole. Numerical failures go to a
//! [`Status`](crate::lapack::Status), and only [`solve`], [`solve_factored`], [`lstsq`] and
//! [`pinv`] wait, and [`eig`] for a large matrix. Each function and equation says whether it does.
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Matrix, Queue, lapack::Status, linalg::{self, Solver}};
//! # let queue = Queue::open("cpu")?;
//! // The second member is singular, which does not keep the first from its solution.
//! let a = Matrix::batch_from_column_major(&queue, 2, 2, 2, &[2., 0., 0., 4., 1., 1., 1., 1.])?;
//! let b = Matrix::from_column_major(&queue, 2, 1, &[1.0, 2.0])?;
//! let (mut x, mut status) = (Matrix::batch_of_zeros(&queue, 2, 1, 2)?, Status::new(&queue, 2)?);
//! linalg::solve(&queue, Solver::Checked, a.view(), b.view(), x.view_mut(), &mut status)?;
//! assert_eq!(status.failures(&queue)?, [None, Some(1)]);
//! assert_eq!(x.to_column_major()?[..2], [0.5, 0.5]);
//! # Ok::<(), tessal_core::Error>(())
//! ```

mod eig;
mod factor;
mod full_rank;
mod function;
mod least_squares;
mod square;
mod unsettled;

pub use eig::eig;
pub use factor::{Determinant, cholesky, det, inverse, ldl, lu, qr};
pub use function::*;
pub use least_squares::{lstsq, pinv};
pub use square::{Factors, Solver, factor_for_solves, solve, solve_factored};
