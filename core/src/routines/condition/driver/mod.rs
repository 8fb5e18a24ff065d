//! The drivers of the `condition` family, compiled once for all precisions.

mod estimate;
mod norm;
mod on_host;

pub(crate) use estimate::*;
pub use norm::*;
pub(crate) use on_host::*;
