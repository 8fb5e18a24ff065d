//! Coarser graphs, each of whose vertices is an *aggregate* of a few neighbours in the finer one.

use crate::base::{Result, host};
use crate::sparse::ordering::graph::{Groups, NONE, Run, Weighted, scramble, zeros};
use crate::sparse::threads::Threads;

/// Seeds are visited in a random order within blocks of so many vertices, which stay in the cache.
const BLOCK: usize = 256;
const SHARE: f32 = 0.5;
const JOIN: usize = 1;

/// A graph, and how it was made from a finer one.
pub struct Coarse {
    pub graph: Weighted,
    /// How many edges of the finest graph each entry of the lists stands for.
    pub edge_weights: Vec<u32>,
    /// The aggregate of each vertex of the finer graph.
    pub aggregates: Vec<u32>,
}

/// How large an aggregate may be.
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

/// Each vertex that is still free takes the free neighbours to which it is most strongly tied. One
/// that has none joins a neighbour's aggregate. Returns each vertex's aggregate, and their weights.
fn aggregate(
    graph: &Weighted,
    edge_weights: &[u32],
    limits: Limits,
    seed: u64,
) -> Result<(Vec<u32>, Vec<u32>)> {
    let n = graph.len();
    let (mut aggregates, mut weights) = (host::filled(NONE, n)?, host::with_capacity::<u32>(n)?);
    let tie = |place: usize| edge_weights.get(place).map_or(1.0, |&weight| weight as f32);
    let mut free: Vec<(f32, u32)> = Vec::new();
    for first in (0..n).step_by(BLOCK) {
        let len = (n - first).min(BLOCK);
        let (mask, random) = (len.next_power_of_two() - 1, scramble(seed + first as u64) as usize);
        for step in 0..=mask {
            // Triangular numbers visit every residue of a power of two.
            let offset =
                (step * (step + 1) / 2).wrapping_mul(random >> 16 | 1).wrapping_add(random) & mask;
            let v = first + offset;
            if offset >= len || aggregates[v] != NONE {
                continue;
            }
            let (span, mut weight) = (graph.span(v as u32), graph.weights[v]);
            free.clear();
            host::reserve(&mut free, span.len())?;
            free.resize(span.len(), (0.0, 0));
            let (mut count, mut strongest) = (0, 0.0f32);
            for place in span.clone() {
                let u = graph.neighbours[place];
                let strength = tie(place) / graph.weights[u as usize] as f32;
                free[count] = (strength, u);
                count += usize::from(aggregates[u as usize] == NONE);
                strongest = if strength > strongest { strength } else { strongest };
            }
            let mut taken = 1;
            while count > 0 && taken < limits.vertices {
                let start = (scramble((v + taken) as u64 + seed) as u32 as usize * count) >> 32;
                let mut best = start;
                if !edge_weights.is_empty() {
                    for i in 0..count {
                        if free[i].0 > free[best].0 {
                            best = i
                        }
                    }
                }
                let (strength, u) = free[best];
                count -= 1;
                free[best] = free[count];
                if strength < SHARE * strongest && (taken > 1 || JOIN == 2) {
                    break;
                }
                if weight + graph.weights[u as usize] <= limits.weight {
                    aggregates[u as usize] = weights.len() as u32;
                    weight += graph.weights[u as usize];
                    taken += 1;
                }
            }
            if taken == 1 && JOIN > 0 {
                let (mut best, mut strongest) = (NONE, 0.0);
                for place in span {
                    let other = aggregates[graph.neighbours[place] as usize];
                    if let Some(&sum) = weights.get(other as usize) {
                        let strength = tie(place) / sum as f32;
                        if strength > strongest && sum + weight <= limits.weight {
                            (best, strongest) = (other, strength);
                        }
                    }
                }
                if best != NONE {
                    aggregates[v] = best;
                    weights[best as usize] += weight;
                    continue;
                }
            }
            aggregates[v] = weights.len() as u32;
            weights.push(weight);
        }
    }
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
    let mut spans = zeros(count)?;
    let (mut neighbours, mut sums) = (Run::allocate(&runs)?, Run::allocate(&runs)?);
    let lists = Run::by_entries(&runs, &mut neighbours).zip(Run::by_entries(&runs, &mut sums));
    let tasks = runs.iter().zip(Run::by_vertices(&runs, &mut spans)).zip(lists);
    threads.for_each(tasks, |((run, spans), (neighbours, sums))| {
        // One more than the place where each aggregate was last listed.
        let mut listed = zeros::<u32>(count)?;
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
                *last = std::hint::select_unpredictable(is_new, end, *last);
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
