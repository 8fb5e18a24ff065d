//! The launches that factor the fronts of a wave together, tile by tile.

use std::ops::Range;

use super::Job;
use super::assembly::Arrangement;
use super::room::Kept;
use super::schedule::{Open, Schedule, overlay, updates};
use crate::op::{Bundles, Element, Fronts, Operand, Sides, Update};
use crate::sparse::block::{Block, Table};
use crate::sparse::reflectors::{Batch, Record};
use crate::sparse::store::Place;
use crate::{Field, Layout, Result, host};

/// A wave's operands on the device.
pub struct Site {
    pub elements: Operand,
    pub origins: Operand,
    /// Its rows of any right-hand sides.
    pub sides: Option<Operand>,
}

impl<T: Field> Job<'_, T> {
    /// Factors the fronts that are not whole. It fails, and leaves them in any state, if it was bold and wrong.
    pub(super) fn factor_tiles(
        &mut self,
        all: &mut Arrangement,
        site: &Site,
        is_bold: bool,
        record: &mut Record,
    ) -> Result<bool> {
        let buckets = all
            .fronts
            .iter()
            .map(|front| self.forest.nodes[front.node].cols().div_ceil(self.settings.width))
            .sum();
        let tables = [(all.ids.len(), 64), (all.fronts.len(), 512), (buckets, 128)];
        host::check_available(&tables)?;
        let mut schedule = Schedule::new(self.forest, self.settings, all);
        let (mut guesses, mut first) = (Vec::new(), None);
        while let Some((mut batch, open)) = schedule.next_batch(is_bold) {
            let (masks, place) = self.launch(&mut batch, site)?;
            if is_bold {
                guesses.push((masks, open));
            } else {
                schedule.settle(&batch, &open, &self.read(&masks, &open)?);
            }
            first = first.or(place);
            record.batches.extend(place.map(|place| (batch, place)));
            // The next batch is planned in what the device and the last one have left.
            host::check_available(&tables)?;
        }
        for (masks, open) in &guesses {
            let live = self.read(masks, open)?;
            if open.iter().any(|(_, last)| live[last.index] & last.tested != last.expected) {
                first.inspect(|&place| self.room.stores[Kept::Q as usize].rewind(place));
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The live columns of each bundle, up to the last that is open.
    fn read(&self, masks: &Block, open: &[Open]) -> Result<Vec<u64>> {
        masks.storage.to_vec(self.queue, open.last().map_or(0, |(_, last)| last.index + 1))
    }

    /// Enqueues a batch. It gives the room for its bundles' masks, and the place of any kept reflectors.
    fn launch(&mut self, batch: &mut Batch, site: &Site) -> Result<(Block, Option<Place>)> {
        // Each bundle has a near update and a far one, and each round a few more of those.
        host::check_available(&[(
            2 * batch.bundles.len() + 2 * batch.rounds.len() * self.settings.spread,
            3 * size_of::<Update>(),
        )])?;
        let (updates, of_rounds) = updates(batch, self.settings);
        let (count, len) =
            (batch.bundles.len(), if self.keeps_q { batch.elements } else { overlay(batch) });
        let tables =
            [Table::of_u64(&batch.bundles), Table::of_u32(&batch.lists), Table::of_u32(&updates)];
        let (_tables, [bundles, lists, updates]) = self.room.upload(tables)?;
        let masks = self.room.block(count * size_of::<u64>())?;
        let (place, reflectors) = match self.keeps_q {
            true => self.room.push(Kept::Q, len).map(|(place, opened)| (Some(place), opened))?,
            false => (None, self.room.scratch(len)?),
        };
        let live = Operand::new(
            masks.storage.memory.clone(),
            Element::Position,
            Layout::column_major(count, 1),
        );
        let launch = |factored: Range<usize>, updated: Range<usize>, applied: Range<usize>| {
            let sides = site.sides.clone().filter(|_| !applied.is_empty()).map(|b| Sides {
                b,
                applied,
                adjoint: true,
            });
            if factored.is_empty() && updated.is_empty() && sides.is_none() {
                return Ok(());
            }
            let [elements, origins, live, updates] =
                [&site.elements, &site.origins, &live, &updates].map(Operand::clone);
            let fronts = Some(Fronts {
                elements,
                origins,
                factored,
                tolerance: self.scaling.tolerance,
                live,
                updates,
                updated,
            });
            let (tile, reflectors) = (self.settings.tile(), reflectors.column::<T>());
            self.queue.launch(Bundles {
                tile,
                bundles: bundles.clone(),
                lists: lists.clone(),
                reflectors,
                fronts,
                sides,
            })
        };
        // A round's panels need only the near updates of the one before, so they are factored during its far ones.
        let mut before = (0..0, 0..0);
        for (round, [near, far]) in batch.rounds.iter().zip(of_rounds) {
            launch(round.clone(), before.0, before.1)?;
            launch(0..0, near, 0..0)?;
            before = (far, round.clone());
        }
        launch(0..0, before.0, before.1)?;
        Ok((masks, place))
    }
}
