//! What `tessal-distributed` needs beyond the public interface. Any release may change it.

use std::collections::BTreeSet;
use std::sync::Mutex;

use crate::device::Region;
pub use crate::error::require;
pub use crate::lapack::internal::*;
use crate::queue::lock;
use crate::tuning::Shape;
use crate::view::View;
use crate::{Buffer, Error, Precision, Queue, Result, Scalar};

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

/// The same failure, at a later member or pivot.
pub fn shifted(error: Error, members: usize, pivots: usize) -> Error {
    match error {
        Error::Singular { member, pivot } => {
            Error::Singular { member: member + members, pivot: pivot + pivots }
        }
        Error::NotPositiveDefinite { member, pivot } => {
            Error::NotPositiveDefinite { member: member + members, pivot: pivot + pivots }
        }
        Error::NotFinite { member } => not_finite(member + members),
        other => other,
    }
}

pub fn not_finite(member: usize) -> Error {
    Error::NotFinite { member }
}

/// An error as text, for another process of the same program.
pub fn encode(error: &Error) -> String {
    match error {
        Error::InvalidArgument { argument, cause } => format!("a{argument}\0{cause}"),
        Error::Singular { member, pivot } => format!("s{member}\0{pivot}"),
        Error::NotPositiveDefinite { member, pivot } => format!("d{member}\0{pivot}"),
        Error::NotFinite { member } => format!("f{member}\0"),
        Error::UnsupportedPrecision { device, precision } => format!("p{precision}\0{device}"),
        Error::OutOfMemory { bytes } => format!("m{bytes}\0"),
        Error::UnknownDevice { name, expected } => format!("u{name}\0{expected}"),
        Error::Device { message } => format!("v\0{message}"),
        Error::Tuning { cause } => format!("t\0{cause}"),
    }
}

/// The inverse of [`encode`].
pub fn decode(text: &str) -> Option<Error> {
    static ARGUMENTS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let (kind, fields) = text.split_at_checked(1)?;
    let (first, second) = fields.split_once('\0')?;
    let (number, pivot, text) = (first.parse().ok(), second.parse().ok(), second.to_owned());
    Some(match kind {
        "a" => {
            let mut known = lock(&ARGUMENTS);
            let argument = known.get(first).copied().unwrap_or_else(|| first.to_owned().leak());
            known.insert(argument);
            Error::invalid(argument, text)
        }
        "s" => Error::Singular { member: number?, pivot: pivot? },
        "d" => Error::NotPositiveDefinite { member: number?, pivot: pivot? },
        "f" => not_finite(number?),
        "p" => Error::UnsupportedPrecision { device: text, precision: first.parse().ok()? },
        "m" => Error::out_of_memory(number?),
        "u" => Error::UnknownDevice { name: first.to_owned(), expected: text },
        "t" => Error::Tuning { cause: text },
        _ => Error::device(text),
    })
}
