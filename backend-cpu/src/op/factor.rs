//! The leaves of LU and Cholesky: one thread for each matrix.

use tessal_core::op::{Getrf, Operand, Potrf};
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::Mat;
use crate::scratch::by_columns;
use crate::threads::{MOVE, Threads};

/// Factors a panel by LU.
///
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

/// Factors a diagonal block by Cholesky.
///
/// # Safety
/// See the parent module.
pub unsafe fn potrf<T: Field>(op: &Potrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and the kernel is given contiguous columns.
    unsafe {
        factor_each(&op.a, &op.status, op.first, threads, &|member, a| {
            if op.fused {
                Mat::<u32>::of(&op.status, member).set(0, 0, 0);
            }
            (kernels.potrf)(a)
        })
    }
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
    // SAFETY: only stored elements are copied, and each task has a member to itself.
    threads.each(operand.count(), work, &|member| unsafe {
        let copy = |from: Mat<T>, to: Mat<T>| {
            for j in 0..n {
                operand.structure.stored_rows(m, j).for_each(|i| to.set(i, j, from.get(i, j)));
            }
        };
        let failure = by_columns(Mat::of(operand, member), None, copy, |a| factor(member, a))?;
        let status = Mat::<u32>::of(status, member);
        if let Some(pivot) = failure
            && status.get(0, 0) == 0
        {
            status.set(0, 0, (first + pivot + 1) as u32);
        }
        Ok(())
    })
}
