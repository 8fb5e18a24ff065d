//! Multifrontal sparse QR, with rank detection.
//!
//! A [`SparseMatrix`] and its [`Analysis`] live on the host. The factors, a [`SparseQr`], are made
//! and kept on a device. [`lstsq()`] takes all the steps for a system of any shape:
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Matrix, Queue, sparse::{self, Options, Ordering, SparseMatrix}};
//! # let queue = Queue::open("cpu")?;
//! let a = SparseMatrix::from_triplets(3, 2, [(0, 0, 2.0), (1, 1, 4.0)])?;
//! let b = Matrix::from_column_major(&queue, 3, 1, &[2.0, 8.0, 5.0])?;
//! let fit = sparse::lstsq(&queue, &a, b.view(), &Ordering::Auto, &Options::default())?;
//! assert_eq!((fit.report.rank, fit.x.to_column_major()?), (2, vec![1.0, 2.0]));
//! # Ok::<(), tessal_core::Error>(())
//! ```
//!
//! Unlike the dense routines, these take one matrix, and wait for the queue.

mod instances;
mod launch;
mod lstsq;
mod matrix;
mod multifrontal;
pub(crate) mod op;
mod ordering;
mod pattern;
mod qr;
pub(crate) mod square;
mod threads;

pub use lstsq::{Solution, lstsq};
pub use matrix::SparseMatrix;
pub use ordering::Ordering;
pub use qr::analysis::Analysis;
pub use qr::factors::{Condition, SparseQr};
pub use qr::numeric::Front;
pub use qr::options::Options;
pub use square::factors::SparseFactors;
pub use square::op::Factorization;
pub use square::options::SquareOptions;
pub use square::solver::{SolverOptions, SparseSolver, solve};
pub use square::symbolic::Symbolic;

use crate::families::Family;

pub(crate) const FAMILY: Family = Family {
    drivers: &[qr::numeric::SPARSE_QR.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("default.toml")],
};
