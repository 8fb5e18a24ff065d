//! The drivers of the `eigen` family, compiled once for all precisions.

mod eigenpairs;
mod hbevd;
mod heevd;
mod hegst;
mod hegvd;

pub use eigenpairs::*;
pub(crate) use hbevd::*;
pub(crate) use heevd::*;
pub use hegst::*;
pub(crate) use hegvd::*;
