//! The factorization, wave after wave.
//!
//! The host lays out each wave and schedules its tiles, from the rows that the earlier waves really left. Only tables
//! go to the device, and only which pivots are live comes back.

mod assembly;
mod buckets;
mod room;
mod schedule;
mod tiles;
mod waves;
mod whole;

use std::sync::Arc;

use assembly::{Arrangement, Ledger, Moves};
use room::{Kept, Room};
use tiles::Site;
use waves::{Plan, Wave};
use whole::Whole;

use super::analysis::{Forest, Node, Sizes};
use super::block::{Table, gather, scatter};
use super::reflectors::{Record, Reflectors};
use super::scaling::Scaling;
use super::store::{Opened, Place};
use super::triangle::{Layer, Triangle};
use super::{Front, SparseMatrix};
use crate::lapack::padded;
use crate::op::{Fill, Operand, Spread};
use crate::tuning::{Shape, driver_param};
use crate::{Field, Layout, MatMut, Queue, Result, c64, host};

/// The tuning's values.
#[derive(Clone, Copy)]
struct Settings {
    width: usize,
    height: usize,
    look_ahead: bool,
    is_bold: bool,
    spread: usize,
    /// The operations for each column from which a front is factored whole.
    dense: f64,
    /// The elements of a wave.
    wave: usize,
}

impl Settings {
    fn new<T: Field>(queue: &Queue, a: &SparseMatrix<T>, forest: &Forest) -> Self {
        let shape = Shape::new(a.rows(), a.cols(), a.cols(), 1);
        let param = |name| driver_param(queue, "sparse-qr", T::PRECISION, shape, name).unwrap_or(0);
        let largest = forest.nodes.iter().map(|node| node.sizes.of_front).max().unwrap_or(0);
        let width = param("width").max(1);
        Self {
            width,
            height: width * param("tiles").max(2),
            look_ahead: param("look_ahead") > 0,
            is_bold: param("bold") > 0,
            spread: param("spread").clamp(1, schedule::BATCH_WORDS),
            dense: 1e3 * param("dense") as f64,
            wave: param("least_wave").max((largest / 100).saturating_mul(param("wave"))),
        }
    }

    fn prefers_whole(self, node: &Node) -> bool {
        node.sizes.flops >= self.dense * node.cols() as f64
    }

    /// Those that a front is likely to take.
    fn elements(self, node: &Node) -> usize {
        let Sizes { rows, of_front, .. } = node.sizes;
        let whole = rows * padded(node.cols());
        if self.prefers_whole(node) {
            whole + 8
        } else {
            whole.min(of_front + rows * self.width) + 8
        }
    }

    fn tile(self) -> [usize; 2] {
        [self.height, self.width]
    }
}

/// What a factorization leaves.
pub(super) struct Factors<T> {
    pub r: Triangle<T>,
    pub q: Option<Reflectors<T>>,
    /// The row of `A` in which the reflectors leave each row of `R`.
    pub heads: Vec<u64>,
    pub fronts: Vec<Front>,
}

struct Job<'a, T> {
    queue: &'a Queue,
    forest: &'a Forest,
    values: &'a [T],
    scaling: Scaling,
    settings: Settings,
    keeps_q: bool,
    room: Room<'a, T>,
    /// The room for the elements of the wave in hand, and how many the largest is likely to have.
    elements: Option<Opened>,
    expected: usize,
    ledger: Ledger<'a>,
    /// What each wave has passed on.
    stack: Vec<Place>,
    layers: Vec<Layer>,
    records: Vec<Record>,
    fronts: Vec<Front>,
}

