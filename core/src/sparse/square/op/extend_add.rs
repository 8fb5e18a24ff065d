//! The ops that add the contribution blocks of children to their fronts.

use std::ops::Range;

use super::fronts::{Factorization, Fronts, HostFronts, operation_on_fronts};
use crate::backend::{Operand, records};
use crate::base::Field;

/// Assembles tiles of fronts. It adds the children's contribution blocks, in their order, to the
/// pivots' rows and columns, and overwrites the front's contribution block with their sum.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExtendAdd {
    /// The factorizations.
    pub fronts: Fronts,
    /// The tasks, each of which is a tile of a front.
    pub taken: Range<usize>,
}

impl ExtendAdd {
    /// The order of a tile.
    pub const TILE: usize = 64;

    /// Computes one member of the batch.
    ///
    /// # Safety
    /// The conditions of `Operation::reference` hold.
    #[inline(always)]
    pub unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the tables keep to the store, and no child's block overlaps its parent.
        unsafe {
            let fronts = HostFronts::<T>::new(&self.fronts, member);
            let is_lu = fronts.kind == Factorization::Lu;
            for task in &fronts.tasks[self.taken.clone()] {
                let node = &fronts.nodes[task.item as usize];
                let (p, m) = (node.pivots as usize, node.size as usize);
                let [rows, cols] = [task.down, task.across].map(|tile| {
                    tile as usize * Self::TILE..m.min((tile as usize + 1) * Self::TILE)
                });
                for j in cols.start.max(p)..cols.end {
                    let of_block = rows.start.saturating_sub(p)..rows.end.saturating_sub(p);
                    fronts.column(node.block, node.block_ld, j - p, of_block).fill(T::ZERO);
                }
                for (link, map) in fronts.children(node).filter(|(link, _)| link.block_ld > 0) {
                    let (mut pairs, mut len) = ([(0, 0); Self::TILE], 0);
                    for i in rows.clone() {
                        pairs[len] = (i, map[i] as usize);
                        len += usize::from(map[i] >= 0);
                    }
                    let pairs = &pairs[..len];
                    for j in cols.clone().filter(|&j| map[j] >= 0 && len > 0) {
                        let from = fronts.column(
                            link.block,
                            link.block_ld as u32,
                            map[j] as usize,
                            0..pairs[len - 1].1 + 1,
                        );
                        // The rows before `split` are those of U, or of no use.
                        let split = if is_lu { p.min(j + 1) } else { j };
                        let (above, below) =
                            pairs.split_at(pairs.partition_point(|pair| pair.0 < split));
                        for &(i, source) in above.iter().filter(|_| is_lu) {
                            fronts.column(node.upper, node.ld, i, j..j + 1)[0] += from[source];
                        }
                        let (to, top) = match j < p {
                            true => {
                                (fronts.column(node.lower, node.ld, j, rows.clone()), rows.start)
                            }
                            false => {
                                let of_block =
                                    rows.start.saturating_sub(p)..rows.end.saturating_sub(p);
                                (
                                    fronts.column(node.block, node.block_ld, j - p, of_block),
                                    rows.start.max(p),
                                )
                            }
                        };
                        below.iter().for_each(|&(i, source)| to[i - top] += from[source]);
                    }
                }
            }
        }
    }
}

operation_on_fronts!(ExtendAdd, "extend_add", |op| [op.taken.len(), Self::TILE], [], None);

/// Adds listed elements of the store to others, in their order. It serves fronts with very many
/// small children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ListedAdd {
    /// The factorizations.
    pub fronts: Fronts,
    /// Pairs of `u64`: the offset of a sum, and where its terms start in `terms`. The next pair says
    /// where they end.
    pub sums: Operand,
    /// The offset of each term, as a `u64`.
    pub terms: Operand,
    /// The sums to make.
    pub taken: Range<usize>,
}

impl ListedAdd {
    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the tables keep to the store, and no term is a sum.
        unsafe {
            let fronts = HostFronts::<T>::new(&self.fronts, member);
            let (sums, terms) = (records::<[u64; 2]>(&self.sums), records::<u64>(&self.terms));
            for index in self.taken.clone() {
                let ([target, start], [_, end]) = (sums[index], sums[index + 1]);
                let mut sum = [fronts.column(target, 0, 0, 0..1)[0], T::ZERO];
                for &term in &terms[start as usize..end as usize] {
                    crate::base::add_exactly(&mut sum, fronts.column(term, 0, 0, 0..1)[0]);
                }
                fronts.column(target, 0, 0, 0..1)[0] = sum[0] + sum[1];
            }
        }
    }
}

operation_on_fronts!(
    ListedAdd,
    "listed_add",
    |op| [op.taken.len(), 1],
    [&mut op.sums, &mut op.terms],
    None
);
