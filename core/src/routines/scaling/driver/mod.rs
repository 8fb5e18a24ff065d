//! The drivers of the `scaling` family, compiled once for all precisions.

mod equilibrate;
mod pointwise;
mod range;
mod two_norm;

pub(crate) use equilibrate::*;
pub(crate) use pointwise::*;
pub(crate) use range::*;
pub(crate) use two_norm::*;
