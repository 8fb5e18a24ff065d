//! The symbolic factorization: from a graph and an order, the supernodes and their other rows.
//!
//! A vertex may stand for two unknowns, and sizes count unknowns.

use crate::base::{Result, host};
use crate::sparse::ordering::Graph;
use crate::sparse::threads::Threads;

/// Stands for no vertex, and no supernode.
pub(super) const NONE: u32 = u32::MAX;

/// A child joins its parent freely only if its subtree has this many times the unknowns of its
/// siblings'. Otherwise its pivots would wait for theirs, where they could be taken side by side.
const DOMINANT: u64 = 8;

/// The pivots up to which a child may join its parent although it is not dominant.
const FEW_PIVOTS: u32 = 16;

/// The zeros that merging may add to the factors, in percent of their entries.
const ZEROS_PERCENT: u64 = 11;

/// The order up to which a matrix is a single front, so that its pivots are chosen from all rows.
const SINGLE_FRONT: u64 = 16;

/// Consecutive vertices whose columns have one pattern.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    /// The position after the last vertex. The first follows the chain before.
    pub end: u32,
    /// Where the chain's other rows end in [`Chains::rows`]. They follow those of the chain before.
    pub rows_end: usize,
    /// The chain that has the first of those rows, or `NONE` if that is kept or there is none.
    pub parent: u32,
    /// The unknowns of the vertices.
    pub pivots: u32,
    /// The unknowns of the other rows.
    pub others: u32,
    /// Whether the chain's subtree is [dominant](DOMINANT) among its siblings'.
    is_dominant: bool,
}

/// The supernodes with no zeros, each after its children.
pub(super) struct Chains {
    /// The vertex at each position, in a postorder of the elimination tree.
    pub order: Vec<u32>,
    pub chains: Vec<Chain>,
    /// Positions, in no order.
    rows: Vec<u32>,
}

impl Chains {
    /// Eliminates the first `eliminated` vertices of an `order`. The rest are kept, and stay where they are.
    pub fn new(
        graph: &Graph,
        weights: Option<&[u32]>,
        order: Vec<u32>,
        eliminated: usize,
        threads: Threads,
    ) -> Result<Self> {
        let is_twin = twins(graph, &order[..eliminated], threads)?;
        let neighbours = |vertex: u32| match is_twin[vertex as usize] {
            true => &[][..],
            false => {
                &graph.neighbours[graph.starts[vertex as usize]..graph.starts[vertex as usize + 1]]
            }
        };
        let (order, parents) = postorder(&neighbours, &is_twin, order, eliminated)?;
        let (n, positions) = (order.len(), inverse(&order)?);
        let weight =
            |position: u32| weights.map_or(1, |weights| weights[order[position as usize] as usize]);
        let (mut chains, mut rows) = (Vec::<Chain>::new(), Vec::<u32>::new());
        // The finished chains whose parent is yet to come, each with the unknowns of its subtree.
        let mut waiting = Vec::<(u32, u64)>::new();
        let (mut seen_by, mut new_rows) = (host::filled(NONE, n)?, host::with_capacity::<u32>(n)?);
        let mut stamp = NONE;
        for j in 0..eliminated as u32 {
            let is_child =
                |&&(chain, _): &&(u32, u64)| parents[chains[chain as usize].end as usize - 1] == j;
            let first_child = waiting.len() - waiting.iter().rev().take_while(is_child).count();
            // The marks of the last child's rows still hold, so a leaf alone needs new ones.
            let last = waiting[first_child..].last().copied();
            stamp = if last.is_some() { stamp } else { j };
            let (vertex, siblings) = (
                order[j as usize],
                &waiting[first_child..waiting.len() - usize::from(last.is_some())],
            );
            new_rows.clear();
            let mut meet = |row: u32| {
                if row > j && std::mem::replace(&mut seen_by[row as usize], stamp) != stamp {
                    new_rows.push(row);
                }
            };
            neighbours(vertex).iter().for_each(|&v| meet(positions[v as usize]));
            siblings.iter().for_each(|&(chain, _)| {
                rows_of(&chains, &rows, chain as usize).iter().copied().for_each(&mut meet)
            });

            let of_siblings: u64 = siblings.iter().map(|sibling| sibling.1).sum();
            let is_dominant = last.is_some_and(|(_, unknowns)| unknowns >= DOMINANT * of_siblings);
            let continues = is_dominant && new_rows.is_empty();
            let index = chains.len() - usize::from(continues);
            for &(child, _) in &waiting[first_child..waiting.len() - usize::from(continues)] {
                chains[child as usize].parent = index as u32;
            }
            if continues {
                let chain = &mut chains[index];
                (chain.end, chain.pivots, chain.others) =
                    (j + 1, chain.pivots + weight(j), chain.others - weight(j));
            } else {
                let mut others = new_rows.iter().map(|&row| weight(row)).sum();
                if let Some(child) = last.map(|(child, _)| child as usize) {
                    chains[child].is_dominant = is_dominant;
                    others += chains[child].others - weight(j);
                    new_rows.extend(rows_of(&chains, &rows, child).iter().filter(|&&row| row > j));
                }
                host::reserve(&mut rows, new_rows.len())?;
                rows.extend_from_slice(&new_rows);
                host::reserve(&mut chains, 1)?;
                chains.push(Chain {
                    end: j + 1,
                    rows_end: rows.len(),
                    parent: NONE,
                    pivots: weight(j),
                    others,
                    is_dominant: false,
                });
            }
            waiting.truncate(first_child);
            if parents[j as usize] != NONE {
                host::reserve(&mut waiting, 1)?;
                waiting.push((
                    index as u32,
                    of_siblings + last.map_or(0, |last| last.1) + u64::from(weight(j)),
                ));
            }
        }
        Ok(Self { order, chains, rows })
    }

