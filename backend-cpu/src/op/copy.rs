//! Copying and filling, in blocks that follow the output through memory.

use std::ops::Range;

use tessal_core::op::{CopyMatrix, Fill, Operand};
use tessal_core::view::Structure;
use tessal_core::{Result, Scalar, c64};

use crate::mat::{Mat, overlap, piece, pieces};
use crate::threads::{MOVE, Threads};

/// The size of a task.
const BLOCK_ROWS: usize = 1 << 14;
const BLOCK_COLS: usize = 32;

/// The rows that are transposed together: each is a cache line that must outlive several columns.
const TRANSPOSED_ROWS: usize = 32;

fn each_block(
    to: &Operand,
    threads: Threads,
    task: impl Fn(usize, Range<usize>, Range<usize>) + Sync,
) -> Result<()> {
    let (m, n) = (to.rows(), to.cols());
    let (down, work) = (m.div_ceil(BLOCK_ROWS), m * n * MOVE);
    threads.each_member(to.count(), work, &|member, threads| {
        threads.each(down * n.div_ceil(BLOCK_COLS), work, &|block| {
            let rows = piece(&(0..m), BLOCK_ROWS, block % down);
            task(member, rows, piece(&(0..n), BLOCK_COLS, block / down));
            Ok(())
        })
    })
}

/// # Safety
/// See the parent module.
pub unsafe fn fill<T: Scalar>(op: &Fill, threads: Threads) -> Result<()> {
    let to = if op.to.runs_down_columns() { op.to.clone() } else { op.to.transpose() };
    let value = T::from_c64(op.value);
    each_block(&to, threads, |member, rows, cols| {
        // SAFETY: the op's operands are valid.
        if unsafe { op.unless.on_host(member) } != c64::ZERO {
            return;
        }
        let to = Mat::of(&to, member);
        // SAFETY: each task has a block of its own.
        cols.for_each(|j| rows.clone().for_each(|i| unsafe { to.set(i, j, value) }));
    })
}

/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &CopyMatrix, threads: Threads) -> Result<()> {
    let [from, to] = [&op.from, &op.to].map(|operand| {
        if op.to.runs_down_columns() { operand.clone() } else { operand.transpose() }
    });
    let structure = from.structure;
    let mirrored = matches!(structure, Structure::Symmetric(_) | Structure::Hermitian(_));
    let run = if from.runs_down_columns() && !mirrored { BLOCK_ROWS } else { TRANSPOSED_ROWS };
    each_block(&to, threads, |member, rows, cols| {
        let (from, to) = (Mat::<T>::of(&from, member), Mat::of(&to, member));
        for rows in pieces(rows, run) {
            // SAFETY: each task has a block of its own.
            cols.clone().for_each(|j| unsafe { expand(from, structure, to, &rows, j) });
        }
    })
}

/// Writes some rows of column `j` of the matrix that `from` stands for.
///
/// # Safety
/// Both matrices are valid, and hold those rows.
unsafe fn expand<T: Scalar>(
    from: Mat<T>,
    structure: Structure,
    to: Mat<T>,
    rows: &Range<usize>,
    j: usize,
) {
    let stored = overlap(rows, structure.stored_rows(from.rows, j));
    let real = |re| T::from_c64(c64::new(re, if from.conjugated { -0.0 } else { 0.0 }));
    let mut mirror = from.transpose();
    mirror.conjugated ^= matches!(structure, Structure::Hermitian(_));
    // SAFETY: what a mirrored column does not store, its row does.
    unsafe {
        copy_column(from, to, stored.clone(), j);
        for rest in [rows.start..stored.start, stored.end..rows.end] {
            match structure {
                Structure::Symmetric(_) | Structure::Hermitian(_) => {
                    copy_column(mirror, to, rest, j)
                }
                _ => rest.for_each(|i| to.set(i, j, real(f64::from(i == j)))),
            }
        }
        if matches!(structure, Structure::Hermitian(_)) && rows.contains(&j) {
            to.set(j, j, real(from.get(j, j).to_c64().re));
        }
    }
}

/// # Safety
/// Those elements of both matrices are valid.
unsafe fn copy_column<T: Scalar>(from: Mat<T>, to: Mat<T>, rows: Range<usize>, j: usize) {
    // SAFETY: the caller vouches for the elements, and operands do not overlap.
    unsafe {
        if T::PRECISION.is_complex() && from.conjugated {
            rows.for_each(|i| to.set(i, j, T::from_c64(from.get(i, j).to_c64().conj())));
        } else if from.down == 1 && to.down == 1 {
            to.at(rows.start, j).copy_from_nonoverlapping(from.at(rows.start, j), rows.len());
        } else {
            rows.for_each(|i| to.set(i, j, from.get(i, j)));
        }
    }
}
