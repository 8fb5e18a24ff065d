//! The numerical factorization, wave after wave.
//!
//! The host lays out each wave and schedules its tiles, from the rows that the earlier waves really
//! left. Only tables go to the device, and only the news of which pivots are live comes back.

mod assembly;
mod buckets;
mod dense_front;
mod job;
mod plan;
mod schedule;
mod settings;
mod tiles;

use std::sync::Arc;

use assembly::{Arrangement, Ledger, Moves, Packing};
use dense_front::DenseFront;
use job::{Job, ValueGatherer};
pub(super) use plan::KeptPlan;
use plan::{Plan, Tiles, WaveTables};
pub(crate) use settings::SPARSE_QR;
use settings::Settings;
use tiles::WaveOperands;

use super::reflectors::{Reflectors, WaveReflectors};
use super::scaling::Scaling;
use crate::base::{Layout, Precision, Result, host, lock};
use crate::routines::elementwise::driver::set_to_zero;
use crate::runtime::{AnyMut, AnyRef, Queue};
use crate::sparse::multifrontal::{
    Block, Budget, Forest, Kept, Layer, Place, Table, Trapezoids, TriangularFactor, Wave, WavePlan,
    gather, scatter,
};
use crate::sparse::op::FrontAssembly;

/// What became of one front.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Front {
    /// The index of the front that took this one's remaining rows.
    pub parent: Option<usize>,
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub cols: usize,
    /// The number of columns that the front eliminated.
    pub pivots: usize,
    /// The number of eliminated columns that were live.
    pub rank: usize,
    /// The front's share of [`Analysis::flops`](crate::sparse::Analysis::flops).
    pub flops: f64,
    /// How often the factors had been sent to the host, for want of device memory, when the front
    /// was done.
    pub stage: usize,
    /// The set of fronts with which this one was factored, counted from 0.
    pub wave: usize,
    /// The rounds of tiles that the front took, or none if it went to the dense factorization.
    pub rounds: Option<usize>,
}

/// A sparse matrix as the factorization takes it, with no element type.
pub(super) struct Input<'a> {
    pub precision: Precision,
    pub rows: usize,
    pub forest: Arc<Forest>,
    pub gather_values: ValueGatherer<'a>,
    pub scaling: Scaling,
    /// Where to keep the plan, if anywhere.
    pub kept_plan: Option<&'a KeptPlan>,
    /// Whether to try any plan that is there already.
    pub may_replay: bool,
}

/// What a factorization leaves.
pub struct Factors {
    pub r: TriangularFactor,
    pub q: Option<Reflectors>,
    /// The row of `A` in which the reflectors leave each row of `R`.
    pub heads: Vec<u64>,
    pub fronts: Vec<Front>,
}

/// A job, and what its waves have made so far.
struct Progress<'a> {
    job: Job<'a>,
    /// What each wave has passed on to parents that are not yet assembled.
    stack: Vec<Place>,
    layers: Vec<Layer>,
    reflectors: Vec<WaveReflectors>,
    fronts: Vec<Front>,
    /// The block in which the last wave's fronts lay. The next wave takes it over if it is large
    /// enough.
    elements: Option<Block>,
    /// The elements that the largest wave is likely to have.
    largest_wave: usize,
    /// The tables of the waves so far, if they are to be kept.
    tables: Option<Vec<WaveTables>>,
}

