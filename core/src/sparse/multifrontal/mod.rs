//! The parts of the multifrontal method that do not depend on how a front is factored.
//!
//! A *front* is a dense matrix that eliminates some columns and passes its remaining rows on to its
//! parent. The fronts form a [`Forest`], and are taken to the device in [waves](Wave) of fronts
//! that do not need each other. A [`Budget`] keeps the device memory under a limit by sending
//! finished parts to the host. The triangular factor is kept as one [trapezoid](Trapezoids) for
//! each front.

mod block;
mod budget;
mod forest;
mod store;
mod substitution;
mod trapezoids;
mod waves;

pub(super) use block::{Block, Meter, Table, gather, scatter};
pub(super) use budget::{Budget, Kept};
pub(super) use forest::{Forest, Node, Sizes};
pub(super) use store::{Place, Store};
pub(super) use substitution::{TriangularFactor, in_order};
pub(super) use trapezoids::{Layer, Trapezoid, Trapezoids};
pub(super) use waves::{Wave, WavePlan};
