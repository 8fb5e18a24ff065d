//! Row interchanges.

use tessal_core::op::SwapRows;
use tessal_core::{Result, Scalar};

use crate::mat::Mat;
use crate::simd::prefetch;
use crate::threads::{MOVE, Threads};

const COLUMNS_A_TASK: usize = 128;

/// Makes the interchanges, as LAPACK's laswp does.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Scalar>(op: &SwapRows, threads: Threads) -> Result<()> {
    let (steps, n) = (op.pivots.rows(), op.a.cols());
    let column_work = 4 * MOVE * steps;
    threads.each_member(op.a.count(), column_work * n, &|member, threads| {
        let (a, pivots) = (Mat::<T>::of(&op.a, member), Mat::<u32>::of(&op.pivots, member));
        let (first, backward) = (op.first, op.backward);
        let exchanges = move || {
            (0..steps).map(move |step| {
                let i = if backward { steps - 1 - step } else { step };
                // SAFETY: there is a pivot for each step.
                (i, unsafe { pivots.get(i, 0) } as usize - first)
            })
        };
        if exchanges().all(|(i, other)| i == other) {
            return Ok(());
        }
        threads.each_piece(n, COLUMNS_A_TASK, column_work, &|cols| {
            let a = a.block(0..a.rows, cols);
            // SAFETY: pivots are rows of `A`, and each task has columns to itself.
            unsafe {
                if !a.runs_down() {
                    exchanges().for_each(|(i, other)| a.swap_rows(i, other));
                    return Ok(());
                }
                for j in 0..a.cols {
                    for (i, other) in exchanges() {
                        // No hardware prefetcher can predict the pivots.
                        prefetch(a.at(other, j + 1));
                        a.at(i, j).swap(a.at(other, j));
                    }
                }
            }
            Ok(())
        })
    })
}
