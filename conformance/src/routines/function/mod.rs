//! Functions of matrices, and Sylvester's equation.

pub mod expm;
pub mod principal;
pub mod sylvester;
pub mod trsyl;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &expm::EXPM,
    &principal::SQRTM,
    &principal::LOGM,
    &trsyl::TRSYL,
    &sylvester::SYLVESTER,
    &sylvester::LYAPUNOV,
];
