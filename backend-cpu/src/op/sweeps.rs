//! The product with the reflectors of a chase: a thread a sliver of columns.

use tessal_core::op::BulgeBackTransform;
use tessal_core::{Field, Result};

use crate::kernel::Kernels;
use crate::mat::{Mat, piece};
use crate::scratch::Scratch;
use crate::threads::Threads;

/// The sweeps that take each step together, while its rows are in level 1.
const GROUP: usize = 16;

/// # Safety
/// See the parent module.
pub unsafe fn run<T: Field>(op: &BulgeBackTransform, kernels: &Kernels<T>, threads: Threads) -> Result<()> {
    let (n, cols, mr) = (op.z.rows(), op.z.cols(), kernels.mr);
    let (slivers, work) = (cols.div_ceil(mr), (n * n).saturating_mul(cols * op.z.count()));
    // SAFETY: each task has columns of its own, and room for a sliver of all of their rows.
    threads.each(slivers * op.z.count(), work, &|task| unsafe {
        let (member, own) = (task / slivers, piece(&(0..cols), mr, task % slivers));
        let z = Mat::<T>::of(&op.z, member).block(0..n, own).transpose();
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
