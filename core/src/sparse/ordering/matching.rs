//! Weighted matchings, which bring large entries to the diagonal, and the scalings that go with
//! them.
//!
//! A matching of the largest product is one of the least cost, where an entry costs `-log₂ |a|`.
//! It is found by shortest augmenting paths, as by Duff and Koster, SIAM J. Matrix Anal. Appl.
//! 22(4), 2001. The dual variables are the logarithms of the scaling. The symmetric form follows
//! Duff and Pralet, SIAM J. Matrix Anal. Appl. 27(2), 2005.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::graph::{Adjacency, Graph, NONE, TASK_ENTRIES, zeros};
use crate::base::{Error, Result, host};
use crate::sparse::pattern::Lists;
use crate::sparse::threads::Threads;

/// The row of a column that is not matched.
pub(crate) const UNMATCHED: u32 = NONE;

/// The cost of halving an entry. Costs are integers, so that sums are exact and ties are ties.
const UNIT: i64 = 1 << 12;
/// The cost of an entry that is zero or not finite.
const ABSENT: i32 = i32::MAX;

/// A matching of rows to columns, and a scaling `2^row_exponents[i] aᵢⱼ 2^column_exponents[j]`
/// under which matched entries lie between 1/2 and 2, and none is above 2.
///
/// An exponent alone may be beyond the range of a float, so add the two before applying them.
pub(crate) struct Matching {
    /// The row of each column, or [`UNMATCHED`]. As many columns are matched as can be.
    pub rows: Vec<u32>,
    pub row_exponents: Vec<i32>,
    pub column_exponents: Vec<i32>,
}

/// Pivots of order one and two for a symmetric matrix, and a scaling
/// `2^exponents[i] aᵢⱼ 2^exponents[j]` under which the entry between partners lies between 1/2 and
/// 2, and none is above 2.
pub(crate) struct SymmetricMatching {
    /// The other index of each one's pair, or the index itself if it is single. A single that is
    /// unmatched or left over from an odd cycle may have a small diagonal entry, or none.
    pub partner: Vec<u32>,
    pub exponents: Vec<i32>,
    /// The indices that a maximum matching leaves out, if the matrix is structurally singular.
    pub unmatched: Vec<u32>,
}

/// A graph in which each pair is one vertex.
pub(crate) struct PairGraph {
    pub graph: Graph,
    /// Two for a pair, and one for a single.
    pub weights: Vec<u32>,
    /// The lower index of each vertex's pair, or its single.
    pub firsts: Vec<u32>,
}

/// Matches a square matrix, given the rows of each column and the magnitudes of those entries.
/// Zeros and values that are not finite count as absent.
///
/// The product of the matched entries is the largest to within 0.02% for each. In a structurally
/// singular matrix, it is the largest for the rows and columns that are matched.
pub(crate) fn match_columns(pattern: &Lists, magnitudes: &[f64]) -> Result<Matching> {
    let costs = Costs::new(pattern, magnitudes)?;
    let mut assignment = Assignment::solve(&costs)?;
    if assignment.rows.contains(&NONE) {
        let Assignment { rows, columns, .. } = &assignment;
        let matched = costs.restricted(|i, j| columns[i] != NONE && rows[j] != NONE)?;
        assignment = Assignment::solve(&matched)?;
        assignment.scale_unmatched(&costs);
    }
    // Rows and columns share the scaling evenly, which keeps each exponent as small as can be.
    let middle = |duals: &[i64]| {
        duals.iter().min().zip(duals.iter().max()).map_or(0, |(low, high)| (low + high) / 2)
    };
    let shift = (middle(&assignment.column_duals) - middle(&assignment.row_duals)) / 2;
    let shift = shift / UNIT * UNIT;
    Ok(Matching {
        row_exponents: host::collect(assignment.row_duals.iter().map(|u| exponent(u + shift)))?,
        column_exponents: host::collect(
            assignment.column_duals.iter().map(|v| exponent(v - shift)),
        )?,
        rows: assignment.rows,
    })
}

/// Matches a symmetric matrix, given both its triangles as for [`match_columns`].
pub(crate) fn match_symmetric(pattern: &Lists, magnitudes: &[f64]) -> Result<SymmetricMatching> {
    let (n, costs) = (pattern.len(), Costs::new(pattern, magnitudes)?);
    let mut assignment = Assignment::solve(&costs)?;
    if assignment.rows.contains(&NONE) {
        // The principal submatrix of the matched columns has a perfect matching.
        let rows = &assignment.rows;
        assignment =
            Assignment::solve(&costs.restricted(|i, j| rows[i] != NONE && rows[j] != NONE)?)?;
    }
    let Assignment { rows, row_duals, column_duals, .. } = &assignment;
    let mut duals = host::collect((0..n).map(|j| (row_duals[j] + column_duals[j]) >> 1))?;
    let unmatched = host::collect((0..n as u32).filter(|&j| rows[j as usize] == NONE))?;
    for &j in &unmatched {
        let slacks = costs.column(j as usize).map(|(i, cost)| cost - duals[i]);
        duals[j as usize] = slacks.min().unwrap_or(0);
    }

    let (mut partner, mut cycle) = (host::filled(NONE, n)?, host::with_capacity(n)?);
    for first in 0..n {
        cycle.clear();
        let mut j = first;
        while partner.get(j) == Some(&NONE) {
            partner[j] = j as u32;
            cycle.push(j);
            j = rows[j] as usize;
        }
        // An odd cycle leaves single the index whose scaled diagonal entry is the largest.
        if j == first && cycle.len() > 1 && cycle.len() % 2 == 1 {
            let slack = |j: usize| costs.diagonal(j).map_or(i64::MAX, |cost| cost - 2 * duals[j]);
            let single = (0..cycle.len()).min_by_key(|&place| slack(cycle[place])).unwrap_or(0);
            cycle.rotate_left(single + 1);
        }
        for &[i, j] in cycle.as_chunks().0 {
            (partner[i], partner[j]) = (j as u32, i as u32);
        }
    }
    let exponents = host::collect(duals.into_iter().map(exponent))?;
    Ok(SymmetricMatching { partner, exponents, unmatched })
}

