//! The product by cache blocks, after Goto and BLIS.
//!
//! All threads share a packed block of `B`. A task packs a block of `A`, and multiplies it by some
//! of that block's slivers, tile by tile. A tile leaves out the terms that a triangle's zeros make.

use std::ops::Range;

use tessal_core::tuning::{Shape, Space, Tuning};
use tessal_core::view::Structure;
use tessal_core::{Field, Precision, Result, Scalar, Uplo};

use super::product::Product;
use super::slivers;
use crate::kernel::Kernels;
use crate::mat::{overlap, piece, pieces};
use crate::scratch::Scratch;
use crate::shaped::Shaped;
use crate::simd::{LINE, prefetch};
use crate::threads::{MOVE, Threads};

/// The [`Blocks`], as tuning tables have them.
pub const SPACE: Space = Space::kernel(
    "gemm",
    "cpu_packed",
    &[
        ("mc", &[48, 72, 96, 144, 192, 288, 384, 576]),
        ("kc", &[128, 192, 256, 320, 384, 512]),
        ("nc", &[504, 1020, 2040, 4080, 8160]),
    ],
)
.in_precisions(Precision::FIELDS);

/// The slivers of `B` that one task packs.
const SLIVERS_A_TASK: usize = 32;

/// The tasks for each thread: enough that threads of unequal speed end together.
const TASKS_A_THREAD: usize = 3;

/// The most prefetches for one tile. More would stall the core.
const MOST_PREFETCHES: usize = 16;

/// The sizes of the cache blocks. `A` is packed `mc × kc` at a time, and `B` `kc × nc`.
#[derive(Clone, Copy)]
pub struct Blocks {
    mc: usize,
    kc: usize,
    nc: usize,
}

impl Blocks {
    pub fn tuned<T: Field>(tuning: &Tuning, shape: Shape, kernels: &Kernels<T>) -> Self {
        let entry =
            (tuning.matching("gemm", T::PRECISION, shape)).find(|entry| SPACE.is_for(entry));
        let param = |name, default| entry.and_then(|e| e.param(name)).unwrap_or(default);
        Self {
            mc: param("mc", 96).next_multiple_of(kernels.mr),
            kc: param("kc", 256),
            nc: param("nc", 2040).next_multiple_of(kernels.nr),
        }
    }
}

/// The columns in which these rows of `a` may hold something other than zero.
pub fn nonzero_cols<T: Scalar>(a: &Shaped<T>, rows: &Range<usize>) -> Range<usize> {
    match a.structure {
        Structure::Triangular(uplo) | Structure::UnitTriangular(uplo) => match uplo {
            Uplo::Lower => 0..rows.end,
            Uplo::Upper => rows.start..a.plain.cols,
        },
        _ => 0..a.plain.cols,
    }
}

/// The blocked product, for a field.
///
/// # Safety
/// The matrices are valid, and the inner size is not zero.
pub unsafe fn multiply<T: Field>(
    mut product: Product<T>,
    kernels: &Kernels<T>,
    Blocks { mc, kc, nc }: Blocks,
    threads: Threads,
) -> Result<()> {
    let (Product { a, b, beta, .. }, Kernels { mr, nr, .. }) = (product, *kernels);
    let (m, n, k, bt) = (a.plain.rows, b.plain.cols, a.plain.cols, b.transpose());
    // Equal depths, since a shallow last pass would cost a whole trip through `C`.
    let kc = k.div_ceil(k.div_ceil(kc));
    let packed_b = Scratch::<T>::new(kc * nc.min(n.next_multiple_of(nr)))?;
    for cols in pieces(0..n, nc) {
        for inner in pieces(0..k, kc) {
            let depth = inner.len();
            product.beta = if inner.start == 0 { beta } else { T::ONE };
            threads.each_piece(cols.len(), SLIVERS_A_TASK * nr, depth * MOVE, &|part| {
                let to = packed_b.at(part.start * depth);
                let part = cols.start + part.start..cols.start + part.end;
                // SAFETY: each task fills slivers to itself.
                unsafe { slivers::pack(&bt, [part, inner.clone()], (kernels.pack_b, nr), to) };
                Ok(())
            })?;

            let work = (m * cols.len()).saturating_mul(depth);
            let row_parts = m.div_ceil(mc);
            let width = match threads.count(work) {
                1 => cols.len(),
                count => cols.len().div_ceil((TASKS_A_THREAD * count).div_ceil(row_parts)),
            };
            let width = width.next_multiple_of(nr);
            threads.each(row_parts * cols.len().div_ceil(width), work, &|task| {
                let rows = piece(&(0..m), mc, task % row_parts);
                let task_cols = piece(&cols, width, task / row_parts);
                let idle =
                    product.beta == T::ONE && overlap(&inner, nonzero_cols(&a, &rows)).is_empty();
                if idle || coverage(&product, &rows, &task_cols) == Coverage::None {
                    return Ok(());
                }
                let slivers_len = rows.len().next_multiple_of(mr) * depth;
                let packed_a = Scratch::<T>::new(slivers_len + mr * nr)?;
                // SAFETY: the scratch holds the slivers and then a tile, and each task has a
                // block of `C` to itself.
                unsafe {
                    let block = [rows.clone(), inner.clone()];
                    slivers::pack(&a, block, (kernels.pack_a, mr), packed_a.at(0));
                    let slivers =
                        [packed_a.at(0), packed_b.at((task_cols.start - cols.start) * depth)];
                    multiply_block(
                        &product,
                        kernels,
                        [rows, task_cols, inner.clone()],
                        slivers,
                        packed_a.at(slivers_len),
                    );
                }
                Ok(())
            })?;
        }
    }
    Ok(())
}

