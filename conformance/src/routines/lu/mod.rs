//! LU factorization, and the solves, the inverse and the determinant from its factors.

pub mod det;
pub mod gesv;
pub mod getrf;
pub mod getri;
pub mod getrs;
pub mod laswp;
pub mod nopiv;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &getrf::GETRF,
    &getrs::GETRS,
    &gesv::GESV,
    &nopiv::GETRF_NOPIV,
    &nopiv::GETRS_NOPIV,
    &getri::GETRI,
    &det::DET,
    &laswp::LASWP,
];
