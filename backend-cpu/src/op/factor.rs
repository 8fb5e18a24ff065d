//! The leaves of LU and Cholesky: one thread for each matrix.

use tessal_core::op::{Getrf, Operand, Potrf};
use tessal_core::view::Structure;
use tessal_core::{Field, Result};

use crate::kernel::{Kernels, SCALAR_GETRF, scalar_potrf_order};
use crate::mat::Mat;
use crate::scratch::Scratch;
use crate::threads::{MOVE, Threads};

/// Factors a panel by LU.
///
/// # Safety
/// See the parent module.
pub unsafe fn getrf<T: Field>(op: &Getrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and the kernel is given the strides that it takes.
    unsafe {
        factor_each(&op.a, &op.status, op.first, SCALAR_GETRF, threads, &|member, a| {
            (kernels.getrf)(a, op.pivots.as_ref().map(|pivots| Mat::of(pivots, member)), op.first)
        })
    }
}

/// Factors a diagonal block by Cholesky.
///
/// # Safety
/// See the parent module.
pub unsafe fn potrf<T: Field>(op: &Potrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and the kernel is given the strides that it takes.
    unsafe {
        factor_each(
            &op.a,
            &op.status,
            op.first,
            scalar_potrf_order::<T>(),
            threads,
            &|member, a| {
                if op.fused {
                    Mat::<u32>::of(&op.status, member).set(0, 0, 0);
                }
                (kernels.potrf)(a)
            },
        )
    }
}

/// Gives `factor` each member, and records the pivot at which it failed. A member with more rows
/// than `most_strided` is given with contiguous columns, in a copy if need be.
///
/// # Safety
/// The operands are valid.
unsafe fn factor_each<T: Field>(
    operand: &Operand,
    status: &Operand,
    first: usize,
    most_strided: usize,
    threads: Threads,
    factor: &(dyn Fn(usize, Mat<T>) -> Option<usize> + Sync),
) -> Result<()> {
    let (m, n) = (operand.rows(), operand.cols());
    let is_lower = operand.structure != Structure::General;
    // SAFETY: only stored elements are copied, and each task has members to itself.
    threads.each_run(operand.count(), (m * n).saturating_mul(n + MOVE), &|members| unsafe {
        let copy = |from: Mat<T>, to: Mat<T>| {
            for i in 0..m {
                (0..if is_lower { i + 1 } else { n }).for_each(|j| to.set(i, j, from.get(i, j)));
            }
        };
        let scratch = (m > most_strided && operand.layout.row_stride() != 1)
            .then(|| Scratch::new(m * n))
            .transpose()?;
        let contiguous = scratch.as_ref().map(|scratch| scratch.matrix(m, n));
        for member in members {
            let (a, status) = (Mat::of(operand, member), Mat::<u32>::of(status, member));
            contiguous.inspect(|&to| copy(a, to));
            let failure = factor(member, contiguous.unwrap_or(a));
            contiguous.inspect(|&from| copy(from, a));
            if let Some(pivot) = failure
                && status.get(0, 0) == 0
            {
                status.set(0, 0, (first + pivot + 1) as u32);
            }
        }
        Ok(())
    })
}
