//! The drivers of the `reduction` family, compiled once for all precisions.

mod back_transform;
mod band;
mod bidiagonal;
mod hessenberg;
mod parameters;
mod shared;
mod stages;
mod tridiagonal;

pub use bidiagonal::*;
pub(crate) use hessenberg::*;
pub use parameters::*;
pub(crate) use stages::*;
pub(crate) use tridiagonal::*;
