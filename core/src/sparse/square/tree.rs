//! The assembly tree: the fronts with their rows, their children and their places among the factors.
//!
//! No front has more than [`MOST_CHILDREN`]. Any others meet first in *junctions*, which are fronts
//! with no pivots.

use super::op::{Factorization, PANEL, Supernode};
use super::rows::{concatenate, for_each_list};
use super::supernodes::{Chains, NONE, by_key, inverse};
use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// The most children of a front, whose threads take them one after the other.
const MOST_CHILDREN: usize = 8;

/// The order from which a front's matrices are aligned for the dense kernels.
const LEAST_ALIGNED: u32 = 96;

/// The fronts, each after its children.
pub(super) struct Tree {
    /// The fronts. Their contribution blocks have no places yet.
    pub nodes: Vec<Supernode>,
    /// The parent of each front, or `NONE`.
    pub parents: Vec<u32>,
    /// The child of each link.
    pub children: Vec<u32>,
    /// The rows and the maps of the fronts.
    pub indices: Vec<i32>,
    /// The unknown at each position.
    pub order: Vec<u32>,
    /// The elements of the store that the factors take.
    pub factor_len: u64,
    /// The length of the work vector of a solve.
    pub work_len: u64,
}

/// The leading dimension of a matrix with so many rows, and the alignment of its offset.
pub(super) fn padding(rows: u32) -> (u32, u64) {
    if rows < LEAST_ALIGNED { (rows, 1) } else { (rows.next_multiple_of(4), 16) }
}

impl Tree {
    /// Makes a front of each set of chains that are merged, and one of the kept vertices. `unknowns`
    /// gives the one or two that a vertex stands for, with `NONE` for a second that it lacks.
    pub fn new(
        kind: Factorization,
        chains: &Chains,
        unknowns: &(dyn Fn(u32) -> [u32; 2] + Sync),
        threads: Threads,
    ) -> Result<Self> {
        let (tops, all) = (chains.merge()?, &chains.chains);
        let (mut front_of, mut top_chains) = (host::filled(NONE, all.len())?, Vec::new());
        for c in (0..all.len()).filter(|&c| tops[c] == c as u32) {
            front_of[c] = top_chains.len() as u32;
            host::reserve(&mut top_chains, 1)?;
            top_chains.push(c);
        }
        (0..all.len()).for_each(|c| front_of[c] = front_of[tops[c] as usize]);
        let eliminated = all.last().map_or(0, |chain| chain.end as usize);
        let kept = (eliminated < chains.order.len()).then_some(top_chains.len() as u32);

        // A front's pairs come first, so that no panel ends inside one.
        let mut ends = host::filled([0u32; 2], top_chains.len() + 1)?;
        let vertices = || {
            let starts = std::iter::once(0).chain(all.iter().map(|chain| chain.end));
            let of_chains = starts.zip(all).zip(&front_of).flat_map(|((start, chain), &front)| {
                (start..chain.end).map(move |_| front as usize)
            });
            of_chains
                .chain(std::iter::repeat(top_chains.len()))
                .zip(chains.order.iter().map(|&vertex| unknowns(vertex)))
        };
        vertices().for_each(|(front, [_, second])| {
            ends[front][usize::from(second == NONE)] += 1 + u32::from(second != NONE)
        });
        let mut n = 0;
        ends.as_flattened_mut().iter_mut().for_each(|end| (*end, n) = (n, n + *end));
        let mut order = host::filled(0, n as usize)?;
        for (front, both) in vertices() {
            let end = &mut ends[front][usize::from(both[1] == NONE)];
            for unknown in both.into_iter().filter(|&unknown| unknown != NONE) {
                (order[*end as usize], *end) = (unknown, *end + 1);
            }
        }
        let positions = inverse(&order)?;
        let (starts, mut rows) =
            concatenate(top_chains.len(), threads, &|front, rows: &mut Vec<i32>| {
                let start = rows.len();
                host::reserve(rows, all[top_chains[front]].others as usize)?;
                let others = chains
                    .rows_of(top_chains[front])
                    .flat_map(|row| unknowns(chains.order[row as usize]));
                rows.extend(
                    others
                        .filter(|&unknown| unknown != NONE)
                        .map(|unknown| positions[unknown as usize] as i32),
                );
                rows[start..].sort_unstable();
                Ok(())
            })?;

        let parent_of = |front: usize| match all[top_chains[front]] {
            chain if chain.parent != NONE => Some(front_of[chain.parent as usize]),
            chain => kept.filter(|_| chain.others > 0),
        };
        let families =
            (0..top_chains.len()).filter_map(|front| Some((parent_of(front)?, front as u32)));
        let families = by_key(ends.len(), families)?;
        let mut tree = Self {
            nodes: host::with_capacity(ends.len())?,
            parents: Vec::new(),
            children: Vec::new(),
            indices: Vec::new(),
            order,
            factor_len: 0,
            work_len: 0,
        };
        let (mut node_of, mut families, mut first) =
            (host::with_capacity(ends.len())?, &families[..], 0);
        let mut children = Vec::new();
        for front in 0..top_chains.len() + usize::from(kept.is_some()) {
            let count = families.iter().take_while(|family| family.0 == front as u32).count();
            children.clear();
            host::reserve(&mut children, count)?;
            children.extend(
                families
                    .split_off(..count)
                    .into_iter()
                    .flatten()
                    .map(|family| node_of[family.1 as usize]),
            );
            tree.join(&mut children, &mut rows)?;
            let (start, end) =
                (starts[front], starts.get(front + 1).copied().unwrap_or(starts[front]));
            let pivots = ends[front][1] - first;
            let node = Supernode {
                first,
                pivots,
                size: pivots + (end - start) as u32,
                rows: start as u64,
                is_kept: u32::from(kept == Some(front as u32)),
                ..Supernode::default()
            };
            node_of.push(tree.push(node, &children)?);
            first += pivots;
        }
        tree.map_children(&rows, threads)?;
        tree.place_factors(kind);
        Ok(tree)
    }

