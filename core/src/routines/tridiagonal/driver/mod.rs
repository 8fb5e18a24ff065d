//! The drivers of the `tridiagonal` family, compiled once for all precisions.

mod diagonals;
mod divide_and_conquer;
mod fused;
mod graded;
mod normalize;

pub(crate) use diagonals::*;
pub(crate) use divide_and_conquer::*;
pub(crate) use fused::*;
pub(crate) use graded::*;
pub(crate) use normalize::*;
