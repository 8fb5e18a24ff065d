//! The ops of sparse Cholesky, LDL and LU, whose tasks and members are shared among threads.

use std::ops::Range;

use tessal_core::op::{ExtendAdd, FrontFactor, FrontPanel, Operation, PANEL};
use tessal_core::{Field, Result};

use super::by_reference::share_out;
use crate::kernel::Kernels;
use crate::threads::{MOVE, Threads};

/// Runs `part` on pieces of the `taken` tasks of each member, where a task takes `work`.
fn each_task(
    op: &impl Operation,
    taken: &Range<usize>,
    work: usize,
    threads: Threads,
    part: &(dyn Fn(Range<usize>, usize) + Sync),
) -> Result<()> {
    let work = work * taken.len();
    threads.each_member(op.shape().batch, work, &|member, threads| {
        share_out(taken, work, threads, &|share| part(share, member))
    })
}

/// Defines a function that runs an op by its `member` function.
macro_rules! by_tasks {
    ($name:ident: $Op:ty, |$op:ident| $work:expr, |$kernels:pat_param| $member:expr) => {
        /// # Safety
        /// See the parent module.
        pub unsafe fn $name<T: Field>(
            $op: &$Op,
            $kernels: &Kernels<T>,
            threads: Threads,
        ) -> Result<()> {
            let member_of: unsafe fn(&$Op, usize) = $member;
            each_task($op, &$op.taken, $work, threads, &|share, member| {
                let part = (share != $op.taken).then(|| {
                    let mut part = $op.clone();
                    part.taken = share;
                    part
                });
                // SAFETY: this is the same op on tasks that no other thread has.
                unsafe { member_of(part.as_ref().unwrap_or($op), member) }
            })
        }
    };
}

by_tasks!(extend_add: ExtendAdd, |op| ExtendAdd::TILE.pow(2) * MOVE, |_| ExtendAdd::member::<T>);
by_tasks!(factor: FrontFactor, |op| op.largest().pow(2) * 2 * MOVE, |kernels| kernels.front_factor);
by_tasks!(panel: FrontPanel, |op| FrontPanel::ROWS * PANEL * (PANEL + MOVE), |kernels| kernels.front_panel);
