//! The ops of the `band` family, each with its reference.

mod band_factor;
mod band_substitute;
mod gtsv;
mod partition_expand;
mod partition_reduce;

pub use band_factor::*;
pub use band_substitute::*;
pub use gtsv::*;
pub use partition_expand::*;
pub use partition_reduce::*;
