//! Level 3 of BLAS on distributed matrices, with the meaning that [`tessal_core::blas`] gives it.

mod copy;
mod gemm;
mod trsm;

pub use copy::copy;
pub(crate) use copy::hermitian;
pub(crate) use gemm::OuterProduct;
pub use gemm::{gemm, herk};
pub(crate) use trsm::{BlockColumn, TriangularOp, on_the_left};
pub use trsm::{trmm, trsm};
