//! The drivers of the `blas2` family, compiled once for all precisions.

mod gemv;
mod ger;
mod trsv;

pub(crate) use gemv::*;
pub(crate) use ger::*;
pub(crate) use trsv::*;
