//! The drivers of the `band` family, compiled once for all precisions.

mod cholesky;
mod lu;
mod partitioned;
mod storage;
mod tridiagonal;

pub(crate) use cholesky::*;
pub(crate) use lu::*;
pub(crate) use partitioned::*;
pub use storage::*;
pub(crate) use tridiagonal::*;
