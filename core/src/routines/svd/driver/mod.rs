//! The drivers of the `svd` family, compiled once for all precisions.

mod gesdd;
mod triplets;

pub(crate) use gesdd::*;
pub use triplets::*;
