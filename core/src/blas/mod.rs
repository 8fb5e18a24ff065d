//! BLAS, in place and asynchronous, without the type letter.
//!
//! Every routine takes one matrix or a batch, only enqueues, and checks its arguments before it
//! writes: a wrong size, batch or device is an [`Error::InvalidArgument`](crate::Error). Options
//! for transposition and triangles are in the [views](crate::view).

mod copy;
mod gemm;
mod herk;
mod split_k;
mod trsm;

pub use copy::{copy, fill};
pub use gemm::gemm;
pub use herk::{herk, syrk};
pub use trsm::{Side, trsm};
