//! The inner products of columns.

use std::ops::Range;

use tessal_core::op::Dot;
use tessal_core::{Result, Scalar};

use super::columns::each_group;
use crate::kernel::Kernels;
use crate::lines::{RUN, RunBuffer, conjugate_if, widened};
use crate::mat::{Mat, pieces};
use crate::threads::Threads;

/// Takes the inner product of each pair of columns.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &Dot, kernels: &Kernels<T::Acc>, threads: Threads) -> Result<()> {
    // SAFETY: the operands are valid, and the kernel gets two contiguous columns of one length.
    unsafe {
        each_group(&op.x, &op.out, threads, &|columns| {
            let [mut x, y] = [&op.x, &op.y].map(|operand| Mat::<T>::of(operand, columns.member));
            // x · conj(y) = conj(conj(x) · y)
            x.conjugated ^= y.conjugated;
            let dot = |rows: Range<usize>, j| {
                let (mut sum, mut x_buffer, mut y_buffer) =
                    (T::Acc::ZERO, RunBuffer::uninit(), RunBuffer::uninit());
                for run in pieces(rows, RUN) {
                    let x = widened(x.block(run.clone(), j..j + 1), &mut x_buffer);
                    let y = widened(y.block(run, j..j + 1), &mut y_buffer);
                    (kernels.add_dots)(x, y.at(0, 0), &raw mut sum);
                }
                conjugate_if(y.conjugated, sum)
            };
            let part =
                |rows: Range<_>| columns.cols.clone().map(|j| dot(rows.clone(), j)).collect();
            columns.fold(&part, |above, below| above + below)
        })
    }
}
