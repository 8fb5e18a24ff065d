//! The ops of the `function` family.

mod blocks;
mod elementary;
mod expm;
mod schur_step;
mod taylor;
mod trsyl;

pub use expm::*;
pub use schur_step::*;
pub use trsyl::*;
