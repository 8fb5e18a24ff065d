//! Solves with `R` and `Rᴴ`, for all fronts of a wave at once.
//!
//! Each front has unknowns of its own, its *tail*, for the columns after its triangle. With `R` a tail is first gathered
//! from the solution so far. With `Rᴴ` it is what the front takes from later unknowns, and each of those then collects
//! its share in the order of the fronts. So no two fronts write the same element.

use std::ops::Range;

use super::block::{Block, Meter, Table, gather, part};
use super::pattern::Lists;
use super::reflectors::in_order;
use super::triangle::{Piece, Triangle};
use crate::blas::{copy, fill};
use crate::op::{Collect, Operand, Strip, Substitute};
use crate::{Field, Layout, MatMut, Queue, Result, host};

/// The right-hand sides are taken in groups whose unknowns have at most this many elements.
const MOST_ELEMENTS: usize = 1 << 25;

/// Fronts of a layer that do not need each other.
struct Level {
    /// Their live pivots, and their tails.
    heads: Range<usize>,
    tails: Range<usize>,
    /// The strips of each launch.
    steps: Vec<Range<usize>>,
}

/// The plan of a solve. Its unknowns are the live pivots, a zero that stands for the dead ones, and the tails.
pub(super) struct Steps {
    adjoint: bool,
    /// Those of each layer.
    levels: Vec<Vec<Level>>,
    tails: usize,
    /// The strips, and the tables by which tails are gathered or collected.
    tables: (Block, [Operand; 3]),
}

/// A trapezoid, and where its unknowns are.
struct Placed {
    start: usize,
    size: [usize; 2],
    head: usize,
    tail: usize,
}

impl Placed {
    fn strips(&self) -> usize {
        self.size[0].div_ceil(Substitute::STRIP)
    }

    /// The strips of a step. Its triangle is solved a strip at a time, and each is then taken from all that remain.
    fn add_step(&self, step: usize, adjoint: bool, to: &mut Vec<Strip>) {
        const STRIP: usize = Substitute::STRIP;
        let ([rank, cols], count) = (self.size, self.strips());
        let mut add = |changed: Range<usize>, known: Range<usize>, solves: bool| {
            let row = |j: usize| if j < rank { self.head + j } else { self.tail + j - rank };
            let [changed, known] = [changed, known]
                .map(|own| [own.start, row(own.start), own.len()].map(|x| x as u64));
            to.push(Strip {
                r: self.start as u64,
                cols: cols as u64,
                changed,
                known,
                solves: solves.into(),
            });
        };
        let strip = |index: usize| index * STRIP..rank.min((index + 1) * STRIP);
        match (adjoint, count.checked_sub(step)) {
            (_, None) => {}
            (false, Some(left)) => {
                let known = if step == 0 { rank..cols } else { strip(left) };
                (0..left)
                    .rev()
                    .for_each(|index| add(strip(index), known.clone(), index + 1 == left));
            }
            (true, Some(0)) => (rank..cols)
                .step_by(STRIP)
                .for_each(|first| add(first..cols.min(first + STRIP), 0..rank, false)),
            _ if step == 0 => add(strip(0), 0..0, true),
            _ => (step..count).for_each(|index| add(strip(index), strip(step - 1), index == step)),
        }
    }
}

