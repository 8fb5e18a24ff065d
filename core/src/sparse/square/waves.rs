//! The turn of each front, and the memory that it holds until its parent has taken it.
//!
//! A *wave* is a set of fronts that do not need each other. Few waves keep a device busy, but hold many
//! contribution blocks at a time. So where memory is short, groups of subtrees go one after the other.

use std::collections::BTreeMap;

use super::op::{Factorization, Supernode};
use super::supernodes::{NONE, by_key};
use super::tree::{Tree, padding};
use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// The most times that the groups are halved to meet a budget.
const MOST_HALVINGS: u32 = 8;

/// The halvings that are tried side by side.
const HALVINGS_AT_ONCE: usize = 4;

/// The waves of a tree, and the places of the fronts' temporary matrices.
pub(super) struct Waves {
    /// The fronts that are not virtual, in the order of their waves.
    pub fronts: Vec<u32>,
    /// The wave of each front.
    pub wave_of: Vec<u32>,
    /// The offset of each front's contribution block among the temporary matrices, and that of its `L D`.
    pub places: Vec<[u64; 2]>,
    /// The elements that the temporary matrices take.
    pub len: u64,
}

/// What the waves are made from.
pub(super) struct Forest<'a> {
    pub kind: Factorization,
    pub tree: &'a Tree,
    /// Whether each front is factored whole, by one team of threads.
    pub is_small: &'a [bool],
    /// The nearest front above each that is not virtual, or `NONE`.
    pub receivers: &'a [u32],
}

impl Forest<'_> {
    /// The fewest waves whose temporary matrices fit a `budget` of elements, or else those that take the
    /// least. No group has subtrees with more than `largest_group` elements of factors.
    pub fn waves(&self, budget: u64, largest_group: u64, threads: Threads) -> Result<Waves> {
        let Tree { nodes, parents, .. } = self.tree;
        let mut weights =
            host::collect(nodes.iter().map(|node| u64::from(node.size) * u64::from(node.pivots)))?;
        let limit = largest_group.min(weights.iter().sum());
        for front in (0..nodes.len()).filter(|&front| parents[front] != NONE) {
            weights[parents[front] as usize] += weights[front];
        }
        let mut best = self.place(self.turns(&weights, limit)?)?;
        let halved = |times: u32| self.place(self.turns(&weights, limit >> times)?);
        for times in (1..=MOST_HALVINGS).step_by(HALVINGS_AT_ONCE) {
            if best.len <= budget {
                break;
            }
            let mut others = [const { None }; HALVINGS_AT_ONCE];
            threads.for_each((times..).zip(&mut others), |(times, other)| {
                halved(times).map(|waves| *other = Some(waves))
            })?;
            for other in others.into_iter().flatten() {
                // Each halving costs launches, and so must gain clearly.
                if best.len > budget && (other.len <= budget || other.len < best.len - best.len / 8)
                {
                    best = other;
                }
            }
        }
        Ok(best)
    }

    /// The wave of each front, if subtrees go together up to a `limit` on the sum of their `weights`.
    ///
    /// In a group, the subtrees of small fronts go first, each front as early as it can. The other fronts
    /// go as late as they can, which puts those of one size together.
    fn turns(&self, weights: &[u64], limit: u64) -> Result<Vec<u32>> {
        let Tree { nodes, parents, .. } = self.tree;
        let (mut group_of, mut groups, mut filled) = (host::filled(NONE, nodes.len())?, 0, None);
        for (front, &parent) in parents.iter().enumerate() {
            if weights[front] > limit || parent == NONE || weights[parent as usize] > limit {
                let joined =
                    filled.map(|weight| weight + weights[front]).filter(|&weight| weight <= limit);
                groups += u32::from(joined.is_none());
                (group_of[front], filled) = (groups - 1, joined.or(Some(weights[front])));
            }
        }
        // A level is a height for a front with only small ones under it, and otherwise a depth.
        let (mut levels, mut is_low) =
            (host::filled(0, nodes.len())?, host::collect(self.is_small.iter().copied())?);
        for front in (0..nodes.len()).filter(|&front| parents[front] != NONE) {
            let parent = parents[front] as usize;
            is_low[parent] &= is_low[front] && weights[parent] <= limit;
            levels[parent] = levels[parent].max(levels[front] + 1);
        }
        let mut counts = host::filled([0u32; 2], groups as usize)?;
        for front in (0..nodes.len()).rev() {
            let is_top = group_of[front] != NONE;
            if !is_top {
                group_of[front] = group_of[parents[front] as usize];
            }
            if !is_low[front] {
                let above = if is_top { 0 } else { levels[parents[front] as usize] };
                levels[front] = above + u32::from(!Tree::is_virtual(&nodes[front]));
            }
            let count = &mut counts[group_of[front] as usize][usize::from(!is_low[front])];
            *count = (*count).max(levels[front] + u32::from(is_low[front]));
        }
        let mut end = 0;
        counts.iter_mut().for_each(|[low, high]| {
            (*low, *high, end) = (end, end + *low + *high, end + *low + *high)
        });
        for (front, level) in levels.iter_mut().enumerate() {
            let [start, end] = counts[group_of[front] as usize];
            *level = if is_low[front] { start + *level } else { end - *level };
        }
        Ok(levels)
    }

    /// Gives the temporary matrices their places. Those that are made in one wave and taken in one
    /// share an allocation.
    fn place(&self, wave_of: Vec<u32>) -> Result<Waves> {
        let nodes = &self.tree.nodes;
        let last_wave = |front: u32| {
            wave_of
                .get(self.receivers[front as usize] as usize)
                .copied()
                .unwrap_or(wave_of[front as usize])
        };
        let real =
            (0..nodes.len() as u32).filter(|&front| !Tree::is_virtual(&nodes[front as usize]));
        let waves = wave_of.iter().max().map_or(0, |&last| last as usize + 1);
        let mut keys = by_key(waves, real.map(|front| (wave_of[front as usize], front)))?;
        let (mut places, mut arena) = (host::filled([0; 2], nodes.len())?, Arena::default());
        for wave in keys.chunk_by_mut(|one, other| one.0 == other.0) {
            let index = wave[0].0;
            wave.iter_mut().for_each(|(key, front)| *key = u32::MAX - last_wave(*front));
            wave.sort_by_key(|key| key.0);
            arena.release_before(index);
            let mut allocate =
                |fronts: &[(u32, u32)],
                 which: usize,
                 last: u32,
                 size: &dyn Fn(usize, &Supernode) -> [u32; 2]| {
                    let mut end = 0u64;
                    for front in fronts.iter().map(|key| key.1 as usize) {
                        let [rows, cols] = size(front, &nodes[front]);
                        let (ld, alignment) = padding(rows);
                        places[front][which] = end.next_multiple_of(alignment);
                        end = places[front][which] + u64::from(ld) * u64::from(cols);
                    }
                    let start = arena.allocate(end.next_multiple_of(16), last);
                    fronts.iter().for_each(|key| places[key.1 as usize][which] += start);
                };
            for fronts in wave.chunk_by(|one, other| one.0 == other.0) {
                allocate(fronts, 0, last_wave(fronts[0].1), &|_, node| {
                    [node.size - node.pivots; 2]
                });
            }
            if self.kind == Factorization::Ldl {
                allocate(wave, 1, index, &|front, node| match self.is_small[front]
                    || node.is_kept != 0
                {
                    true => [0, 0],
                    false => [node.size, node.pivots],
                });
            }
        }
        Ok(Waves {
            fronts: host::collect(keys.into_iter().map(|key| key.1))?,
            wave_of,
            places,
            len: arena.len,
        })
    }
}

