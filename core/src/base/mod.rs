//! The vocabulary of every other layer: errors, scalars, layouts and structures. It imports nothing
//! else of Tessal.

#[macro_use]
mod error;

#[macro_use]
mod precision;

mod arithmetic;
mod divisor;
pub mod host;
mod layout;
mod lock;
mod scalar;
mod scalar_types;
mod structure;
mod sum;
mod warning;

pub use arithmetic::{add_exactly, largest_part, scaled};
pub(crate) use arithmetic::{first_largest, max_or_nan, power_of_two};
pub use divisor::Divisor;
pub use error::{Error, Result};
pub use layout::Layout;
pub(crate) use lock::lock;
pub use precision::Precision;
pub use scalar::{Field, Real, Scalar, c32, c64};
pub use scalar_types::{bf16, f16};
pub use structure::{Structure, Uplo};
pub use sum::carry;
pub(crate) use sum::sum;
pub(crate) use warning::warn_once;
