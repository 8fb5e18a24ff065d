//! `Q`, as the reflectors that each wave of fronts has made.

use std::ops::Range;

use crate::backend::Element;
use crate::base::{Layout, Result};
use crate::routines::options::{Side, Transpose};
use crate::routines::qr::driver::ormqr;
use crate::runtime::{AnyMut, AnyRef, Queue};
use crate::sparse::multifrontal::{Meter, Place, Store, Table, gather, in_order, scatter};
use crate::sparse::op::{Bundle, FrontTileQr, RightHandSideWork, TileWork};

/// Rounds of bundles whose tables go to the device together.
#[derive(Clone, Default)]
pub(super) struct BundleBatch {
    pub bundles: Vec<Bundle>,
    /// The rows of each bundle in turn.
    pub lists: Vec<u32>,
    /// The number of columns that each bundle's front has.
    pub front_cols: Vec<u32>,
    /// The bundles of each round.
    pub rounds: Vec<Range<usize>>,
    /// The elements that all the bundles' reflectors take.
    pub elements: usize,
}

impl BundleBatch {
    /// Adds a bundle of some rows in the columns `panel`, of which the first `tested` are pivots.
    /// Returns its index.
    pub fn add(
        &mut self,
        rows: &[u32],
        panel: Range<usize>,
        tested: usize,
        front_cols: usize,
    ) -> usize {
        let bundle = Bundle {
            list: self.lists.len() as u64,
            rows: rows.len() as u64,
            first: panel.start as u64,
            cols: panel.len() as u64,
            tested: tested as u64,
            reflectors: self.elements as u64,
        };
        self.lists.extend(rows);
        self.bundles.push(bundle);
        self.front_cols.push(front_cols as u32);
        self.elements += bundle.elements();
        self.bundles.len() - 1
    }

    /// Makes a round of the bundles that were added since the last round.
    pub fn end_round(&mut self) {
        self.rounds.push(self.rounds.last().map_or(0, |round| round.end)..self.bundles.len());
    }
}

/// Some reflectors of a front that went to the dense factorization. They are stored as geqrf leaves
/// them but by rows, with their `τ` as one more row.
pub(super) struct Panel {
    /// The rows of the wave that the reflectors act on.
    pub rows: Range<usize>,
    pub cols: usize,
    pub place: Place,
}

/// The reflectors of one wave.
#[derive(Default)]
pub(super) struct WaveReflectors {
    /// The row of `A` that each of the wave's rows stands for.
    pub rows: Vec<u64>,
    /// The tiled fronts' bundles, and where their reflectors are.
    pub batches: Vec<(BundleBatch, Place)>,
    pub panels: Vec<Panel>,
}

/// All of `Q`.
pub struct Reflectors {
    /// The most rows and columns that a bundle's panel has.
    pub(super) tile: [usize; 2],
    pub(super) waves: Vec<WaveReflectors>,
    pub(super) store: Store,
}

impl Reflectors {
    /// Applies the reflectors to rows that are numbered like those of `A`: in their order if
    /// `adjoint`, and else their inverses backwards.
    pub fn apply(&self, queue: &Queue, adjoint: bool, mut b: AnyMut) -> Result<()> {
        let (meter, sides) = (Meter::default(), b.cols());
        for wave in in_order(&self.waves, adjoint) {
            let (_table, [rows]) = meter.upload(queue, [Table::of_u64(&wave.rows)])?;
            let mut scratch =
                meter.block(queue, Element::Scalar(b.precision()), rows.rows() * sides)?;
            let mut gathered = scratch.view_mut(Layout::row_major(rows.rows(), sides));
            gather(queue, b.rb(), &rows, gathered.rb_mut())?;
            for (batch, place) in in_order(&wave.batches, adjoint) {
                let tables = [Table::of_u64(&batch.bundles), Table::of_u32(&batch.lists)];
                let (_tables, [bundles, lists]) = meter.upload(queue, tables)?;
                let reflectors = self.store.open(queue, &meter, *place)?;
                for round in in_order(&batch.rounds, adjoint) {
                    queue.launch(FrontTileQr {
                        tile: self.tile,
                        bundles: bundles.clone(),
                        lists: lists.clone(),
                        work: TileWork::Reuse(reflectors.column().operand()),
                        sides: Some(RightHandSideWork {
                            b: gathered.output(),
                            applied: round.clone(),
                            adjoint,
                        }),
                    })?;
                }
            }
            for Panel { rows, cols, place } in in_order(&wave.panels, adjoint) {
                let stored = self.store.open(queue, &meter, *place)?;
                let panel = stored.column().reshaped(Layout::row_major(rows.len() + 1, *cols));
                let (v, tau) = panel.split_rows(rows.len())?;
                apply_panel(
                    queue,
                    adjoint,
                    v,
                    tau.transpose(),
                    gathered.rb_mut().block(rows.clone(), 0..sides)?,
                )?;
            }
            scatter(queue, gathered.rb(), &rows, b.rb_mut())?;
        }
        Ok(())
    }
}

/// `B = Q B` or `B = Qᴴ B`, from the `V` and `τ` of a panel.
pub(super) fn apply_panel(
    queue: &Queue,
    adjoint: bool,
    v: AnyRef,
    tau: AnyRef,
    b: AnyMut,
) -> Result<()> {
    ormqr(queue, Side::Left, if adjoint { Transpose::Adjoint } else { Transpose::No }, v, tau, b)
}
