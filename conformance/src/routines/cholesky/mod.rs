//! Cholesky factorization, with and without pivoting, and what is done with its factor.

pub mod posv;
pub mod potrf;
pub mod potri;
pub mod potrs;
pub mod pstrf;
pub mod update;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &potrf::POTRF,
    &potrs::POTRS,
    &posv::POSV,
    &potri::POTRI,
    &pstrf::PSTRF,
    &update::UPDATE,
    &update::DOWNDATE,
];
