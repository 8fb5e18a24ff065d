//! The part of Tessal that every backend shares: scalars, views, queues, ops and drivers.
//!
//! Programs depend on the `tessal` crate, which re-exports this one and links the backends.
//!
//! The source is in layers, each of which imports only from those above it in this table. The one
//! exception is `families`, the list of all families of routines and their ops, which any layer may
//! name.
//!
//! | Folder | Contents |
//! |---|---|
//! | `base` | Errors, scalars, layouts and structures |
//! | `backend` | What a backend implements and is given: `Device`, `Stream`, `Memory`, `Operand` and `Tuning` |
//! | `gpu` | The layer that GPU backends share: plans, compilation and the kernel cache |
//! | `runtime` | `Context`, `Queue`, the memory pool, buffers and views |
//! | `routines` | One folder for each family of BLAS and LAPACK routines |
//! | `dense` | `Matrix` and its factors, `linalg`, and the solver that checks its answer |
//! | `sparse` | Sparse matrices and their QR factorization |
//! | `api` | The public modules, such as [`blas`] and [`lapack`], which only re-export |

#[macro_use]
mod base;

#[macro_use]
mod routines;

mod api;
mod backend;
mod dense;
mod families;
pub mod gpu;
mod runtime;
pub mod sparse;

pub use api::{blas, device, lapack, op, tuning, view};
pub use base::{
    Error, Field, Layout, Precision, Real, Result, Scalar, Uplo, bf16, c32, c64, f16, host,
};
pub use dense::{BandCholesky, BandLu, BandMatrix};
pub use dense::{
    Cholesky, Eig, Eigh, Ldl, LeastSquares, LogDet, Lu, Matrix, PivotedCholesky, Qr, Schur, Svd,
    linalg, solver,
};
pub use routines::mixed;
pub use runtime::{
    Allocator, BatchTable, Buffer, Coefficient, Context, MatMut, MatRef, MemoryUse, Queue,
    Structured, TriMut, TriRef, registry,
};
