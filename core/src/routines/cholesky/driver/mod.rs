//! The drivers of the `cholesky` family, compiled once for all precisions.

mod potrf;
mod potrs;

pub(crate) use potrf::*;
pub(crate) use potrs::*;
