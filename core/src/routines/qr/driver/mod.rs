//! The drivers of the `qr` family, compiled once for all precisions.

mod block_reflector;
mod geqp3;
mod geqrf;
mod orgqr;
mod ormqr;
mod panel;

pub(crate) use block_reflector::*;
pub use geqp3::*;
pub(crate) use geqrf::*;
pub(crate) use orgqr::*;
pub(crate) use ormqr::*;
pub(crate) use panel::*;
