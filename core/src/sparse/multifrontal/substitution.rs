//! Solves with `R` and `Rᴴ`, for all fronts of a wave at once.
//!
//! Each front has private unknowns, its *tail*, for the columns after its triangle. With `R`, a
//! tail is first gathered from the solution so far. With `Rᴴ` it receives what the front subtracts
//! from later unknowns, and each of those then sums its shares in the order of the fronts. So no
//! two fronts write the same element.

use std::ops::Range;
use std::sync::OnceLock;

use super::block::{Block, Meter, Table, gather, table_rows};
use super::trapezoids::{Trapezoid, Trapezoids};
use crate::backend::{Element, Operand};
use crate::base::{Layout, Result, host};
use crate::routines::elementwise::driver::{copy, set_to_zero};
use crate::runtime::{AnyMut, Queue};
use crate::sparse::op::{FrontSolve, SegmentedSum, Strip, Unknowns};
use crate::sparse::pattern::Lists;

/// The right-hand sides are taken in groups whose unknowns have at most this many elements.
const MOST_ELEMENTS: usize = 1 << 25;

/// `R`, with the plans of solves with it. Each plan is made on first use.
pub struct TriangularFactor {
    pub trapezoids: Trapezoids,
    plain: OnceLock<SolvePlan>,
    adjoint: OnceLock<SolvePlan>,
}

impl TriangularFactor {
    pub fn new(trapezoids: Trapezoids) -> Self {
        Self { trapezoids, plain: OnceLock::new(), adjoint: OnceLock::new() }
    }

    /// `X = R₁₁⁻¹ X`, or `X = R₁₁⁻ᴴ X`, where `R₁₁` is the triangle of the live columns.
    pub fn solve(&self, queue: &Queue, adjoint: bool, x: AnyMut) -> Result<()> {
        let slot = if adjoint { &self.adjoint } else { &self.plain };
        let plan = match slot.get() {
            Some(plan) => plan,
            None => {
                // Another thread may have made the same plan meanwhile.
                let made = SolvePlan::new(queue, &self.trapezoids, adjoint)?;
                slot.get_or_init(|| made)
            }
        };
        plan.run(queue, &self.trapezoids, x)
    }
}

/// Fronts of one layer that do not need each other.
struct Level {
    /// The unknowns of the fronts' live pivots.
    heads: Range<usize>,
    /// The fronts' tails, counted from the first of all tails.
    tails: Range<usize>,
    /// The strips of each launch.
    steps: Vec<Range<usize>>,
}

/// The launches of a solve. Its unknowns are the live pivots, a zero that stands for the dead ones,
/// and the tails.
struct SolvePlan {
    adjoint: bool,
    /// The levels of each layer.
    levels: Vec<Vec<Level>>,
    /// The number of unknowns in all tails.
    tails: usize,
    strips: Operand,
    /// With `Rᴴ`, where each pivot's shares start in `links`.
    starts: Operand,
    /// With `R`, the pivot that each element of a tail is gathered from. With `Rᴴ`, the elements of
    /// tails that each pivot sums.
    links: Operand,
    /// Keeps the three tables counted.
    _tables: Block,
}

/// A trapezoid, and where its unknowns are.
struct PlacedTrapezoid {
    start: usize,
    rank: usize,
    cols: usize,
    /// The unknown of its first pivot.
    head: usize,
    /// The first unknown of its tail.
    tail: usize,
}

impl PlacedTrapezoid {
    fn strips(&self) -> usize {
        self.rank.div_ceil(FrontSolve::STRIP)
    }

    /// Adds the strips of a step to `strips`. The triangle is solved a strip at a time, and each
    /// solved strip is then subtracted from all that remain.
    fn add_step(&self, step: usize, adjoint: bool, strips: &mut Vec<Strip>) {
        const STRIP: usize = FrontSolve::STRIP;
        let Self { rank, cols, .. } = *self;
        let unknowns = |cols: Range<usize>| {
            let row = if cols.start < rank {
                self.head + cols.start
            } else {
                self.tail + cols.start - rank
            };
            Unknowns { col: cols.start as u64, row: row as u64, len: cols.len() as u64 }
        };
        let mut add = |changed: Range<usize>, known: Range<usize>, solves: bool| {
            strips.push(Strip {
                r: self.start as u64,
                cols: cols as u64,
                changed: unknowns(changed),
                known: unknowns(known),
                solves: solves.into(),
            });
        };
        let strip = |index: usize| index * STRIP..rank.min((index + 1) * STRIP);
        match (adjoint, self.strips().checked_sub(step)) {
            (_, None) => {}
            (false, Some(unsolved)) => {
                let known = if step == 0 { rank..cols } else { strip(unsolved) };
                for index in (0..unsolved).rev() {
                    add(strip(index), known.clone(), index + 1 == unsolved);
                }
            }
            (true, Some(0)) => {
                for first in (rank..cols).step_by(STRIP) {
                    add(first..cols.min(first + STRIP), 0..rank, false);
                }
            }
            _ if step == 0 => add(strip(0), 0..0, true),
            _ => (step..self.strips())
                .for_each(|index| add(strip(index), strip(step - 1), index == step)),
        }
    }
}

