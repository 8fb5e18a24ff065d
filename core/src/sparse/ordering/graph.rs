//! Undirected graphs, and the subgraphs that the orderings take of them.

use std::hint::select_unpredictable;
use std::ops::Range;

use crate::base::{Result, host};
use crate::sparse::threads::Threads;

/// Stands for no vertex.
pub(super) const NONE: u32 = u32::MAX;

/// The entries of the lists of neighbours that one task takes.
pub(super) const TASK_ENTRIES: usize = 1 << 17;
/// The vertices that one task takes, where their lists do not matter.
pub(super) const TASK_VERTICES: usize = 1 << 14;

/// The graph of a symmetric pattern. Each edge is listed at both its ends, once and in any order.
/// No vertex is its own neighbour.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Graph {
    /// Where each vertex's neighbours start, followed by the number of all neighbours.
    pub starts: Vec<usize>,
    pub neighbours: Vec<u32>,
}

/// A graph in which a vertex stands for several unknowns. Its lists may have gaps between them, so
/// that tasks can write them side by side without counting first.
#[derive(Clone, Default)]
pub(super) struct Weighted {
    /// Where each vertex's neighbours start and end.
    pub spans: Vec<[u32; 2]>,
    pub neighbours: Vec<u32>,
    pub weights: Vec<u32>,
}

/// A graph that lists the neighbours of each vertex.
pub(super) trait Adjacency: Sync {
    /// The neighbours of a vertex.
    fn of(&self, v: u32) -> &[u32];
}

impl Graph {
    /// The number of vertices.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }
}

impl Adjacency for Graph {
    #[inline]
    fn of(&self, v: u32) -> &[u32] {
        &self.neighbours[self.starts[v as usize]..self.starts[v as usize + 1]]
    }
}

impl Adjacency for Weighted {
    #[inline]
    fn of(&self, v: u32) -> &[u32] {
        &self.neighbours[self.span(v)]
    }
}

impl Weighted {
    /// The number of vertices.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Where a vertex's neighbours lie in `neighbours`.
    #[inline]
    pub fn span(&self, v: u32) -> Range<usize> {
        let [start, end] = self.spans[v as usize];
        start as usize..end as usize
    }

    /// The subgraph of some `vertices`, which have these `weights`. `numbers` has the position of
    /// each in that list, and `NONE` for their other neighbours.
    pub fn induced(
        graph: &impl Adjacency,
        vertices: &[u32],
        weights: Vec<u32>,
        numbers: &[u32],
        threads: Threads,
    ) -> Result<Self> {
        let runs = Run::cut(vertices.iter().map(|&v| graph.of(v).len()));
        let mut spans = host::zeros(vertices.len())?;
        let mut neighbours = Run::allocate(&runs)?;
        let outputs =
            Run::by_vertices(&runs, &mut spans).zip(Run::by_entries(&runs, &mut neighbours));
        threads.for_each(runs.iter().zip(outputs), |(run, (spans, neighbours))| {
            let mut end = 0;
            for (&v, span) in vertices[run.vertices.clone()].iter().zip(spans) {
                let start = end;
                for &u in graph.of(v) {
                    let number = numbers[u as usize];
                    neighbours[end] = number;
                    end += usize::from(number != NONE);
                }
                *span = [start, end].map(|place| (run.entries.start + place) as u32);
            }
            Ok(())
        })?;
        Ok(Self { spans, neighbours, weights })
    }
}

/// The consecutive vertices of a new graph that one task writes, and the space for their lists.
pub(super) struct Run {
    pub vertices: Range<usize>,
    pub entries: Range<usize>,
}

