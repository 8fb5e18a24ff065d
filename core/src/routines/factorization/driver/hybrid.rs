//! Moving a panel to the host of a [hybrid](Queue::with_host) queue, and its factors back.

use crate::base::Result;
use crate::routines::elementwise::driver::{copy, copy_to_scratch};
use crate::runtime::{AnyMatrix, AnyMut, AnyRef, AnyStructured, Queue};

/// The queue for the factorization of `a`. It keeps its host only for a single matrix, and only
/// where the tuning says that a hybrid factorization `pays`.
pub(crate) fn queue_for_factoring(queue: &Queue, a: AnyRef, pays: bool) -> Queue {
    queue.keeping_host_if(pays && a.count() == 1)
}

/// Copies one matrix from the device of the queue `from` into scratch on the queue `to`. It waits
/// for both.
pub(crate) fn move_matrix(from: &Queue, view: AnyStructured, to: &Queue) -> Result<AnyMatrix> {
    let contiguous = copy_to_scratch(from, view)?;
    let mut moved = to.scratch(contiguous.precision(), contiguous.rows(), contiguous.cols(), 1)?;
    moved.write(to, &contiguous.read::<u8>(from)?).map(|()| moved)
}

/// Overwrites `to`, on the device of `queue`, with a matrix that is on the host.
pub(crate) fn copy_from_host(host: &Queue, from: AnyRef, queue: &Queue, to: AnyMut) -> Result<()> {
    copy(queue, move_matrix(host, from.into(), queue)?.view(), to)
}

/// Runs `work` on the host's copy of one contiguous column of indices, and brings the result back.
pub(crate) fn with_indices_on_host(
    queue: &Queue,
    host: &Queue,
    indices: AnyMut,
    work: impl FnOnce(AnyMut) -> Result<()>,
) -> Result<()> {
    let operand = indices.operand();
    let on_device = operand.memory.at(operand.index(0, 0, 0) * size_of::<u32>());
    let mut bytes = vec![0; indices.rows() * size_of::<u32>()];
    queue.read(on_device, &mut bytes)?;
    let mut on_host = host.index_scratch(indices.rows(), 1, 1)?;
    on_host.write(host, &bytes)?;
    work(on_host.view_mut())?;
    queue.write(on_device, &on_host.read::<u8>(host)?)
}
