//! The QR algorithm on a small matrix in host memory. It serves the references of the ops, and the
//! windows that the drivers of large matrices bring to the host.
//!
//! Real and complex matrices take the same double shifts. They differ only in that a real 2 × 2
//! block with complex eigenvalues stays a block.

mod deflation;
mod eigenvalues;
mod exchange;
mod iteration;
mod similarity;

pub(crate) use eigenvalues::*;
pub(crate) use iteration::*;
pub(crate) use similarity::*;
