//! The launches that factor the tiled fronts of a wave together.

use std::ops::Range;

use super::assembly::Arrangement;
use super::job::Job;
use super::plan::{TestedBatch, Tiles, copy_of};
use super::schedule::{PendingTest, RoundUpdates, Schedule, overlay_reflectors, updates};
use crate::backend::{Element, Operand, Output};
use crate::base::{Result, host};
use crate::sparse::multifrontal::{Block, Kept, Place, Table};
use crate::sparse::op::{BundleUpdate, FrontTileQr, FrontWork, RightHandSideWork, TileWork};
use crate::sparse::qr::reflectors::{BundleBatch, WaveReflectors};

/// A wave's operands on the device.
pub(super) struct WaveOperands {
    /// The elements of all its fronts.
    pub elements: Output,
    /// Where each row's column 0 would be among those.
    pub origins: Operand,
    /// The wave's rows of any right-hand sides.
    pub sides: Option<Output>,
}

impl Job<'_> {
    /// Factors the tiled fronts, and adds any reflectors that are kept to `made`. Returns false,
    /// with the fronts in any state, if other columns were dead than the tables had assumed.
    pub(super) fn factor_tiles(
        &mut self,
        arrangement: &mut Arrangement,
        operands: &WaveOperands,
        tiles: Tiles,
        made: &mut WaveReflectors,
    ) -> Result<bool> {
        let guesses = match tiles {
            Tiles::Planned { speculate, kept } => {
                self.plan_tiles(arrangement, operands, speculate, kept, made)?
            }
            Tiles::Replayed(batches) => {
                let launch = |(batch, pending): &TestedBatch| {
                    let mut batch = copy_of(batch)?;
                    let (masks, place) = self.launch_batch(&mut batch, operands)?;
                    made.batches.extend(place.map(|place| (batch, place)));
                    Ok((masks, pending.clone()))
                };
                batches.iter().map(launch).collect::<Result<_>>()?
            }
        };
        for (masks, pending) in &guesses {
            let live = self.read_masks(masks, pending)?;
            let is_wrong = |PendingTest { bundle, .. }: &PendingTest| {
                live[bundle.index] & bundle.pivot_mask != bundle.expected
            };
            if pending.iter().any(is_wrong) {
                made.batches
                    .first()
                    .inspect(|first| self.budget.stores[Kept::Q as usize].rewind(first.1));
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Plans and enqueues the tiles. Returns the masks and the tests of the batches that it has not
    /// waited for.
    fn plan_tiles(
        &mut self,
        arrangement: &mut Arrangement,
        operands: &WaveOperands,
        speculate: bool,
        mut kept: Option<&mut Vec<TestedBatch>>,
        made: &mut WaveReflectors,
    ) -> Result<Vec<(Block, Vec<PendingTest>)>> {
        let buckets = arrangement
            .fronts
            .iter()
            .map(|front| self.forest.nodes[front.node].cols().div_ceil(self.settings.width))
            .sum();
        let host_tables =
            [(arrangement.ids.len(), 64), (arrangement.fronts.len(), 512), (buckets, 128)];
        host::check_available(&host_tables)?;
        let (mut schedule, mut guesses) =
            (Schedule::new(self.forest, self.settings, arrangement), Vec::new());
        while let Some((mut batch, mut pending)) = schedule.next_batch(speculate) {
            let as_planned = kept.is_some().then(|| copy_of(&batch)).transpose()?;
            let (masks, place) = self.launch_batch(&mut batch, operands)?;
            if !speculate {
                let live = self.read_masks(&masks, &pending)?;
                schedule.settle(&batch, &pending, &live);
                for PendingTest { bundle, .. } in &mut pending {
                    bundle.expected = live[bundle.index] & bundle.pivot_mask;
                }
            }
            if let Some((kept, batch)) = kept.as_mut().zip(as_planned) {
                kept.push((batch, pending.clone()));
            }
            guesses.extend(speculate.then_some((masks, pending)));
            made.batches.extend(place.map(|place| (batch, place)));
            // The next batch is planned in what the device and the last one have left.
            host::check_available(&host_tables)?;
        }
        Ok(guesses)
    }

    /// Reads the mask of live columns for each bundle, up to the last that is pending.
    fn read_masks(&self, masks: &Block, pending: &[PendingTest]) -> Result<Vec<u64>> {
        masks.column.read_first(self.queue, pending.last().map_or(0, |test| test.bundle.index + 1))
    }

    /// Enqueues a batch. Returns the block for its bundles' masks, and the place of its reflectors
    /// if they are kept.
    fn launch_batch(
        &mut self,
        batch: &mut BundleBatch,
        operands: &WaveOperands,
    ) -> Result<(Block, Option<Place>)> {
        // Each bundle has a near update and a far one, and each round a few more of those.
        let most_updates =
            2 * batch.bundles.len() + 2 * batch.rounds.len() * self.settings.update_tasks;
        host::check_available(&[(most_updates, 3 * size_of::<BundleUpdate>())])?;
        let (updates, round_updates) = updates(batch, self.settings);
        let len = if self.keeps_q { batch.elements } else { overlay_reflectors(batch) };
        let tables =
            [Table::of_u64(&batch.bundles), Table::of_u32(&batch.lists), Table::of_u32(&updates)];
        let (_tables, [bundles, lists, updates]) = self.budget.upload(tables)?;
        let mut masks = self.budget.block(Element::Position, batch.bundles.len())?;
        let mut scratch;
        let (place, reflectors) = if self.keeps_q {
            let (place, mut kept) = self.budget.push(Kept::Q, len)?;
            (Some(place), kept.output())
        } else {
            scratch = self.budget.scratch(len)?;
            (None, scratch.column.view_mut().output())
        };
        let live = masks.column.view_mut().output();
        let launch = |factored: Range<usize>, updated: Range<usize>, applied: Range<usize>| {
            let sides = operands.sides.clone().filter(|_| !applied.is_empty());
            if factored.is_empty() && updated.is_empty() && sides.is_none() {
                return Ok(());
            }
            let work = TileWork::Factor(FrontWork {
                elements: operands.elements.clone(),
                origins: operands.origins.clone(),
                reflectors: reflectors.clone(),
                factored,
                tolerance: self.scaling.tolerance,
                live: live.clone(),
                updates: updates.clone(),
                updated,
            });
            let sides = sides.map(|b| RightHandSideWork { b, applied, adjoint: true });
            let tile = self.settings.tile();
            self.queue.launch(FrontTileQr {
                tile,
                bundles: bundles.clone(),
                lists: lists.clone(),
                work,
                sides,
            })
        };
        // A round's panels need only the near updates of the round before, so they are factored
        // during its far ones.
        let (mut far_before, mut round_before) = (0..0, 0..0);
        for (round, RoundUpdates { near, far }) in batch.rounds.iter().zip(round_updates) {
            launch(round.clone(), far_before, round_before)?;
            launch(0..0, near, 0..0)?;
            (far_before, round_before) = (far, round.clone());
        }
        launch(0..0, far_before, round_before)?;
        Ok((masks, place))
    }
}
