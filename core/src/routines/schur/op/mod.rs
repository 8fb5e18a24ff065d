//! The ops of the `schur` family, each with its reference.

mod balance;
mod multishift;
mod normalize_vectors;
mod small_schur;
mod trevc;

pub use balance::*;
pub use multishift::*;
pub use normalize_vectors::*;
pub use small_schur::*;
pub use trevc::*;
