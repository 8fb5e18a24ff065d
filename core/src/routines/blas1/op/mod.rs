//! The ops of the `blas1` family, each with its reference.

mod dot;
mod reduce;
mod rotate;
mod rotg;
mod rotmg;

pub use dot::*;
pub use reduce::*;
pub use rotate::*;
pub use rotg::*;
pub use rotmg::*;
