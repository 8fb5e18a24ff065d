//! The ops of the `factorization` family, each with its reference.

mod any_failure;
mod check_pivots;
mod determinant;
mod solve;
mod status;
mod swap_rows;
mod zero_pivot;

pub use any_failure::*;
pub use check_pivots::*;
pub use determinant::*;
pub use solve::*;
pub use status::*;
pub use swap_rows::*;
pub use zero_pivot::*;
