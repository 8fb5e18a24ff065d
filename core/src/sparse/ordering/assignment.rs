//! The sparse assignment problem: a matching of rows to columns of the least cost, where an entry
//! costs `-log₂ |a|`.
//!
//! Free columns are matched along shortest augmenting paths, which Dijkstra's method finds. Most
//! paths are short, and are found by a search from one column. The searches for the long ones would
//! each cover most of the matrix, so one search from all free columns serves many of those.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{NONE, TASK_ENTRIES, TASK_VERTICES};
use crate::base::{Error, Result, host};
use crate::sparse::pattern::Lists;
use crate::sparse::threads::Threads;

/// The cost of halving an entry. Costs are integers, so that sums are exact and ties are ties.
pub const UNIT: i64 = 1 << 12;
/// The cost of an entry that is zero or not finite.
const ABSENT: i32 = i32::MAX;

/// The searches of a round share one scan of all rows, but each may scan at least so many.
const LEAST_SCANNED: usize = 32;
/// Searches from all columns are given up once one matches less than one in so many of them.
const LEAST_YIELD: usize = 32;

/// The cost of each entry of a pattern.
pub struct Costs<'a> {
    pattern: &'a Lists,
    costs: Vec<i32>,
    diagonal: Vec<i32>,
}

impl<'a> Costs<'a> {
    pub fn new(pattern: &'a Lists, magnitudes: &[f64]) -> Result<Self> {
        require!(pattern.len() < 1 << 31, "a", "it has over 2^31 columns");
        let mut costs = host::zeros(magnitudes.len())?;
        let threads = Threads::for_entries(magnitudes.len());
        threads.for_each_chunk(&mut costs, TASK_ENTRIES, |first, costs| {
            for (cost, &magnitude) in costs.iter_mut().zip(&magnitudes[first..]) {
                let is_present = magnitude > 0.0 && magnitude.is_finite();
                *cost = if is_present { (-magnitude.log2() * UNIT as f64) as i32 } else { ABSENT };
            }
            Ok(())
        })?;
        Self::with_diagonal(pattern, costs, threads)
    }

    fn with_diagonal(pattern: &'a Lists, costs: Vec<i32>, threads: Threads) -> Result<Self> {
        let mut diagonal = host::zeros(pattern.len())?;
        threads.for_each_chunk(&mut diagonal, TASK_VERTICES, |first, diagonal| {
            for (j, cost) in (first..).zip(diagonal) {
                let place = pattern[j].iter().position(|&i| i == j);
                *cost = place.map_or(ABSENT, |place| costs[pattern.starts[j] + place]);
            }
            Ok(())
        })?;
        Ok(Self { pattern, costs, diagonal })
    }

    /// The row and the cost of each entry that a column has.
    #[inline]
    pub fn column(&self, j: usize) -> impl Iterator<Item = (usize, i64)> {
        let entries = self.pattern[j].iter().zip(&self.costs[self.pattern.range(j)]);
        entries.filter(|(_, cost)| **cost != ABSENT).map(|(&i, &cost)| (i, cost.into()))
    }

    pub fn diagonal(&self, j: usize) -> Option<i64> {
        (self.diagonal[j] != ABSENT).then_some(self.diagonal[j].into())
    }

    /// The entries that `is_kept` accepts by their row and column.
    pub fn restricted(&self, is_kept: impl Fn(usize, usize) -> bool) -> Result<Self> {
        let mut costs = host::with_capacity(self.costs.len())?;
        let entries = self.pattern.pairs().zip(&self.costs);
        costs.extend(entries.map(|((j, i), &cost)| if is_kept(i, j) { cost } else { ABSENT }));
        Self::with_diagonal(self.pattern, costs, Threads::ALONE)
    }
}

/// A matching with dual variables. An entry's *slack*, its cost less the duals of its row and
/// column, is never negative, and is zero if the entry is matched.
pub struct Assignment {
    /// The row of each column, and the column of each row.
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub row_duals: Vec<i64>,
    pub column_duals: Vec<i64>,
}

