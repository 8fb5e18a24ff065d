//! The drivers of the `schur` family, compiled once for all precisions but for the steps on the host.

mod balance;
mod gees;
mod geev;
mod multishift;
mod reorder;
mod trevc;
mod window;

pub use balance::*;
pub(crate) use gees::*;
pub(crate) use geev::*;
pub(crate) use multishift::HSEQR;
pub(crate) use reorder::*;
pub(crate) use trevc::*;
