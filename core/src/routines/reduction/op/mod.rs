//! The ops of the `reduction` family, each with its reference.

mod bulge_back_transform;
mod bulge_chase;
mod grading;
mod lahr2;
mod small_reduction;
mod sytrd;

pub use bulge_back_transform::*;
pub use bulge_chase::*;
pub use grading::*;
pub use lahr2::*;
pub use small_reduction::*;
pub use sytrd::*;
