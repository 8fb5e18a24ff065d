//! The ops of the `factorization` family, each with its reference.

mod solve;
mod status;
mod swap_rows;
mod zero_pivot;

pub use solve::*;
pub use status::*;
pub use swap_rows::*;
pub use zero_pivot::*;
