//! The rounds of all fronts of a wave, in batches.
//!
//! The schedule after a pivot depends on whether that is live. A careful run asks the device after each round. A bold one
//! goes on as if no value made a column dead, and asks once at the end.

use std::ops::Range;

use super::Settings;
use super::assembly::{Active, Arrangement};
use super::buckets::{Buckets, Last};
use crate::op::Update;
use crate::sparse::analysis::Forest;
use crate::sparse::reflectors::Batch;

/// A batch ends when its tables have about so many words, so that the device works while the next is planned.
pub(super) const BATCH_WORDS: usize = 1 << 18;

/// A front's place among the busy ones, and a last bundle of it that has pivots.
pub type Open = (usize, Last);

pub struct Schedule<'a> {
    busy: Vec<(Buckets, &'a mut Active)>,
    lefts: &'a mut [u32],
    spread: usize,
}

impl<'a> Schedule<'a> {
    /// For the fronts that are not whole.
    pub fn new(forest: &Forest, settings: Settings, all: &'a mut Arrangement) -> Self {
        let Arrangement { fronts, lefts, .. } = all;
        let busy = fronts.iter_mut().filter(|front| !front.is_whole).map(|front| {
            let node = &forest.nodes[front.node];
            let size = [node.cols(), node.pivots.len()];
            (Buckets::new(settings, size, front.rows.clone(), lefts), front)
        });
        Self { busy: busy.collect(), lefts, spread: settings.spread }
    }

    /// One that is not bold must be [settled](Self::settle) before the next.
    pub fn next_batch(&mut self, is_bold: bool) -> Option<(Batch, Vec<Open>)> {
        let (mut batch, mut open) = (Batch::default(), Vec::new());
        while (is_bold || open.is_empty())
            && batch.lists.len() + batch.rounds.len() * self.spread * 4 < BATCH_WORDS
        {
            self.busy.retain_mut(|(buckets, front)| {
                buckets.is_busy(self.lefts) || {
                    front.finished = std::mem::take(&mut buckets.finished);
                    false
                }
            });
            if self.busy.is_empty() {
                break;
            }
            for (place, (buckets, front)) in self.busy.iter_mut().enumerate() {
                front.rounds += 1;
                let Some(last) = buckets.round(self.lefts, &mut batch) else { continue };
                if is_bold || last.tested == 0 {
                    buckets.settle(&batch.bundles[last.index], last.expected, self.lefts);
                }
                open.extend((last.tested != 0).then_some((place, last)));
            }
            batch.end_round();
        }
        (!batch.bundles.is_empty()).then_some((batch, open))
    }

    /// `live` has the mask of each bundle.
    pub fn settle(&mut self, batch: &Batch, open: &[Open], live: &[u64]) {
        for &(place, Last { index, .. }) in open {
            self.busy[place].0.settle(&batch.bundles[index], live[index], self.lefts);
        }
    }
}

/// The updates of a batch, and which are each round's near ones and far ones.
pub fn updates(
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
pub fn overlay(batch: &mut Batch) -> usize {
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