/// Makes one vertex of each pair of a graph's vertices.
pub(crate) fn contract_pairs(graph: &Graph, partner: &[u32]) -> Result<PairGraph> {
    let firsts = host::collect((0..graph.len() as u32).filter(|&v| v <= partner[v as usize]))?;
    let mut numbers = zeros(graph.len())?;
    for (number, &v) in (0u32..).zip(&firsts) {
        (numbers[v as usize], numbers[partner[v as usize] as usize]) = (number, number);
    }
    let mut starts = host::with_capacity(firsts.len() + 1)?;
    let mut neighbours = zeros(graph.neighbours.len() + 1)?;
    let (mut listed_by, mut end) = (host::filled(NONE, firsts.len())?, 0);
    for (number, &v) in (0u32..).zip(&firsts) {
        starts.push(end);
        listed_by[number as usize] = number;
        let other = partner[v as usize];
        for list in [graph.of(v), if other == v { &[] } else { graph.of(other) }] {
            for &u in list {
                let u = numbers[u as usize];
                neighbours[end] = u;
                end += usize::from(std::mem::replace(&mut listed_by[u as usize], number) != number);
            }
        }
    }
    starts.push(end);
    neighbours.truncate(end);
    let weights = host::collect(firsts.iter().map(|&v| 1 + u32::from(partner[v as usize] != v)))?;
    Ok(PairGraph { graph: Graph { starts, neighbours }, weights, firsts })
}

/// The exponent of two that is nearest to a dual variable. The sum of two cannot overflow.
fn exponent(dual: i64) -> i32 {
    (dual + UNIT / 2).div_euclid(UNIT).clamp(-(1 << 29), 1 << 29) as i32
}

/// The cost of each entry of a pattern.
struct Costs<'a> {
    pattern: &'a Lists,
    costs: Vec<i32>,
}

impl<'a> Costs<'a> {
    fn new(pattern: &'a Lists, magnitudes: &[f64]) -> Result<Self> {
        require!(pattern.len() < 1 << 31, "a", "it has over 2^31 columns");
        let mut costs = zeros(magnitudes.len())?;
        let threads = Threads::for_entries(magnitudes.len());
        threads.for_each_chunk(&mut costs, TASK_ENTRIES, |first, costs| {
            for (cost, &magnitude) in costs.iter_mut().zip(&magnitudes[first..]) {
                let is_present = magnitude > 0.0 && magnitude.is_finite();
                *cost = if is_present { (-magnitude.log2() * UNIT as f64) as i32 } else { ABSENT };
            }
            Ok(())
        })?;
        Ok(Self { pattern, costs })
    }

    /// The row and the cost of each entry that a column has.
    #[inline]
    fn column(&self, j: usize) -> impl Iterator<Item = (usize, i64)> {
        let entries = self.pattern[j].iter().zip(&self.costs[self.pattern.range(j)]);
        entries.filter(|(_, cost)| **cost != ABSENT).map(|(&i, &cost)| (i, cost.into()))
    }

    fn diagonal(&self, j: usize) -> Option<i64> {
        self.column(j).find(|&(i, _)| i == j).map(|(_, cost)| cost)
    }

    /// The entries that `is_kept` accepts by their row and column.
    fn restricted(&self, is_kept: impl Fn(usize, usize) -> bool) -> Result<Self> {
        let mut costs = host::with_capacity(self.costs.len())?;
        let entries = self.pattern.pairs().zip(&self.costs);
        costs.extend(entries.map(|((j, i), &cost)| if is_kept(i, j) { cost } else { ABSENT }));
        Ok(Self { pattern: self.pattern, costs })
    }
}

/// A matching with dual variables. An entry's *slack*, its cost less the duals of its row and
/// column, is never negative, and is zero if the entry is matched.
struct Assignment {
    /// The row of each column, and the column of each row.
    rows: Vec<u32>,
    columns: Vec<u32>,
    row_duals: Vec<i64>,
    column_duals: Vec<i64>,
}

