//! Nested dissection. A separator cuts the graph into pieces and is ordered after them, and each
//! piece is ordered in the same way. The small pieces, the *leaves*, are ordered by minimum degree.
//!
//! Every random choice is seeded by the piece that it is made for, so the order does not depend on
//! which thread takes which piece.

mod coarsening;
mod levels;
mod multilevel;
mod separator;

use levels::{Components, Distances};
use separator::{BETWEEN, Refiner, Separator};

use super::graph::{Adjacency, Groups, NONE, Weighted, scramble, split};
use super::minimum_degree;
use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// The most vertices of a leaf.
const LEAF: usize = 120;
/// A piece with fewer vertices stays on one thread.
const LEAST_SHARED: usize = 2000;
const USE_LEVELS: usize = 1;
const TRUST: f64 = 0.0;
const PROMISING: f64 = 1.3;

/// The vertices in the order of their elimination.
pub fn order(graph: &Weighted, threads: Threads) -> Result<Vec<u32>> {
    let mut order = host::collect(0..graph.len() as u32)?;
    let dissection = Dissection { whole: graph, threads };
    match graph.len() <= LEAF {
        true => dissection.order_leaf(&mut order)?,
        false => dissection.dissect(graph, Inherited::default(), &mut order)?,
    }
    Ok(order)
}

/// What a piece takes over from the graph that it was cut from.
#[derive(Default)]
struct Inherited {
    /// The distances of each vertex from the landmarks, or nothing if none have been chosen.
    distances: Vec<Distances>,
    wins: u32,
}

#[derive(Clone, Copy)]
struct Dissection<'a> {
    whole: &'a Weighted,
    threads: Threads,
}

