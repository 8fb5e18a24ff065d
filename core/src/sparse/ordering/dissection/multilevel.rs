//! Multilevel bisection, after Karypis and Kumar, SIAM J. Sci. Comput. 20(1), 1998: a separator of
//! a coarse graph is carried to each finer one, and refined there.

use super::coarsening::{Coarse, Limits, coarsen};
use super::levels::Components;
use super::separator::{Refiner, Separator};
use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Weighted, scramble};
use crate::sparse::threads::Threads;

/// Coarsening ends at so many vertices.
const COARSEST: usize = 60;
const AGGREGATE: usize = 4;
const SMALL_AGGREGATE: usize = 4;
/// The separators that are grown in the coarsest graph.
const SEEDS: u64 = 3;
/// A graph with at least `LEAST_FOR_TRIALS` vertices is coarsened to one in `TRIAL_SHRINK` of them,
/// and bisected from there in `TRIALS` ways.
const LEAST_FOR_TRIALS: usize = 3000;
const TRIAL_SHRINK: usize = 20;
const TRIALS: usize = 4;

/// A good separator of a graph.
pub fn bisect(graph: &Weighted, seed: u64, threads: Threads) -> Result<Separator> {
    let weight = (3 * u64::from(graph.weights.iter().sum::<u32>()) / COARSEST as u64) as u32;
    let trial = |graph: &Weighted, edge_weights: &[u32], seed| {
        let coarsening = Coarsening {
            vertices: COARSEST,
            limits: Limits { vertices: SMALL_AGGREGATE, weight },
            seed,
            threads,
        };
        coarsening.around(graph, edge_weights, &|graph, _, refiner| grow_best(graph, seed, refiner))
    };
    if graph.len() < LEAST_FOR_TRIALS {
        return trial(graph, &[], seed);
    }
    let coarsening = Coarsening {
        vertices: graph.len() / TRIAL_SHRINK,
        limits: Limits { vertices: AGGREGATE, weight },
        seed,
        threads,
    };
    coarsening.around(graph, &[], &|graph, edge_weights, _| {
        let mut found = Vec::from_iter((0..TRIALS).map(|_| None));
        threads.for_each((1..).zip(&mut found), |(index, found)| {
            *found = Some(trial(graph, edge_weights, scramble(seed + index) >> 8)?);
            Ok(())
        })?;
        Ok(found.into_iter().flatten().reduce(Separator::or_better).expect("there are trials"))
    })
}

/// Finds a separator of a graph with these edge weights.
type Bisector<'a> = dyn Fn(&Weighted, &[u32], &mut Refiner) -> Result<Separator> + 'a;

/// How far and in what way a graph is coarsened.
struct Coarsening {
    vertices: usize,
    limits: Limits,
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
        let mut refiner = Refiner::new(graph.len())?;
        let mut has_stalled = false;
        let mut separator = loop {
            let (fine, edge_weights) = levels
                .last()
                .map_or((graph, edge_weights), |last| (&last.graph, &last.edge_weights));
            if fine.len() <= self.vertices || has_stalled {
                break bisect(fine, edge_weights, &mut refiner)?;
            }
            let mut limits = self.limits;
            limits.vertices = limits.vertices.min(fine.len() / self.vertices + 1);
            let coarse = coarsen(fine, edge_weights, limits, self.seed, self.threads)?;
            has_stalled = coarse.graph.len() > fine.len() - fine.len() / 8 - 1;
            levels.push(coarse);
        };
        while let Some(Coarse { aggregates, .. }) = levels.pop() {
            let fine = levels.last().map_or(graph, |last| &last.graph);
            let places = host::collect(aggregates.iter().map(|&c| separator.places[c as usize]))?;
            separator = Separator::new(fine, places)?;
            refiner.refine(fine, &mut separator)?;
        }
        Ok(separator)
    }
}

/// The best of the separators that grow from a few random vertices.
fn grow_best(graph: &Weighted, seed: u64, refiner: &mut Refiner) -> Result<Separator> {
    let components = Components::of(graph)?;
    let heaviest = components.heaviest(graph);
    if let Some(places) = components.halves(graph)? {
        return Separator::new(graph, places);
    }
    let mut grow = |index: u64| {
        let start = heaviest[(scramble(seed + index) % heaviest.len() as u64) as usize];
        let mut separator = refiner.grow(graph, start)?;
        refiner.refine(graph, &mut separator).map(|()| separator)
    };
    let first = grow(0)?;
    (1..SEEDS).try_fold(first, |best, index| Ok(best.or_better(grow(index)?)))
}
