//! Band and tridiagonal matrices.

pub mod cholesky;
pub mod hbevd;
pub mod lu;
pub mod matrices;
pub mod tridiagonal;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &lu::GBSV,
    &lu::GBTRF,
    &lu::GBTRS,
    &lu::GBSV_KEEP,
    &cholesky::PBSV,
    &cholesky::PBTRF,
    &cholesky::PBTRS,
    &tridiagonal::GTSV,
    &tridiagonal::GTTRF,
    &tridiagonal::GTTRS,
    &tridiagonal::PTSV,
    &tridiagonal::PTTRF,
    &tridiagonal::PTTRS,
    &hbevd::HBEVD,
];
