//! The product with a column or two, which reads `A` once, where it lies.

use tessal_core::{Field, Result};

use super::gemm::Product;
use crate::kernel::Kernels;
use crate::mat::pieces;
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

const MOST_COLUMNS: usize = 2;

/// The rows of a task, if the columns of `A` are contiguous: their sums stay in level-1 cache.
const COLUMN_RUN: usize = 1024;

/// The rows of a task, if the rows of `A` are contiguous.
const DOTS: usize = 64;

/// The columns of `A` that are read side by side.
const STREAMS: usize = 8;

pub fn suits<T: Field>(product: &Product<T>) -> bool {
    product.c.cols <= MOST_COLUMNS && (product.a.down == 1 || product.a.along == 1)
}

/// # Safety
/// The matrices are valid, and the product [`suits`].
pub unsafe fn multiply<T: Field>(
    product: &Product<T>,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    let Product { alpha, a, b, .. } = *product;
    let (m, n, k) = (a.rows, b.cols, a.cols);
    let conjugate_if = |flag, x: T| if flag { x.conjugate() } else { x };
    // The kernels do not conjugate, but conj(A) B = conj(A conj(B)).
    let x_room = Scratch::new(k * n)?;
    let x = x_room.matrix(k, n);
    for j in 0..n {
        for p in 0..k {
            // SAFETY: both are `k × n`.
            unsafe { x.set(p, j, conjugate_if(a.conjugated != b.conjugated, b.get(p, j))) };
        }
    }
    let by_columns = a.down == 1 && (a.along != 1 || m > k);
    threads.each_piece(m, if by_columns { COLUMN_RUN } else { DOTS }, k * MOVE, &|rows| {
        let y_room = Scratch::<T>::new(rows.len() * n)?;
        let y = y_room.matrix(rows.len(), n);
        // SAFETY: `A` is contiguous the way that the kernel walks, and each task has rows of `C`
        // of its own.
        unsafe {
            if by_columns {
                y.at(0, 0).write_bytes(0, y.rows * n);
                for inner in pieces(0..k, STREAMS) {
                    let a = a.block(rows.clone(), inner.clone());
                    for j in 0..n {
                        (kernels.add_columns)(a, x.block(inner.clone(), j..j + 1), y.at(0, j));
                    }
                }
            } else {
                for i in rows.clone() {
                    for j in 0..n {
                        y.set(i - rows.start, j, (kernels.dot)(k, a.at(i, 0), x.at(0, j)));
                    }
                }
            }
            for j in 0..n {
                let term = |i| alpha * conjugate_if(a.conjugated, y.get(i - rows.start, j));
                product.update(&rows, j, term);
            }
        }
        Ok(())
    })
}