    /// The positions of a chain's other rows.
    pub fn rows_of(&self, chain: usize) -> impl Iterator<Item = u32> {
        let end = self.chains[chain].end;
        rows_of(&self.chains, &self.rows, chain).iter().copied().filter(move |&row| row >= end)
    }

    /// The entries of `L`, and the multiplications and additions of Cholesky.
    pub fn cost(&self) -> (u64, f64) {
        self.chains.iter().fold((0, 0.0), |(entries, flops), chain| {
            (
                entries + entries_of(chain.pivots, chain.others),
                flops + flops_of(chain.pivots, chain.others),
            )
        })
    }

    /// Merges children into their parents where that adds few zeros, since a small front costs far more
    /// than its arithmetic. Returns for each chain the highest of those that share its front.
    pub fn merge(&self) -> Result<Vec<u32>> {
        let unknowns: u64 = self.chains.iter().map(|chain| u64::from(chain.pivots)).sum();
        let budget =
            if unknowns <= SINGLE_FRONT { u64::MAX } else { self.cost().0 * ZEROS_PERCENT / 100 };
        // The children with the most rows, which add the fewest zeros, come first among their siblings.
        let with_parents = (0u32..).zip(&self.chains).filter(|(_, chain)| chain.parent != NONE);
        let mut children =
            by_key(self.chains.len(), with_parents.map(|(c, chain)| (chain.parent, c)))?;
        for siblings in children.chunk_by_mut(|one, other| one.0 == other.0) {
            siblings.sort_unstable_by_key(|&(_, c)| (u32::MAX - self.chains[c as usize].others, c));
        }
        let (mut tops, mut pivots) =
            (host::filled(0, self.chains.len())?, host::filled(0, self.chains.len())?);
        // Makes the merges of a strictness, and while `spare` zeros last those of the one before.
        // Returns the zeros of the former.
        let mut merge = |strictness: u32, mut spare: u64| {
            for (c, chain) in self.chains.iter().enumerate() {
                (tops[c], pivots[c]) = (c as u32, chain.pivots);
            }
            let mut zeros = 0;
            for &(_, c) in &children {
                let (child, merged) = (&self.chains[c as usize], pivots[c as usize]);
                let parent = child.parent as usize;
                let added = u64::from(merged)
                    * u64::from(pivots[parent] + self.chains[parent].others - child.others);
                // A merge saves a front's fixed cost, and the moving of its contribution block.
                let worth = 128 + u64::from(child.others).pow(2) / 4;
                let may_merge = merged <= FEW_PIVOTS || child.is_dominant;
                if (may_merge && added <= worth >> strictness >> 1) || unknowns <= SINGLE_FRONT {
                    zeros += added;
                } else if may_merge && added <= spare.min(worth >> strictness) {
                    spare -= added;
                } else {
                    continue;
                }
                (tops[c as usize], pivots[parent]) = (child.parent, pivots[parent] + merged);
                if zeros > budget {
                    break;
                }
            }
            zeros
        };
        let (strictness, zeros) = (0..)
            .map(|strictness| (strictness, merge(strictness, 0)))
            .find(|found| found.1 <= budget)
            .expect("the strictest merges add no zeros");
        merge(strictness, budget - zeros);
        (0..tops.len()).rev().for_each(|c| tops[c] = tops[tops[c] as usize]);
        Ok(tops)
    }
}

/// The entries on and under the diagonal of a front's pivot columns.
pub(super) fn entries_of(pivots: u32, others: u32) -> u64 {
    u64::from(pivots) * (u64::from(pivots) + 1) / 2 + u64::from(pivots) * u64::from(others)
}

/// The multiplications and additions of Cholesky on a front.
pub(super) fn flops_of(pivots: u32, others: u32) -> f64 {
    let (size, others) = (f64::from(pivots + others), f64::from(others));
    (size.powi(3) - others.powi(3)) / 3.0
}

