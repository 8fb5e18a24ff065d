//! Fill-reducing orders of the vertices of a graph.
//!
//! Vertices that have the same neighbours, counting themselves, are *indistinguishable*, and are
//! ordered as one (Ashcraft, SIAM J. Sci. Comput. 16(6), 1995). A *pendant* vertex, whose only
//! neighbour has others, causes no fill and is ordered first. Dense vertices are ordered last.

use super::dissection;
use super::graph::{Adjacency, Graph, Groups, NONE, TASK_ENTRIES, Weighted, scramble};
use super::minimum_degree::{self, Ties};
use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// How the vertices of a graph are ordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GraphOrdering {
    /// Approximate minimum degree, which runs on one thread.
    MinimumDegree,
    /// Multilevel nested dissection, which gives a shallow elimination tree.
    NestedDissection,
}

/// The vertices in the order of their elimination, which does not depend on the number of threads
/// and need not be a postorder. `weights` says how many unknowns each stands for, at least one.
pub(crate) fn order_graph(
    graph: &Graph,
    weights: Option<&[u32]>,
    method: GraphOrdering,
) -> Result<Vec<u32>> {
    order_on(Threads::for_entries(graph.neighbours.len()), graph, weights, method)
}

/// Does the work of [`order_graph`] on these threads.
pub(super) fn order_on(
    threads: Threads,
    graph: &Graph,
    weights: Option<&[u32]>,
    method: GraphOrdering,
) -> Result<Vec<u32>> {
    let n = graph.len();
    let unknowns = weights.map_or(n as u64, |all| all.iter().map(|&w| u64::from(w)).sum());
    require!(unknowns < 1 << 31, "ordering", "the graph has over 2^31 vertices");
    debug_assert!(weights.is_none_or(|weights| weights.len() == n && !weights.contains(&0)));

    // The first of each set of indistinguishable vertices stands for the set.
    let mut group_of = first_twins(graph, threads)?;
    let mut numbers = host::filled(NONE, n)?;
    let (mut firsts, mut sums) = (host::with_capacity(n)?, host::with_capacity::<u32>(n)?);
    for v in 0..n {
        if group_of[v] == v as u32 {
            (numbers[v], group_of[v]) = (firsts.len() as u32, firsts.len() as u32);
            firsts.push(v as u32);
            sums.push(0);
        } else if group_of[v] != NONE {
            group_of[v] = group_of[group_of[v] as usize];
        }
        if group_of[v] != NONE {
            sums[group_of[v] as usize] += weights.map_or(1, |weights| weights[v]);
        }
    }
    let compressed = Weighted::induced(graph, &firsts, sums, &numbers, threads)?;
    drop((numbers, firsts));

    let groups = match method {
        GraphOrdering::MinimumDegree => minimum_degree::order(compressed, 0, Ties::Newest)?,
        GraphOrdering::NestedDissection => dissection::order(&compressed, threads)?,
    };
    if groups.len() == n {
        return Ok(groups);
    }
    let (twins, mut order) = (Groups::new(&group_of, groups.len())?, host::with_capacity(n)?);
    let aside = (0..n as u32).filter(|&v| group_of[v as usize] == NONE);
    order.extend(aside.clone().filter(|&v| graph.of(v).len() == 1));
    groups.iter().for_each(|&group| order.extend(twins.of(group as usize)));
    let sparse = order.len();
    order.extend(aside.filter(|&v| graph.of(v).len() > 1));
    order[sparse..].sort_unstable_by_key(|&v| (graph.of(v).len(), v));
    Ok(order)
}

/// The degree above which a vertex is dense: `10 √n`, unless such degrees are usual in the graph.
fn dense_degree(graph: &Graph) -> usize {
    (10 * graph.len().isqrt()).max(16).max(4 * graph.neighbours.len() / graph.len().max(1))
}

/// The first vertex that is indistinguishable from each, or `NONE` for a pendant or dense one.
///
/// Vertices are compared by a hash of 64 bits alone. A collision could only cost some fill.
fn first_twins(graph: &Graph, threads: Threads) -> Result<Vec<u32>> {
    let (n, dense_degree) = (graph.len(), dense_degree(graph));
    let chunk = (TASK_ENTRIES / (1 + graph.neighbours.len() / n.max(1))).max(1);
    let mut hashes = host::zeros::<u64>(n)?;
    threads.for_each_chunk(&mut hashes, chunk, |first, hashes| {
        for (v, hash) in (first as u32..).zip(hashes) {
            let add = |sum: u64, &u: &u32| sum.wrapping_add(scramble(u.into()));
            *hash = graph.of(v).iter().fold(scramble(v.into()), add);
        }
        Ok(())
    })?;
    let mut twins = host::zeros(n)?;
    threads.for_each_chunk(&mut twins, chunk, |first, twins| {
        for (v, twin) in (first as u32..).zip(twins) {
            let (neighbours, hash) = (graph.of(v), hashes[v as usize]);
            let alike = neighbours.iter().copied().filter(|&u| hashes[u as usize] == hash);
            let is_pendant = matches!(neighbours, &[u] if graph.of(u).len() > 1);
            *twin = if is_pendant || neighbours.len() > dense_degree {
                NONE
            } else {
                alike.fold(v, u32::min)
            };
        }
        Ok(())
    })?;
    Ok(twins)
}
