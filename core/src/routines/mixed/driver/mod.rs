//! The drivers of the `mixed` family, compiled once for all precisions.

mod blas3;
mod class;
mod factor;
mod pivots;
mod spectral;

pub(crate) use blas3::*;
pub(crate) use class::*;
pub(crate) use factor::*;
pub use pivots::*;
pub(crate) use spectral::*;
