//! The steps of a condition estimate. They take O(n) beside solves of O(n²), so the defining loops
//! serve.

use tessal_core::Result;
use tessal_core::op::{Operation, Probe};

use crate::threads::{MOVE, Threads};

const MEMBERS_A_TASK: usize = 256;

/// # Safety
/// See the parent module.
pub unsafe fn run(op: &Probe, threads: Threads) -> Result<()> {
    threads.each_piece(op.x.count(), MEMBERS_A_TASK, op.x.rows() * MOVE * MOVE, &|members| {
        let mut part = op.clone();
        for (operand, _) in part.operands() {
            let layout = operand.layout;
            let moved = layout.with_offset(layout.index(members.start, 0, 0));
            operand.layout = moved.with_batch(members.len(), layout.batch_stride());
        }
        // SAFETY: this is the same op on members that no other task has.
        unsafe { part.reference() };
        Ok(())
    })
}
