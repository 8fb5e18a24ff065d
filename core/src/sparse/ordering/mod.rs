//! Orders of the columns of a matrix, or of the vertices of a graph, that keep its factors sparse.

mod assignment;
mod colamd;
mod column_graph;
mod dissection;
mod graph;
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

/// `Auto` tries other orderings if the first leaves this many operations for each pair of columns
/// in a row, which measures their time.
const WORTH_TRYING: f64 = 3e3;

/// `Auto` starts with AMD if merging repeated columns and rows leaves at most this share of those
/// pairs, and at most so many for each entry. COLAMD would go through all the repeats.
const MOST_PAIRS_LEFT: f64 = 0.25;
const MOST_PAIRS_PER_ENTRY: f64 = 32.0;

/// The share of the best fill so far under which another ordering wins. A closer call says nothing
/// of the time.
const CLEARLY_LESS: f64 = 0.95;

/// How the columns are ordered. Whichever it is, singletons come first, and the columns of each
/// subtree are then put together, which adds no fill.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ordering {
    /// COLAMD, or AMD if most columns or rows repeat a pattern. If the job is large enough to
    /// pay for it, nested dissection and then AMD are tried, and taken for clearly less fill.
    #[default]
    Auto,
    /// Column approximate minimum degree, which does not form `Aᴴ A`.
    Colamd,
    /// Approximate minimum degree on the pattern of `Aᴴ A`.
    Amd,
    /// Multilevel nested dissection of the pattern of `Aᴴ A`. It runs on all cores, and is
    /// usually the best for large meshes.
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

/// Orders by minimum degree, and tries the other orderings where they are [worth it](WORTH_TRYING).
fn best(a: &Rest) -> Result<(Ordering, Tree)> {
    let lengths = (0..a.by_rows.len()).map(|i| a.by_rows[i].len());
    let sparse_lengths = lengths.filter(|&len| !Rest::is_dense(len, a.cols.len()));
    let all_pairs: f64 = sparse_lengths.map(|len| (len as f64).powi(2)).sum();
    // An ordering that cannot take the matrix loses.
    let Ok(graph) = ColumnGraph::new(a) else { return Ordering::Colamd.apply(a) };
    let by_graph = |ordering, method| Some((ordering, Tree::new(a, &graph.order(method).ok()?)));
    let amd = || by_graph(Ordering::Amd, GraphOrdering::MinimumDegree);
    let dissection = || by_graph(Ordering::NestedDissection, GraphOrdering::NestedDissection);

    let (pairs, entries) = (graph.pairs(), a.by_rows.indices.len() as f64);
    let has_repeats = pairs < (MOST_PAIRS_LEFT * all_pairs).min(MOST_PAIRS_PER_ENTRY * entries);
    let first = has_repeats.then(amd).flatten().map_or_else(|| Ordering::Colamd.apply(a), Ok)?;
    let flops: f64 = first.1.counts.iter().map(|&count| (count as f64).powi(2)).sum();
    if flops <= WORTH_TRYING * pairs {
        return Ok(first);
    }
    let most_fill = CLEARLY_LESS * first.1.fill() as f64;
    let wins = |other: &(Ordering, Tree)| (other.1.fill() as f64) < most_fill;
    let winner = dissection().filter(wins).or_else(|| (!has_repeats).then(amd)?.filter(wins));
    Ok(winner.unwrap_or(first))
}
