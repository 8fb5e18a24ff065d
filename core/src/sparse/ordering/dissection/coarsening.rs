//! Coarser graphs, each of whose vertices is an *aggregate* of a few neighbours in the finer one.

use std::hint::select_unpredictable;

use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Groups, NONE, Run, Weighted, scramble};
use crate::sparse::threads::Threads;

/// Vertices are visited in a random order within blocks of so many, which stay in the cache.
const BLOCK: usize = 256;
/// A vertex takes no neighbour whose tie is under this share of its strongest.
const WEAKEST_TIE: f32 = 0.5;

/// A graph, and how it was made from a finer one.
pub struct Coarse {
    pub graph: Weighted,
    /// How many edges of the finest graph each entry of the lists stands for.
    pub edge_weights: Vec<u32>,
    /// The aggregate of each vertex of the finer graph.
    pub aggregates: Vec<u32>,
}

/// How many vertices an aggregate starts with at most, and how heavy it may become.
#[derive(Clone, Copy)]
pub struct Limits {
    pub vertices: usize,
    pub weight: u32,
}

/// Coarsens a graph, whose edges weigh one each if `edge_weights` is empty.
pub fn coarsen(
    graph: &Weighted,
    edge_weights: &[u32],
    limits: Limits,
    seed: u64,
    threads: Threads,
) -> Result<Coarse> {
    let (aggregates, weights) = aggregate(graph, edge_weights, limits, seed)?;
    contract(graph, edge_weights, aggregates, weights, threads)
}

/// The numbers `0..n`, shuffled within each block.
fn shuffled(n: usize, seed: u64) -> impl Iterator<Item = u32> {
    (0..n).step_by(BLOCK).flat_map(move |first| {
        let size = (n - first).min(BLOCK).next_power_of_two();
        let random = scramble(seed ^ first as u64);
        let (shift, odd) = (random as usize % BLOCK, ((random >> 32) as usize % BLOCK) | 1);
        // Triangular numbers take every value modulo a power of two.
        let offsets = (0..size).map(move |k| (k * (k + 1) / 2 * odd + shift) & (size - 1));
        offsets.map(move |offset| first + offset).filter(move |&v| v < n).map(|v| v as u32)
    })
}

/// Each vertex that is still free takes the free neighbours to which it is most strongly *tied*,
/// by the weight of the edge over that of the neighbour. One that takes none joins a neighbour's
/// aggregate if it can. Returns each vertex's aggregate, and the weights of the aggregates.
fn aggregate(
    graph: &Weighted,
    edge_weights: &[u32],
    limits: Limits,
    seed: u64,
) -> Result<(Vec<u32>, Vec<u32>)> {
    let n = graph.len();
    let (mut aggregates, mut weights) = (host::filled(NONE, n)?, host::with_capacity::<u32>(n)?);
    let tie = |place: usize, weight: u32| {
        edge_weights.get(place).map_or(1.0, |&edge| edge as f32) / weight as f32
    };
    let most_neighbours = graph.spans.iter().map(|[start, end]| end - start).max().unwrap_or(0);
    let mut free = host::filled((0.0, NONE), most_neighbours as usize)?;
    shuffled(n, seed).for_each(|v| {
        if aggregates[v as usize] != NONE {
            return;
        }
        let (mut count, mut strongest) = (0, 0.0);
        for place in graph.span(v) {
            let u = graph.neighbours[place];
            let strength = tie(place, graph.weights[u as usize]);
            free[count] = (strength, u);
            count += usize::from(aggregates[u as usize] == NONE);
            strongest = if strength > strongest { strength } else { strongest };
        }

        let (mut taken, mut weight) = (1, graph.weights[v as usize]);
        for _ in 1..limits.vertices.min(count + 1) {
            // Among equal ties the choice is random, or a mesh's aggregates would all lie one way.
            let random = scramble(seed ^ (u64::from(v) << 32 | count as u64)) >> 32;
            let first = ((random * count as u64) >> 32) as usize;
            let stronger = |best: (usize, f32), (other, &(strength, _)): (usize, &(f32, u32))| {
                select_unpredictable(strength > best.1, (other, strength), best)
            };
            let (best, strength) =
                free[..count].iter().enumerate().fold((first, free[first].0), stronger);
            if strength < WEAKEST_TIE * strongest {
                break;
            }
            let u = free[best].1 as usize;
            count -= 1;
            free[best] = free[count];
            if weight + graph.weights[u] <= limits.weight {
                aggregates[u] = weights.len() as u32;
                (taken, weight) = (taken + 1, weight + graph.weights[u]);
            }
        }

        let (mut joined, mut strongest) = (weights.len(), 0.0);
        if taken == 1 {
            for place in graph.span(v) {
                let other = aggregates[graph.neighbours[place] as usize] as usize;
                if let Some(&sum) = weights.get(other)
                    && sum + weight <= limits.weight
                    && tie(place, sum) > strongest
                {
                    (joined, strongest) = (other, tie(place, sum));
                }
            }
        }
        aggregates[v as usize] = joined as u32;
        match weights.get_mut(joined) {
            Some(sum) => *sum += weight,
            None => weights.push(weight),
        }
    });
    Ok((aggregates, weights))
}

/// The graph of the aggregates, which have these `weights`.
fn contract(
    graph: &Weighted,
    edge_weights: &[u32],
    aggregates: Vec<u32>,
    weights: Vec<u32>,
    threads: Threads,
) -> Result<Coarse> {
    let count = weights.len();
    let members = Groups::new(&aggregates, count)?;
    // Each list is preceded by an entry that collects the edges within the aggregate.
    let bound = |c| 1 + members.of(c).iter().map(|&v| graph.span(v).len()).sum::<usize>();
    let runs = Run::cut((0..count).map(bound));
    let mut spans = host::zeros(count)?;
    let (mut neighbours, mut sums) = (Run::allocate(&runs)?, Run::allocate(&runs)?);
    let lists = Run::by_entries(&runs, &mut neighbours).zip(Run::by_entries(&runs, &mut sums));
    let tasks = runs.iter().zip(Run::by_vertices(&runs, &mut spans)).zip(lists);
    threads.for_each(tasks, |((run, spans), (neighbours, sums))| {
        // One more than the place where each aggregate was last listed.
        let mut listed = host::zeros::<u32>(count)?;
        let mut end = 0;
        for (c, span) in run.vertices.clone().zip(spans) {
            let start = end;
            end += 1;
            listed[c] = end;
            let mut add = |u: u32, weight: u32| {
                let other = aggregates[u as usize];
                let last = &mut listed[other as usize];
                let is_new = *last <= start;
                end += u32::from(is_new);
                *last = select_unpredictable(is_new, end, *last);
                neighbours[*last as usize - 1] = other;
                sums[*last as usize - 1] += weight;
            };
            for &v in members.of(c) {
                let list = &graph.neighbours[graph.span(v)];
                match edge_weights.get(graph.span(v)) {
                    Some(weights) => list.iter().zip(weights).for_each(|(&u, &w)| add(u, w)),
                    None => list.iter().for_each(|&u| add(u, 1)),
                }
            }
            *span = [start + 1, end].map(|place| run.entries.start as u32 + place);
        }
        Ok(())
    })?;
    Ok(Coarse { graph: Weighted { spans, neighbours, weights }, edge_weights: sums, aggregates })
}
