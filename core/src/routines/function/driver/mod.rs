//! The drivers of the `function` family, compiled once for all precisions.

mod expm;
mod logm;
mod schur_form;
mod sqrtm;
mod sylvester;
mod tiling;
mod triangular_function;
mod trsyl;

pub(crate) use expm::*;
pub(crate) use logm::*;
pub(crate) use sqrtm::*;
pub(crate) use sylvester::*;
pub(crate) use tiling::TRSYL;
pub use trsyl::*;
