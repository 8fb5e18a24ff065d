//! The tables that one factorization has planned, kept for the next ones with other values.
//!
//! The tables depend on the values only through which columns are dead. So a later factorization
//! launches them as they are, and checks that it finds the same dead columns.

use std::sync::{Arc, Mutex};

use super::assembly::{Arrangement, Moves, Packing};
use super::schedule::PendingTest;
use super::settings::Settings;
use crate::base::{Result, host};
use crate::sparse::multifrontal::{Forest, WavePlan};
use crate::sparse::qr::reflectors::BundleBatch;

/// Where an analysis keeps the plan of its last factorization.
pub(in crate::sparse::qr) type KeptPlan = Mutex<Option<Arc<Plan>>>;

/// All that the host planned for one factorization.
pub(in crate::sparse::qr) struct Plan {
    /// What the plan was made for.
    pub(super) forest: Arc<Forest>,
    pub(super) settings: Settings,
    pub(super) waves: Arc<WavePlan>,
    pub(super) tables: Vec<WaveTables>,
    /// The `heads` and the `live` of the ledger at the end.
    pub(super) heads: Vec<u64>,
    pub(super) live: Vec<usize>,
}

/// Rounds of tiles, with the live pivots that each of their tests found as the expected ones.
pub(super) type TestedBatch = (BundleBatch, Vec<PendingTest>);

/// The tables of one wave.
#[derive(Default)]
pub(super) struct WaveTables {
    /// The fronts as they were assembled, but with the rounds that they then took.
    pub arrangement: Arrangement,
    pub filling: Moves,
    pub batches: Vec<TestedBatch>,
    pub emptying: Moves,
    pub packing: Packing,
}

/// Where the tables of a wave's tiles come from.
pub(super) enum Tiles<'a> {
    /// The tables are planned now, and added to any list that is `kept`. With `speculate`, the plan
    /// assumes that no value makes a column dead.
    Planned {
        speculate: bool,
        kept: Option<&'a mut Vec<TestedBatch>>,
    },
    Replayed(&'a [TestedBatch]),
}

/// A copy of a batch, unless the host has no memory for it.
pub(super) fn copy_of(batch: &BundleBatch) -> Result<BundleBatch> {
    host::check_available(&[(batch.bundles.len(), 128), (batch.lists.len(), size_of::<u32>())])
        .map(|()| batch.clone())
}