/// The scratch of Dijkstra's search for an augmenting path.
struct Search {
    /// The length of the shortest known path to each row, `UNREACHED` or `DEAD_END`.
    distances: Vec<i64>,
    /// The column before each row on that path.
    previous: Vec<u32>,
    reached: Vec<u32>,
    /// The rows whose distances are final, nearest first.
    settled: Vec<u32>,
    /// The other rows that have been reached, of which some have since come nearer.
    further: BinaryHeap<Reverse<(i64, u32)>>,
}

const UNREACHED: i64 = i64::MAX;
/// Marks a row from which no path leads to a free row, and so none ever will.
const DEAD_END: i64 = -1;

impl Search {
    /// Makes space for reaching so many rows.
    #[inline]
    fn reserve(&mut self, rows: usize) -> Result<()> {
        let bytes = (self.further.len() + rows) * size_of::<(i64, u32)>();
        self.further.try_reserve(rows).map_err(|_| Error::out_of_memory(bytes))
    }

    /// Records a shorter path to a row, through a column at `distance`.
    #[inline]
    fn reach(&mut self, i: usize, length: i64, distance: i64) {
        if std::mem::replace(&mut self.distances[i], length) == UNREACHED {
            self.reached.push(i as u32);
        }
        match length == distance {
            true => self.settled.push(i as u32),
            false => self.further.push(Reverse((length, i as u32))),
        }
    }

    /// The nearest row after the first `scanned`, if it is nearer than `bound`.
    #[inline]
    fn nearest(&mut self, scanned: usize, bound: i64) -> Option<usize> {
        while scanned == self.settled.len() {
            let Reverse((length, i)) = self.further.pop()?;
            if length == self.distances[i as usize] {
                self.settled.push(i);
            }
        }
        Some(self.settled[scanned] as usize).filter(|&i| self.distances[i] < bound)
    }

    /// Prepares for the next search, and leaves this mark on the rows that were reached.
    fn reset(&mut self, mark: i64) {
        self.reached.drain(..).for_each(|i| self.distances[i as usize] = mark);
        self.settled.clear();
        self.further.clear();
    }
}

impl Assignment {
    /// A maximum matching. Its duals hold only if no column that has entries is left unmatched.
    pub fn solve(costs: &Costs) -> Result<Self> {
        let n = costs.pattern.len();
        let mut assignment = Self {
            rows: host::filled(NONE, n)?,
            columns: host::filled(NONE, n)?,
            row_duals: host::zeros(n)?,
            column_duals: host::zeros(n)?,
        };
        if assignment.match_diagonal(costs) {
            return Ok(assignment);
        }
        assignment.match_greedily(costs);
        assignment.match_by_paths(costs)?;
        Ok(assignment)
    }

    /// Matches the free columns, in rounds whose searches go further as fewer columns are left.
    fn match_by_paths(&mut self, costs: &Costs) -> Result<()> {
        let n = self.rows.len();
        let mut search = Search {
            distances: host::filled(UNREACHED, n)?,
            previous: host::zeros(n)?,
            reached: host::with_capacity(n)?,
            settled: host::with_capacity(n)?,
            further: BinaryHeap::new(),
        };
        let mut free = host::collect((0..n as u32).filter(|&j| self.rows[j as usize] == NONE))?;
        while !free.is_empty() {
            let (before, mut left) = (free.len(), 0);
            let most_rows = (n / before).max(LEAST_SCANNED);
            for place in 0..before {
                free[left] = free[place];
                left +=
                    usize::from(!self.search_from(free[place], most_rows, costs, &mut search)?);
            }
            free.truncate(left);
            if 2 * left > before {
                self.tighten_paths(&free, costs, &mut search)?;
                self.match_tight_paths(&mut free, costs, &mut search)?;
                if left - free.len() <= left / LEAST_YIELD {
                    break;
                }
            }
        }
        free.iter().try_for_each(|&j| self.search_from(j, n, costs, &mut search).map(drop))
    }

