//! Weighted matchings, which bring large entries to the diagonal, and the scalings that go with
//! them.
//!
//! A matching of the largest product is an [`Assignment`] of the least cost, whose dual variables
//! are the logarithms of the scaling (Duff and Koster, SIAM J. Matrix Anal. Appl. 22(4), 2001). The
//! symmetric form follows Duff and Pralet, SIAM J. Matrix Anal. Appl. 27(2), 2005.

use super::assignment::{Assignment, Costs, UNIT};
use super::graph::{Adjacency, Graph, NONE};
use crate::base::{Result, host};
use crate::sparse::pattern::Lists;

/// The row of a column that is not matched.
pub(crate) const UNMATCHED: u32 = NONE;

/// A matching of rows to columns, and a scaling `2^row_exponents[i] aᵢⱼ 2^column_exponents[j]`
/// under which matched entries lie between 1/2 and 2, and none is above 2.
///
/// An exponent alone may be beyond the range of a float, so add the two before applying them.
pub(crate) struct Matching {
    /// The row of each column, or [`UNMATCHED`]. As many columns are matched as can be.
    pub rows: Vec<u32>,
    #[cfg(test)]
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
    #[cfg(test)]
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
        #[cfg(test)]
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
    Ok(SymmetricMatching {
        partner,
        exponents,
        #[cfg(test)]
        unmatched,
    })
}

/// Makes one vertex of each pair of a graph's vertices.
pub(crate) fn contract_pairs(graph: &Graph, partner: &[u32]) -> Result<PairGraph> {
    let firsts = host::collect((0..graph.len() as u32).filter(|&v| v <= partner[v as usize]))?;
    let mut numbers = host::zeros(graph.len())?;
    for (number, &v) in (0u32..).zip(&firsts) {
        (numbers[v as usize], numbers[partner[v as usize] as usize]) = (number, number);
    }
    let mut starts = host::with_capacity(firsts.len() + 1)?;
    let mut neighbours = host::zeros(graph.neighbours.len() + 1)?;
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