/// How much of a block of `C` is stored.
#[derive(PartialEq)]
enum Coverage {
    None,
    /// The block meets the diagonal of a triangle.
    Part,
    All,
}

fn coverage<T: Field>(product: &Product<T>, rows: &Range<usize>, cols: &Range<usize>) -> Coverage {
    if product.c.structure.uplo().is_none() {
        Coverage::All
    } else if rows.start < cols.end && cols.start < rows.end {
        Coverage::Part
    } else if product.stored(rows, cols.start).is_empty() {
        Coverage::None
    } else {
        Coverage::All
    }
}

/// Multiplies packed slivers into a block of `C`.
///
/// # Safety
/// The block is valid, the slivers cover it for `inner`, and `spare` has space for a tile.
unsafe fn multiply_block<T: Field>(
    product: &Product<T>,
    kernels: &Kernels<T>,
    [rows, cols, inner]: [Range<usize>; 3],
    [a, b]: [*mut T; 2],
    spare: *mut T,
) {
    let (Product { alpha, beta, c, .. }, Kernels { mr, nr, multiply, .. }) = (*product, *kernels);
    let (c, bt, depth) = (c.plain, product.b.transpose(), inner.len());
    let sliver_lines = (depth * nr * size_of::<T>()).div_ceil(LINE);
    let lines_a_tile = sliver_lines.div_ceil(rows.len().div_ceil(mr)).min(MOST_PREFETCHES);
    for left in (cols.start..cols.end).step_by(nr) {
        let tile_cols = left..cols.end.min(left + nr);
        let terms = overlap(&inner, nonzero_cols(&bt, &tile_cols));
        let mut next_sliver = b.wrapping_add((left + nr - cols.start) * depth);
        for top in (rows.start..rows.end).step_by(mr) {
            // The next sliver of B is as far away as level 3, so each tile fetches a share of it.
            for _ in 0..lines_a_tile {
                prefetch(next_sliver);
                next_sliver = next_sliver.wrapping_byte_add(LINE);
            }
            let tile_rows = top..rows.end.min(top + mr);
            let terms = overlap(&terms, nonzero_cols(&product.a, &tile_rows));
            if terms.is_empty() && beta == T::ONE {
                continue;
            }
            let whole = tile_rows.len() == mr && tile_cols.len() == nr && c.down == 1;
            // SAFETY: the kernel writes `C` only where a whole tile is stored, and else `spare`.
            unsafe {
                let skipped = terms.start - inner.start;
                let a = a.add((top - rows.start) * depth + skipped * mr);
                let b = b.add((left - cols.start) * depth + skipped * nr);
                let slivers = [a, b].map(<*mut T>::cast_const);
                match coverage(product, &tile_rows, &tile_cols) {
                    Coverage::None => {}
                    Coverage::All if whole => {
                        multiply(terms.len(), slivers, [alpha, beta], c.at(top, left), c.along);
                    }
                    _ => {
                        multiply(terms.len(), slivers, [alpha, T::ZERO], spare, mr as isize);
                        for j in tile_cols.clone() {
                            product
                                .update(&tile_rows, j, |i| *spare.add(i - top + (j - left) * mr));
                        }
                    }
                }
            }
        }
    }
}
