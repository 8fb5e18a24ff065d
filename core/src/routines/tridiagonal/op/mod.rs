//! The ops of the `tridiagonal` family, each with its reference.

mod bisect;
mod divide_and_conquer;
mod scale_and_select;
mod steqr;

pub use bisect::*;
pub use divide_and_conquer::*;
pub use scale_and_select::*;
pub use steqr::*;