    fn push(&mut self, node: Supernode, children: &[u32]) -> Result<u32> {
        let index = self.nodes.len() as u32;
        host::reserve(&mut self.nodes, 1)?;
        host::reserve(&mut self.parents, 1)?;
        host::reserve(&mut self.children, children.len())?;
        self.nodes.push(Supernode {
            children: children.len() as u32,
            first_link: self.children.len() as u32,
            ..node
        });
        self.parents.push(NONE);
        self.children.extend_from_slice(children);
        children.iter().for_each(|&child| self.parents[child as usize] = index);
        Ok(index)
    }

    /// Replaces the smaller of too many `children` by junctions, whose rows it appends to `rows`.
    fn join(&mut self, children: &mut Vec<u32>, rows: &mut Vec<i32>) -> Result<()> {
        const DIRECT: usize = MOST_CHILDREN / 2;
        if children.len() <= MOST_CHILDREN {
            return Ok(());
        }
        let span = |node: &Supernode| {
            node.rows as usize..node.rows as usize + (node.size - node.pivots) as usize
        };
        children.sort_by_key(|&child| usize::MAX - span(&self.nodes[child as usize]).len());
        // Neighbours by their first rows are likely to share others too.
        let mut rest = children.split_off(DIRECT);
        rest.sort_by_key(|&child| rows[self.nodes[child as usize].rows as usize]);
        let mut union = Vec::new();
        while rest.len() > MOST_CHILDREN - DIRECT {
            let mut junctions = host::with_capacity(rest.len().div_ceil(MOST_CHILDREN))?;
            for group in rest.chunks(MOST_CHILDREN) {
                if let &[alone] = group {
                    junctions.push(alone);
                    continue;
                }
                union.clear();
                group.iter().for_each(|&child| {
                    union.extend_from_slice(&rows[span(&self.nodes[child as usize])])
                });
                union.sort_unstable();
                union.dedup();
                let junction = Supernode {
                    size: union.len() as u32,
                    rows: rows.len() as u64,
                    ..Supernode::default()
                };
                junctions.push(self.push(junction, group)?);
                host::reserve(rows, union.len())?;
                rows.extend_from_slice(&union);
            }
            rest = junctions;
        }
        children.extend(rest);
        Ok(())
    }

