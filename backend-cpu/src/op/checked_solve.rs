//! The fused solve and check of small systems, with one thread for each member.

use tessal_core::op::CheckedSolve;
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::threads::{MOVE, Threads};

/// Shares runs of members among threads.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(
    op: &CheckedSolve,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    /// The elements of `A` in a run, whose members share their working memory.
    const RUN: usize = 1 << 14;
    let n = op.a.rows();
    let work = n * n * (n + MOVE * (op.b.cols() + 2));
    threads.each_piece(op.x.count(), RUN.div_ceil(n * n), work, &|members| {
        // SAFETY: the operands are valid, and each task has other members.
        unsafe { (kernels.checked_solve)(op, members, kernels) };
        Ok(())
    })
}