    /// Matches the diagonal, if it is the largest in its columns once the rows are scaled by none,
    /// half or all of its logarithm.
    fn match_diagonal(&mut self, costs: &Costs) -> bool {
        let n = self.rows.len();
        if costs.diagonal.contains(&ABSENT) {
            return false;
        }
        let diagonal = |j: usize| i64::from(costs.diagonal[j]);
        let is_dominant = |halves: &i64| {
            let dual = |i: usize| diagonal(i) * halves / 2;
            (0..n).all(|j| costs.column(j).all(|(i, cost)| cost - dual(i) >= diagonal(j) - dual(j)))
        };
        let Some(halves) = [1, 0, 2].into_iter().find(is_dominant) else { return false };
        for j in 0..n {
            (self.rows[j], self.columns[j]) = (j as u32, j as u32);
            self.row_duals[j] = diagonal(j) * halves / 2;
            self.column_duals[j] = diagonal(j) - self.row_duals[j];
        }
        true
    }

    /// Scales the columns and then the rows to a largest entry of one, and matches entries that
    /// have no slack, the diagonal ones first.
    fn match_greedily(&mut self, costs: &Costs) {
        let n = self.rows.len();
        self.row_duals.fill(UNREACHED);
        for j in 0..n {
            let least = costs.column(j).map(|(_, cost)| cost).min().unwrap_or(0);
            self.column_duals[j] = least;
            costs
                .column(j)
                .for_each(|(i, cost)| self.row_duals[i] = self.row_duals[i].min(cost - least));
        }
        self.row_duals.iter_mut().filter(|dual| **dual == UNREACHED).for_each(|dual| *dual = 0);
        for j in 0..n {
            if costs.diagonal(j) == Some(self.row_duals[j] + self.column_duals[j]) {
                (self.rows[j], self.columns[j]) = (j as u32, j as u32);
            }
        }
        for j in 0..n {
            let is_free_and_tight = |&(i, cost): &(usize, i64)| {
                self.columns[i] == NONE && cost == self.row_duals[i] + self.column_duals[j]
            };
            if self.rows[j] == NONE
                && let Some((i, _)) = costs.column(j).find(is_free_and_tight)
            {
                (self.rows[j], self.columns[i]) = (i as u32, j as u32);
            }
        }
    }

    /// Matches a column along the path of the least slack to a free row, if there is one. Returns
    /// false if it gave up, after scanning so many rows.
    fn search_from(
        &mut self,
        root: u32,
        most_rows: usize,
        costs: &Costs,
        search: &mut Search,
    ) -> Result<bool> {
        let (mut shortest, mut free_row) = (UNREACHED, NONE);
        let (mut j, mut distance, mut scanned) = (root as usize, 0, 0);
        loop {
            search.reserve(costs.pattern[j].len())?;
            let base = distance - self.column_duals[j];
            for (i, cost) in costs.column(j) {
                let length = base + cost - self.row_duals[i];
                if length < shortest && length < search.distances[i] {
                    search.previous[i] = j as u32;
                    match self.columns[i] {
                        NONE => (shortest, free_row) = (length, i as u32),
                        _ => search.reach(i, length, distance),
                    }
                }
            }
            let Some(i) = search.nearest(scanned, shortest) else { break };
            if scanned == most_rows {
                search.reset(UNREACHED);
                return Ok(false);
            }
            (j, distance, scanned) = (self.columns[i] as usize, search.distances[i], scanned + 1);
        }
        if free_row == NONE {
            search.reset(DEAD_END);
        } else {
            self.shift_duals(&[root], scanned, shortest, search);
            self.augment(free_row, search);
        }
        Ok(true)
    }

