//! Orders of the columns that keep `R` sparse.

mod colamd;
mod singletons;
mod tree;

use feral_metis::{CscPattern, OrderingError};
use singletons::Rest;
pub(super) use singletons::Singletons;
pub(super) use tree::Tree;

use crate::base::{Error, Result, host};
use crate::sparse::pattern::inverse;

/// `Auto` tries another ordering if the best so far leaves this many times the operations that it
/// would take.
const WORTH_TRYING: [(Ordering, f64); 2] =
    [(Ordering::Amd, 2e3), (Ordering::NestedDissection, 1e4)];

/// The share of the best fill so far under which another ordering wins. A closer call says nothing
/// of the time.
const CLEARLY_LESS: f64 = 0.95;

/// Bounds on what the orderings of the graph of `Aᴴ A` hold for each of its entries and columns.
const AMD_EDGE_BYTES: usize = 16;
const DISSECTION_EDGE_BYTES: usize = 96;
const VERTEX_BYTES: usize = 512;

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
        let by_graph = |order: fn(&CscPattern) -> Result<Vec<i32>, OrderingError>| {
            let (starts, indices) = graph(a)?;
            let edge_bytes =
                if *self == Self::Amd { AMD_EDGE_BYTES } else { DISSECTION_EDGE_BYTES };
            host::check_available(&[(indices.len(), edge_bytes), (starts.len(), VERTEX_BYTES)])?;
            let graph =
                CscPattern::new(a.cols.len(), &starts, &indices).expect("the lists are sorted");
            let order = order(&graph).map_err(|why| {
                Error::invalid("ordering", format!("{} failed: {why}", self.name()))
            })?;
            Ok::<_, Error>(order.into_iter().map(|j| j as usize).collect())
        };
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
            Self::Amd => order = by_graph(feral_amd::amd_order)?,
            Self::NestedDissection => order = by_graph(feral_metis::metis_order)?,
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

/// The pattern of `Aᴴ A` beside its diagonal, by compressed columns.
fn graph(a: &Rest) -> Result<(Vec<i32>, Vec<i32>)> {
    let (mut starts, mut indices, mut seen_by) =
        (vec![0], Vec::new(), vec![usize::MAX; a.cols.len()]);
    for j in 0..a.cols.len() {
        seen_by[j] = j;
        let rows = a.by_columns[j]
            .iter()
            .map(|&i| &a.by_rows[i])
            .filter(|row| !Rest::is_dense(row.len(), a.cols.len()));
        let new = rows.flatten().filter(|&&other| std::mem::replace(&mut seen_by[other], j) != j);
        host::reserve(&mut indices, a.cols.len())?;
        indices.extend(new.map(|&other| other as i32));
        indices[starts[j] as usize..].sort_unstable();
        require!(
            indices.len() <= i32::MAX as usize,
            "ordering",
            "Aᴴ A has over 2^31 entries, so only COLAMD can order it"
        );
        starts.push(indices.len() as i32);
    }
    Ok((starts, indices))
}
