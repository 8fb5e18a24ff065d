//! The drivers of the `refine` family, compiled once for all precisions.

mod gmres;
mod iterate;
mod method;
mod options;
mod scaled_lu;
mod solve;
mod system;

pub use options::*;
pub(crate) use scaled_lu::*;
pub(crate) use solve::*;