    /// Searches from all free columns at once, and changes the duals so that the shortest path to
    /// each free row has no slack.
    fn tighten_paths(&mut self, roots: &[u32], costs: &Costs, search: &mut Search) -> Result<()> {
        let scan = |j: usize, distance: i64, search: &mut Search| {
            search.reserve(costs.pattern[j].len())?;
            let base = distance - self.column_duals[j];
            for (i, cost) in costs.column(j) {
                let length = base + cost - self.row_duals[i];
                if length < search.distances[i] {
                    search.reach(i, length, distance);
                }
            }
            Ok::<_, Error>(())
        };
        roots.iter().try_for_each(|&j| scan(j as usize, 0, search))?;
        let (mut scanned, mut found, mut needed, mut longest) = (0, 0, 0, 0);
        while found < roots.len()
            && let Some(i) = search.nearest(scanned, UNREACHED)
        {
            scanned += 1;
            match self.columns[i] {
                NONE => (found, needed, longest) = (found + 1, scanned, search.distances[i]),
                j => scan(j as usize, search.distances[i], search)?,
            }
        }
        self.shift_duals(roots, needed, longest, search);
        Ok(())
    }

    /// Matches free columns along disjoint paths that have no slack, by depth-first searches that
    /// share their marks (Pothen and Fan, ACM TOMS 16(4), 1990). Removes those from `roots`.
    fn match_tight_paths(
        &mut self,
        roots: &mut Vec<u32>,
        costs: &Costs,
        search: &mut Search,
    ) -> Result<()> {
        let mut path = host::with_capacity(self.rows.len())?;
        for &root in &*roots {
            path.clear();
            path.push((root as usize, costs.column(root as usize)));
            while let Some((j, entries)) = path.last_mut() {
                let is_open = |&(i, cost): &(usize, i64)| {
                    cost == self.row_duals[i] + self.column_duals[*j]
                        && search.distances[i] == UNREACHED
                };
                let Some((i, _)) = entries.find(is_open) else {
                    path.pop();
                    continue;
                };
                (search.distances[i], search.previous[i]) = (0, *j as u32);
                search.reached.push(i as u32);
                match self.columns[i] {
                    NONE => {
                        self.augment(i as u32, search);
                        break;
                    }
                    next => path.push((next as usize, costs.column(next as usize))),
                }
            }
        }
        search.reset(UNREACHED);
        roots.retain(|&j| self.rows[j as usize] == NONE);
        Ok(())
    }

    /// Ends a search by taking the slack out of its paths up to this `length`, which lead to the
    /// first `count` settled rows.
    fn shift_duals(&mut self, roots: &[u32], count: usize, length: i64, search: &mut Search) {
        roots.iter().for_each(|&j| self.column_duals[j as usize] += length);
        for &i in &search.settled[..count] {
            let change = length - search.distances[i as usize];
            self.row_duals[i as usize] -= change;
            if let Some(dual) = self.column_duals.get_mut(self.columns[i as usize] as usize) {
                *dual += change;
            }
        }
        search.reset(UNREACHED);
    }

    /// Swaps the matched and unmatched entries of the path that a search found to a free row.
    fn augment(&mut self, mut i: u32, search: &Search) {
        while i != NONE {
            let j = search.previous[i as usize];
            self.columns[i as usize] = j;
            i = std::mem::replace(&mut self.rows[j as usize], i);
        }
    }

    /// Scales each unmatched row and column to a largest entry of one. In a maximum matching, no
    /// entry lies in both.
    pub fn scale_unmatched(&mut self, costs: &Costs) {
        let n = self.rows.len();
        (0..n).filter(|&i| self.columns[i] == NONE).for_each(|i| self.row_duals[i] = UNREACHED);
        for j in 0..n {
            if self.rows[j] == NONE {
                let slacks = costs.column(j).map(|(i, cost)| cost - self.row_duals[i]);
                self.column_duals[j] = slacks.min().unwrap_or(0);
            }
            for (i, cost) in costs.column(j).filter(|&(i, _)| self.columns[i] == NONE) {
                self.row_duals[i] = self.row_duals[i].min(cost - self.column_duals[j]);
            }
        }
        self.row_duals.iter_mut().filter(|dual| **dual == UNREACHED).for_each(|dual| *dual = 0);
    }
}
