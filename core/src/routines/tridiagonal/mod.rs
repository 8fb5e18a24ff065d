//! What the eigensolver and the SVD share: the solvers for a tridiagonal or a bidiagonal matrix,
//! the scaling and sorting before a reduction, and the fused path for small matrices. The public
//! routines are in `eigen` and `svd`.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::families::Family;

pub(crate) const FAMILY: Family = Family {
    drivers: &[driver::STEDC.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("gpu.toml"), include_str!("default.toml")],
};