impl Steps {
    pub fn new<T: Field>(queue: &Queue, r: &Triangle<T>, adjoint: bool) -> Result<Self> {
        let (nodes, rank) = (&r.forest.nodes, r.rank);
        let pieces =
            || r.layers.iter().flat_map(|layer| &layer.pieces).filter(|piece| piece.rank > 0);
        let tail = |piece: &Piece| nodes[piece.node].cols() - piece.rank;
        let most_strips = pieces().map(|piece| {
            let count = piece.rank.div_ceil(Substitute::STRIP);
            count * (count + 1) / 2 + tail(piece).div_ceil(Substitute::STRIP)
        });
        let (most_strips, all_tails) = (most_strips.sum(), pieces().map(tail).sum());
        host::check_available(&[
            (most_strips, size_of::<Strip>() + 48),
            (all_tails, 32),
            (nodes.len() + rank, 160),
        ])?;
        // The unknown that each element of a tail stands for, and where each front's tail is.
        let (mut targets, mut tails) = (Vec::with_capacity(all_tails), vec![0..0; nodes.len()]);
        let (mut strips, mut levels, mut head) = (Vec::with_capacity(most_strips), Vec::new(), 0);
        for layer in &r.layers {
            let groups =
                layer.pieces.chunk_by(|x, y| nodes[x.node].generation == nodes[y.node].generation);
            levels.push(Vec::from_iter(groups.map(|pieces| {
                let (first_head, first_tail) = (head, targets.len());
                let mut fronts =
                    Vec::from_iter(pieces.iter().filter(|piece| piece.rank > 0).map(|piece| {
                        let (size, tail) = ([piece.rank, nodes[piece.node].cols()], targets.len());
                        targets.extend(r.tail(piece).map(|j| j.min(rank) as u64));
                        (head, tails[piece.node]) = (head + piece.rank, tail..targets.len());
                        Placed {
                            start: piece.start,
                            size,
                            head: head - piece.rank,
                            tail: rank + 1 + tail,
                        }
                    }));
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
                Level { heads: first_head..head, tails: first_tail..targets.len(), steps }
            })));
        }
        let (count, mut starts) = (targets.len(), Vec::new());
        if adjoint {
            let sources = Lists::grouped(
                rank + 1,
                tails.into_iter().flatten().map(|tail| (targets[tail] as usize, tail)),
            );
            [starts, targets] = [sources.starts, sources.indices]
                .map(|all| all.into_iter().map(|x| x as u64).collect());
        }
        let tables = Meter::default().upload(
            queue,
            [Table::of_u64(&strips), Table::of_u64(&starts), Table::of_u64(&targets)],
        )?;
        Ok(Self { adjoint, levels, tails: count, tables })
    }

    pub fn take<T: Field>(&self, queue: &Queue, r: &Triangle<T>, mut x: MatMut<T>) -> Result<()> {
        let (rank, rows, meter) = (r.rank, r.rank + 1 + self.tails, Meter::default());
        let (adjoint, [strips, starts, others]) = (self.adjoint, &self.tables.1);
        let group = (MOST_ELEMENTS / rows).max(1);
        let room = meter.block(queue, rows * group.min(x.cols()) * size_of::<T>())?;
        let layers = Vec::from_iter(r.layers.iter().zip(&self.levels));
        for first in (0..x.cols()).step_by(group) {
            let sides = group.min(x.cols() - first);
            let mut z = room.view::<T>(Layout::row_major(rows, sides));
            let (all, own) = (z.operand(), x.rb_mut().block(0..rank, first..first + sides)?);
            fill(queue, T::ZERO, z.rb_mut())?;
            let (mut heads, mut tails) = z.split_rows(rank + 1)?;
            copy(queue, own.rb(), heads.rb_mut().leading(rank, sides))?;
            for (layer, levels) in in_order(&layers, adjoint) {
                let elements = r.store.open(queue, &meter, layer.place)?;
                for level in in_order(levels, adjoint) {
                    if adjoint {
                        let (starts, to) = (
                            part(starts, level.heads.start..level.heads.end + 1)?,
                            heads.rb().block(level.heads.clone(), 0..sides)?,
                        );
                        queue.launch(Collect {
                            starts,
                            sources: others.clone(),
                            from: tails.operand(),
                            to: to.operand(),
                        })?;
                    } else {
                        let to = tails.rb_mut().block(level.tails.clone(), 0..sides)?;
                        gather(queue, heads.rb(), &part(others, level.tails.clone())?, to)?;
                    }
                    for taken in level.steps.iter().cloned() {
                        queue.launch(Substitute {
                            strips: strips.clone(),
                            taken,
                            r: elements.column::<T>(),
                            adjoint,
                            z: all.clone(),
                        })?;
                    }
                }
            }
            copy(queue, heads.rb().leading(rank, sides), own)?;
        }
        Ok(())
    }
}
