//! Sparse Cholesky, LDL and LU by the multifrontal method, on a schedule that is fixed in advance.
//!
//! The [analysis](symbolic) turns a pattern into fronts. A [schedule] gives each front its memory and
//! its turn, and the [factors] replay that for any values. The [solver] refines and checks.

pub(super) mod factors;
mod launch;
pub(crate) mod op;
pub(super) mod options;
mod parameters;
mod pivots;
mod rows;
mod schedule;
mod solve_levels;
pub(super) mod solver;
mod supernodes;
pub(super) mod symbolic;
mod tree;
mod waves;

use crate::families::Family;

pub(crate) const FAMILY: Family = Family {
    drivers: &[parameters::SPARSE_SQUARE.space()],
    variants: launch::VARIANTS,
    tables: &[include_str!("default.toml")],
};
