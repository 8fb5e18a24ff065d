//! Separators that are *levels*: the sets of vertices at one distance from a *landmark*.
//!
//! On a regular mesh, the levels from the corners are often better than any separator that
//! coarsening finds. They remain separators in every subgraph, so they are found only once.

use super::search::{Components, distances_from};
use super::separator::{BETWEEN, Separator, cost};
use crate::base::{Result, host};
use crate::sparse::ordering::graph::{TASK_VERTICES, Weighted};
use crate::sparse::threads::Threads;

/// The most landmarks of a graph, enough for the corners of a cube.
pub const LANDMARKS: usize = 8;

/// A vertex's distance from each landmark, or the largest number if it is further.
pub type Distances = [u16; LANDMARKS];

/// Levels are trusted once their costs, as shares of those of the multilevel separators that they
/// have beaten in a row, multiply to less than this.
const CLEAR_LEAD: f64 = 0.92;
/// A trusted level may have so many times the [`thickness`] of the thickest of those winners.
const SLACK: f64 = 2.0;

/// The record of levels against multilevel separators in the graphs that a piece was cut from.
/// Where levels keep winning, the time for multilevel bisection is saved.
#[derive(Clone, Copy)]
pub struct Trust {
    lead: f64,
    thickest: f64,
}

impl Trust {
    pub const UNEARNED: Self = Self { lead: 1.0, thickest: 0.0 };

    pub fn record(&mut self, level: Option<&Separator>, multilevel: &Separator) {
        *self = match level.filter(|level| level.cost() <= multilevel.cost()) {
            Some(level) => Self {
                lead: self.lead * level.cost() / multilevel.cost(),
                thickest: self.thickest.max(thickness(level)),
            },
            None => Self::UNEARNED,
        };
    }

    pub fn is_earned(&self) -> bool {
        self.lead < CLEAR_LEAD
    }

    /// Whether a level is like those that won. It is not if the landmarks lack the direction in
    /// which the piece should be cut.
    pub fn accepts(&self, level: &Separator) -> bool {
        thickness(level) <= SLACK * self.thickest
    }
}

/// The cube of a separator's cost over the square of its graph's weight, which in a solid mesh does
/// not depend on the size.
fn thickness(separator: &Separator) -> f64 {
    let (cost, weight) = (separator.cost(), f64::from(separator.weights.iter().sum::<u32>()));
    cost * cost * cost / (weight * weight)
}

/// The distances in a connected graph from its landmarks, which are its most prominent peaks.
pub fn landmark_distances(
    graph: &Weighted,
    search: Components,
    threads: Threads,
) -> Result<Vec<Distances>> {
    let peaks = search.peaks(graph)?;
    drop(search);
    let mut columns = vec![Vec::new(); peaks.len().min(LANDMARKS)];
    threads.for_each(columns.iter_mut().zip(peaks), |(column, peak)| {
        distances_from(graph, peak).map(|distances| *column = distances)
    })?;
    let mut all = host::zeros::<Distances>(graph.len())?;
    threads.for_each_chunk(&mut all, TASK_VERTICES, |first, chunk| {
        for (index, column) in columns.iter().enumerate() {
            for (distances, &distance) in chunk.iter_mut().zip(&column[first..]) {
                distances[index] = distance.min(u16::MAX.into()) as u16;
            }
        }
        Ok(())
    })?;
    Ok(all)
}

/// The cheapest level from any landmark, if there is one with vertices on both sides.
pub fn best_level(graph: &Weighted, distances: &[Distances]) -> Result<Option<Separator>> {
    let (mut nearest, mut furthest) = ([u16::MAX; LANDMARKS], [0; LANDMARKS]);
    for vertex in distances {
        nearest = std::array::from_fn(|index| nearest[index].min(vertex[index]));
        furthest = std::array::from_fn(|index| furthest[index].max(vertex[index]));
    }
    let depth = (0..LANDMARKS).map(|index| furthest[index] - nearest[index]).fold(0, u16::max);
    let mut levels = host::zeros::<[u32; LANDMARKS]>(usize::from(depth) + 1)?;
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