/// The rows that a chain had after its first vertex, which include its later ones.
fn rows_of<'a>(chains: &[Chain], rows: &'a [u32], chain: usize) -> &'a [u32] {
    &rows[chain.checked_sub(1).map_or(0, |before| chains[before].rows_end)..chains[chain].rows_end]
}

/// Sorts pairs of a key under `keys` and an item by their keys, and otherwise keeps their order.
pub(super) fn by_key(
    keys: usize,
    pairs: impl Iterator<Item = (u32, u32)> + Clone,
) -> Result<Vec<(u32, u32)>> {
    let mut starts = host::zeros::<u32>(keys + 1)?;
    pairs.clone().for_each(|(key, _)| starts[key as usize + 1] += 1);
    (1..=keys).for_each(|key| starts[key] += starts[key - 1]);
    let mut sorted = host::filled((0, 0), starts[keys] as usize)?;
    for pair in pairs {
        sorted[starts[pair.0 as usize] as usize] = pair;
        starts[pair.0 as usize] += 1;
    }
    Ok(sorted)
}

/// The position of each index in a permutation.
pub(super) fn inverse(order: &[u32]) -> Result<Vec<u32>> {
    let mut positions = host::filled(0, order.len())?;
    (0..).zip(order).for_each(|(position, &index)| positions[index as usize] = position);
    Ok(positions)
}

/// Says of each vertex whether it lists the neighbours that the one before it in an `order` does, but
/// for each other. Such a twin is that one's parent, and brings no new rows.
fn twins(graph: &Graph, order: &[u32], threads: Threads) -> Result<Vec<bool>> {
    let of = |v: u32| &graph.neighbours[graph.starts[v as usize]..graph.starts[v as usize + 1]];
    let mut by_position = host::zeros(order.len().saturating_sub(1))?;
    threads.for_each_chunk(&mut by_position, 1 << 12, |first, flags| {
        for (is_twin, &[u, v]) in flags.iter_mut().zip(order[first..].array_windows()) {
            let is_alike = |(&x, &y): (&u32, &u32)| x == y || (x, y) == (v, u);
            *is_twin = of(u).len() == of(v).len()
                && of(u).iter().zip(of(v)).all(is_alike)
                && of(u).contains(&v);
        }
        Ok(())
    })?;
    let mut by_vertex = host::zeros(graph.len())?;
    order
        .iter()
        .skip(1)
        .zip(by_position)
        .filter(|pair| pair.1)
        .for_each(|(&v, _)| by_vertex[v as usize] = true);
    Ok(by_vertex)
}

/// Finds the elimination tree by Liu's algorithm, and reorders the eliminated vertices so that each
/// subtree is together, with the largest child last. Returns the order and each position's parent.
fn postorder<'a>(
    neighbours: &impl Fn(u32) -> &'a [u32],
    is_twin: &[bool],
    mut order: Vec<u32>,
    n: usize,
) -> Result<(Vec<u32>, Vec<u32>)> {
    let positions = inverse(&order)?;
    let (mut parents, mut ancestors) = (host::filled(NONE, n)?, host::filled(NONE, n)?);
    for (j, &vertex) in (0..n as u32).zip(&order) {
        if is_twin[vertex as usize] {
            (parents[j as usize - 1], ancestors[j as usize - 1]) = (j, j);
        }
        for &neighbour in neighbours(vertex) {
            let mut node = positions[neighbour as usize];
            while node < j {
                let next = std::mem::replace(&mut ancestors[node as usize], j);
                if next == NONE {
                    parents[node as usize] = j;
                }
                node = next;
            }
        }
    }
    let above = |j: usize| (parents[j] as usize).min(n);
    let (mut sizes, mut largest) = (host::filled(1u32, n + 1)?, host::filled(NONE, n + 1)?);
    for j in 0..n {
        sizes[above(j)] += sizes[j];
        if largest[above(j)] == NONE || sizes[j] >= sizes[largest[above(j)] as usize] {
            largest[above(j)] = j as u32;
        }
    }
    // Each subtree takes its positions from the end of what its parent has left.
    let (mut moved, mut ends) = (host::filled(n as u32, n + 1)?, host::filled(0, n + 1)?);
    let size_of_largest = |j: usize| sizes.get(largest[j] as usize).copied().unwrap_or(0);
    ends[n] = n as u32 - size_of_largest(n);
    for j in (0..n).rev() {
        if largest[above(j)] == j as u32 {
            moved[j] = moved[above(j)] - 1;
        } else {
            moved[j] = ends[above(j)] - 1;
            ends[above(j)] -= sizes[j];
        }
        ends[j] = moved[j] - size_of_largest(j);
    }
    let given = host::collect(order[..n].iter().copied())?;
    for j in 0..n {
        order[moved[j] as usize] = given[j];
        ancestors[moved[j] as usize] =
            if parents[j] == NONE { NONE } else { moved[parents[j] as usize] };
    }
    Ok((order, ancestors))
}
