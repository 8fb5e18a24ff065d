//! The ops of the `blas2` family, each with its reference.

mod gemv;
mod ger;
mod trsv;

pub use gemv::*;
pub use ger::*;
pub use trsv::*;
