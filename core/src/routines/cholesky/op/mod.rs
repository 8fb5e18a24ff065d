//! The ops of the `cholesky` family.

mod potrf;
mod pstrf;
mod update;

pub use potrf::*;
pub use pstrf::*;
pub use update::*;
