//! Sparse factorizations.

pub mod qr;
pub mod square;
pub mod square_matrix;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] =
    &[&square::SPARSE_CHOLESKY, &square::SPARSE_LDL, &square::SPARSE_LU, &qr::SPARSE_QR];
