//! Breadth-first searches. They find the components of a graph, and its *levels*: the sets of
//! vertices at one distance from a *landmark*. Each level is a separator.
//!
//! On a regular mesh, the levels from the corners are often better than any separator that
//! coarsening finds. They remain separators in every subgraph, so they are found only once.

use super::separator::{BETWEEN, Separator, cost};
use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Adjacency, NONE, Weighted, scramble, zeros};
use crate::sparse::threads::Threads;

pub const LANDMARKS: usize = 8;

/// A vertex's distance from each landmark, or the largest number if it is further.
pub type Distances = [u16; LANDMARKS];

/// Visits the component of `root`, whose `distances` are `NONE` before. Its vertices are written to
/// `visited`, which has a spare place, and their number is returned.
fn search(graph: &Weighted, root: u32, distances: &mut [u32], visited: &mut [u32]) -> usize {
    (distances[root as usize], visited[0]) = (0, root);
    let (mut next, mut end) = (0, 1);
    while next < end {
        let v = visited[next];
        let further = distances[v as usize] + 1;
        for &u in graph.of(v) {
            let distance = &mut distances[u as usize];
            visited[end] = u;
            end += usize::from(*distance == NONE);
            *distance = further.min(*distance);
        }
        next += 1;
    }
    end
}

/// The connected components of a graph.
pub struct Components {
    /// The vertices of each component, by their distance from its first.
    visited: Vec<u32>,
    /// Where each component starts, followed by the number of vertices.
    starts: Vec<u32>,
    /// The distance of each vertex from the first of its component.
    pub distances: Vec<u32>,
}

impl Components {
    pub fn of(graph: &Weighted) -> Result<Self> {
        let n = graph.len();
        let (mut distances, mut visited) = (host::filled(NONE, n)?, zeros(n + 1)?);
        let (mut starts, mut end) = (vec![0], 0);
        let first = (scramble(n as u64) % n as u64) as usize;
        for root in (first..n).chain(0..first) {
            if distances[root] == NONE {
                end += search(graph, root as u32, &mut distances, &mut visited[end..]);
                host::reserve(&mut starts, 1)?;
                starts.push(end as u32);
            }
        }
        Ok(Self { visited, starts, distances })
    }

    /// The vertices of each component.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u32]> {
        self.starts.windows(2).map(|span| &self.visited[span[0] as usize..span[1] as usize])
    }

    /// The vertices of the component of the largest weight.
    pub fn heaviest(&self, graph: &Weighted) -> &[u32] {
        self.iter().max_by_key(|vertices| weight(graph, vertices)).expect("there is a vertex")
    }

    /// Deals the components to two sides, unless one has over three quarters of the weight. Returns
    /// the side of each vertex.
    pub fn halves(&self, graph: &Weighted) -> Result<Option<Vec<u8>>> {
        let heaviest = self.heaviest(graph);
        let mut sums = [0, weight(graph, heaviest)];
        if 4 * u64::from(sums[1]) > 3 * u64::from(graph.weights.iter().sum::<u32>()) {
            return Ok(None);
        }
        let mut places = host::filled(1, graph.len())?;
        for vertices in self.iter().filter(|vertices| vertices[0] != heaviest[0]) {
            let side = u8::from(sums[1] < sums[0]);
            sums[side as usize] += weight(graph, vertices);
            vertices.iter().for_each(|&v| places[v as usize] = side);
        }
        Ok(Some(places))
    }

    /// The distances in a connected graph from its landmarks. These are far vertices at which the
    /// search ended, as it does in each corner of a mesh.
    pub fn landmark_distances(&self, graph: &Weighted, threads: Threads) -> Result<Vec<Distances>> {
        let n = graph.len();
        let distance = |v: u32| self.distances[v as usize];
        let is_end = |v: &u32| graph.of(*v).iter().all(|&u| distance(u) <= distance(*v));
        let ends = host::collect(self.visited[..n].iter().rev().copied().filter(is_end))?;
        let mut columns: [Vec<u32>; LANDMARKS] = Default::default();
        threads.for_each(columns.iter_mut().enumerate(), |(index, column)| {
            *column = host::filled(NONE, n)?;
            search(graph, ends[index * ends.len() / LANDMARKS], column, &mut zeros(n + 1)?);
            Ok(())
        })?;
        let mut all = zeros::<Distances>(n)?;
        threads.for_each_chunk(&mut all, 1 << 15, |first, chunk| {
            for (v, distances) in (first..).zip(chunk) {
                *distances =
                    std::array::from_fn(|index| columns[index][v].min(u16::MAX.into()) as u16);
            }
            Ok(())
        })?;
        Ok(all)
    }
}

fn weight(graph: &Weighted, vertices: &[u32]) -> u32 {
    vertices.iter().map(|&v| graph.weights[v as usize]).sum()
}

/// The cheapest level from any landmark, if there is one with vertices on both sides.
pub fn best_level(graph: &Weighted, distances: &[Distances]) -> Result<Option<Separator>> {
    let (mut nearest, mut furthest) = ([u16::MAX; LANDMARKS], [0; LANDMARKS]);
    for vertex in distances {
        nearest = std::array::from_fn(|index| nearest[index].min(vertex[index]));
        furthest = std::array::from_fn(|index| furthest[index].max(vertex[index]));
    }
    let depth = (0..LANDMARKS).map(|index| furthest[index] - nearest[index]).fold(0, u16::max);
    let mut levels = zeros::<[u32; LANDMARKS]>(usize::from(depth) + 1)?;
    for (vertex, &weight) in distances.iter().zip(&graph.weights) {
        (0..LANDMARKS)
            .for_each(|index| levels[usize::from(vertex[index] - nearest[index])][index] += weight);
    }
    let total: u32 = graph.weights.iter().sum();
    let (mut least_cost, mut best) = (f64::INFINITY, None);
    for index in 0..LANDMARKS {
        let mut before = 0;
        for (level, weights) in (nearest[index]..=furthest[index]).zip(&levels) {
            let cost = cost([before, total - before - weights[index], weights[index]]);
            if cost < least_cost {
                (least_cost, best) = (cost, Some((index, level)));
            }
            before += weights[index];
        }
    }
    let Some((index, level)) = best else { return Ok(None) };
    let place = |vertex: &Distances| {
        if vertex[index] == level { BETWEEN } else { u8::from(vertex[index] > level) }
    };
    Separator::new(graph, host::collect(distances.iter().map(place))?).map(Some)
}