/// Allocates ranges that each last until some wave, in the smallest gap that fits.
#[derive(Default)]
struct Arena {
    /// The length of each gap, by its start.
    gaps: BTreeMap<u64, u64>,
    /// The length of each range in use, by its last wave and its start.
    used: BTreeMap<(u32, u64), u64>,
    len: u64,
}

impl Arena {
    fn allocate(&mut self, len: u64, last_wave: u32) -> u64 {
        if len == 0 {
            return 0;
        }
        let fitting = self.gaps.iter().filter(|gap| *gap.1 >= len).min_by_key(|gap| *gap.1);
        let at_end = self.gaps.last_key_value().filter(|(start, gap)| *start + *gap == self.len);
        let start = fitting.or(at_end).map_or(self.len, |gap| *gap.0);
        if let Some(gap) = self.gaps.remove(&start).filter(|&gap| gap > len) {
            self.gaps.insert(start + len, gap - len);
        }
        self.len = self.len.max(start + len);
        self.used.insert((last_wave, start), len);
        start
    }

    fn release_before(&mut self, wave: u32) {
        while let Some(entry) = self.used.first_entry().filter(|entry| entry.key().0 < wave) {
            let ((_, start), len) = entry.remove_entry();
            let len = len + self.gaps.remove(&(start + len)).unwrap_or(0);
            match self
                .gaps
                .range_mut(..start)
                .next_back()
                .filter(|(before, gap)| *before + **gap == start)
            {
                Some((_, gap)) => *gap += len,
                None => _ = self.gaps.insert(start, len),
            }
        }
    }
}
