//! The column elimination tree, and the length of each row of `R`, without forming `Aᴴ A`.
//!
//! The lengths are found in nearly linear time as by Gilbert, Li, Ng and Peyton, BIT 41(4), 2001.

use super::singletons::Rest;
use crate::sparse::pattern::{Lists, inverse};

const NONE: usize = usize::MAX;

/// The columns in a postorder, in which the child with the longest row comes last.
pub struct Tree {
    /// The columns, as the whole matrix numbers them.
    pub cols: Vec<usize>,
    /// The position of each column's parent, or a number beyond all positions for a root.
    pub parents: Vec<usize>,
    /// The number of entries in each column's row of `R`.
    pub counts: Vec<usize>,
}

impl Tree {
    /// The tree for the columns eliminated in this `order`.
    pub fn new(a: &Rest, order: &[usize]) -> Self {
        let mut tree =
            Self { cols: order.to_vec(), parents: parents(a, order), counts: vec![0; order.len()] };
        tree = tree.postordered();
        tree.counts = counts(a, &tree);
        tree = tree.postordered();
        tree.cols.iter_mut().for_each(|j| *j = a.cols[*j]);
        tree
    }

    /// The number of entries in `R`.
    pub fn fill(&self) -> usize {
        self.counts.iter().sum()
    }

    fn postordered(&self) -> Self {
        let n = self.cols.len();
        let (mut sizes, mut last) = (vec![1; n + 1], vec![NONE; n + 1]);
        for (j, parent) in self.parents.iter().map(|&parent| parent.min(n)).enumerate() {
            sizes[parent] += sizes[j];
            if last[parent] == NONE || self.counts[j] >= self.counts[last[parent]] {
                last[parent] = j;
            }
        }
        // Each subtree is given its positions from the end of what its parent has left.
        let (mut positions, mut ends) = (vec![n; n + 1], vec![0; n + 1]);
        ends[n] = n - sizes.get(last[n]).unwrap_or(&0);
        for j in (0..n).rev() {
            let parent = self.parents[j].min(n);
            if last[parent] == j {
                positions[j] = positions[parent] - 1;
            } else {
                positions[j] = ends[parent] - 1;
                ends[parent] -= sizes[j];
            }
            ends[j] = positions[j] - sizes.get(last[j]).unwrap_or(&0);
        }
        let order = inverse(&positions[..n]);
        let moved = |of: &dyn Fn(usize) -> usize| order.iter().map(|&j| of(j)).collect();
        Self {
            cols: moved(&|j| self.cols[j]),
            parents: moved(&|j| {
                if self.parents[j] < n { positions[self.parents[j]] } else { NONE }
            }),
            counts: moved(&|j| self.counts[j]),
        }
    }
}

/// The parent of each column, by Liu's algorithm. A row ties each of its columns to its previous
/// one, which is enough.
fn parents(a: &Rest, order: &[usize]) -> Vec<usize> {
    let (mut parents, mut ancestors) = (vec![NONE; order.len()], vec![NONE; order.len()]);
    let mut previous = vec![NONE; a.by_rows.len()];
    for (j, &col) in order.iter().enumerate() {
        for &row in &a.by_columns[col] {
            let mut node = std::mem::replace(&mut previous[row], j);
            while node < j {
                let next = std::mem::replace(&mut ancestors[node], j);
                if next == NONE {
                    parents[node] = j;
                }
                node = next;
            }
        }
    }
    parents
}

/// The length of each row of `R`.
///
/// Column `k` of `R` is the subtree that joins `k` to the first columns of the rows that have `k`.
/// Weights of one at those, less one wherever two paths meet and above `k`, add up over any subtree
/// to whether its root is in that one.
fn counts(a: &Rest, tree: &Tree) -> Vec<usize> {
    let (n, positions) = (tree.cols.len(), inverse(&tree.cols));
    let first = |i: usize| a.by_rows[i].iter().map(|&col| positions[col]).min().map(|j| (j, i));
    let starting =
        Lists::grouped(n, Vec::from_iter((0..a.by_rows.len()).filter_map(first)).into_iter());
    let (mut weights, mut previous, mut sets) =
        (vec![0isize; n], vec![NONE; n], Vec::from_iter(0..n));
    for j in 0..n {
        let others = starting[j].iter().flat_map(|&i| &a.by_rows[i]).map(|&col| positions[col]);
        for k in others.chain([j]) {
            weights[j] += 1;
            let mut meeting = std::mem::replace(&mut previous[k], j);
            if meeting != NONE {
                while sets[meeting] != meeting {
                    sets[meeting] = sets[sets[meeting]];
                    meeting = sets[meeting];
                }
                weights[meeting] -= 1;
            }
        }
        if let parent @ ..NONE = tree.parents[j] {
            sets[j] = parent;
            weights[parent] += weights[j] - 1;
        }
    }
    weights.into_iter().map(|count| count as usize).collect()
}