/// Factors a matrix within `limit` bytes of the device. If there are right-hand sides, the
/// reflectors are applied to them and dropped, and their rows stay in their places. Otherwise the
/// reflectors are kept. Returns none, with `b` in any state, if a plan that it replayed did not fit.
pub(super) fn factor(
    queue: &Queue,
    input: Input,
    limit: usize,
    mut b: Option<AnyMut>,
) -> Result<Option<Factors>> {
    let Input { precision, rows, forest, gather_values, scaling, kept_plan, may_replay } = input;
    let (nodes, cols) = (&forest.nodes, forest.order.len());
    let mut settings = Settings::new(queue, precision, rows, &forest);
    // The plan, the ledger and the list of fronts, and the record of each row of R.
    host::check_available(&[(nodes.len(), 256), (cols.min(rows), 2 * size_of::<usize>())])?;
    settings.wave_elements = settings.wave_elements.min(limit / precision.bytes() / 32);
    let earlier = kept_plan.filter(|_| may_replay).and_then(|kept| lock(kept).clone());
    let earlier =
        earlier.filter(|plan| plan.settings == settings && Arc::ptr_eq(&plan.forest, &forest));
    let plan = earlier.as_ref().map_or_else(
        || {
            Arc::new(WavePlan::new(&forest, settings.wave_elements, &|node| {
                settings.elements_of(node)
            }))
        },
        |earlier| earlier.waves.clone(),
    );
    let budget = Budget::new(queue, precision, limit, |kept| match kept {
        Kept::R => nodes.iter().map(|node| node.sizes.of_r).sum(),
        Kept::Q => 0,
        Kept::Passed => plan.most_passed + plan.most_passed / 16,
    });
    let (keeps_q, ledger) = (b.is_none(), Ledger::new(&forest, settings));
    let mut progress = Progress {
        job: Job {
            queue,
            precision,
            forest: &forest,
            gather_values,
            scaling,
            settings,
            keeps_q,
            budget,
            ledger,
        },
        stack: Vec::new(),
        layers: Vec::new(),
        reflectors: Vec::new(),
        fronts: vec![Front::default(); nodes.len()],
        elements: None,
        largest_wave: plan.largest_wave,
        tables: (kept_plan.is_some() && earlier.is_none()).then(Vec::new),
    };
    for (index, wave) in plan.waves.iter().enumerate() {
        let b = b.as_mut().map(AnyMut::rb_mut).filter(|b| b.cols() > 0);
        let Some(earlier) = &earlier else {
            progress.factor_wave(wave, b)?;
            continue;
        };
        if !progress.replay_wave(wave, &earlier.tables[index], b)? {
            return Ok(None);
        }
    }
    let Progress { job: Job { budget, ledger, .. }, layers, reflectors, fronts, tables, .. } =
        progress;
    let ([r_store, q_store, _], Ledger { mut heads, mut live, .. }) = (budget.stores, ledger);
    host::check_available(&[(cols.min(rows), 2 * size_of::<usize>())])?;
    if let Some(earlier) = earlier {
        (heads, live) = (earlier.heads.clone(), earlier.live.clone());
    } else if let Some((kept, tables)) = kept_plan.zip(tables) {
        let (forest, heads, live) = (forest.clone(), heads.clone(), live.clone());
        *lock(kept) = Some(Arc::new(Plan { forest, settings, waves: plan, tables, heads, live }));
    }
    let q =
        keeps_q.then_some(Reflectors { tile: settings.tile(), waves: reflectors, store: q_store });
    host::check_available(&[(cols, size_of::<usize>())])?;
    let r = TriangularFactor::new(Trapezoids::new(forest, &live, layers, r_store));
    Ok(Some(Factors { r, q, heads, fronts }))
}

