//! Multilevel bisection, after Karypis and Kumar, SIAM J. Sci. Comput. 20(1), 1998: a separator of
//! a coarse graph is carried to each finer one, and refined there.

use super::coarsening::{Coarse, Limits, coarsen};
use super::search::Components;
use super::separator::{Refiner, Separator};
use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Weighted, scramble};
use crate::sparse::threads::Threads;

/// Coarsening ends at so many vertices.
const COARSEST: usize = 36;
/// The most vertices that an aggregate starts with. Pairs need twice as many coarse graphs, and
/// leave hardly less fill.
const AGGREGATE: usize = 4;
/// The number of separators that are grown in the coarsest graph.
const GROWN: u64 = 2;
/// A graph with at least `LEAST_FOR_TRIALS` vertices is coarsened to one in `TRIAL_SHRINK` of them,
/// and bisected from there in `TRIALS` ways.
const LEAST_FOR_TRIALS: usize = 3000;
const TRIAL_SHRINK: usize = 20;
const TRIALS: usize = 4;

/// A light and balanced separator of a graph.
pub fn bisect(graph: &Weighted, seed: u64, threads: Threads) -> Result<Separator> {
    let heaviest = (3 * u64::from(graph.weights.iter().sum::<u32>()) / COARSEST as u64) as u32;
    let coarsening = Coarsening { vertices: COARSEST, heaviest, seed, threads };
    let trial = |graph: &Weighted, edge_weights: &[u32], seed| {
        let grow = |graph: &Weighted, _: &[u32]| grow_best(graph, seed);
        Coarsening { seed, ..coarsening }.around(graph, edge_weights, &grow)
    };
    if graph.len() < LEAST_FOR_TRIALS {
        return trial(graph, &[], seed);
    }
    let best_trial = |graph: &Weighted, edge_weights: &[u32]| {
        let mut found = Vec::from_iter((0..TRIALS).map(|_| None));
        threads.for_each((0..).zip(&mut found), |(index, found)| {
            trial(graph, edge_weights, scramble(seed ^ index)).map(|best| *found = Some(best))
        })?;
        Ok(found.into_iter().flatten().reduce(Separator::or_better).expect("there are trials"))
    };
    Coarsening { vertices: graph.len() / TRIAL_SHRINK, ..coarsening }.around(
        graph,
        &[],
        &best_trial,
    )
}

/// Finds a separator of a graph with these edge weights.
type Bisector<'a> = dyn Fn(&Weighted, &[u32]) -> Result<Separator> + 'a;

/// How far and in what way a graph is coarsened.
#[derive(Clone, Copy)]
struct Coarsening {
    /// Coarsening ends at so many vertices, or when it no longer shrinks the graph.
    vertices: usize,
    /// The largest weight of an aggregate.
    heaviest: u32,
    seed: u64,
    threads: Threads,
}

impl Coarsening {
    /// Coarsens a graph, bisects the result, and refines that separator on the way back.
    fn around(
        &self,
        graph: &Weighted,
        edge_weights: &[u32],
        bisect: &Bisector,
    ) -> Result<Separator> {
        let mut levels: Vec<Coarse> = Vec::new();
        let mut has_stalled = false;
        let mut separator = loop {
            let (fine, edge_weights) = levels
                .last()
                .map_or((graph, edge_weights), |last| (&last.graph, &last.edge_weights));
            if fine.len() <= self.vertices || has_stalled {
                break bisect(fine, edge_weights)?;
            }
            let vertices = AGGREGATE.min(fine.len() / self.vertices + 1);
            let limits = Limits { vertices, weight: self.heaviest };
            let coarse = coarsen(fine, edge_weights, limits, self.seed, self.threads)?;
            has_stalled = coarse.graph.len() > fine.len() - fine.len() / 8 - 1;
            levels.push(coarse);
        };
        let mut refiner = Refiner::new(graph.len())?;
        while let Some(Coarse { aggregates, .. }) = levels.pop() {
            let fine = levels.last().map_or(graph, |last| &last.graph);
            let places = host::collect(aggregates.iter().map(|&c| separator.places[c as usize]))?;
            separator = Separator::new(fine, places)?;
            refiner.refine(fine, &mut separator)?;
        }
        Ok(separator)
    }
}

/// The best of the separators that grow from a few random vertices, or an empty one if the graph
/// has no dominant component.
fn grow_best(graph: &Weighted, seed: u64) -> Result<Separator> {
    let components = Components::of(graph)?;
    if let Some(places) = components.halves(graph)? {
        return Separator::new(graph, places);
    }
    let (heaviest, mut refiner) = (components.heaviest(graph), Refiner::new(graph.len())?);
    let mut grow = |index: u64| {
        let start = heaviest[(scramble(seed ^ index) % heaviest.len() as u64) as usize];
        let mut separator = refiner.grow(graph, start)?;
        refiner.refine(graph, &mut separator).map(|()| separator)
    };
    let first = grow(0)?;
    (1..GROWN).try_fold(first, |best, index| Ok(best.or_better(grow(index)?)))
}