impl Run {
    /// Cuts vertices into runs, given a bound on the length of each one's list.
    pub fn cut(bounds: impl Iterator<Item = usize>) -> Vec<Self> {
        /// A task may need scratch for every vertex, so a huge graph gets longer runs and not more.
        const RUNS_TO_DOUBLE: usize = 32;
        let (mut runs, mut run) = (Vec::new(), Self { vertices: 0..0, entries: 0..0 });
        for bound in bounds {
            if run.entries.len() >= TASK_ENTRIES << (runs.len() / RUNS_TO_DOUBLE) {
                let (vertex, entry) = (run.vertices.end, run.entries.end);
                runs.push(run);
                run = Self { vertices: vertex..vertex, entries: entry..entry };
            }
            run.vertices.end += 1;
            run.entries.end += bound;
        }
        runs.push(run);
        runs
    }

    /// Allocates an item for each entry of all runs, which 32 bits must be able to count.
    pub fn allocate(runs: &[Self]) -> Result<Vec<u32>> {
        let entries = runs.last().map_or(0, |run| run.entries.end);
        require!(entries < NONE as usize, "ordering", "the graph has over 2^32 entries");
        host::zeros(entries)
    }

    /// Each run's part of an array that has an item for each vertex.
    pub fn by_vertices<'a, T>(
        runs: &[Self],
        all: &'a mut [T],
    ) -> impl Iterator<Item = &'a mut [T]> {
        split(all, runs.iter().map(|run| run.vertices.len()))
    }

    /// Each run's part of an array that has an item for each entry.
    pub fn by_entries<'a, T>(runs: &[Self], all: &'a mut [T]) -> impl Iterator<Item = &'a mut [T]> {
        split(all, runs.iter().map(|run| run.entries.len()))
    }
}

/// Consecutive parts of a slice, with these lengths.
pub(super) fn split<T>(
    mut all: &mut [T],
    lengths: impl Iterator<Item = usize>,
) -> impl Iterator<Item = &mut [T]> {
    lengths.map(move |len| all.split_off_mut(..len).expect("the parts fit"))
}

/// The items of some vertices.
pub(super) fn gather<T: Copy>(items: &[T], vertices: &[u32]) -> Result<Vec<T>> {
    host::collect(vertices.iter().map(|&v| items[v as usize]))
}

/// Scatters the bits of a number, as the generator SplitMix64 does.
#[inline]
pub(super) fn scramble(number: u64) -> u64 {
    let x = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Vertices sorted into groups.
pub(super) struct Groups {
    /// Where each group starts, followed by the number of all members.
    starts: Vec<u32>,
    members: Vec<u32>,
}

impl Groups {
    /// Sorts vertices by their groups, which are under `count` or `NONE` for no group.
    pub fn new(group_of: &[u32], count: usize) -> Result<Self> {
        let grouped = || (0u32..).zip(group_of).filter(|(_, group)| **group != NONE);
        let mut starts = host::zeros::<u32>(count + 2)?;
        grouped().for_each(|(_, &group)| starts[group as usize + 2] += 1);
        (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
        let mut members = host::zeros(starts[count + 1] as usize)?;
        for (v, &group) in grouped() {
            let place = &mut starts[group as usize + 1];
            members[*place as usize] = v;
            *place += 1;
        }
        starts.pop();
        Ok(Self { starts, members })
    }

    /// Sorts vertices into groups 0, 1 and 2, faster than [`new`](Self::new) can.
    pub fn of_three(group_of: &[u8]) -> Result<Self> {
        let count = |group| group_of.iter().filter(|&&other| other == group).count() as u32;
        let (mut first, mut second) = (0, count(0));
        let mut third = second + count(1);
        let starts = vec![first, second, third, group_of.len() as u32];
        let mut members = host::zeros(group_of.len())?;
        for (v, &group) in (0..).zip(group_of) {
            let place = select_unpredictable(group == 0, first, second);
            members[select_unpredictable(group == 2, third, place) as usize] = v;
            first += u32::from(group == 0);
            second += u32::from(group == 1);
            third += u32::from(group == 2);
        }
        Ok(Self { starts, members })
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// The members of a group, ascending.
    #[inline]
    pub fn of(&self, group: usize) -> &[u32] {
        &self.members[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    /// The members of all groups, group by group.
    pub fn members(&self) -> &[u32] {
        &self.members
    }
}