/// Factors `a`. The reflectors are applied to any right-hand sides, whose rows stay in their places, and else kept.
pub(super) fn factor<T: Field>(
    queue: &Queue,
    (a, forest, scaling): (&SparseMatrix<T>, Arc<Forest>, Scaling),
    limit: usize,
    mut b: Option<MatMut<T>>,
) -> Result<Factors<T>> {
    let (settings, nodes) = (Settings::new(queue, a, &forest), &forest.nodes);
    // The plan, the ledger and the list of fronts, and the record of each row of R.
    host::check_available(&[(nodes.len(), 256), (a.cols().min(a.rows()), 2 * size_of::<usize>())])?;
    let plan = Plan::new(&forest, settings, settings.wave.min(limit / size_of::<T>() / 32));
    let expected =
        [nodes.iter().map(|node| node.sizes.of_r).sum(), 0, plan.passed + plan.passed / 16];
    let mut job = Job {
        queue,
        forest: &forest,
        values: a.values(),
        scaling,
        settings,
        keeps_q: b.is_none(),
        room: Room::new(queue, limit, expected),
        elements: None,
        expected: plan.largest,
        ledger: Ledger::new(&forest, settings),
        stack: Vec::new(),
        layers: Vec::new(),
        records: Vec::new(),
        fronts: vec![Front::default(); nodes.len()],
    };
    for wave in &plan.waves {
        job.run(wave, b.as_mut().map(MatMut::rb_mut).filter(|b| b.cols() > 0))?;
    }
    let Job {
        keeps_q,
        room: Room { stores: [r, store, _], .. },
        ledger: Ledger { heads, live, .. },
        layers,
        records,
        fronts,
        ..
    } = job;
    let q = keeps_q.then_some(Reflectors { tile: settings.tile(), records, store });
    host::check_available(&[(a.cols(), size_of::<usize>())])?;
    Ok(Factors { r: Triangle::new(forest, &live, layers, r), q, heads, fronts })
}

