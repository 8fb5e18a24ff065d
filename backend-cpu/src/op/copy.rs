//! The ops that only move elements: filling, copying, converting and gathering.

use tessal_core::op::{Convert, CopyMatrix, Fill, Gather};
use tessal_core::{Result, Scalar, c64, with_scalar};

use super::walk::each_block;
use crate::lines::{conjugate_if, map, zip};
use crate::mat::Mat;
use crate::threads::Threads;

/// Sets the stored elements to one value.
///
/// # Safety
/// See the parent module.
pub unsafe fn fill<T: Scalar>(op: &Fill, threads: Threads) -> Result<()> {
    let value = T::from_c64(op.value);
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_block(&op.to, &[], threads, &|block| unsafe {
        if op.unless.on_host(block.member) == c64::ZERO {
            let to = block.of::<T>(&op.to);
            block.each_stored(&to, |rows, j| zip([to.column(rows, j)], |[to]| *to = value));
        }
    })
}

/// Copies a matrix, and expands its structure.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &CopyMatrix, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_block(&op.to, &[&op.from], threads, &|block| unsafe {
        let [from, to] = [&op.from, &op.to].map(|operand| block.of::<T>(operand));
        block.each_stored(&to, |rows, j| from.expand(rows.clone(), j, to.column(rows, j), |x| x));
    })
}

/// Copies a matrix to another precision.
///
/// # Safety
/// See the parent module.
pub unsafe fn convert<T: Scalar>(op: &Convert, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and each task has a block to itself.
    each_block(&op.to, &[&op.from], threads, &|block| unsafe {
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
