//! The drivers of the `factorization` family, compiled once for all precisions.

mod counts;
mod determinant;
mod fused;
mod hybrid;
mod interchanges;
mod pivots;
mod status;
mod trailing;

pub use counts::*;
pub(crate) use determinant::*;
pub(crate) use fused::*;
pub(crate) use hybrid::*;
pub(crate) use interchanges::*;
pub use pivots::*;
pub use status::*;
pub use trailing::*;
