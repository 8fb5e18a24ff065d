//! The products in place with the small factors of a multishift QR sweep.
//!
//! A strip of the matrix is packed as gemm packs it, and the microkernel then writes the product over
//! the strip. Each tile skips the zeros outside the factor's band.

use std::ops::Range;

use tessal_core::op::{Chains, MultishiftUpdate};
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::{Mat, pieces};
use crate::scratch::Scratch;
use crate::threads::Threads;

/// The slivers in a strip, which are few enough to stay in level 2 of the cache.
const SLIVERS: usize = 8;

/// Overwrites `c` with the product of packed slivers of a `depth`. `terms` gives those that a tile needs,
/// from its rows and columns.
///
/// # Safety
/// `c` is valid, the slivers cover it, and `spare` has space for a tile.
unsafe fn multiply<T: Field>(
    c: Mat<T>,
    [a, b, spare]: [*mut T; 3],
    depth: usize,
    terms: impl Fn(&Range<usize>, &Range<usize>) -> Range<usize>,
    kernels: &Kernels<T>,
) {
    let Kernels { mr, nr, multiply, .. } = *kernels;
    for cols in pieces(0..c.cols, nr) {
        for rows in pieces(0..c.rows, mr) {
            let terms = terms(&rows, &cols);
            let tile = c.block(rows.clone(), cols.clone());
            // SAFETY: the kernel writes `c` only where it has a whole tile, and else `spare`.
            unsafe {
                let a = a.add(rows.start * depth + terms.start * mr).cast_const();
                let b = b.add(cols.start * depth + terms.start * nr).cast_const();
                if tile.rows == mr && tile.cols == nr && c.down == 1 {
                    multiply(terms.len(), [a, b], [T::ONE, T::ZERO], tile.at(0, 0), c.along);
                    continue;
                }
                multiply(terms.len(), [a, b], [T::ONE, T::ZERO], spare, mr as isize);
                for j in 0..tile.cols {
                    (0..tile.rows).for_each(|i| tile.set(i, j, *spare.add(i + j * mr)));
                }
            }
        }
    }
}

/// Multiplies the rows of `lines` by `U` from the right.
///
/// # Safety
/// Both matrices are valid.
unsafe fn update<T: Field>(
    lines: Mat<T>,
    u: Mat<T>,
    chains: &Chains,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    let (order, Kernels { mr, nr, pack_a, pack_b, .. }) = (u.rows, *kernels);
    // The microkernel writes down columns, so lines that are contiguous take Uᵀ from the left.
    let is_transposed = !lines.runs_down();
    let [(pack_strip, width), (pack_factor, across)] = match is_transposed {
        true => [(pack_b, nr), (pack_a, mr)],
        false => [(pack_a, mr), (pack_b, nr)],
    };
    let factor = Scratch::<T>::new(order.next_multiple_of(across) * order)?;
    // SAFETY: the scratch has space for the slivers.
    unsafe { pack_factor(u.transpose(), factor.at(0)) };
    let strip_len = SLIVERS * mr.next_multiple_of(width);
    threads.each_piece(lines.rows, strip_len, order * order, &|taken| {
        let (strip, scratch) =
            (lines.block(taken, 0..order), Scratch::<T>::new(strip_len * order + mr * nr)?);
        let (packed, spare) = (scratch.at(0), scratch.at(strip_len * order));
        let terms = |rows: &Range<usize>, cols: &Range<usize>| {
            chains.terms(if is_transposed { rows } else { cols }, order)
        };
        // SAFETY: the scratch holds the slivers and then a tile, and each task has a strip to itself.
        unsafe {
            pack_strip(strip, packed);
            match is_transposed {
                true => multiply(
                    strip.transpose(),
                    [factor.at(0), packed, spare],
                    order,
                    terms,
                    kernels,
                ),
                false => multiply(strip, [packed, factor.at(0), spare], order, terms, kernels),
            }
        }
        Ok(())
    })
}

/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(
    op: &MultishiftUpdate,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    let (h, factors, chains) = (Mat::<T>::of(&op.h, 0), Mat::of(&op.factors, 0), &op.chains);
    for chain in chains.moving() {
        let (rows, first) = (chains.rows(chain), chain * chains.window);
        let u = factors.block(0..rows.len(), first..first + rows.len());
        let z = op.z.as_ref().map(|z| (Mat::of(z, 0).block(0..z.rows(), rows.clone()), u));
        let above = h.block(op.updated.start..rows.start, rows.clone());
        let beside = h.block(rows.clone(), rows.end..op.updated.end);
        let mut conjugate = u;
        conjugate.conjugated = true;
        for (lines, u) in [(above, u), (beside.transpose(), conjugate)].into_iter().chain(z) {
            // SAFETY: these are blocks of the op's operands.
            unsafe { update(lines, u, chains, kernels, threads)? };
        }
    }
    Ok(())
}
