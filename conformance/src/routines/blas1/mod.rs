//! BLAS level 1: operations on vectors.

pub mod axpy;
pub mod dot;
pub mod iamax;
pub mod rot;
pub mod rotg;
pub mod rotmg;
pub mod scal;
pub mod vectors;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &dot::ASUM,
    &axpy::AXPY,
    &axpy::AXPBY,
    &dot::DOT,
    &dot::DOTC,
    &iamax::IAMAX,
    &iamax::IAMIN,
    &dot::NRM2,
    &rot::ROT,
    &rotg::ROTG,
    &rot::ROTM,
    &rotmg::ROTMG,
    &scal::SCAL,
    &rot::SWAP,
];
