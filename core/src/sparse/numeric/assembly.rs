//! The moves that fill a wave's fronts, and those that empty them.
//!
//! A front is stored by rows, sorted by their first columns. Each row of a child, or of `A`, becomes a row of its
//! own, so assembly adds nothing up.

use std::ops::Range;

use super::Settings;
use super::waves::Wave;
use crate::lapack::padded;
use crate::op::{Move, Strip};
use crate::sparse::analysis::{Forest, Node};
use crate::sparse::triangle::Piece;

/// The rows that a front has left for its parent, one after the other.
#[derive(Clone, Default)]
struct Passed {
    /// Its wave's place on the stack, and where the rows start in that.
    input: usize,
    start: usize,
    /// The row of `A` that each stands for, and the first of the front's other columns that it has.
    rows: Vec<[u32; 2]>,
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

impl Arrangement {
    /// Adds a front with so many rows that start in each column, and turns those numbers into each one's first row.
    fn add(&mut self, node: usize, counts: &mut [usize], is_whole: bool, width: usize) {
        let (start, pitch) = (self.ids.len(), padded(counts.len()));
        if pitch % 8 == 0 {
            self.len = self.len.next_multiple_of(8);
        }
        for (left, count) in counts.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            let first = if is_whole { 0 } else { left - left % width };
            for _ in 0..std::mem::replace(count, self.lefts.len()) {
                self.lefts.push(left as u32);
                self.origins.push((self.len as u64).wrapping_sub(first as u64));
                self.len += pitch - first;
            }
        }
        self.ids.resize(self.lefts.len(), 0);
        let rows = start..self.ids.len();
        self.fronts.push(Active { node, rows, is_whole, finished: Vec::new(), rounds: 0 });
    }
}

/// The tables of the `Spread`s that fill or empty a wave. They keep their room from one to the next.
#[derive(Default)]
pub struct Moves {
    /// Those from `A` or to `R`, and those from or to the stack.
    pub outer: Vec<Move>,
    pub inner: Vec<Move>,
    pub maps: Vec<u32>,
    /// Where the inner ones of each of the wave's inputs end.
    pub ends: Vec<usize>,
}

impl Moves {
    fn cleared(&mut self) -> &mut Self {
        self.outer.clear();
        self.inner.clear();
        self.maps.clear();
        self.ends.clear();
        self
    }
}

#[inline]
fn moved([from, len, to]: [usize; 3], map: u64) -> Move {
    Move { from: from as u64, len: len as u64, to: to as u64, map }
}

/// All that the host knows of the fronts so far, which is the same in every precision.
pub struct Ledger<'a> {
    forest: &'a Forest,
    settings: Settings,
    /// What each front has passed on.
    passed: Vec<Passed>,
    /// For each row of `R`, its row of `A` and its pivot.
    pub heads: Vec<u64>,
    pub live: Vec<usize>,
    /// Those of the last step.
    pub moves: Moves,
}

impl<'a> Ledger<'a> {
    pub fn new(forest: &'a Forest, settings: Settings) -> Self {
        let passed = vec![Passed::default(); forest.nodes.len()];
        let most = forest.order.len().min(forest.rows.indices.len());
        Self {
            forest,
            settings,
            passed,
            heads: Vec::with_capacity(most),
            live: Vec::with_capacity(most),
            moves: Moves::default(),
        }
    }

    /// Lays a wave out, whose inputs are on the stack from `bottom` up. The outer moves are from the values of its
    /// fronts' entries in turn. Fronts that are `doubted` are not left to the dense factorization.
    pub fn arrange(&mut self, wave: &Wave, bottom: usize, doubted: &[usize]) -> Arrangement {
        let (forest, Moves { outer, inner, maps, ends }) = (self.forest, self.moves.cleared());
        let (mut all, mut next, mut values) = (Arrangement::default(), Vec::new(), 0);
        ends.resize(wave.inputs, 0);
        for &front in &wave.fronts {
            let node = &forest.nodes[front];
            let children = forest.children[front].iter().map(|&child| {
                (&self.passed[child], &forest.in_parent[forest.nodes[child].others.clone()])
            });
            next.clear();
            next.resize(node.cols(), 0);
            forest.lefts_of(front).for_each(|left| next[left as usize] += 1);
            for (passed, map) in children.clone() {
                passed.rows.iter().for_each(|row| next[map[row[1] as usize] as usize] += 1);
            }
            // Each pivot must find a row, as long as any is left.
            let is_whole = self.settings.prefers_whole(node) && !doubted.contains(&front) && {
                let (rows, mut sum) = (next.iter().sum::<usize>(), 0);
                rows > 0 && (0..node.pivots.len().min(rows)).all(|j| (sum += next[j], sum > j).1)
            };
            all.add(front, &mut next, is_whole, self.settings.width);

            let mut seat = |left: u32, id: u64| {
                let row = &mut next[left as usize];
                (all.ids[*row], *row) = (id, *row + 1);
                all.origins[*row - 1] as usize
            };
            for (passed, map) in children {
                let mut from = passed.start;
                inner.extend(passed.rows.iter().map(|&[id, first]| {
                    let own = &map[first as usize..];
                    from += own.len();
                    let places = [from - own.len(), own.len(), seat(own[0], id.into())];
                    moved(places, maps.len() as u64 + u64::from(first))
                }));
                maps.extend(map);
                ends[passed.input - bottom] = inner.len();
            }
            for turn in forest.rows.range(front) {
                let map = &forest.in_front[forest.entries.range(turn)];
                let to = seat(map[0], forest.rows.indices[turn] as u64);
                outer.push(moved([values, map.len(), to], maps.len() as u64));
                maps.extend(map);
                values += map.len();
            }
        }
        all
    }

    /// Notes what each factored front has found, and that its remaining rows will be at `input` on the stack. It gives the
    /// elements that `R` and the stack take, and the fronts' pieces of `R`.
    pub fn pack(&mut self, all: &Arrangement, input: usize) -> ([usize; 2], Vec<Piece>) {
        let Moves { outer, inner, maps, .. } = self.moves.cleared();
        let (mut lens, mut pieces) = ([0; 2], Vec::new());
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
                outer.push(moved([from, cols - left, lens[0] + Strip::place(cols, i, to)], map));
                self.heads.push(id);
                self.live.push(node.pivots.start + left);
            }
            pieces.push(Piece { node: front.node, rank, start: lens[0] });
            lens[0] += Strip::place(cols, rank, rank);

            let mut passed =
                Passed { input, start: lens[1], rows: Vec::with_capacity(rows.len() - rank) };
            for (id, left, from) in rows.skip(rank) {
                inner.push(moved([from, cols - left, lens[1]], Move::IN_ORDER));
                passed.rows.push([id as u32, (left - pivots) as u32]);
                lens[1] += cols - left;
            }
            self.passed[front.node] = passed;
            self.forest.children[front.node]
                .iter()
                .for_each(|&child| self.passed[child].rows = Vec::new());
        }
        (lens, pieces)
    }
}

/// Where each of a front's columns goes, when the dead pivots follow the live ones.
fn live_first(node: &Node, live: &[usize]) -> impl Iterator<Item = u32> {
    (0..node.cols())
        .map(|j| live.binary_search(&j).unwrap_or_else(|before| live.len() + j - before) as u32)
}
