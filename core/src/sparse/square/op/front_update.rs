//! The op that updates many fronts by their finished panels.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::fronts::{Factorization, Fronts, HostFronts, operation_on_fronts, subtract_column};
use crate::backend::{Operand, records};
use crate::base::Field;

/// `C -= A Bᵀ` in LU, and otherwise `C -= A Bᴴ`, for matrices at offsets in [`Fronts::store`].
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct FrontProduct {
    /// The offset of `A`, which is `rows × depth`.
    pub a: u64,
    /// The offset of `B`, which is `cols × depth`.
    pub b: u64,
    /// The offset of `C`, which is `rows × cols`.
    pub c: u64,
    /// The leading dimension of `A` and `B`.
    pub ld: u32,
    /// The leading dimension of `C`.
    pub c_ld: u32,
    /// The rows of `C`.
    pub rows: u32,
    /// The columns of `C`.
    pub cols: u32,
    /// The terms of each sum.
    pub depth: u32,
    /// 1 if what lies above the diagonal of `C` means nothing, and so may be left or changed, and else 0.
    pub is_lower: u32,
}

/// Computes tiles of products of mixed sizes. It is a batched gemm or gemmt.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FrontUpdate {
    /// The factorizations.
    pub fronts: Fronts,
    /// [`FrontProduct`] records.
    pub products: Operand,
    /// The tasks, each of which is a tile of a product's `C`.
    pub taken: Range<usize>,
}

impl FrontUpdate {
    /// The order of a tile.
    pub const TILE: usize = 64;

    unsafe fn member<T: Field>(&self, member: usize) {
        // SAFETY: the tables keep to the store, and no `C` overlaps another matrix.
        unsafe {
            let fronts = HostFronts::<T>::new(&self.fronts, member);
            let mut sums = [T::ZERO; Self::TILE];
            for task in &fronts.tasks[self.taken.clone()] {
                let product = records::<FrontProduct>(&self.products)[task.item as usize];
                let [rows, cols] =
                    [(task.down, product.rows), (task.across, product.cols)].map(|(tile, len)| {
                        tile as usize * Self::TILE
                            ..(len as usize).min((tile as usize + 1) * Self::TILE)
                    });
                for j in cols {
                    let rows =
                        rows.start.max(j * product.is_lower as usize).min(rows.end)..rows.end;
                    let sums = &mut sums[..rows.len()];
                    sums.fill(T::ZERO);
                    for k in 0..product.depth as usize {
                        let factor = fronts.column(product.b, product.ld, k, j..j + 1)[0];
                        let factor = if fronts.kind == Factorization::Lu {
                            factor
                        } else {
                            factor.conjugate()
                        };
                        subtract_column(
                            sums,
                            factor,
                            fronts.column(product.a, product.ld, k, rows.clone()),
                        );
                    }
                    fronts
                        .column(product.c, product.c_ld, j, rows)
                        .iter_mut()
                        .zip(&*sums)
                        .for_each(|(c, &sum)| *c += sum);
                }
            }
        }
    }
}

operation_on_fronts!(
    FrontUpdate,
    "front_update",
    |op| [op.taken.len(), Self::TILE],
    [&mut op.products],
    None
);
