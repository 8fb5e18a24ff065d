//! The ops whose references are fast enough, shared among threads.
//!
//! They are the making of rotations, and the ops that take an order of n less time than the routine
//! around them, such as the steps of a condition estimate, the merges of divide and conquer and the
//! assembly of fronts.

use std::ops::Range;

use tessal_core::device::WORK_BETWEEN_CHECKS;
use tessal_core::op::{Bisect, FrontAssembly, FrontSolve, Op, Operation, RowMove, Strip, records};
use tessal_core::{Layout, Result};

use crate::mat::piece;
use crate::threads::{MOVE, Threads};

/// Shares the members of a batch among threads.
///
/// # Safety
/// See the parent module.
pub unsafe fn run(op: &Op, threads: Threads) -> Result<()> {
    let shape = op.shape();
    let across = if matches!(op, Op::Ormqr(_)) { shape.n * MOVE } else { MOVE };
    let work = (shape.m * shape.k.max(MOVE) * across).saturating_mul(shape.batch);
    share_out(&(0..shape.batch), work, threads, &|members| {
        if members.len() == shape.batch {
            // SAFETY: the conditions are passed on.
            return unsafe { op.reference() };
        }
        let mut part = op.clone();
        for (operand, _) in part.operands() {
            *operand = operand.members(members.clone()).expect("the op has these members");
        }
        // SAFETY: this is the same op on members that no other task has.
        unsafe { part.reference() };
    })
}

/// Shares the wanted eigenvalues among threads.
///
/// # Safety
/// See the parent module.
pub unsafe fn bisect(op: &Bisect, threads: Threads) -> Result<()> {
    // A value takes some fifty passes, with a division in each row. Neighbours share their first ones.
    let (work, wanted) = (op.diagonals.rows() * 50 * MOVE, op.values.rows());
    threads.each_member(op.values.count(), work.saturating_mul(wanted), &|member, threads| {
        let size = wanted.div_ceil(threads.count(work.saturating_mul(wanted))).max(1);
        threads.each_piece(wanted, size, work, &|share| {
            let mut part = op.clone();
            part.diagonals = op.diagonals.member(member);
            part.first += share.start;
            part.values = op.values.map(|values| {
                let mut values = values.member(member);
                let column = Layout::strided(share.len(), 1, values.layout.row_stride(), 0);
                values.layout = column.with_offset(values.index(0, share.start, 0));
                values
            });
            // SAFETY: this is the same op on values that no other task has.
            unsafe { part.reference() };
            Ok(())
        })
    })
}

/// Shares the moves among threads.
///
/// # Safety
/// See the parent module.
pub unsafe fn front_assembly(op: &FrontAssembly, threads: Threads) -> Result<()> {
    // SAFETY: the table is valid, and each task makes other moves.
    unsafe {
        let moves = &records::<RowMove>(&op.moves)[op.made.clone()];
        let work = moves.iter().map(|row| row.len as usize * MOVE).sum();
        share_out(&op.made, work, threads, &|share| {
            let mut part = op.clone();
            part.made = share;
            part.reference();
        })
    }
}

/// Shares the strips among threads.
///
/// # Safety
/// See the parent module.
pub unsafe fn front_solve(op: &FrontSolve, threads: Threads) -> Result<()> {
    // SAFETY: the table is valid, and each task takes other strips.
    unsafe {
        let strips = &records::<Strip>(&op.strips)[op.taken.clone()];
        let elements: u64 = strips.iter().map(|strip| strip.changed.len * strip.known.len).sum();
        share_out(&op.taken, elements as usize * (MOVE + op.z.cols()), threads, &|share| {
            let mut part = op.clone();
            part.taken = share;
            part.reference();
        })
    }
}

/// Runs a task on pieces of some members or records, which together take `work`.
pub fn share_out(
    all: &Range<usize>,
    work: usize,
    threads: Threads,
    task: &(dyn Fn(Range<usize>) + Sync),
) -> Result<()> {
    // An interrupt is noticed between pieces, so even one thread takes long work in several.
    let pieces = (4 * threads.count(work) - 3).max(work / WORK_BETWEEN_CHECKS);
    let size = all.len().div_ceil(pieces).max(1);
    threads.each(all.len().div_ceil(size), work, &|index| {
        task(piece(all, size, index));
        Ok(())
    })
}
