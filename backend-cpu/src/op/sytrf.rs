//! The panel of a symmetric indefinite factorization, with one thread for each matrix. It chooses pivots as the op's reference does, and updates each column in vectors.

use tessal_core::op::{Operation, Sytrf};
use tessal_core::{Field, Result};

use crate::kernel::{Kernels, SIDE_BY_SIDE};
use crate::mat::{Mat, pieces};
use crate::threads::{MOVE, Threads};

/// Factors a panel, as LAPACK's lasyf does.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(op: &Sytrf, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let shape = op.shape();
    let work = (shape.m * shape.n * shape.batch).saturating_mul(shape.n + MOVE);
    // SAFETY: each task has a member to itself. `left` has contiguous columns, `x` is only read,
    // and `y` is in another operand.
    threads.each(shape.batch, work, &|member| unsafe {
        let left = Mat::of(&op.left, member);
        op.on_host::<T>(member, |rows, cols, x, y| {
            let (left, x) =
                (left.block(rows, cols), Mat::column_major(x.as_ptr().cast_mut(), x.len(), 1));
            for cols in pieces(0..left.cols, SIDE_BY_SIDE) {
                let part = left.block(0..left.rows, cols.clone());
                (kernels.add_columns)(part, x.block(cols, 0..1), y.as_mut_ptr());
            }
        });
        Ok(())
    })
}
