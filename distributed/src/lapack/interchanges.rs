//! The row interchanges of one panel among the ranks of a column of the grid, as in ScaLAPACK's
//! `pdlaswp`.
//!
//! Each interchange pairs a row of the diagonal block with a row at or below it. A row that lies on
//! another rank is given a stand-in: the row of the block that is first exchanged with it. The
//! block's rank makes all interchanges locally, and then swaps each stand-in with the row that it
//! stood for, in one message for each other rank.

use std::collections::BTreeMap;
use std::ops::Range;

use tessal_core::blas::{Selection, gather_rows, scatter_rows};
use tessal_core::lapack::Pivots;
use tessal_core::{Field, MatMut, Result};

use crate::axis::Axis;
use crate::endpoint::Endpoint;
use crate::look_ahead::BlockRow;

/// This rank's share of the permutation `P` of one panel.
#[derive(Default)]
pub struct Interchanges {
    /// The local row from which `local` and `crossing` count.
    first: usize,
    /// The interchanges within this rank, if it holds the diagonal block.
    local: Option<Pivots>,
    /// The local rows that are swapped with rows of other ranks.
    crossing: Option<Selection>,
    /// Each rank with which rows are swapped, and its range of `crossing`.
    partners: Vec<(usize, Range<usize>)>,
}

impl Interchanges {
    /// Plans the interchanges of the steps from `first` on, which lie in one block. No pivot may be
    /// above its step.
    pub fn new(endpoint: Endpoint, rows: Axis, first: usize, pivots: &[usize]) -> Self {
        let (root, this_place, top) =
            (rows.owner(first), rows.group.place(), rows.count_before(first));
        let mut stand_ins = BTreeMap::new();
        let local = |(step, &pivot): (usize, &usize)| match rows.owner(pivot) {
            place if place == root => rows.at(root).local(first..pivot).len(),
            place => *stand_ins.entry((place, pivot)).or_insert(step),
        };
        let local = Vec::from_iter(pivots.iter().enumerate().map(local));
        let (mut crossing, mut partners) = (Vec::new(), Vec::<(usize, Range<usize>)>::new());
        for ((place, row), stand_in) in stand_ins
            .into_iter()
            .filter(|((place, _), _)| this_place == root || this_place == *place)
        {
            let (partner, row) = if this_place == root {
                (place, stand_in)
            } else {
                (root, rows.count_before(row) - top)
            };
            match partners.last_mut() {
                Some((last, share)) if *last == rows.group.rank_at(partner) => share.end += 1,
                _ => {
                    partners.push((rows.group.rank_at(partner), crossing.len()..crossing.len() + 1))
                }
            }
            crossing.push(row);
        }
        let local = (this_place == root).then(|| {
            endpoint.compute(|queue| {
                Pivots::from_steps(queue, rows.local_len() - top, local.len(), 1, &local)
            })
        });
        let crossing = (!crossing.is_empty())
            .then(|| endpoint.compute(|queue| Selection::new(queue, crossing.len(), 1, &crossing)));
        Self { first: top, local: local.flatten(), crossing: crossing.flatten(), partners }
    }

    /// `C = P C`, where `c` has all local rows.
    pub fn apply<T: Field>(
        &self,
        endpoint: Endpoint,
        c: MatMut<T>,
        scratch: &mut BlockRow<T>,
    ) -> Result<()> {
        let mut c = c.split_rows(self.first)?.1;
        endpoint.compute(|queue| {
            self.local.iter().try_for_each(|pivots| pivots.apply(queue, c.rb_mut()))
        });
        self.swap_with_partners(endpoint, c, scratch)
    }

    /// `C = Pᵀ C`, where `c` has all local rows.
    pub fn undo<T: Field>(
        &self,
        endpoint: Endpoint,
        c: MatMut<T>,
        scratch: &mut BlockRow<T>,
    ) -> Result<()> {
        let mut c = c.split_rows(self.first)?.1;
        self.swap_with_partners(endpoint, c.rb_mut(), scratch)?;
        endpoint.compute(|queue| {
            self.local.iter().try_for_each(|pivots| pivots.undo(queue, c.rb_mut()))
        });
        Ok(())
    }

    /// Swaps the `crossing` rows of `c` with those of the other ranks.
    fn swap_with_partners<T: Field>(
        &self,
        endpoint: Endpoint,
        mut c: MatMut<T>,
        BlockRow { ready: outgoing, spare: incoming }: &mut BlockRow<T>,
    ) -> Result<()> {
        let count = self.partners.last().map_or(0, |(_, share)| share.end);
        // Rows travel as columns, so that each partner's share is contiguous.
        outgoing.resize(c.cols(), count);
        incoming.resize(c.cols(), count);
        endpoint.compute(|queue| {
            self.crossing.iter().try_for_each(|rows| {
                gather_rows(queue, c.rb(), rows, outgoing.view_mut().transpose())
            })
        });
        self.partners.iter().try_for_each(|(partner, share)| {
            endpoint.exchange_columns(*partner, [outgoing, incoming], share.clone())
        })?;
        endpoint.compute(|queue| {
            self.crossing.iter().try_for_each(|rows| {
                scatter_rows(queue, incoming.view().transpose(), rows, c.rb_mut())
            })
        });
        Ok(())
    }
}
