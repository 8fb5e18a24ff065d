//! The drivers of the `blas3` family, compiled once for all precisions.

mod gemm;
mod herk;
mod long_sum;
mod parameters;
mod realign;
mod semiring;
mod split_k;
mod symm;
mod trsm;
mod trtri;

pub(crate) use gemm::*;
pub(crate) use herk::*;
pub(crate) use parameters::*;
pub(crate) use semiring::*;
pub(crate) use symm::*;
pub(crate) use trsm::*;
pub(crate) use trtri::*;
