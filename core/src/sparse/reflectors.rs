//! `Q`, as the reflectors that each wave of fronts has made.

use std::ops::Range;

use super::block::{Meter, Table, gather, scatter};
use super::store::{Place, Store};
use crate::blas::Side;
use crate::lapack::{Transpose, ormqr};
use crate::op::{Bundle, Bundles, Sides};
use crate::{Field, Layout, MatMut, MatRef, Queue, Result};

/// Rounds of bundles, whose tables go to the device together.
#[derive(Default)]
pub(super) struct Batch {
    pub bundles: Vec<Bundle>,
    pub lists: Vec<u32>,
    /// The number of columns that each bundle's front has.
    pub ends: Vec<u32>,
    /// The bundles of each round.
    pub rounds: Vec<Range<usize>>,
    /// Those that all their reflectors take.
    pub elements: usize,
}

impl Batch {
    /// Adds a bundle, and gives its index.
    pub fn add(&mut self, rows: &[u32], panel: Range<usize>, tested: usize, end: usize) -> usize {
        let [list, len, first, cols, tested, reflectors] =
            [self.lists.len(), rows.len(), panel.start, panel.len(), tested, self.elements]
                .map(|x| x as u64);
        let bundle = Bundle { list, rows: len, first, cols, tested, reflectors };
        self.lists.extend(rows);
        self.bundles.push(bundle);
        self.ends.push(end as u32);
        self.elements += bundle.elements();
        self.bundles.len() - 1
    }

    /// Makes a round of the bundles since the last.
    pub fn end_round(&mut self) {
        self.rounds.push(self.rounds.last().map_or(0, |round| round.end)..self.bundles.len());
    }
}

/// Some columns of a front that was factored whole, in LAPACK's storage but by rows, and then their `τ`.
pub(super) struct Panel {
    pub rows: Range<usize>,
    pub cols: usize,
    pub place: Place,
}

/// What one wave did to its rows.
#[derive(Default)]
pub(super) struct Record {
    /// The row of `A` that each of them stands for.
    pub rows: Vec<u64>,
    pub batches: Vec<(Batch, Place)>,
    pub panels: Vec<Panel>,
}

pub(super) struct Reflectors<T> {
    pub tile: [usize; 2],
    pub records: Vec<Record>,
    pub store: Store<T>,
}

impl<T: Field> Reflectors<T> {
    /// Applies all of them to rows that are numbered like those of `A`: in their order if `adjoint`, and else
    /// their inverses backwards.
    pub fn apply(&self, queue: &Queue, adjoint: bool, mut b: MatMut<T>) -> Result<()> {
        let meter = Meter::default();
        for record in in_order(&self.records, adjoint) {
            let (_table, [rows]) = meter.upload(queue, [Table::of_u64(&record.rows)])?;
            let room = meter.block(queue, rows.rows() * b.cols() * size_of::<T>())?;
            let mut own = room.view::<T>(Layout::row_major(rows.rows(), b.cols()));
            gather(queue, b.rb(), &rows, own.rb_mut())?;
            for (batch, place) in in_order(&record.batches, adjoint) {
                let (_tables, [bundles, lists]) = meter
                    .upload(queue, [Table::of_u64(&batch.bundles), Table::of_u32(&batch.lists)])?;
                let opened = self.store.open(queue, &meter, *place)?;
                let op = Bundles {
                    tile: self.tile,
                    bundles,
                    lists,
                    reflectors: opened.column::<T>(),
                    fronts: None,
                    sides: None,
                };
                for round in in_order(&batch.rounds, adjoint) {
                    let sides = Some(Sides { b: own.operand(), applied: round.clone(), adjoint });
                    queue.launch(Bundles { sides, ..op.clone() })?;
                }
            }
            for Panel { rows, cols, place } in in_order(&record.panels, adjoint) {
                let opened = self.store.open(queue, &meter, *place)?;
                let (v, tau) = opened
                    .view::<T>(Layout::row_major(rows.len() + 1, *cols))
                    .split_rows(rows.len())?;
                multiply(
                    queue,
                    adjoint,
                    [v.rb(), tau.rb().transpose()],
                    own.rb_mut().block(rows.clone(), 0..b.cols())?,
                )?;
            }
            scatter(queue, own.rb(), &rows, b.rb_mut())?;
        }
        Ok(())
    }
}

/// `B = Q B` or `B = Qᴴ B`, from the `V` and `τ` of a panel.
pub(super) fn multiply<T: Field>(
    queue: &Queue,
    adjoint: bool,
    [v, tau]: [MatRef<T>; 2],
    b: MatMut<T>,
) -> Result<()> {
    ormqr(queue, Side::Left, if adjoint { Transpose::Adjoint } else { Transpose::No }, v, tau, b)
}

pub(super) fn in_order<X>(all: &[X], forwards: bool) -> impl Iterator<Item = &X> {
    (0..all.len()).map(move |index| &all[if forwards { index } else { all.len() - 1 - index }])
}
