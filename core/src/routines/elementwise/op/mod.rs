//! The ops of the `elementwise` family, each with its reference.

mod convert;
mod copy;
mod fill;
mod gather;
mod geam;
mod scale;

pub use convert::*;
pub use copy::*;
pub use fill::*;
pub use gather::*;
pub use geam::*;
pub use scale::*;
