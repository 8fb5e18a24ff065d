//! The drivers of the `indefinite` family, compiled once for all precisions.

mod aasen;
mod block_pivots;
mod inertia;
mod panels;
mod symmetry;
mod sytrf;
mod sytrs;
mod unpack;
mod unpivoted;

pub(crate) use aasen::*;
pub use block_pivots::*;
pub use inertia::*;
pub(crate) use panels::*;
pub(crate) use sytrf::*;
pub(crate) use sytrs::*;
pub(crate) use unpack::*;
pub(crate) use unpivoted::*;
