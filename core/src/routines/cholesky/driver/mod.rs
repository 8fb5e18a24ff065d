//! The drivers of the `cholesky` family, compiled once for all precisions.

mod potrf;
mod potrs;
mod pstrf;
mod update;

pub(crate) use potrf::*;
pub(crate) use potrs::*;
pub(crate) use pstrf::*;
pub(crate) use update::*;
