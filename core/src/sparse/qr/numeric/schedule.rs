//! Plans, on the host, the order in which the tiled fronts of a wave are factored.
//!
//! A *bundle* is some rows of a front, which one small QR factors within one tile of columns. In a
//! *round*, the bundles of all fronts are factored side by side, and then update the columns to
//! their right. `buckets.rs` chooses the bundles of one front. A *batch* here is not a batch of
//! matrices, but consecutive rounds whose tables go to the device together.
//!
//! The device *tests* each pivot column, and finds it *dead* if it depends on earlier ones, or else
//! *live*. The rounds that follow depend on the answer. A careful run waits for it after each round
//! with a test. A speculative one goes on as if no value made a column dead, and asks once at the
//! end.

use std::ops::Range;

use super::assembly::{ActiveFront, Arrangement};
use super::buckets::{Buckets, LastBundle};
use super::settings::{BATCH_WORDS, Settings};
use crate::sparse::multifrontal::Forest;
use crate::sparse::op::{Bundle, BundleUpdate};
use crate::sparse::qr::reflectors::BundleBatch;

/// A bundle that tests pivots, whose outcome the device has yet to report.
#[derive(Clone)]
pub(super) struct PendingTest {
    /// The position of the bundle's front among the busy ones.
    front: usize,
    pub bundle: LastBundle,
}

/// The tiled fronts of a wave that still have work.
pub(super) struct Schedule<'a> {
    busy: Vec<(Buckets, &'a mut ActiveFront)>,
    /// For each of the wave's rows, the first column that may be nonzero.
    lefts: &'a mut [u32],
    /// About how many tasks a round's near updates are cut into, and likewise its far ones.
    update_tasks: usize,
}

impl<'a> Schedule<'a> {
    pub fn new(forest: &Forest, settings: Settings, arrangement: &'a mut Arrangement) -> Self {
        let Arrangement { fronts, lefts, .. } = arrangement;
        let tiled = fronts.iter_mut().filter(|front| !front.is_dense);
        let busy = tiled.map(|front| {
            (Buckets::new(settings, &forest.nodes[front.node], front.rows.clone(), lefts), front)
        });
        Self { busy: busy.collect(), lefts, update_tasks: settings.update_tasks }
    }

    /// Plans the next rounds. Unless it may `speculate`, the batch ends at the first round that
    /// tests a pivot, and must be [settled](Self::settle) before the next. Returns `None` once all
    /// fronts are finished.
    pub fn next_batch(&mut self, speculate: bool) -> Option<(BundleBatch, Vec<PendingTest>)> {
        let (mut batch, mut pending) = (BundleBatch::default(), Vec::new());
        // The size of the tables is estimated, since the updates are not listed until later.
        while (speculate || pending.is_empty())
            && batch.lists.len() + batch.rounds.len() * self.update_tasks * 4 < BATCH_WORDS
        {
            self.busy.retain_mut(|(buckets, front)| {
                let is_busy = buckets.is_busy(self.lefts);
                if !is_busy {
                    front.finished = std::mem::take(&mut buckets.finished);
                }
                is_busy
            });
            if self.busy.is_empty() {
                break;
            }
            for (position, (buckets, front)) in self.busy.iter_mut().enumerate() {
                front.rounds += 1;
                let Some(last) = buckets.round(self.lefts, &mut batch) else { continue };

                if speculate || last.pivot_mask == 0 {
                    buckets.settle(&batch.bundles[last.index], last.expected, self.lefts);
                }
                if last.pivot_mask != 0 {
                    pending.push(PendingTest { front: position, bundle: last });
                }
            }
            batch.end_round();
        }
        (!batch.bundles.is_empty()).then_some((batch, pending))
    }

    /// Takes in the outcome of a batch's tests. `live` has the mask of live columns for each
    /// bundle.
    pub fn settle(&mut self, batch: &BundleBatch, pending: &[PendingTest], live: &[u64]) {
        for &PendingTest { front, bundle: LastBundle { index, .. } } in pending {
            self.busy[front].0.settle(&batch.bundles[index], live[index], self.lefts);
        }
    }
}

/// Which of a batch's updates belong to one round.
pub(super) struct RoundUpdates {
    /// The updates of the next tile of columns, which the next round's bundles need. Without
    /// look-ahead, all updates are near.
    pub near: Range<usize>,
    /// The updates of all later columns.
    pub far: Range<usize>,
}

/// Lists the updates of a batch, round by round. Each is one task for the device: it applies a
/// bundle's reflectors to a whole number of tiles of columns, or to all that remain.
pub(super) fn updates(
    batch: &BundleBatch,
    settings: Settings,
) -> (Vec<BundleUpdate>, Vec<RoundUpdates>) {
    let Settings { width, look_ahead, update_tasks, .. } = settings;
    let mut all = Vec::new();
    let mut add = |round: &Range<usize>, is_far: bool| {
        let columns = round.clone().map(|index| {
            let (bundle, end) = (batch.bundles[index], batch.front_cols[index] as usize);
            let first = (bundle.first + bundle.cols) as usize;
            let middle = if look_ahead { end.min(first + width) } else { end };
            (index as u32, if is_far { middle..end } else { first..middle })
        });
        let total: usize = columns.clone().map(|(_, cols)| cols.len()).sum();
        let (start, task_cols) =
            (all.len(), total.div_ceil(update_tasks).max(1).next_multiple_of(width));
        for (bundle, cols) in columns {
            let task = |first: usize| BundleUpdate {
                bundle,
                first: first as u32,
                cols: task_cols.min(cols.end - first) as u32,
            };
            all.extend(cols.clone().step_by(task_cols).map(task));
        }
        start..all.len()
    };
    let rounds = batch
        .rounds
        .iter()
        .map(|round| RoundUpdates { near: add(round, false), far: add(round, true) })
        .collect();
    (all, rounds)
}

/// Lets each round's reflectors overwrite those of two rounds before, for a batch whose reflectors
/// are not kept. Those of the round before must stay, since its far updates run beside this round.
/// Returns the elements that are then needed.
pub(super) fn overlay_reflectors(batch: &mut BundleBatch) -> usize {
    // The most that an even round takes, and an odd one.
    let mut most = [0; 2];
    for (turn, round) in batch.rounds.iter().enumerate() {
        let elements = batch.bundles[round.clone()].iter().map(Bundle::elements).sum();
        most[turn % 2] = most[turn % 2].max(elements);
    }
    for (turn, round) in batch.rounds.iter().enumerate() {
        let first = batch.bundles[round.start].reflectors;
        for bundle in &mut batch.bundles[round.clone()] {
            bundle.reflectors = bundle.reflectors - first + (turn % 2 * most[0]) as u64;
        }
    }
    most[0] + most[1]
}
