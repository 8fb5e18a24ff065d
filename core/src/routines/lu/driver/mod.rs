//! The drivers of the `lu` family, compiled once for all precisions.

mod getrf;
mod getri;
mod getrs;

pub(crate) use getrf::*;
pub(crate) use getri::*;
pub(crate) use getrs::*;
