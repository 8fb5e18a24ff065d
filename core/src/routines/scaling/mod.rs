//! Scaling by powers of two, for the drivers of other families: equilibration, and the guards
//! against overflow and underflow. It has no public routine.

pub(crate) mod driver;
mod launch;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::families::Family;

pub(crate) const FAMILY: Family =
    Family { drivers: &[], variants: launch::VARIANTS, tables: &[include_str!("default.toml")] };
