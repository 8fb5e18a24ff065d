//! The ops of the `blas3` family, each with its reference.

mod gemm;
mod semiring;
mod trmm_repair;
mod trsm;

pub use gemm::*;
pub use semiring::*;
pub use trmm_repair::*;
pub use trsm::*;
