//! The row interchanges of one panel, among the ranks of a column of the grid.
//!
//! Only the diagonal block's own rows ever move out of it. So a row that lies on another rank is given a stand-in: the row
//! of the block that first trades with it. The block's rank makes all interchanges locally, and then swaps each stand-in with
//! the row that it stood for, in one message for each other rank.

use std::collections::BTreeMap;
use std::ops::Range;

use tessal_core::blas::{Selection, gather_rows, scatter_rows};
use tessal_core::internal::interchanges;
use tessal_core::lapack::Pivots;
use tessal_core::{Field, MatMut, Result};

use crate::axis::Axis;
use crate::rank::Rank;
use crate::sweep::Row;

#[derive(Default)]
pub struct Interchanges {
    /// The local row from which the others count.
    first: usize,
    local: Option<Pivots>,
    crossing: Option<Selection>,
    /// The ranks with which those rows are swapped, each with its share of them.
    partners: Vec<(usize, Range<usize>)>,
}

impl Interchanges {
    /// Those of the steps from `first` on, which lie in one block. No pivot is above its step.
    pub fn new(rank: Rank, rows: Axis, first: usize, pivots: &[usize]) -> Self {
        let (root, own, top) = (rows.owner(first), rows.group.place(), rows.before(first));
        let mut stand_ins = BTreeMap::new();
        let local = |(step, &pivot): (usize, &usize)| match rows.owner(pivot) {
            place if place == root => rows.at(root).local(first..pivot).len(),
            place => *stand_ins.entry((place, pivot)).or_insert(step),
        };
        let local = Vec::from_iter(pivots.iter().enumerate().map(local));
        let (mut crossing, mut partners) = (Vec::new(), Vec::<(usize, Range<usize>)>::new());
        for ((place, row), stand_in) in
            stand_ins.into_iter().filter(|((place, _), _)| own == root || own == *place)
        {
            let (partner, row) =
                if own == root { (place, stand_in) } else { (root, rows.before(row) - top) };
            match partners.last_mut() {
                Some((last, share)) if *last == rows.group.rank_at(partner) => share.end += 1,
                _ => {
                    partners.push((rows.group.rank_at(partner), crossing.len()..crossing.len() + 1))
                }
            }
            crossing.push(row);
        }
        let local = (own == root)
            .then(|| rank.work(|queue| interchanges(queue, rows.held() - top, &local)));
        let crossing = (!crossing.is_empty())
            .then(|| rank.work(|queue| Selection::new(queue, crossing.len(), 1, &crossing)));
        Self { first: top, local: local.flatten(), crossing: crossing.flatten(), partners }
    }

    /// `C = P C`, where `c` has all local rows.
    pub fn apply<T: Field>(&self, rank: Rank, c: MatMut<T>, room: &mut Row<T>) -> Result<()> {
        let mut c = c.split_rows(self.first)?.1;
        rank.work(|queue| self.local.iter().try_for_each(|pivots| pivots.apply(queue, c.rb_mut())));
        self.cross(rank, c, room)
    }

    /// `C = Pᵀ C`.
    pub fn undo<T: Field>(&self, rank: Rank, c: MatMut<T>, room: &mut Row<T>) -> Result<()> {
        let mut c = c.split_rows(self.first)?.1;
        self.cross(rank, c.rb_mut(), room)?;
        rank.work(|queue| self.local.iter().try_for_each(|pivots| pivots.undo(queue, c.rb_mut())));
        Ok(())
    }

    fn cross<T: Field>(
        &self,
        rank: Rank,
        mut c: MatMut<T>,
        Row { ready: out, spare: into }: &mut Row<T>,
    ) -> Result<()> {
        let count = self.partners.last().map_or(0, |(_, share)| share.end);
        // Rows travel as columns, so that each partner's share is one stretch.
        out.resize(c.cols(), count);
        into.resize(c.cols(), count);
        rank.work(|queue| {
            self.crossing
                .iter()
                .try_for_each(|rows| gather_rows(queue, c.rb(), rows, out.view_mut().transpose()))
        });
        self.partners
            .iter()
            .try_for_each(|(partner, share)| rank.trade(*partner, [out, into], share.clone()))?;
        rank.work(|queue| {
            self.crossing
                .iter()
                .try_for_each(|rows| scatter_rows(queue, into.view().transpose(), rows, c.rb_mut()))
        });
        Ok(())
    }
}
