//! The drivers of the `blas1` family, compiled once for all precisions.

mod axpy;
mod reduce;
mod rotate;

pub(crate) use axpy::*;
pub use reduce::*;
pub use rotate::*;
