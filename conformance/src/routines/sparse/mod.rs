//! Sparse factorizations.

pub mod qr;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[&qr::SPARSE_QR];
