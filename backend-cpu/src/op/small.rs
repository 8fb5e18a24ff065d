//! The ops whose defining loops serve: making a rotation, and those that take an order of n less than
//! the routine around them, such as the steps of a condition estimate, the merges of divide and conquer, and
//! the assembly of fronts.

use std::ops::Range;

use tessal_core::Result;
use tessal_core::op::{Move, Op, Operand, Operation, Spread, Strip, Substitute, records};

use crate::mat::piece;
use crate::threads::{MOVE, Threads};

const WORK_A_TASK: usize = 1 << 16;

/// # Safety
/// See the parent module.
pub unsafe fn run(op: &Op, threads: Threads) -> Result<()> {
    let shape = op.shape();
    // A table cannot be cut, but one member needs none.
    let has_table = |operand: &Operand| operand.offsets.is_some() || operand.sizes.is_some();
    let by_table = op.clone().operands().iter().any(|(operand, _)| has_table(operand));
    let work = shape.m * shape.k.max(MOVE) * MOVE;
    let size = if by_table { 1 } else { (WORK_A_TASK / work.max(1)).max(1) };
    threads.each_piece(shape.batch, size, work, &|members| {
        let mut part = op.clone();
        for (operand, _) in part.operands() {
            let stride = operand.layout.batch_stride();
            *operand = operand.member(members.start);
            operand.layout = operand.layout.with_batch(members.len(), stride);
        }
        // SAFETY: this is the same op on members that no other task has.
        unsafe { part.reference() };
        Ok(())
    })
}

/// # Safety
/// See the parent module.
pub unsafe fn spread(op: &Spread, threads: Threads) -> Result<()> {
    // SAFETY: the table is valid, and each task makes other moves.
    unsafe {
        let moves = &records::<Move>(&op.moves)[op.made.clone()];
        let work = moves.iter().map(|own| own.len as usize * MOVE).sum();
        share_out(&op.made, work, threads, &|own| {
            let mut part = op.clone();
            part.made = own;
            part.reference();
        })
    }
}

/// # Safety
/// See the parent module.
pub unsafe fn substitute(op: &Substitute, threads: Threads) -> Result<()> {
    // SAFETY: the table is valid, and each task takes other strips.
    unsafe {
        let strips = &records::<Strip>(&op.strips)[op.taken.clone()];
        let elements: u64 = strips.iter().map(|own| own.changed[2] * own.known[2]).sum();
        share_out(&op.taken, elements as usize * (MOVE + op.z.cols()), threads, &|own| {
            let mut part = op.clone();
            part.taken = own;
            part.reference();
        })
    }
}

/// Runs a task on pieces of some records, which together take `work`.
fn share_out(
    all: &Range<usize>,
    work: usize,
    threads: Threads,
    task: &(dyn Fn(Range<usize>) + Sync),
) -> Result<()> {
    let size = all.len().div_ceil(4 * threads.count(work) - 3).max(1);
    threads.each(all.len().div_ceil(size), work, &|index| {
        task(piece(all, size, index));
        Ok(())
    })
}
