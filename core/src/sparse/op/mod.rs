//! The ops of the multifrontal method, each with its reference.

mod front_assembly;
mod front_solve;
mod front_tile_qr;
mod segmented_sum;

pub use front_assembly::*;
pub use front_solve::*;
pub use front_tile_qr::*;
pub use segmented_sum::*;
