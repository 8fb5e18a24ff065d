//! What the command, `tessal-distributed` and `tessal-netlib` need beyond the public interface. Any release may change it.

mod errors;

pub use errors::{decode, encode, not_finite, shifted};

use crate::device::Region;
pub use crate::error::require;
pub use crate::lapack::internal::*;
pub use crate::scalar::add_exactly;
use crate::tuning::Shape;
use crate::view::View;
use crate::{Buffer, Precision, Queue, Result, Scalar};

/// `len` values, which are whatever the memory last held.
pub fn unwritten<T: Scalar>(queue: &Queue, len: usize) -> Result<Buffer<T>> {
    Buffer::unwritten(queue, len)
}

/// Checks that a view is on the queue's device and has the given size.
pub fn check_size<T: Scalar, A>(
    view: &View<T, A>,
    argument: &'static str,
    queue: &Queue,
    [rows, cols]: [usize; 2],
) -> Result<()> {
    view.check_size(argument, queue, rows, cols)
}

/// The start of a buffer.
pub fn start_of<T: Scalar>(buffer: &Buffer<T>) -> Region<'_> {
    buffer.storage().memory.at(0)
}

/// # Safety
/// `from` is in a buffer of the queue's context.
pub unsafe fn read(queue: &Queue, from: Region, to: &mut [u8]) -> Result<()> {
    queue.read(from, to)
}

/// # Safety
/// `to` is in a buffer of the queue's context, which the caller holds exclusively.
pub unsafe fn write(queue: &Queue, to: Region, from: &[u8]) -> Result<()> {
    queue.write(to, from)
}

/// Copies between any two devices, directly if they can, and waits for that.
///
/// # Safety
/// As for [`write`] and [`read`], and no work on `from` is under way.
pub unsafe fn transfer(
    (queue, to): (&Queue, Region),
    (peer, from): (&Queue, Region),
    bytes: usize,
) -> Result<()> {
    const PIECE: usize = 4 << 20;
    // SAFETY: the conditions are the same.
    if unsafe { queue.fetch(to, peer.info(), from, bytes) }? {
        return Ok(());
    }
    let mut room = vec![0; bytes.min(PIECE)];
    (0..bytes).step_by(PIECE).try_for_each(|done| {
        let piece = &mut room[..PIECE.min(bytes - done)];
        peer.read(from.memory.at(from.offset + done), piece)?;
        queue.write(to.memory.at(to.offset + done), piece)
    })
}

/// One matrix as the batch of `count` strips of its rows, which start `step` apart.
pub fn strips<T: Scalar, A>(
    view: View<T, A>,
    [first, height, step, count]: [usize; 4],
) -> Result<View<T, A>> {
    assert!(view.count() == 1 && count > 0 && (step >= height || count == 1));
    let cols = view.cols();
    Ok(view
        .block(first..first + (count - 1) * step + height, 0..cols)?
        .into_strips(height, step, count))
}

/// A driver's parameter in the queue's tuning.
pub fn driver_param(
    queue: &Queue,
    driver: &str,
    precision: Precision,
    order: usize,
    name: &str,
) -> Option<usize> {
    crate::tuning::driver_param(queue, driver, precision, Shape::new(order, order, order, 1), name)
}
