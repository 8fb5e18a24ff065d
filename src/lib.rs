//! Dense and sparse linear algebra with its own kernels for CPU, CUDA, HIP and OpenCL.
//!
//! ```
//! use tessal::{Matrix, Queue};
//!
//! let queue = Queue::best()?;
//! let a = Matrix::from_row_major(&queue, 2, 2, &[2.0f32, 1.0, 4.0, 3.0])?;
//! let b = Matrix::from_column_major(&queue, 2, 1, &[4.0, 10.0])?;
//! let x = a.lu()?.solve(&b)?;
//! assert_eq!(x.to_column_major()?, [1.0, 2.0]);
//! # Ok::<(), tessal::Error>(())
//! ```
//!
//! There are four levels:
//!
//! - [`Matrix`] and its factors, such as [`Lu`] and [`Qr`], own their results and report failures
//!   as errors.
//! - [`linalg`] keeps its inputs, writes to the caller's views, and gives each member a status.
//! - [`blas`] and [`lapack`] work in place on views, for one matrix or a batch, and only enqueue.
//! - [`device`], [`op`] and [`gpu`] are for the authors of backends.
//!
//! [`mixed`] has batches whose members differ in size, [`sparse`] has sparse matrices and their QR
//! factorization, and [`distributed`] has matrices that span several devices. With the default
//! feature `io`, the module of that name reads and writes Matrix Market and `.npy` files.

pub use tessal_core::*;
pub use tessal_distributed as distributed;
#[cfg(feature = "io")]
pub use tessal_io as io;

#[cfg(any(feature = "faer", feature = "ndarray", feature = "nalgebra"))]
pub mod interop;
#[cfg(doctest)]
mod manual;

/// Refers to each backend, since the linker would drop one that nothing refers to, and its
/// registration with it.
#[used]
static BACKENDS: &[fn()] = &[
    #[cfg(feature = "cpu")]
    tessal_backend_cpu::link,
    #[cfg(feature = "cuda")]
    tessal_backend_cuda::link,
    #[cfg(feature = "hip")]
    tessal_backend_hip::link,
    #[cfg(feature = "opencl")]
    tessal_backend_opencl::link,
];

/// Keeps the backends in a program that links Tessal from a static library, and that calls this
/// function. A Rust program need not call it.
pub fn link() {
    BACKENDS.iter().for_each(|link| link());
}
