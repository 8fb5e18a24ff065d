//! BLAS level 3: products of matrices, and triangular solves and inverses.

pub mod gemm;
pub mod herk;
pub mod low_precision;
pub mod semiring;
pub mod symm;
pub mod trsm;
pub mod trtri;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &gemm::GEMM,
    &symm::SYMM,
    &symm::HEMM,
    &herk::SYRK,
    &herk::HERK,
    &herk::SYR2K,
    &herk::HER2K,
    &herk::SYRKX,
    &herk::HERKX,
    &symm::TRMM,
    &trsm::TRSM,
    &trtri::TRTRI,
    &semiring::MIN_PLUS,
    &semiring::PLUS_MIN,
    &low_precision::GEMM_WIDE,
    &low_precision::GEMM_TF32,
];
