//! The moves that fill a wave's fronts, and those that empty them.
//!
//! A front is stored by rows, sorted by their first columns. Each row of a child, or of `A`, becomes a row of its
//! own, so assembly adds nothing up.

use std::ops::Range;

use super::waves::Wave;
use super::{Job, Settings};
use crate::Field;
use crate::lapack::padded;
use crate::op::{Move, Strip};
use crate::sparse::analysis::Node;
use crate::sparse::triangle::Piece;

/// The rows that a front has left for its parent, one after the other.
#[derive(Clone, Default)]
pub struct Passed {
    /// Its wave's place on the stack, and where the rows start in that.
    pub input: usize,
    pub start: usize,
    /// The row of `A` that each stands for, and the first of the front's other columns that it has.
    pub rows: Vec<[u32; 2]>,
}

/// A front of the wave in hand.
pub struct Active {
    pub node: usize,
    /// Its rows, as the wave numbers them.
    pub rows: Range<usize>,
    /// Whether it is a whole rectangle, for the dense factorization.
    pub is_whole: bool,
    /// Once it is factored: the rows of its triangle from the top, and the rounds that this took.
    pub finished: Vec<u32>,
    pub rounds: usize,
}

/// The fronts of a wave, and their rows.
#[derive(Default)]
pub struct Arrangement {
    pub fronts: Vec<Active>,
    /// The row of `A` that each row stands for, its first column, and where its column 0 would be.
    pub ids: Vec<u64>,
    pub lefts: Vec<u32>,
    pub origins: Vec<u64>,
    /// The elements that all of them take.
    pub len: usize,
}

/// The tables of a `Spread` for each of some sources or targets.
#[derive(Default)]
pub struct Moves {
    pub moves: Vec<Move>,
    pub of_each: Vec<Range<usize>>,
    pub maps: Vec<u32>,
}

impl Moves {
    fn join(each: Vec<Vec<Move>>, maps: Vec<u32>) -> Self {
        let mut all = Self { maps, ..Self::default() };
        for own in each {
            all.of_each.push(all.moves.len()..all.moves.len() + own.len());
            all.moves.extend(own);
        }
        all
    }
}

#[inline]
fn moved([from, len, to]: [usize; 3], map: u64) -> Move {
    Move { from: from as u64, len: len as u64, to: to as u64, map }
}

impl<T: Field> Job<'_, T> {
    /// Lays a wave out. The moves are from each of its inputs, and last from the values of `A`, which follow them.
    /// Fronts that are `doubted` are not left to the dense factorization.
    pub(super) fn arrange(&self, wave: &Wave, doubted: &[usize]) -> (Arrangement, Moves, Vec<T>) {
        let (forest, Settings { width, .. }) = (self.forest, self.settings);
        let (mut all, mut maps, mut values) = (Arrangement::default(), Vec::new(), Vec::new());
        let (mut each, mut rows) = (vec![Vec::new(); wave.inputs + 1], Vec::new());
        for &front in &wave.fronts {
            // Each row's first column, name and source, and its move to the origin.
            for &child in &forest.children[front] {
                let (passed, map) =
                    (&self.passed[child], &forest.in_parent[forest.nodes[child].others.clone()]);
                let (source, mut from) =
                    (passed.input + wave.inputs - self.stack.len(), passed.start);
                for &[id, first] in &passed.rows {
                    let (first, len) = (first as usize, map.len() - first as usize);
                    rows.push((
                        map[first],
                        id,
                        source,
                        moved([from, len, 0], (maps.len() + first) as u64),
                    ));
                    from += len;
                }
                maps.extend(map);
            }
            for &id in &forest.rows[front] {
                let map = &forest.in_front[forest.entries.range(id)];
                rows.push((
                    map[0],
                    id as u32,
                    wave.inputs,
                    moved([values.len(), map.len(), 0], maps.len() as u64),
                ));
                values.extend(forest.entries[id].iter().map(|&place| self.values[place]));
                maps.extend(map);
            }
            rows.sort_by_key(|row| row.0);

            let (node, own) = (&forest.nodes[front], all.ids.len()..all.ids.len() + rows.len());
            let is_whole = self.settings.prefers_whole(node)
                && !rows.is_empty()
                && !doubted.contains(&front)
                && rows.iter().zip(0..node.pivots.len()).all(|(row, j)| row.0 as usize <= j);
            let pitch = padded(node.cols());
            if pitch % 8 == 0 {
                all.len = all.len.next_multiple_of(8);
            }
            for (left, id, source, own) in rows.drain(..) {
                let first = if is_whole { 0 } else { left as usize / width * width };
                let origin = (all.len as u64).wrapping_sub(first as u64);
                each[source].push(Move { to: origin, ..own });
                all.ids.push(id.into());
                all.lefts.push(left);
                all.origins.push(origin);
                all.len += pitch - first;
            }
            all.fronts.push(Active {
                node: front,
                rows: own,
                is_whole,
                finished: Vec::new(),
                rounds: 0,
            });
        }
        (all, Moves::join(each, maps), values)
    }

    /// Notes what each factored front has found. It gives the moves to `R` and to the stack, how many elements each
    /// of those takes, and the fronts' pieces of `R`.
    pub(super) fn pack(&mut self, all: &Arrangement) -> (Moves, [usize; 2], Vec<Piece>) {
        let (mut each, mut lens) = (vec![Vec::new(); 2], [0; 2]);
        let (mut maps, mut pieces) = (Vec::new(), Vec::new());
        for front in &all.fronts {
            let node = &self.forest.nodes[front.node];
            let (cols, pivots) = (node.cols(), node.pivots.len());
            let rows = front.finished.iter().map(|&row| {
                let (row, left) = (row as usize, all.lefts[row as usize] as usize);
                (all.ids[row], left, (all.origins[row] as usize).wrapping_add(left))
            });
            let live =
                Vec::from_iter(rows.clone().map(|row| row.1).take_while(|&left| left < pivots));
            let (rank, map) = (live.len(), maps.len());
            if (1..pivots).contains(&rank) {
                maps.extend(live_first(node, &live));
            }
            for (i, (id, left, from)) in rows.clone().take(rank).enumerate() {
                let (to, map) =
                    if rank == pivots { (i, Move::IN_ORDER) } else { (0, (map + left) as u64) };
                each[0].push(moved([from, cols - left, lens[0] + Strip::place(cols, i, to)], map));
                self.heads.push(id);
                self.live.push(node.pivots.start + left);
            }
            pieces.push(Piece { node: front.node, rank, start: lens[0] });
            lens[0] += Strip::place(cols, rank, rank);

            let mut passed = Passed { input: self.stack.len(), start: lens[1], rows: Vec::new() };
            for (id, left, from) in rows.skip(rank) {
                each[1].push(moved([from, cols - left, lens[1]], Move::IN_ORDER));
                passed.rows.push([id as u32, (left - pivots) as u32]);
                lens[1] += cols - left;
            }
            self.passed[front.node] = passed;
            self.forest.children[front.node]
                .iter()
                .for_each(|&child| self.passed[child].rows = Vec::new());
        }
        (Moves::join(each, maps), lens, pieces)
    }
}

/// Where each of a front's columns goes, when the dead pivots follow the live ones.
fn live_first(node: &Node, live: &[usize]) -> impl Iterator<Item = u32> {
    (0..node.cols())
        .map(|j| live.binary_search(&j).unwrap_or_else(|before| live.len() + j - before) as u32)
}
