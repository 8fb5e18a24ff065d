//! The moves that fill a wave's fronts, and those that empty them.
//!
//! A front is stored by rows, sorted by their first columns, so its nonzeros form a staircase. Each
//! row of a child, or of `A`, becomes a separate row of the front. So unlike the extend-add of
//! Cholesky, assembly adds nothing up.

use std::ops::Range;

use super::settings::Settings;
use crate::base::Layout;
use crate::sparse::multifrontal::{Forest, Node, Trapezoid, Wave};
use crate::sparse::op::{RowMove, Strip};

/// A row that a front has left for its parent.
#[derive(Clone, Copy)]
struct PassedRow {
    /// The row of `A` that it stands for.
    id: u32,
    /// The row's first column, counted among the front's columns beyond the pivots.
    first: u32,
}

/// The rows that a front has left for its parent, which lie one after the other on the stack.
#[derive(Clone, Default)]
struct Passed {
    /// The position on the stack of what the front's wave passed on.
    input: usize,
    /// Where the rows start in that.
    start: usize,
    rows: Vec<PassedRow>,
}

/// A front of the wave in hand.
#[derive(Clone)]
pub(super) struct ActiveFront {
    pub node: usize,
    /// The front's rows, as the wave numbers them.
    pub rows: Range<usize>,
    /// Whether the front is stored as a full rectangle, for the dense factorization.
    pub is_dense: bool,
    /// Once the front is factored, the rows of its triangle from the top.
    pub finished: Vec<u32>,
    /// The rounds of tiles that the front has taken.
    pub rounds: usize,
}

/// The fronts of a wave, and where their rows lie.
#[derive(Clone, Default)]
pub(super) struct Arrangement {
    pub fronts: Vec<ActiveFront>,
    /// The row of `A` that each row stands for.
    pub ids: Vec<u64>,
    /// The first column of each row that may be nonzero.
    pub lefts: Vec<u32>,
    /// Where each row's column 0 would be. The zeros before its first tile are not stored.
    pub origins: Vec<u64>,
    /// The elements that all rows take.
    pub len: usize,
}

impl Arrangement {
    /// Adds a front. `counts` has the number of rows that start in each column, and is left with
    /// the first of those rows.
    fn add(&mut self, node: usize, counts: &mut [usize], is_dense: bool, width: usize) {
        let (start, pitch) = (self.ids.len(), Layout::padded_leading_dimension(counts.len()));
        if pitch % 8 == 0 {
            self.len = self.len.next_multiple_of(8);
        }
        for (left, count) in counts.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            let first_stored = if is_dense { 0 } else { left - left % width };
            for _ in 0..std::mem::replace(count, self.lefts.len()) {
                self.lefts.push(left as u32);
                self.origins.push((self.len as u64).wrapping_sub(first_stored as u64));
                self.len += pitch - first_stored;
            }
        }
        self.ids.resize(self.lefts.len(), 0);
        let rows = start..self.ids.len();
        self.fronts.push(ActiveFront { node, rows, is_dense, finished: Vec::new(), rounds: 0 });
    }
}

/// The tables of the `FrontAssembly` ops that fill or empty a wave. Their memory is reused from one
/// wave to the next.
#[derive(Clone, Default)]
pub(super) struct Moves {
    /// The moves from `A`, or to `R`.
    pub of_matrix: Vec<RowMove>,
    /// The moves from the stack, or to it.
    pub of_stack: Vec<RowMove>,
    pub maps: Vec<u32>,
    /// Where the moves from each of the wave's inputs end in `of_stack`.
    pub input_ends: Vec<usize>,
}

impl Moves {
    fn cleared(&mut self) -> &mut Self {
        self.of_matrix.clear();
        self.of_stack.clear();
        self.maps.clear();
        self.input_ends.clear();
        self
    }
}

#[inline]
fn row_move(from: usize, len: usize, to: usize, map: u64) -> RowMove {
    RowMove { from: from as u64, len: len as u64, to: to as u64, map }
}

/// What emptying a wave needs and yields.
#[derive(Clone, Default)]
pub(super) struct Packing {
    /// The elements that the wave adds to `R`.
    pub r_len: usize,
    /// The elements that the wave passes on.
    pub passed_len: usize,
    pub trapezoids: Vec<Trapezoid>,
}

/// All that the host knows of the fronts that have been factored so far.
pub(super) struct Ledger<'a> {
    forest: &'a Forest,
    settings: Settings,
    /// What each front has passed on.
    passed: Vec<Passed>,
    /// The row of `A` in which the reflectors leave each row of `R`.
    pub heads: Vec<u64>,
    /// The pivot column of each row of `R`.
    pub live: Vec<usize>,
    /// The moves that `arrange` or `pack` last made.
    pub moves: Moves,
}

impl<'a> Ledger<'a> {
    pub fn new(forest: &'a Forest, settings: Settings) -> Self {
        let passed = vec![Passed::default(); forest.nodes.len()];
        let most_rank = forest.order.len().min(forest.rows.indices.len());
        let (heads, live) = (Vec::with_capacity(most_rank), Vec::with_capacity(most_rank));
        Self { forest, settings, passed, heads, live, moves: Moves::default() }
    }

