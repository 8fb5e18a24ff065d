//! Routines that copy, convert, fill, select or combine matrices element by element.

pub mod convert;
pub mod copy;
pub mod dgmm;
pub mod fill;
pub mod gather;
pub mod geam;

use super::Routine;

/// The family's routines, in the order in which they are listed.
pub static ROUTINES: &[&Routine] = &[
    &copy::COPY,
    &geam::GEAM,
    &dgmm::DGMM,
    &convert::CONVERT,
    &fill::FILL,
    &fill::FILL_TRIANGLE,
    &copy::COPY_TRIANGLE,
    &gather::GATHER,
    &gather::SCATTER,
];
