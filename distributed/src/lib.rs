//! Matrices that span several devices, in ScaLAPACK's block-cyclic layout.
//!
//! A [`Grid`] has ranks, each with a device: threads of one process, or MPI processes. All of them run the same code, and
//! make the same calls in the same order. Every call waits for its result, and either succeeds on all ranks or gives all
//! the same error.
//!
//! ```
//! # tessal_backend_cpu::link();
//! # use tessal_core::{Error, Queue};
//! # use tessal_distributed::{Grid, Matrix, lapack};
//! let queues = [Queue::open("cpu")?, Queue::open("cpu")?];
//! let solutions = Grid::on_devices(&queues, [1, 2], |grid| {
//!     let (n, block) = (100, 16);
//!     let mut a = Matrix::from_fn(grid, n, n, block, |i, j| 1.0 + i.min(j) as f64)?;
//!     let mut b = Matrix::from_fn(grid, n, 1, block, |_, _| 1.0)?;
//!     lapack::posv(a.view_mut().lower(), b.view_mut())?;
//!     b.view().to_column_major()
//! })?;
//! assert_eq!(solutions[0].as_ref().unwrap()[..3], [1.0, 0.0, 0.0]);
//! # Ok::<(), Error>(())
//! ```

pub mod blas;
pub mod lapack;

mod axis;
mod batch;
mod distribution;
mod endpoint;
mod error_consensus;
mod grid;
mod look_ahead;
mod matrix;
mod message_buffer;
mod panel_broadcast;
mod runs;
mod transport;
mod triangle_blocks;
mod view;

pub use batch::Split;
pub use grid::Grid;
pub use matrix::Matrix;
#[cfg(feature = "mpi")]
pub use mpi;
pub use view::{MatMut, MatRef, TriMut, TriRef, Triangle, View};
