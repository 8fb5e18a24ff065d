//! The leaves of LU and Cholesky: a thread a matrix.

use tessal_core::op::{Getrf, Operand, Potrf};
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::Mat;
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

/// # Safety
/// See the parent module.
pub unsafe fn getrf<T: Field>(op: &Getrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and the kernel is given contiguous columns.
    unsafe {
        factor_each(&op.a, &op.status, op.first, threads, &|member, a| {
            (kernels.getrf)(a, op.pivots.as_ref().map(|pivots| Mat::of(pivots, member)), op.first)
        })
    }
}

/// # Safety
/// See the parent module.
pub unsafe fn potrf<T: Field>(op: &Potrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and the kernel is given contiguous columns.
    unsafe { factor_each(&op.a, &op.status, op.first, threads, &|_, a| (kernels.potrf)(a)) }
}

/// Gives `factor` each member with contiguous columns, in a copy if need be, and records the pivot
/// at which it failed.
///
/// # Safety
/// The operands are valid.
unsafe fn factor_each<T: Field>(
    operand: &Operand,
    status: &Operand,
    first: usize,
    threads: Threads,
    factor: &(dyn Fn(usize, Mat<T>) -> Option<usize> + Sync),
) -> Result<()> {
    let (m, n) = (operand.rows(), operand.cols());
    let work = (m * n * operand.count()).saturating_mul(n + MOVE);
    // SAFETY: only stored elements are copied, and each task has a member of its own.
    threads.each(operand.count(), work, &|member| unsafe {
        let copy = |from: Mat<T>, to: Mat<T>| {
            for j in 0..n {
                operand.structure.stored_rows(m, j).for_each(|i| to.set(i, j, from.get(i, j)));
            }
        };
        let a = Mat::of(operand, member);
        let failure = if a.down == 1 {
            factor(member, a)
        } else {
            let room = Scratch::new(m * n)?;
            copy(a, room.matrix(m, n));
            let failure = factor(member, room.matrix(m, n));
            copy(room.matrix(m, n), a);
            failure
        };
        let status = Mat::<u32>::of(status, member);
        if let Some(pivot) = failure
            && status.get(0, 0) == 0
        {
            status.set(0, 0, (first + pivot + 1) as u32);
        }
        Ok(())
    })
}
