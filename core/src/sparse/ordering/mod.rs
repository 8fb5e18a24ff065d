//! Orders of the columns of a matrix, or of the vertices of a graph, that keep its factors sparse.

mod colamd;
mod column_graph;
mod dissection;
mod graph;
#[allow(dead_code)]
pub(crate) mod matching;
mod minimum_degree;
mod singletons;
mod symmetric;
#[cfg(test)]
mod tests;
mod tree;

use column_graph::ColumnGraph;
pub(crate) use graph::Graph;
use singletons::Rest;
pub(super) use singletons::Singletons;
pub(crate) use symmetric::{GraphOrdering, order_graph};
pub(super) use tree::Tree;

use crate::base::Result;
use crate::sparse::pattern::inverse;

/// `Auto` tries another ordering if the best so far leaves this many times the operations that it
/// would take.
const WORTH_TRYING: [(Ordering, f64); 2] =
    [(Ordering::Amd, 2e3), (Ordering::NestedDissection, 1e4)];

/// The share of the best fill so far under which another ordering wins. A closer call says nothing
/// of the time.
const CLEARLY_LESS: f64 = 0.95;

/// How the columns are ordered. Whichever it is, singletons come first, and the columns of each
/// subtree are then put together, which adds no fill.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ordering {
    /// COLAMD, unless the job is large enough to pay for trying AMD and nested dissection, and one
    /// has clearly less fill.
    #[default]
    Auto,
    /// Column approximate minimum degree, which does not form `Aᴴ A`.
    Colamd,
    /// Approximate minimum degree on the pattern of `Aᴴ A`.
    Amd,
    /// Multilevel nested dissection of the pattern of `Aᴴ A`. It is the slowest, and usually the
    /// best for large meshes.
    #[doc(alias = "metis")]
    NestedDissection,
    /// The order that the columns have.
    Natural,
    /// The caller's order: each column once, with the first to be eliminated first.
    Given(Vec<usize>),
}

impl Ordering {
    /// The ordering's name in lower case, such as `nested-dissection`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Colamd => "colamd",
            Self::Amd => "amd",
            Self::NestedDissection => "nested-dissection",
            Self::Natural => "natural",
            Self::Given(_) => "given",
        }
    }

    /// Checks that a given order lists each of so many columns once.
    pub(super) fn check(&self, cols: usize) -> Result<()> {
        let Self::Given(order) = self else { return Ok(()) };
        require!(order.len() == cols, "ordering", "it lists {} columns of {cols}", order.len());
        let mut is_listed = vec![false; cols];
        order.iter().try_for_each(|&j| {
            require!(j < cols, "ordering", "it lists column {j} of {cols}");
            require!(
                !std::mem::replace(&mut is_listed[j], true),
                "ordering",
                "it lists column {j} twice"
            );
            Ok(())
        })
    }

    /// Orders the columns. Returns the ordering that was used, which is never `Auto`, and the
    /// elimination tree.
    pub(super) fn apply(&self, a: &Rest) -> Result<(Self, Tree)> {
        let by_graph = |method| ColumnGraph::new(a)?.order(method);
        let mut order = Vec::from_iter(0..a.cols.len());
        match self {
            Self::Auto => return best(a),
            Self::Given(given) => {
                let positions = inverse(given);
                order.sort_by_key(|&j| positions[a.cols[j]]);
            }
            _ if a.by_columns.indices.is_empty() => {}
            Self::Natural => {}
            Self::Colamd => order = colamd::order(a),
            Self::Amd => order = by_graph(GraphOrdering::MinimumDegree)?,
            Self::NestedDissection => order = by_graph(GraphOrdering::NestedDissection)?,
        }
        Ok((self.clone(), Tree::new(a, &order)))
    }
}

/// Orders by COLAMD, and tries the other orderings where they are [worth it](WORTH_TRYING).
fn best(a: &Rest) -> Result<(Ordering, Tree)> {
    let mut best = Ordering::Colamd.apply(a)?;
    let pairs: f64 = sparse_rows(a).map(|row| (row.len() as f64).powi(2)).sum();
    for (ordering, cost) in WORTH_TRYING {
        let least_flops: f64 = best.1.counts.iter().map(|&count| (count as f64).powi(2)).sum();
        // An ordering that cannot take the matrix loses.
        if least_flops > cost * pairs
            && let Ok(other) = ordering.apply(a)
            && (other.1.fill() as f64) < CLEARLY_LESS * best.1.fill() as f64
        {
            best = other;
        }
    }
    Ok(best)
}

/// The rows that are not dense.
fn sparse_rows(a: &Rest) -> impl Iterator<Item = &[usize]> {
    (0..a.by_rows.len())
        .map(|i| &a.by_rows[i])
        .filter(|row| !Rest::is_dense(row.len(), a.cols.len()))
}
