//! The drivers of the `elementwise` family, compiled once for all precisions.

mod copy;
mod gather;
mod scale;

pub(crate) use copy::*;
pub use gather::*;
pub(crate) use scale::*;