    /// Lays out a wave whose inputs are on the stack from `bottom` up, and makes the moves that
    /// fill it. Those of the matrix read the values of its fronts' entries in turn. Fronts that are
    /// known to be `deficient` are tiled, whatever their size.
    pub fn arrange(&mut self, wave: &Wave, bottom: usize, deficient: &[usize]) -> Arrangement {
        let (forest, Moves { of_matrix, of_stack, maps, input_ends }) =
            (self.forest, self.moves.cleared());
        let (mut arrangement, mut values) = (Arrangement::default(), 0);
        // For each column, first the number of rows that start in it, and then the next of them to
        // be filled.
        let mut next = Vec::new();
        input_ends.resize(wave.inputs, 0);
        for &front in &wave.fronts {
            let node = &forest.nodes[front];
            let children = forest.children[front].iter().map(|&child| {
                (&self.passed[child], &forest.in_parent[forest.nodes[child].others.clone()])
            });
            next.clear();
            next.resize(node.cols(), 0);
            forest.lefts_of(front).for_each(|left| next[left as usize] += 1);
            for (passed, map) in children.clone() {
                passed.rows.iter().for_each(|row| next[map[row.first as usize] as usize] += 1);
            }
            let is_dense = self.settings.prefers_dense(node)
                && !deficient.contains(&front)
                && has_row_for_each_pivot(&next, node.pivots.len());
            arrangement.add(front, &mut next, is_dense, self.settings.width);

            // Takes the next row that starts in a column for a row of A, and returns its origin.
            let mut take_row = |left: u32, id: u64| {
                let row = next[left as usize];
                next[left as usize] += 1;
                arrangement.ids[row] = id;
                arrangement.origins[row] as usize
            };
            for (passed, map) in children {
                let mut from = passed.start;
                for &PassedRow { id, first } in &passed.rows {
                    let cols = &map[first as usize..];
                    let to = take_row(cols[0], id.into());
                    of_stack.push(row_move(
                        from,
                        cols.len(),
                        to,
                        maps.len() as u64 + u64::from(first),
                    ));
                    from += cols.len();
                }
                maps.extend(map);
                input_ends[passed.input - bottom] = of_stack.len();
            }
            for turn in forest.rows.range(front) {
                let cols = &forest.in_front[forest.entries.range(turn)];
                let to = take_row(cols[0], forest.rows.indices[turn] as u64);
                of_matrix.push(row_move(values, cols.len(), to, maps.len() as u64));
                maps.extend(cols);
                values += cols.len();
            }
        }
        arrangement
    }

    /// Notes what each factored front has found, and makes the moves that empty it. The rows that
    /// it passes on will be at position `input` on the stack.
    pub fn pack(&mut self, arrangement: &Arrangement, input: usize) -> Packing {
        let Moves { of_matrix, of_stack, maps, .. } = self.moves.cleared();
        let mut packing = Packing::default();
        for front in &arrangement.fronts {
            let node = &self.forest.nodes[front.node];
            let (cols, pivots) = (node.cols(), node.pivots.len());
            // Each row's id, its first column, and where that element lies.
            let rows = front.finished.iter().map(|&row| {
                let (row, left) = (row as usize, arrangement.lefts[row as usize] as usize);
                (arrangement.ids[row], left, (arrangement.origins[row] as usize).wrapping_add(left))
            });
            let live = Vec::from_iter(
                rows.clone().map(|(_, left, _)| left).take_while(|&left| left < pivots),
            );
            let (rank, map) = (live.len(), maps.len());
            if (1..pivots).contains(&rank) {
                maps.extend(live_first(node, &live));
            }
            for (i, (id, left, from)) in rows.clone().take(rank).enumerate() {
                let (to, map) =
                    if rank == pivots { (i, RowMove::IN_ORDER) } else { (0, (map + left) as u64) };
                of_matrix.push(row_move(
                    from,
                    cols - left,
                    packing.r_len + Strip::place(cols, i, to),
                    map,
                ));
                self.heads.push(id);
                self.live.push(node.pivots.start + left);
            }
            packing.trapezoids.push(Trapezoid { node: front.node, rank, start: packing.r_len });
            packing.r_len += Strip::place(cols, rank, rank);

            let mut passed = Passed {
                input,
                start: packing.passed_len,
                rows: Vec::with_capacity(rows.len() - rank),
            };
            for (id, left, from) in rows.skip(rank) {
                of_stack.push(row_move(from, cols - left, packing.passed_len, RowMove::IN_ORDER));
                passed.rows.push(PassedRow { id: id as u32, first: (left - pivots) as u32 });
                packing.passed_len += cols - left;
            }
            self.passed[front.node] = passed;
            for &child in &self.forest.children[front.node] {
                self.passed[child].rows = Vec::new();
            }
        }
        packing
    }
}

/// Whether a front has rows, and each pivot finds one for as long as any is left. `counts` has the
/// number of rows that start in each column.
fn has_row_for_each_pivot(counts: &[usize], pivots: usize) -> bool {
    let (rows, mut started) = (counts.iter().sum::<usize>(), 0);
    rows > 0
        && (0..pivots.min(rows)).all(|j| {
            started += counts[j];
            started > j
        })
}

/// Where each of a front's columns goes when the dead pivots follow the live ones.
fn live_first(node: &Node, live: &[usize]) -> impl Iterator<Item = u32> {
    (0..node.cols())
        .map(|j| live.binary_search(&j).unwrap_or_else(|before| live.len() + j - before) as u32)
}
