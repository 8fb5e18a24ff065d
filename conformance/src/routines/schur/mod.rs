//! Eigenproblems of matrices that need not be symmetric.

pub mod gees;
pub mod geev;
pub mod shared;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] =
    &[&geev::GEBAL, &gees::HSEQR, &gees::GEES, &geev::TREVC, &geev::GEEV, &geev::GEEV_VALUES];