impl SolvePlan {
    fn new(queue: &Queue, r: &Trapezoids, adjoint: bool) -> Result<Self> {
        let (nodes, rank) = (&r.forest.nodes, r.rank);
        let has_rows = |trapezoid: &&Trapezoid| trapezoid.rank > 0;
        let trapezoids = || r.layers.iter().flat_map(|layer| &layer.trapezoids).filter(has_rows);
        let tail_len = |trapezoid: &Trapezoid| nodes[trapezoid.node].cols() - trapezoid.rank;
        let strips_of = |trapezoid: &Trapezoid| {
            let count = trapezoid.rank.div_ceil(FrontSolve::STRIP);
            count * (count + 1) / 2 + tail_len(trapezoid).div_ceil(FrontSolve::STRIP)
        };
        let most_strips = trapezoids().map(strips_of).sum();
        let all_tails = trapezoids().map(tail_len).sum();
        host::check_available(&[
            (most_strips, size_of::<Strip>() + 48),
            (all_tails, 32),
            (nodes.len() + rank, 160),
        ])?;

        // The unknown that each element of a tail stands for, and where each front's tail is.
        let (mut links, mut tail_of) = (Vec::with_capacity(all_tails), vec![0..0; nodes.len()]);
        let (mut strips, mut levels, mut head) = (Vec::with_capacity(most_strips), Vec::new(), 0);
        for layer in &r.layers {
            let generations = layer
                .trapezoids
                .chunk_by(|x, y| nodes[x.node].generation == nodes[y.node].generation);
            levels.push(Vec::from_iter(generations.map(|generation| {
                let (first_head, first_tail) = (head, links.len());
                let mut fronts = Vec::new();
                for trapezoid in generation.iter().filter(has_rows) {
                    let tail = links.len();
                    links.extend(r.tail(trapezoid).map(|j| j.min(rank) as u64));
                    tail_of[trapezoid.node] = tail..links.len();
                    fronts.push(PlacedTrapezoid {
                        start: trapezoid.start,
                        rank: trapezoid.rank,
                        cols: nodes[trapezoid.node].cols(),
                        head,
                        tail: rank + 1 + tail,
                    });
                    head += trapezoid.rank;
                }
                let mut steps = Vec::new();
                while !fronts.is_empty() {
                    let first = strips.len();
                    fronts
                        .iter()
                        .for_each(|front| front.add_step(steps.len(), adjoint, &mut strips));
                    fronts.retain(|front| front.strips() > steps.len());
                    steps.push(first..strips.len());
                }
                steps.retain(|step| !step.is_empty());
                Level { heads: first_head..head, tails: first_tail..links.len(), steps }
            })));
        }
        let (tails, mut starts) = (links.len(), Vec::new());
        if adjoint {
            let shares = tail_of.into_iter().flatten().map(|tail| (links[tail] as usize, tail));
            let shares = Lists::grouped(rank + 1, shares);
            [starts, links] = [shares.starts, shares.indices]
                .map(|list| list.into_iter().map(|x| x as u64).collect());
        }
        let tables = [Table::of_u64(&strips), Table::of_u64(&starts), Table::of_u64(&links)];
        let (_tables, [strips, starts, links]) = Meter::default().upload(queue, tables)?;
        Ok(Self { adjoint, levels, tails, strips, starts, links, _tables })
    }

    /// Overwrites `x` with the solution.
    fn run(&self, queue: &Queue, r: &Trapezoids, mut x: AnyMut) -> Result<()> {
        let (rank, adjoint, meter) = (r.rank, self.adjoint, Meter::default());
        let rows = rank + 1 + self.tails;
        let group = (MOST_ELEMENTS / rows).max(1);
        let mut scratch =
            meter.block(queue, Element::Scalar(r.store.precision()), rows * group.min(x.cols()))?;
        let layers = Vec::from_iter(r.layers.iter().zip(&self.levels));
        for first in (0..x.cols()).step_by(group) {
            let sides = group.min(x.cols() - first);
            let x = x.rb_mut().block(0..rank, first..first + sides)?;
            let mut z = scratch.view_mut(Layout::row_major(rows, sides));
            set_to_zero(queue, z.rb_mut())?;
            copy(queue, x.rb(), z.rb_mut().top(rank)?)?;
            for (layer, levels) in in_order(&layers, adjoint) {
                let elements = r.store.open(queue, &meter, layer.place)?;
                for level in in_order(levels, adjoint) {
                    let (heads, tails) = z.rb_mut().split_rows(rank + 1)?;
                    self.exchange(queue, level, heads, tails)?;
                    for taken in level.steps.iter().cloned() {
                        let r = elements.column().operand();
                        queue.launch(FrontSolve {
                            strips: self.strips.clone(),
                            taken,
                            r,
                            adjoint,
                            z: z.output(),
                        })?;
                    }
                }
            }
            copy(queue, z.rb().top(rank)?, x)?;
        }
        Ok(())
    }

    /// Prepares a level's unknowns: with `R` it gathers their tails, and with `Rᴴ` it sums their
    /// pivots' shares.
    fn exchange(&self, queue: &Queue, level: &Level, heads: AnyMut, tails: AnyMut) -> Result<()> {
        let sides = 0..heads.cols();
        if !self.adjoint {
            let rows = table_rows(&self.links, level.tails.clone())?;
            return gather(queue, heads.rb(), &rows, tails.block(level.tails.clone(), sides)?);
        }
        queue.launch(SegmentedSum {
            starts: table_rows(&self.starts, level.heads.start..level.heads.end + 1)?,
            sources: self.links.clone(),
            from: tails.operand(),
            to: heads.block(level.heads.clone(), sides)?.output(),
        })
    }
}

/// The items of a slice, forwards or backwards.
pub fn in_order<X>(all: &[X], forwards: bool) -> impl Iterator<Item = &X> {
    (0..all.len()).map(move |index| &all[if forwards { index } else { all.len() - 1 - index }])
}