    /// Makes the indices from the `rows` to which the fronts point so far.
    fn map_children(&mut self, rows: &[i32], threads: Threads) -> Result<()> {
        let rows_of =
            |node: &Supernode| &rows[node.rows as usize..][..(node.size - node.pivots) as usize];
        let mut end = 0;
        let ends = self.nodes.iter().map(|node| {
            end += rows_of(node).len() + node.size as usize * node.children as usize;
            end
        });
        let starts = host::collect(std::iter::once(0).chain(ends))?;
        let mut indices = host::zeros(starts[self.nodes.len()])?;
        for_each_list(&starts, &mut indices, threads, &|first, lists| {
            for (node, list) in self.nodes[first..].iter().zip(lists) {
                let (others, maps) = list.split_at_mut(rows_of(node).len());
                others.copy_from_slice(rows_of(node));
                maps.fill(-1);
                for (&child, map) in
                    self.children_of(node).iter().zip(maps.chunks_mut(node.size as usize))
                {
                    let mut other = 0;
                    for (source, &row) in (0..).zip(rows_of(&self.nodes[child as usize])) {
                        let mut local = (row as usize).wrapping_sub(node.first as usize);
                        if local >= node.pivots as usize {
                            other += others[other..]
                                .iter()
                                .take_while(|&&earlier| earlier < row)
                                .count();
                            local = node.pivots as usize + other;
                        }
                        map[local] = source;
                    }
                }
            }
        })?;
        self.nodes.iter_mut().zip(starts).for_each(|(node, start)| node.rows = start as u64);
        self.indices = indices;
        Ok(())
    }

    fn place_factors(&mut self, kind: Factorization) {
        let n = self.order.len() as u64;
        let (mut end, mut vector) = (if kind == Factorization::Ldl { 2 * n } else { n }, 0);
        for node in &mut self.nodes {
            let alignment;
            (node.ld, alignment) = padding(node.size);
            let len = u64::from(node.ld) * u64::from(node.pivots);
            node.lower = end.next_multiple_of(alignment);
            node.upper = if kind == Factorization::Lu {
                (node.lower + len).next_multiple_of(alignment)
            } else {
                node.lower
            };
            (end, node.vector, vector) = (node.upper + len, vector, vector + u64::from(node.size));
        }
        (self.factor_len, self.work_len) = (end.next_multiple_of(16), vector + n);
    }

    #[inline]
    pub fn children_of(&self, node: &Supernode) -> &[u32] {
        &self.children[node.first_link as usize..][..node.children as usize]
    }

    /// The positions of the rows of a front's contribution block.
    #[inline]
    pub fn rows_of(&self, node: &Supernode) -> &[i32] {
        &self.indices[node.rows as usize..][..(node.size - node.pivots) as usize]
    }

    /// Which of a front's rows has a position.
    #[inline]
    pub fn row_in(&self, node: &Supernode, position: u32) -> u64 {
        match position.wrapping_sub(node.first) {
            local if local < node.pivots => local.into(),
            _ => {
                u64::from(node.pivots)
                    + self.rows_of(node).partition_point(|&row| row < position as i32) as u64
            }
        }
    }

    /// Whether a front is a junction that would be mostly zeros. The factorization then lists the
    /// elements of its children for the nearest real front above, and only solves pass through it.
    #[inline]
    pub fn is_virtual(node: &Supernode) -> bool {
        node.pivots == 0 && node.size as usize > PANEL
    }
}
