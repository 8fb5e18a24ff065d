//! The ops of the `indefinite` family, each with its reference.

mod symmetric;
mod sytrf;
mod sytrs;

pub use sytrf::*;
pub use sytrs::*;
