//! The product with a column or two, which reads `A` once, where it lies.
//!
//! Let `S` be whichever of `A` and `Aᵀ` runs down. Then `S x` is a sum of its columns, `Sᵀ x` is its
//! columns' dot products, and a mirrored matrix takes both from one triangle.

use std::ops::Range;

use tessal_core::op::scaled;
use tessal_core::view::Structure;
use tessal_core::{Field, Result, Scalar};

use super::product::Product;
use super::runs::{COLUMN_RUN, DOT_RUN, in_runs};
use super::stored_blocks::each_stored_block;
use crate::kernel::{Kernels, SIDE_BY_SIDE};
use crate::lines::{conjugate_if, map};
use crate::mat::{Mat, piece};
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

pub const MOST_COLUMNS: usize = 2;

/// The most rows of `C` in a task: their sums stay in cache.
const MOST_ROWS: usize = 4096;

/// A mirrored matrix is cut into groups of columns, each with separate sums. There is one group for each so much of its width, so their number does not depend on the threads.
const WIDTH_A_GROUP: usize = 128;
const MOST_GROUPS: usize = 32;

/// Which products a pass over `S` takes.
#[derive(Clone, Copy, PartialEq)]
enum With {
    Matrix,
    Transpose,
    Both,
}

/// The product for a `C` of at most [`MOST_COLUMNS`].
///
/// # Safety
/// The matrices are valid, `B` is general, and the inner size is not zero.
pub unsafe fn multiply<T: Scalar, U: Scalar<Acc = T::Acc>>(
    product: &Product<T, U>,
    kernels: &Kernels<T::Acc>,
    threads: Threads,
) -> Result<()> {
    let (a, b) = (product.a, product.b.plain);
    let (m, n, k, transposed) = (a.plain.rows, b.cols, b.rows, !a.runs_down());
    let diagonal_apart = !matches!(a.structure, Structure::General | Structure::Triangular(_));
    let s = if diagonal_apart { a.off_diagonal() } else { a }.transpose_if(transposed);
    // conj(S) B = conj(S conj(B)), and the transpose of a Hermitian matrix is its conjugate.
    let conjugated = a.plain.conjugated != (transposed && a.is_hermitian());
    let x_scratch = Scratch::new(k * n)?;
    let x = x_scratch.matrix(k, n);
    for j in 0..n {
        let read = |value: T| conjugate_if(conjugated != b.conjugated, value.widen());
        // SAFETY: both are `k × n`.
        unsafe { map(b.block(0..k, j..j + 1), x.block(0..k, j..j + 1), read) };
    }

    // Adds a block of `S`, of its transpose, or of both, to sums whose first row is `first`.
    let add = |with: With, rows, cols, y: Mat<T::Acc>, first: usize| {
        // SAFETY: `x` has a row for each factor, and `y` for each sum that the block reaches.
        unsafe {
            each_stored_block(&s, rows, cols, &|mut part, top, left| {
                part.conjugated = a.is_hermitian();
                for j in 0..n {
                    if with == With::Matrix {
                        let factors = x.block(left..left + part.cols, j..j + 1);
                        (kernels.add_columns)(part, factors, y.at(top - first, j));
                    } else if with == With::Both {
                        let also = (x.at(left, j).cast_const(), y.at(top - first, j));
                        (kernels.add_both)(part, x.at(top, j), y.at(left - first, j), also);
                    } else {
                        (kernels.add_dots)(part, x.at(top, j), y.at(left - first, j));
                    }
                }
            });
        }
    };
    // Updates rows of `C` from their sums.
    let finish = |rows: Range<usize>, y: Mat<T::Acc>| {
        for j in 0..n {
            // SAFETY: `y` has these rows, and no other task has them of `C`.
            unsafe {
                product.update(&rows, j, |i| {
                    let mut sum = y.get(i - rows.start, j);
                    if diagonal_apart && i < k {
                        sum += a.diagonal(i) * x.get(i, j);
                    }
                    scaled(product.alpha, conjugate_if(conjugated, sum))
                });
            }
        }
    };

    let row_work = a.width().min(k) * MOVE;
    if a.structure.is_mirrored() {
        let groups = (a.width() / WIDTH_A_GROUP).clamp(1, MOST_GROUPS);
        let (size, y_scratch) = (m.div_ceil(groups), Scratch::<T::Acc>::new(m * n * groups)?);
        let (groups, y) = (m.div_ceil(size), y_scratch.matrix(m, n * groups));
        let sums = |group: usize| y.block(0..m, group * n..(group + 1) * n);
        threads.each(groups, row_work.saturating_mul(m), &|group| {
            // SAFETY: each group has contiguous sums to itself, and all bits zero are the number zero.
            unsafe { sums(group).at(0, 0).write_bytes(0, m * n) };
            add(With::Both, 0..m, piece(&(0..m), size, group), sums(group), 0);
            Ok(())
        })?;
        // SAFETY: the groups' sums are contiguous, written, and this thread's.
        (1..groups).for_each(|group| unsafe { add_into(y.at(0, 0), sums(group).at(0, 0), m * n) });
        finish(0..m, sums(0));
        return Ok(());
    }
    // Tasks begin on whole panels, so that their size changes no bit.
    let share = m.div_ceil(threads.count(row_work.saturating_mul(m)));
    let size = share.min(MOST_ROWS).next_multiple_of(SIDE_BY_SIDE);
    threads.each_piece(m, size, row_work, &|rows| {
        let y_scratch = Scratch::<T::Acc>::new(rows.len() * n)?;
        let y = y_scratch.matrix(rows.len(), n);
        let (terms, run) = match transposed {
            true => (s.rows_of(&rows), DOT_RUN),
            false => (s.transpose().rows_of(&rows), COLUMN_RUN),
        };
        // The rows of a narrow band have short sums, wherever they start.
        let run = if a.width() <= run { usize::MAX } else { run };
        // SAFETY: the sums are contiguous and this task's, and all bits zero are the number zero.
        unsafe {
            y.at(0, 0).write_bytes(0, rows.len() * n);
            in_runs(terms, run, y.at(0, 0), rows.len() * n, |terms| match transposed {
                true => add(With::Transpose, terms, rows.clone(), y, rows.start),
                false => add(With::Matrix, rows.clone(), terms, y, rows.start),
            });
        }
        finish(rows, y);
        Ok(())
    })
}

/// Adds `terms` to `sums`.
///
/// # Safety
/// Both have `len` elements.
unsafe fn add_into<T: Field>(sums: *mut T, terms: *const T, len: usize) {
    // SAFETY: the caller vouches for the elements.
    (0..len).for_each(|i| unsafe { *sums.add(i) += *terms.add(i) });
}
