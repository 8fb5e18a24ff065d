//! The singular value decomposition, the reduction to bidiagonal form, and the pseudo-inverse.

pub mod gebrd;
pub mod gesdd;
pub mod pinv;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &gebrd::GEBRD,
    &gebrd::ORGBR,
    &gebrd::ORMBR,
    &gesdd::BDSDC,
    &gesdd::GESDD,
    &gesdd::GESDD_VALUES,
    &gesdd::GESVD,
    &pinv::PINV,
];