impl Progress<'_> {
    /// Assembles and factors a wave. It starts again, more carefully, whenever a dead column spoils
    /// that.
    fn factor_wave(&mut self, wave: &Wave, mut b: Option<AnyMut>) -> Result<()> {
        // The fronts in which the dense factorization, which cannot skip a column, has met a dead
        // one.
        let mut deficient = Vec::new();
        let mut speculate = self.job.settings.speculate;
        loop {
            self.check_host_memory(wave)?;
            let mut arrangement =
                self.job.ledger.arrange(wave, self.stack.len() - wave.inputs, &deficient);
            let mut tables = self.tables.is_some().then(|| WaveTables {
                arrangement: arrangement.clone(),
                filling: self.job.ledger.moves.clone(),
                ..WaveTables::default()
            });
            let mut elements = self.take_elements(arrangement.len)?;
            self.assemble(wave, elements.view_mut(Layout::column_major(arrangement.len, 1)))?;
            let (mut dense_fronts, known_deficient) = (Vec::new(), deficient.len());
            for index in 0..arrangement.fronts.len() {
                if arrangement.fronts[index].is_dense {
                    match self.job.factor_dense_front(&mut arrangement, index, &mut elements)? {
                        Some(front) => dense_fronts.push(front),
                        None => deficient.push(arrangement.fronts[index].node),
                    }
                }
            }
            let mut is_done = false;
            if deficient.len() == known_deficient {
                let b = b.as_mut().map(AnyMut::rb_mut);
                let tiles = Tiles::Planned {
                    speculate,
                    kept: tables.as_mut().map(|tables| &mut tables.batches),
                };
                is_done = self.reduce(&mut arrangement, &mut elements, &dense_fronts, b, tiles)?;
                speculate = false;
            }
            if is_done {
                self.check_host_memory(wave)?;
                let packing = self.job.ledger.pack(&arrangement, self.stack.len() - wave.inputs);
                if let Some((all, mut tables)) = self.tables.as_mut().zip(tables) {
                    let fronts = tables.arrangement.fronts.iter_mut().zip(&arrangement.fronts);
                    fronts.for_each(|(kept, front)| kept.rounds = front.rounds);
                    all.push(WaveTables {
                        emptying: self.job.ledger.moves.clone(),
                        packing: packing.clone(),
                        ..tables
                    });
                }
                self.pack(wave, &arrangement, packing, elements.column.view())?;
            }
            self.elements = Some(elements);
            if is_done {
                return Ok(());
            }
        }
    }

    /// Assembles and factors a wave by the tables of an earlier factorization. Returns false if other
    /// columns are dead.
    fn replay_wave(&mut self, wave: &Wave, tables: &WaveTables, b: Option<AnyMut>) -> Result<bool> {
        self.check_host_memory(wave)?;
        let mut arrangement = tables.arrangement.clone();
        let mut elements = self.take_elements(arrangement.len)?;
        self.job.ledger.moves.clone_from(&tables.filling);
        self.assemble(wave, elements.view_mut(Layout::column_major(arrangement.len, 1)))?;
        let mut dense_fronts = Vec::new();
        for index in
            (0..arrangement.fronts.len()).filter(|&index| tables.arrangement.fronts[index].is_dense)
        {
            let Some(front) =
                self.job.factor_dense_front(&mut arrangement, index, &mut elements)?
            else {
                return Ok(false);
            };
            dense_fronts.push(front);
        }
        if !self.reduce(
            &mut arrangement,
            &mut elements,
            &dense_fronts,
            b,
            Tiles::Replayed(&tables.batches),
        )? {
            return Ok(false);
        }
        self.job.ledger.moves.clone_from(&tables.emptying);
        self.pack(wave, &arrangement, tables.packing.clone(), elements.column.view())?;
        self.elements = Some(elements);
        Ok(true)
    }

    /// Checks that the host has the memory for the tables that fill or empty a wave.
    fn check_host_memory(&self, wave: &Wave) -> Result<()> {
        const ROW_BYTES: usize = 192;
        const INDEX_BYTES: usize = 3 * size_of::<u32>();
        const FRONT_BYTES: usize = 384;
        let forest = self.job.forest;
        let (mut rows, mut indices) = (0, 0);
        for &front in &wave.fronts {
            // A dead column lets a child pass on more rows than were foreseen, but no more than it
            // has other columns.
            let passed: usize =
                forest.children[front].iter().map(|&child| forest.nodes[child].others.len()).sum();
            rows += forest.rows.range(front).len() + passed;
            indices += forest.entries_of(front).len() + passed + 3 * forest.nodes[front].cols();
        }
        host::check_available(&[
            (rows, ROW_BYTES),
            (indices, INDEX_BYTES),
            (wave.fronts.len(), FRONT_BYTES),
        ])
    }

    /// A block of at least `len` elements for a wave's fronts: the last wave's, or else a larger
    /// one.
    fn take_elements(&mut self, len: usize) -> Result<Block> {
        match self.elements.take().filter(|block| len <= block.column.rows()) {
            Some(block) => Ok(block),
            None => self.job.budget.scratch((len + len / 16).max(self.largest_wave)),
        }
    }

    /// Fills a wave's fronts with the rows of `A` that start in them, and with those that their
    /// children passed on.
    fn assemble(&mut self, wave: &Wave, mut elements: AnyMut) -> Result<()> {
        let Job {
            queue,
            precision,
            forest,
            gather_values,
            scaling,
            ref mut budget,
            ref ledger,
            ..
        } = self.job;
        let mut values = Vec::new();
        for &front in &wave.fronts {
            let places = &forest.entries.indices[forest.entries_of(front)];
            host::reserve(&mut values, places.len() * precision.bytes())?;
            gather_values(places, &mut values);
        }
        let Moves { of_matrix, of_stack, maps, input_ends } = &ledger.moves;
        let made = 0..of_matrix.len();
        let tables = [
            Table::of_u64(of_matrix),
            Table::of_u64(of_stack),
            Table::of_u32(maps),
            Table::of_numbers(precision, &values),
        ];
        let (_tables, [of_matrix, of_stack, maps, from]) = budget.upload(tables)?;
        set_to_zero(queue, elements.rb_mut())?;
        let mut op = FrontAssembly {
            moves: of_matrix,
            made,
            maps,
            from,
            scale: scaling.factor,
            to: elements.output(),
        };
        launch_moves(queue, op.clone())?;
        (op.moves, op.made, op.scale) = (of_stack, 0..0, 1.0);
        for (&place, &end) in self.stack[self.stack.len() - wave.inputs..].iter().zip(input_ends) {
            let passed = budget.open(Kept::Passed, place)?;
            op.made = op.made.end..end;
            launch_moves(queue, FrontAssembly { from: passed.column().operand(), ..op.clone() })?;
        }
        Ok(())
    }

    /// Factors the tiled fronts, and then keeps all of the wave's reflectors or applies them to
    /// `b`. Returns false, with `b` as it was, if other columns were dead than its tables had assumed.
    fn reduce(
        &mut self,
        arrangement: &mut Arrangement,
        elements: &mut Block,
        dense_fronts: &[DenseFront],
        b: Option<AnyMut>,
        tiles: Tiles,
    ) -> Result<bool> {
        let job = &mut self.job;
        let rows_of_b = if b.is_some() { &arrangement.ids[..] } else { &[] };
        let (_tables, [origins, rows_of_b]) =
            job.budget.upload([Table::of_u64(&arrangement.origins), Table::of_u64(rows_of_b)])?;
        let layout = Layout::row_major(rows_of_b.rows(), b.as_ref().map_or(0, AnyMut::cols));
        let mut scratch = job.budget.scratch(layout.rows() * layout.cols())?;
        let mut sides = b.is_some().then(|| scratch.view_mut(layout));
        if let (Some(b), Some(sides)) = (&b, &mut sides) {
            gather(job.queue, b.rb(), &rows_of_b, sides.rb_mut())?;
        }

        let operands = WaveOperands {
            elements: elements.column.view_mut().output(),
            origins,
            sides: sides.as_mut().map(AnyMut::output),
        };
        let mut made = WaveReflectors::default();
        if !job.factor_tiles(arrangement, &operands, tiles, &mut made)? {
            return Ok(false);
        }
        for front in dense_fronts {
            job.use_dense_reflectors(
                front,
                elements,
                sides.as_mut().map(AnyMut::rb_mut),
                &mut made,
            )?;
        }
        if job.keeps_q {
            self.reflectors.push(WaveReflectors {
                rows: host::collect(arrangement.ids.iter().copied())?,
                ..made
            });
        }
        if let (Some(b), Some(sides)) = (b, sides) {
            scatter(job.queue, sides.rb(), &rows_of_b, b)?;
        }
        Ok(true)
    }

    /// Empties a factored wave by the ledger's moves: its rows of `R` go to their store, and the rows for its parents
    /// take the place of its children's on the stack.
    fn pack(
        &mut self,
        wave: &Wave,
        arrangement: &Arrangement,
        packing: Packing,
        elements: AnyRef,
    ) -> Result<()> {
        if let Some(first) = self.stack.drain(self.stack.len() - wave.inputs..).next() {
            self.job.budget.stores[Kept::Passed as usize].rewind(first);
        }
        let Job { queue, forest, scaling, ref mut budget, ref ledger, .. } = self.job;
        let Moves { of_matrix, of_stack, maps, .. } = &ledger.moves;
        let (r_moves, stack_moves) = (0..of_matrix.len(), 0..of_stack.len());
        let (_tables, [of_matrix, of_stack, maps]) = budget.upload([
            Table::of_u64(of_matrix),
            Table::of_u64(of_stack),
            Table::of_u32(maps),
        ])?;

        let (place, mut r) = budget.push(Kept::R, packing.r_len)?;
        // A row of R has no move for the dead columns before it.
        if !maps.is_empty() {
            set_to_zero(queue, r.rb_mut())?;
        }
        let (from, scale) = (elements.operand(), scaling.factor.recip());
        launch_moves(
            queue,
            FrontAssembly {
                moves: of_matrix,
                made: r_moves,
                maps: maps.clone(),
                from: from.clone(),
                scale,
                to: r.output(),
            },
        )?;
        let (passed, mut rows) = budget.push(Kept::Passed, packing.passed_len)?;
        launch_moves(
            queue,
            FrontAssembly {
                moves: of_stack,
                made: stack_moves,
                maps,
                from,
                scale: 1.0,
                to: rows.output(),
            },
        )?;

        for (front, trapezoid) in arrangement.fronts.iter().zip(&packing.trapezoids) {
            let node = &forest.nodes[front.node];
            self.fronts[front.node] = Front {
                parent: node.parent,
                rows: front.rows.len(),
                cols: node.cols(),
                pivots: node.pivots.len(),
                rank: trapezoid.rank,
                flops: node.sizes.flops,
                stage: budget.stage,
                wave: self.layers.len(),
                rounds: (!front.is_dense).then_some(front.rounds),
            };
        }
        self.stack.push(passed);
        self.layers.push(Layer { place, trapezoids: packing.trapezoids });
        Ok(())
    }
}

/// Launches the op, unless it has no move to make.
fn launch_moves(queue: &Queue, op: FrontAssembly) -> Result<()> {
    if op.made.is_empty() { Ok(()) } else { queue.launch(op) }
}
