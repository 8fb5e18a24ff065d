//! Cholesky factorization, and the solves and the inverse from its factor.

pub mod posv;
pub mod potrf;
pub mod potri;
pub mod potrs;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[&potrf::POTRF, &potrs::POTRS, &posv::POSV, &potri::POTRI];
