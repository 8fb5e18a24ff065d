//! What the factorizations share: status, pivots, trailing updates, hybrid panels, and the fused
//! solve with triangles.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

pub use driver::{Counts, Pivots, Ranks, Status, Updates};

use crate::families::Family;

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::SOLVE.space(), driver::INVERSE.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};
