//! The ops that only move elements: filling, copying, converting and gathering.

use tessal_core::op::{Convert, CopyMatrix, Fill, Gather, Operand, Value};
use tessal_core::view::Structure;
use tessal_core::{Result, Scalar, c64, with_scalar};

use super::walk::{Block, each_block, each_uniform_block};
use crate::lines::{conjugate_if, map, zip};
use crate::mat::Mat;
use crate::shaped::has_full_storage;
use crate::threads::{MOVE, Threads};

/// The largest size of a matrix that is copied with no regard for the cache.
const LARGEST_SMALL: usize = 32;

/// Sets the stored elements to one value.
///
/// # Safety
/// See the parent module.
pub unsafe fn fill<T: Scalar>(op: &Fill, threads: Threads) -> Result<()> {
    let value = T::from_c64(op.value);
    // SAFETY: the operands are valid, and each task has a block to itself.
    let task = |block: &Block| unsafe {
        if op.unless.on_host(block.member) == c64::ZERO {
            let to = block.of::<T>(&op.to);
            block.each_stored(&to, |rows, j| zip([to.column(rows, j)], |[to]| *to = value));
        }
    };
    match op.unless {
        Value::Host(_) => each_uniform_block(&op.to, &[], &[], threads, &task),
        _ => each_block(&op.to, &[], threads, &task),
    }
}

/// Copies a matrix, and expands its structure.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &CopyMatrix, threads: Threads) -> Result<()> {
    let (from, to) = (&op.from, &*op.to);
    let is_plain = |x: &Operand| has_full_storage(x) && !x.conjugated && !x.structure.is_mirrored();
    if to.rows().max(to.cols()) <= LARGEST_SMALL
        && to.structure == Structure::General
        && [from, to].into_iter().all(is_plain)
    {
        // SAFETY: the conditions are passed on.
        return unsafe { copy_small::<T>(from, to, threads) };
    }
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_block(&op.to, &[&op.from], threads, &|block| unsafe {
        let [from, to] = [&op.from, &op.to].map(|operand| block.of::<T>(operand));
        block.each_stored(&to, |rows, j| from.expand(rows.clone(), j, to.column(rows, j), |x| x));
    })
}

/// [`run`] for small members in full storage, where `from` is general or triangular and `to` is
/// general.
///
/// # Safety
/// See the parent module.
unsafe fn copy_small<T: Scalar>(from: &Operand, to: &Operand, threads: Threads) -> Result<()> {
    let transposed = !to.runs_down_columns();
    let structure = if transposed { from.structure.transpose() } else { from.structure };
    let of = |operand, member| {
        let matrix = Mat::<T>::of(operand, member);
        if transposed { matrix.transpose() } else { matrix }
    };
    let (m, n) = (of(to, 0).rows, of(to, 0).cols);
    let has_no_gaps = |x: Mat<T>| (m == 1 || x.down == 1) && (n == 1 || x.along == m as isize);
    let is_target_contiguous = has_no_gaps(of(to, 0));
    let is_one_piece =
        structure == Structure::General && is_target_contiguous && has_no_gaps(of(from, 0));
    // SAFETY: the operands are valid, and each task has members to itself.
    threads.each_run(to.count(), m * n * MOVE, &|members| unsafe {
        for member in members {
            let (from, to) = (of(from, member), of(to, member));
            if is_one_piece {
                from.at(0, 0).copy_to(to.at(0, 0), m * n);
                continue;
            }
            if structure != Structure::General && is_target_contiguous {
                to.at(0, 0).write_bytes(0, m * n);
            } else if structure != Structure::General {
                (0..n).for_each(|j| (0..m).for_each(|i| to.set(i, j, T::ZERO)));
            }
            for j in 0..n {
                structure.stored_rows(m, j).for_each(|i| to.set(i, j, from.get(i, j)));
            }
            if matches!(structure, Structure::UnitTriangular(_)) {
                (0..m.min(n)).for_each(|j| to.set(j, j, T::ONE));
            }
        }
        Ok(())
    })
}

/// Copies a matrix to another precision.
///
/// # Safety
/// See the parent module.
pub unsafe fn convert<T: Scalar>(op: &Convert, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_uniform_block(&op.to, &[&op.from], &[], threads, &|block| unsafe {
        let to = block.of::<T>(&op.to);
        block.each_stored(&to, |rows, j| {
            with_scalar!(op.from.precision(), S => {
                let from = block.of::<S>(&op.from).column(rows.clone(), j);
                let convert = |x: S| op.rounded::<T>(conjugate_if(from.conjugated, x.to_c64()));
                map(from, to.column(rows, j), convert)
            })
        });
    })
}

/// Gathers or scatters chosen rows.
///
/// # Safety
/// See the parent module.
pub unsafe fn gather<T: Scalar>(op: &Gather, threads: Threads) -> Result<()> {
    // The walk is over the operand whose rows are taken in order.
    let ordered = if op.scatter { &op.from } else { &op.to };
    // SAFETY: the operands are valid, the chosen rows are in range, and none is written twice.
    each_block(ordered, &[], threads, &|block| unsafe {
        let [from, to] = [&op.from, &op.to].map(|operand| Mat::<T>::of(operand, block.member));
        let selection = Mat::<u64>::of(&op.rows, block.member);
        let conjugated = T::PRECISION.is_complex() && from.conjugated;
        block.each_line(|steps, line| {
            for step in steps {
                let (i, j) = if block.transposed { (line, step) } else { (step, line) };
                let chosen = selection.get(i, 0) as usize;
                let (source, target) = if op.scatter { (i, chosen) } else { (chosen, i) };
                let x = from.get(source, j);
                to.set(target, j, if conjugated { T::from_c64(x.to_c64().conj()) } else { x });
            }
        });
    })
}