impl<T: Field> Job<'_, T> {
    /// Factors a wave, and again whenever a dead column spoils that.
    fn run(&mut self, wave: &Wave, mut b: Option<MatMut<T>>) -> Result<()> {
        let (mut is_bold, mut doubted) = (self.settings.is_bold, Vec::new());
        loop {
            self.check_host(wave)?;
            let mut all = self.ledger.arrange(wave, self.stack.len() - wave.inputs, &doubted);
            let elements = self.elements_for(all.len)?;
            self.assemble(wave, elements.view::<T>(Layout::column_major(all.len, 1)).operand())?;
            let (mut wholes, doubts) = (Vec::new(), doubted.len());
            for index in 0..all.fronts.len() {
                if all.fronts[index].is_whole {
                    let whole = self.factor_whole(&mut all, index, &elements)?;
                    whole.map_or_else(
                        || doubted.push(all.fronts[index].node),
                        |whole| wholes.push(whole),
                    );
                }
            }
            if doubted.len() > doubts {
                continue;
            }
            if self.reduce(
                &mut all,
                (&elements, &wholes),
                b.as_mut().map(MatMut::rb_mut),
                is_bold,
            )? {
                return self.empty(wave, &all, elements.column::<T>());
            }
            is_bold = false;
        }
    }

    /// Checks that the host has the memory for the tables that fill or empty a wave.
    fn check_host(&self, wave: &Wave) -> Result<()> {
        const ROW_BYTES: usize = 192;
        const FRONT_BYTES: usize = 384;
        let (forest, word) = (self.forest, 3 * size_of::<u32>());
        let (mut rows, mut indices) = (0, 0);
        for &front in &wave.fronts {
            // A dead column lets a child pass on more rows than were foreseen, but no more than it has other columns.
            let passed: usize =
                forest.children[front].iter().map(|&child| forest.nodes[child].others.len()).sum();
            rows += forest.rows.range(front).len() + passed;
            indices += forest.entries_of(front).len() + passed + 3 * forest.nodes[front].cols();
        }
        host::check_available(&[
            (rows, ROW_BYTES),
            (indices, word),
            (wave.fronts.len(), FRONT_BYTES),
        ])
    }

    /// The room for a wave's elements, which grows by steps.
    fn elements_for(&mut self, len: usize) -> Result<Opened> {
        let own = match self.elements.take().filter(|own| len <= own.len) {
            Some(own) => own,
            None => self.room.scratch((len + len / 16).max(self.expected))?,
        };
        Ok(self.elements.insert(own).clone())
    }

    fn assemble(&mut self, wave: &Wave, to: Operand) -> Result<()> {
        let (forest, mut values) = (self.forest, Vec::new());
        for places in wave.fronts.iter().map(|&f| &forest.entries.indices[forest.entries_of(f)]) {
            host::reserve(&mut values, places.len())?;
            values.extend(places.iter().map(|&place| self.values[place]));
        }
        let Moves { outer, inner, maps, ends } = &self.ledger.moves;
        let (made, tables) = (
            0..outer.len(),
            [
                Table::of_u64(outer),
                Table::of_u64(inner),
                Table::of_u32(maps),
                Table::of_values(&values),
            ],
        );
        let (_tables, [outer, inner, maps, from]) = self.room.upload(tables)?;
        let mut op = Spread { moves: outer, made, maps, from, scale: self.scaling.factor, to };
        self.queue.launch(Fill::new(c64::ZERO, op.to.clone()))?;
        launch(self.queue, op.clone())?;
        (op.moves, op.made, op.scale) = (inner, 0..0, 1.0);
        for (&place, &end) in self.stack[self.stack.len() - wave.inputs..].iter().zip(ends) {
            let passed = self.room.open(Kept::Passed, place)?;
            op.made = op.made.end..end;
            launch(self.queue, Spread { from: passed.column::<T>(), ..op.clone() })?;
        }
        Ok(())
    }

    /// Factors the tiles, and uses all of the wave's reflectors. If it fails, `b` is as it was.
    fn reduce(
        &mut self,
        all: &mut Arrangement,
        (elements, wholes): (&Opened, &[Whole]),
        b: Option<MatMut<T>>,
        is_bold: bool,
    ) -> Result<bool> {
        let named = if b.is_some() { &all.ids[..] } else { &[] };
        let (_tables, [origins, ids]) =
            self.room.upload([Table::of_u64(&all.origins), Table::of_u64(named)])?;
        let layout = Layout::row_major(ids.rows(), b.as_ref().map_or(0, MatMut::cols));
        let room = self.room.scratch(layout.rows() * layout.cols())?;
        let own = || b.as_ref().map(|_| room.view::<T>(layout));
        b.iter().try_for_each(|b| gather(self.queue, b.rb(), &ids, room.view(layout)))?;

        let site = Site {
            elements: elements.column::<T>(),
            origins,
            sides: own().map(|own| own.operand()),
        };
        let mut record = Record::default();
        if !self.factor_tiles(all, &site, is_bold, &mut record)? {
            return Ok(false);
        }
        wholes.iter().try_for_each(|whole| self.use_whole(whole, elements, own(), &mut record))?;
        if self.keeps_q {
            self.records.push(Record { rows: host::collect(all.ids.iter().copied())?, ..record });
        }
        b.map_or(Ok(()), |b| scatter(self.queue, room.view(layout).rb(), &ids, b)).map(|()| true)
    }

    /// Packs the rows of `R`, and those for the parents in place of the children's.
    fn empty(&mut self, wave: &Wave, all: &Arrangement, from: Operand) -> Result<()> {
        if let Some(first) = self.stack.drain(self.stack.len() - wave.inputs..).next() {
            self.room.stores[Kept::Passed as usize].rewind(first);
        }
        self.check_host(wave)?;
        let (lens, pieces) = self.ledger.pack(all, self.stack.len());
        let Moves { outer, inner, maps, .. } = &self.ledger.moves;
        let (counts, tables) = (
            [outer.len(), inner.len()],
            [Table::of_u64(outer), Table::of_u64(inner), Table::of_u32(maps)],
        );
        let (_tables, [outer, inner, maps]) = self.room.upload(tables)?;
        let mut send = |index: usize, kept, moves, scale| {
            let (place, opened) = self.room.push(kept, lens[index])?;
            let (made, to) = (0..counts[index], opened.column::<T>());
            // A row of R has no move for the dead columns before it.
            if index == 0 && !maps.is_empty() {
                self.queue.launch(Fill::new(c64::ZERO, to.clone()))?;
            }
            let op = Spread { moves, made, maps: maps.clone(), from: from.clone(), scale, to };
            launch(self.queue, op).map(|()| place)
        };
        let place = send(0, Kept::R, outer, self.scaling.factor.recip())?;
        let passed = send(1, Kept::Passed, inner, 1.0)?;
        for (front, piece) in all.fronts.iter().zip(&pieces) {
            let node = &self.forest.nodes[front.node];
            self.fronts[front.node] = Front {
                parent: node.parent,
                rows: front.rows.len(),
                cols: node.cols(),
                pivots: node.pivots.len(),
                rank: piece.rank,
                flops: node.sizes.flops,
                stage: self.room.stage,
                wave: self.layers.len(),
                rounds: (!front.is_whole).then_some(front.rounds),
            };
        }
        self.stack.push(passed);
        self.layers.push(Layer { place, pieces });
        Ok(())
    }
}

fn launch(queue: &Queue, op: Spread) -> Result<()> {
    if op.made.is_empty() { Ok(()) } else { queue.launch(op) }
}
