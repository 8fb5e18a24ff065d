//! Multifrontal sparse QR, with rank detection.
//!
//! A [`SparseMatrix`] and its [`Analysis`] live on the host. The factors, a [`SparseQr`], are made and kept on
//! a device. [`lstsq`] takes all the steps for a system of any shape:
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

mod analysis;
mod attempt;
mod basic;
mod block;
mod equilibrated;
mod lstsq;
mod matrix;
mod null_space;
mod numeric;
mod options;
mod pattern;
mod qr;
mod rank;
mod reflectors;
mod scaling;
mod store;
mod substitution;
mod timer;
mod triangle;

pub use analysis::{Analysis, Ordering};
pub use lstsq::{Solution, lstsq};
pub use matrix::SparseMatrix;
pub use options::Options;
pub use qr::{Condition, Front, SparseQr};
