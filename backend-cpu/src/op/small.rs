//! The ops whose defining loops serve: making a rotation, and those that take an order of n less than
//! the routine around them, such as the steps of a condition estimate, the merges of divide and conquer, and
//! the assembly of fronts. So do those of the eigensolvers and of products with `Q` for small members.

use std::ops::Range;

use tessal_core::op::{Bisect, RowMove, Op, Operation, FrontAssembly, Strip, FrontSolve, records};
use tessal_core::{Layout, Result};

use crate::mat::piece;
use crate::threads::{MOVE, Threads};

/// # Safety
/// See the parent module.
pub unsafe fn run(op: &Op, threads: Threads) -> Result<()> {
    let shape = op.shape();
    let is_cubic = matches!(op, Op::SmallReduction(_) | Op::Ormqr(_) | Op::Steqr(_));
    let across = if is_cubic { shape.n * MOVE } else { MOVE };
    let work = (shape.m * shape.k.max(MOVE) * across).saturating_mul(shape.batch);
    share_out(&(0..shape.batch), work, threads, &|members| {
        let mut part = op.clone();
        for (operand, _) in part.operands() {
            *operand = operand.members(members.clone()).expect("they are the op's own");
        }
        // SAFETY: this is the same op on members that no other task has.
        unsafe { part.reference() };
    })
}

/// # Safety
/// See the parent module.
pub unsafe fn bisect(op: &Bisect, threads: Threads) -> Result<()> {
    // A value takes some fifty passes, with a division in each row. Neighbours share their first ones.
    let (work, wanted) = (op.diagonals.rows() * 50 * MOVE, op.values.rows());
    threads.each_member(op.values.count(), work.saturating_mul(wanted), &|member, threads| {
        let size = wanted.div_ceil(threads.count(work.saturating_mul(wanted))).max(1);
        threads.each_piece(wanted, size, work, &|own| {
            let mut part = op.clone();
            (part.diagonals, part.values) = (op.diagonals.member(member), op.values.member(member));
            part.first += own.start;
            let column = Layout::strided(own.len(), 1, part.values.layout.row_stride(), 0);
            part.values.layout = column.with_offset(part.values.index(0, own.start, 0));
            // SAFETY: this is the same op on values that no other task has.
            unsafe { part.reference() };
            Ok(())
        })
    })
}

/// # Safety
/// See the parent module.
pub unsafe fn spread(op: &FrontAssembly, threads: Threads) -> Result<()> {
    // SAFETY: the table is valid, and each task makes other moves.
    unsafe {
        let moves = &records::<RowMove>(&op.moves)[op.made.clone()];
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
pub unsafe fn substitute(op: &FrontSolve, threads: Threads) -> Result<()> {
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

/// Runs a task on pieces of some members or records, which together take `work`.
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
