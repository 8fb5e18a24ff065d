//! The ops whose defining loops serve: making a rotation, and those that take an order of n less than
//! the routine around them, such as the steps of a condition estimate and the merges of divide and conquer.

use tessal_core::Result;
use tessal_core::op::{Op, Operation};

use crate::threads::{MOVE, Threads};

const WORK_A_TASK: usize = 1 << 16;

/// # Safety
/// See the parent module.
pub unsafe fn run(op: &Op, threads: Threads) -> Result<()> {
    let shape = op.shape();
    // A table cannot be cut, but one member needs none.
    let by_table = op.clone().operands().iter().any(|(operand, _)| operand.offsets.is_some());
    let work = shape.m * shape.k.max(MOVE) * MOVE;
    let size = if by_table { 1 } else { (WORK_A_TASK / work.max(1)).max(1) };
    threads.each_piece(shape.batch, size, work, &|members| {
        let mut part = op.clone();
        for (operand, _) in part.operands() {
            let moved = operand.layout.with_offset(operand.index(members.start, 0, 0));
            operand.layout = moved.with_batch(members.len(), moved.batch_stride());
            operand.offsets = None;
        }
        // SAFETY: this is the same op on members that no other task has.
        unsafe { part.reference() };
        Ok(())
    })
}
