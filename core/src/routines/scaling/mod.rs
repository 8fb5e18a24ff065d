//! Scaling by powers of two, for the drivers of other families: equilibration, and the guards
//! against overflow and underflow. It has no public routine.

pub(crate) mod driver;
#[allow(unsafe_code)]
pub(crate) mod op;

use crate::families::Family;

pub(crate) const FAMILY: Family =
    Family { drivers: &[], variants: &[], tables: &[include_str!("default.toml")] };
