//! Hermitian eigenproblems, and the reductions to tridiagonal and Hessenberg form.

pub mod pencil;
pub mod reductions;
pub mod shared;
pub mod syevd;
pub mod unitary;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &reductions::SYTRD,
    &unitary::ORGTR,
    &unitary::ORMTR,
    &reductions::GEHRD,
    &unitary::ORGHR,
    &unitary::ORMHR,
    &syevd::STEDC,
    &syevd::SYEVD,
    &syevd::SYEVD_VALUES,
    &syevd::SYEVX,
    &pencil::SYGST,
    &pencil::SYGVD,
    &pencil::HEGVD,
];