/// The scratch of Dijkstra's search for an augmenting path.
struct Search {
    /// The length of the shortest known path to each row, `UNREACHED` or `DEAD_END`.
    distances: Vec<i64>,
    /// The column before each row on that path.
    previous: Vec<u32>,
    reached: Vec<u32>,
    /// The rows that are as near as the nearest, which need no heap.
    nearest: Vec<u32>,
    further: BinaryHeap<Reverse<(i64, u32)>>,
}

const UNREACHED: i64 = i64::MAX;
/// Marks a row from which no path leads to a free row, and so none ever will.
const DEAD_END: i64 = -1;

impl Assignment {
    /// A maximum matching. Its duals hold only if no column that has entries is left unmatched.
    fn solve(costs: &Costs) -> Result<Self> {
        let n = costs.pattern.len();
        let mut assignment = Self {
            rows: host::filled(NONE, n)?,
            columns: host::filled(NONE, n)?,
            row_duals: zeros(n)?,
            column_duals: zeros(n)?,
        };
        if assignment.match_diagonal(costs) {
            return Ok(assignment);
        }
        assignment.match_greedily(costs);
        let mut search = Search {
            distances: host::filled(UNREACHED, n)?,
            previous: zeros(n)?,
            reached: host::with_capacity(n)?,
            nearest: host::with_capacity(n)?,
            further: BinaryHeap::new(),
        };
        for j in 0..n {
            if assignment.rows[j] == NONE {
                assignment.augment(costs, j, &mut search)?;
            }
        }
        Ok(assignment)
    }

    /// Matches the diagonal, if it is the largest in its columns once the rows are scaled by none,
    /// half or all of its logarithm.
    fn match_diagonal(&mut self, costs: &Costs) -> bool {
        let n = self.rows.len();
        for j in 0..n {
            let Some(cost) = costs.diagonal(j) else { return false };
            self.column_duals[j] = cost;
        }
        let diagonal = &self.column_duals;
        let is_dominant = |halves: &i64| {
            let dual = |i: usize| diagonal[i] * halves / 2;
            (0..n).all(|j| costs.column(j).all(|(i, cost)| cost - dual(i) >= diagonal[j] - dual(j)))
        };
        let Some(halves) = [1, 0, 2].into_iter().find(is_dominant) else { return false };
        for j in 0..n {
            (self.rows[j], self.columns[j]) = (j as u32, j as u32);
            self.row_duals[j] = self.column_duals[j] * halves / 2;
            self.column_duals[j] -= self.row_duals[j];
        }
        true
    }

    /// Scales the columns and then the rows to a largest entry of one, and matches entries that have
    /// no slack, the diagonal ones first.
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

    /// Matches a column along the path of the least slack to a free row, if there is one.
    fn augment(&mut self, costs: &Costs, root: usize, search: &mut Search) -> Result<()> {
        let Search { distances, previous, reached, nearest, further } = search;
        nearest.clear();
        further.clear();
        let (mut shortest, mut free_row) = (UNREACHED, NONE);
        let (mut j, mut distance, mut scanned) = (root, 0, 0);
        'search: loop {
            let entries = costs.pattern[j].len();
            further.try_reserve(entries).map_err(|_| Error::out_of_memory(16 * further.len()))?;
            let base = distance - self.column_duals[j];
            for (i, cost) in costs.column(j) {
                let length = base + cost - self.row_duals[i];
                if length >= shortest || length >= distances[i] {
                    continue;
                }
                previous[i] = j as u32;
                if self.columns[i] == NONE {
                    (shortest, free_row) = (length, i as u32);
                    continue;
                }
                if std::mem::replace(&mut distances[i], length) == UNREACHED {
                    reached.push(i as u32);
                }
                match length == distance {
                    true => nearest.push(i as u32),
                    false => further.push(Reverse((length, i as u32))),
                }
            }
            while scanned == nearest.len() {
                let Some(Reverse((length, i))) = further.pop() else { break 'search };
                if length >= shortest {
                    break 'search;
                }
                if length == distances[i as usize] {
                    distance = length;
                    nearest.push(i);
                }
            }
            if distance == shortest {
                break;
            }
            j = self.columns[nearest[scanned] as usize] as usize;
            scanned += 1;
        }
        if free_row == NONE {
            reached.drain(..).for_each(|i| distances[i as usize] = DEAD_END);
            return Ok(());
        }

        // The duals change so that the path has no slack.
        self.column_duals[root] += shortest;
        for &i in &nearest[..scanned] {
            let change = shortest - distances[i as usize];
            self.row_duals[i as usize] -= change;
            self.column_duals[self.columns[i as usize] as usize] += change;
        }
        reached.drain(..).for_each(|i| distances[i as usize] = UNREACHED);
        let mut i = free_row;
        while i != NONE {
            let j = previous[i as usize];
            self.columns[i as usize] = j;
            i = std::mem::replace(&mut self.rows[j as usize], i);
        }
        Ok(())
    }

    /// Scales each unmatched row and column to a largest entry of one. In a maximum matching, no
    /// entry lies in both.
    fn scale_unmatched(&mut self, costs: &Costs) {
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
