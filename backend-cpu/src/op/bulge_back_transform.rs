//! The back-transformation by the reflectors of bulge chasing, with one thread for each sliver of columns.

use tessal_core::op::BulgeBackTransform;
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::{Mat, piece};
use crate::scratch::Scratch;
use crate::threads::Threads;

/// The number of sweeps that take each step together, while its rows are in the level-1 cache.
const GROUP: usize = 16;

/// `Z = Q Z`.
///
/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(
    op: &BulgeBackTransform,
    kernels: &Kernels<T>,
    threads: Threads,
) -> Result<()> {
    let (n, cols, mr) = (op.z.rows(), op.z.cols(), kernels.mr);
    let (slivers, work) = (cols.div_ceil(mr), (n * n).saturating_mul(cols * op.z.count()));
    // SAFETY: each task has columns to itself, and scratch for a sliver of all of their rows.
    threads.each(slivers * op.z.count(), work, &|task| unsafe {
        let (member, task_cols) = (task / slivers, piece(&(0..cols), mr, task % slivers));
        let z = Mat::<T>::of(&op.z, member).block(0..n, task_cols).transpose();
        let (reflectors, sliver) = (Mat::of(&op.reflectors, member), Scratch::new(n * mr)?);
        (kernels.pack_a)(z, sliver.at(0));
        for oldest in (0..n - 1).step_by(GROUP).rev() {
            for step in (0..n - 1 - oldest).step_by(op.width) {
                for sweep in (oldest..(n - 1 - step).min(oldest + GROUP)).rev() {
                    let head = sweep + 1 + step;
                    let v = reflectors.block(head..n.min(head + op.width), sweep..sweep + 1);
                    (kernels.reflect)(v, sliver.at(head * mr));
                }
            }
        }
        (kernels.unpack_a)(z, sliver.at(0));
        Ok(())
    })
}
