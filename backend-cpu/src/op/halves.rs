//! The product of halves: blocks are widened to `f32` and multiplied there, and each element of the
//! result is rounded once.

use std::ops::Range;

use tessal_core::{Result, Scalar};

use super::packed::{self, Blocks, nonzero_cols};
use super::product::Product;
use crate::kernel::Kernels;
use crate::mat::{overlap, pieces};
use crate::scratch::Scratch;
use crate::shaped::Shaped;
use crate::threads::{MOVE, Threads};

/// The side of a block: large enough that widening costs little beside the product.
const SIDE: usize = 1024;

/// Widens a block of the matrix that `a` stands for into `scratch`, where it is stored in the same direction.
///
/// # Safety
/// `a` is valid.
unsafe fn widen<T: Scalar<Acc = f32>>(
    a: Shaped<T>,
    [rows, cols]: [Range<usize>; 2],
    scratch: &Scratch<f32>,
    threads: Threads,
) -> Result<Shaped<f32>> {
    let transposed = !a.runs_down();
    let (a, (rows, cols)) =
        (a.transpose_if(transposed), if transposed { (cols, rows) } else { (rows, cols) });
    let wide = scratch.matrix(rows.len(), cols.len());
    threads.each(cols.len(), rows.len() * cols.len() * MOVE, &|j| {
        // SAFETY: each task has a column of the scratch to itself.
        unsafe {
            a.expand(rows.clone(), cols.start + j, wide.block(0..wide.rows, j..j + 1), T::widen)
        };
        Ok(())
    })?;
    Ok(Shaped::general(wide).transpose_if(transposed))
}

/// The blocked product for half-precision inputs.
///
/// # Safety
/// The matrices are valid, and the inner size is not zero.
pub unsafe fn multiply<T: Scalar<Acc = f32>, U: Scalar<Acc = f32>>(
    product: Product<T, U>,
    kernels: &Kernels<f32>,
    blocks: Blocks,
    threads: Threads,
) -> Result<()> {
    let Product { alpha, a, b, c, .. } = product;
    let (m, n, k) = (c.plain.rows, c.plain.cols, a.plain.cols);
    let scratch = |rows: usize, cols: usize| Scratch::new(rows.min(SIDE) * cols.min(SIDE));
    let (a_scratch, b_scratch, sum_scratch) = (scratch(m, k)?, scratch(k, n)?, scratch(m, n)?);
    for cols in pieces(0..n, SIDE) {
        for rows in pieces(c.rows_of(&cols), SIDE) {
            let sums = sum_scratch.matrix(rows.len(), cols.len());
            let terms = overlap(&nonzero_cols(&a, &rows), nonzero_cols(&b.transpose(), &cols));
            for inner in pieces(terms.clone(), SIDE) {
                // SAFETY: the blocks are within the matrices, and fit in their scratch.
                unsafe {
                    let wide = Product {
                        alpha: 1.0,
                        a: widen(a, [rows.clone(), inner.clone()], &a_scratch, threads)?,
                        b: widen(b, [inner.clone(), cols.clone()], &b_scratch, threads)?,
                        beta: if inner.start == terms.start { 0.0 } else { 1.0 },
                        c: Shaped::general(sums),
                    };
                    packed::multiply::<f32>(wide, kernels, blocks, threads)?;
                }
            }
            // SAFETY: each task has a column of `C` to itself. A triangle's diagonal is never
            // skipped, so there were terms, and the sums are written.
            threads.each(cols.len(), rows.len() * cols.len() * MOVE, &|j| unsafe {
                product.update(&rows, cols.start + j, |i| alpha * sums.get(i - rows.start, j));
                Ok(())
            })?;
        }
    }
    Ok(())
}
