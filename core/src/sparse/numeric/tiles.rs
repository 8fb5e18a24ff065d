//! The rounds in which the fronts of a wave are factored together, tile by tile.
//!
//! The schedule after a pivot depends on whether that is live. A careful run asks the device after each round. A bold one
//! enqueues all rounds as if no value made a column dead, and asks once at the end.

use std::ops::Range;

use super::assembly::Arrangement;
use super::buckets::{Buckets, Last};
use super::room::Kept;
use super::{Job, Settings};
use crate::op::{Bundles, Element, Fronts, Operand, Sides, Update};
use crate::sparse::block::Table;
use crate::sparse::reflectors::{Batch, Record};
use crate::sparse::store::Place;
use crate::{Field, Layout, Result};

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
        let (Arrangement { fronts, lefts, .. }, forest) = (all, self.forest);
        let mut busy =
            Vec::from_iter(fronts.iter_mut().filter(|front| !front.is_whole).map(|front| {
                let node = &forest.nodes[front.node];
                (
                    Buckets::new(
                        self.settings,
                        [node.cols(), node.pivots.len()],
                        front.rows.clone(),
                        lefts,
                    ),
                    front,
                )
            }));
        while !busy.is_empty() {
            // The last bundles that have pivots, each with its place among the busy fronts.
            let (mut batch, mut open) = (Batch::default(), Vec::<(usize, Last)>::new());
            while is_bold || open.is_empty() {
                busy.retain_mut(|(buckets, front)| {
                    buckets.is_busy(lefts) || {
                        front.finished = std::mem::take(&mut buckets.finished);
                        false
                    }
                });
                if busy.is_empty() {
                    break;
                }
                for (place, (buckets, front)) in busy.iter_mut().enumerate() {
                    front.rounds += 1;
                    let Some(last) = buckets.round(lefts, &mut batch) else { continue };
                    if is_bold || last.tested == 0 {
                        buckets.settle(&batch.bundles[last.index], last.expected, lefts);
                    }
                    open.extend((last.tested != 0).then_some((place, last)));
                }
                batch.end_round();
            }
            if batch.bundles.is_empty() {
                break;
            }
            let (live, place) = self.launch(&mut batch, site, !open.is_empty())?;
            if !is_bold {
                for &(own, Last { index, .. }) in &open {
                    busy[own].0.settle(&batch.bundles[index], live[index], lefts);
                }
            } else if open.iter().any(|(_, last)| live[last.index] & last.tested != last.expected) {
                place.inspect(|&place| self.room.stores[Kept::Q as usize].rewind(place));
                return Ok(false);
            }
            record.batches.extend(place.map(|place| (batch, place)));
        }
        Ok(true)
    }

    /// Runs a batch. It gives the live columns of each bundle if they are `wanted`, and the place of any kept reflectors.
    fn launch(
        &mut self,
        batch: &mut Batch,
        site: &Site,
        wanted: bool,
    ) -> Result<(Vec<u64>, Option<Place>)> {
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
        Ok((masks.storage.to_vec(self.queue, if wanted { count } else { 0 })?, place))
    }
}

/// The updates of a batch, and which are each round's near ones and far ones.
fn updates(
    batch: &Batch,
    Settings { width, look_ahead, spread, .. }: Settings,
) -> (Vec<Update>, Vec<[Range<usize>; 2]>) {
    let mut all = Vec::new();
    let of_round = |round: &Range<usize>| {
        [false, true].map(|is_far| {
            let columns = round.clone().map(|index| {
                let (bundle, end) = (batch.bundles[index], batch.ends[index] as usize);
                let first = (bundle.first + bundle.cols) as usize;
                let middle = if look_ahead { end.min(first + width) } else { end };
                (index as u32, if is_far { middle..end } else { first..middle })
            });
            let total: usize = columns.clone().map(|(_, own)| own.len()).sum();
            let (start, run) = (all.len(), total.div_ceil(spread).max(1).next_multiple_of(width));
            for (bundle, own) in columns {
                all.extend(own.clone().step_by(run).map(|first| Update {
                    bundle,
                    first: first as u32,
                    cols: run.min(own.end - first) as u32,
                }));
            }
            start..all.len()
        })
    };
    let of_rounds = batch.rounds.iter().map(of_round).collect();
    (all, of_rounds)
}

/// Lets each round's reflectors take the room of those two rounds before, and gives the elements that are then needed.
fn overlay(batch: &mut Batch) -> usize {
    let mut most = [0; 2];
    for (turn, round) in batch.rounds.iter().enumerate() {
        most[turn % 2] =
            most[turn % 2].max(batch.bundles[round.clone()].iter().map(|own| own.elements()).sum());
    }
    for (turn, round) in batch.rounds.iter().enumerate() {
        let first = batch.bundles[round.start].reflectors;
        for bundle in &mut batch.bundles[round.clone()] {
            bundle.reflectors = bundle.reflectors - first + (turn % 2 * most[0]) as u64;
        }
    }
    most[0] + most[1]
}