impl Dissection<'_> {
    /// Orders a piece. `names` has its vertices as the whole graph numbers them, and is permuted.
    fn dissect(
        mut self,
        graph: &Weighted,
        mut inherited: Inherited,
        names: &mut [u32],
    ) -> Result<()> {
        if graph.len() < LEAST_SHARED {
            self.threads = Threads::ALONE;
        }
        if inherited.distances.is_empty() {
            let components = Components::of(graph)?;
            if components.iter().len() > 1 {
                let mut piece_of = host::filled(NONE, graph.len())?;
                let (mut count, mut filled) = (0, LEAF);
                for vertices in components.iter() {
                    if filled + vertices.len() > LEAF {
                        (count, filled) = (count + 1, 0);
                    }
                    filled += vertices.len();
                    vertices.iter().for_each(|&v| piece_of[v as usize] = count - 1);
                }
                return self.recurse(
                    graph,
                    &inherited,
                    &Groups::new(&piece_of, count as usize)?,
                    count as usize,
                    names,
                );
            }
            inherited.distances = components.landmark_distances(graph, self.threads)?;
        }
        let seed = scramble(u64::from(names[0]) << 32 | names.len() as u64) >> 8;
        let level = || {
            if USE_LEVELS == 1 { levels::best_level(graph, &inherited.distances) } else { Ok(None) }
        };
        let separator = if TRUST > 0.0
            && inherited.wins >= TRUST as u32
            && let Some(mut level) = level()?
        {
            Refiner::new(graph.len())?.refine(graph, &mut level)?;
            level
        } else {
            let (separator, level) =
                self.threads.join(|| multilevel::bisect(graph, seed, self.threads), level);
            let separator: Separator = separator?;
            let wins = std::mem::take(&mut inherited.wins);
            match level? {
                Some(mut level) if level.cost() < PROMISING * separator.cost() => {
                    if level.cost() <= separator.cost() {
                        inherited.wins = wins + 1
                    }
                    Refiner::new(graph.len())?.refine(graph, &mut level)?;
                    level.or_better(separator)
                }
                _ => separator,
            }
        };
        let [first, second, _] = separator.weights;
        if first.min(second) <= first.max(second) / 20 {
            return self.order_leaf(names);
        }
        let piece_of = host::collect(separator.places.iter().map(|&place| u32::from(place)))?;
        self.recurse(graph, &inherited, &Groups::new(&piece_of, 3)?, BETWEEN.into(), names)
    }

    /// Orders the groups in turn. The first `pieces` have no edges between them, and are dissected.
    fn recurse(
        self,
        graph: &Weighted,
        inherited: &Inherited,
        groups: &Groups,
        pieces: usize,
        names: &mut [u32],
    ) -> Result<()> {
        let before = host::collect(names.iter().copied())?;
        names.iter_mut().zip(groups.members()).for_each(|(name, &v)| *name = before[v as usize]);
        drop(before);
        let mut numbers = host::filled(NONE, graph.len())?;
        for piece in 0..pieces {
            (0..).zip(groups.of(piece)).for_each(|(number, &v)| numbers[v as usize] = number);
        }
        let names = split(names, (0..pieces).map(|piece| groups.of(piece).len()));
        self.threads.for_each(names.enumerate(), |(piece, names)| {
            let vertices = groups.of(piece);
            if vertices.len() <= LEAF {
                return self.order_leaf(names);
            }
            let weights = gather(&graph.weights, vertices)?;
            let graph = Weighted::induced(graph, vertices, weights, &numbers, self.threads)?;
            let distances = gather(&inherited.distances, vertices)?;
            self.dissect(&graph, Inherited { distances, ..*inherited }, names)
        })
    }

    /// Orders some vertices by minimum degree, with their other neighbours as the halo.
    fn order_leaf(self, names: &mut [u32]) -> Result<()> {
        let entries: usize = names.iter().map(|&v| self.whole.of(v).len()).sum();
        let most = (names.len() + entries).min(self.whole.len());
        // An open hash table gives each vertex that is met its number in the leaf.
        let mut table = host::filled(NONE, (2 * most).next_power_of_two())?;
        let mut met = host::with_capacity::<u32>(most)?;
        let mut number = |v: u32| {
            let mut slot = (u64::from(v).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
            loop {
                slot &= table.len() - 1;
                if table[slot] == NONE {
                    table[slot] = met.len() as u32;
                    met.push(v);
                }
                if met[table[slot] as usize] == v {
                    return table[slot];
                }
                slot += 1;
            }
        };
        names.iter().for_each(|&v| _ = number(v));
        let mut leaf = Weighted::default();
        host::reserve(&mut leaf.spans, most)?;
        host::reserve(&mut leaf.neighbours, 2 * entries)?;
        for &v in &*names {
            let start = leaf.neighbours.len() as u32;
            leaf.neighbours.extend(self.whole.of(v).iter().map(|&u| number(u)));
            leaf.spans.push([start, leaf.neighbours.len() as u32]);
        }
        // The halo's lists mirror the edges that lead to it.
        let count = names.len();
        leaf.spans.resize(met.len(), [0; 2]);
        leaf.neighbours
            .iter()
            .filter(|&&u| u as usize >= count)
            .for_each(|&u| leaf.spans[u as usize][1] += 1);
        let mut end = entries as u32;
        for span in &mut leaf.spans[count..] {
            (*span, end) = ([end; 2], end + span[1]);
        }
        leaf.neighbours.resize(end as usize, 0);
        for v in 0..count as u32 {
            for place in leaf.span(v) {
                let u = leaf.neighbours[place] as usize;
                if u >= count {
                    leaf.neighbours[leaf.spans[u][1] as usize] = v;
                    leaf.spans[u][1] += 1;
                }
            }
        }
        leaf.weights = gather(&self.whole.weights, &met)?;
        let order = minimum_degree::order(leaf, met.len() - count)?;
        names.iter_mut().zip(order).for_each(|(name, v)| *name = met[v as usize]);
        Ok(())
    }
}

/// The items of some vertices, or nothing if there are no items.
fn gather<T: Copy>(items: &[T], vertices: &[u32]) -> Result<Vec<T>> {
    if items.is_empty() {
        return Ok(Vec::new());
    }
    host::collect(vertices.iter().map(|&v| items[v as usize]))
}
