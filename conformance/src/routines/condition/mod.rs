//! Norms, and estimates of condition numbers.

pub mod estimate;
pub mod norm;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] =
    &[&norm::NORM, &estimate::GECON, &estimate::POCON, &estimate::TRCON];
