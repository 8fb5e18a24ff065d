//! The ops of the `scaling` family, each with its reference.

mod pointwise;
mod random_sketch;
mod rescale;

pub use pointwise::*;
pub use random_sketch::*;
pub use rescale::*;
