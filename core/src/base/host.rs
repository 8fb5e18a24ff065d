//! Allocation of host memory that fails with an error. Rust aborts when a plain allocation is
//! refused, and a library inside another program must not.
//!
//! The functions here allocate a vector that grows with a problem, and return
//! [`Error::OutOfMemory`] if it is refused. A step that uses plain vectors, ours or a dependency's,
//! first calls [`check_available`] with all that it may come to hold. Either way a margin stays
//! free for the small allocations around it.

use std::cell::Cell;

use super::error::{Error, Result};

/// The bytes that must stay free.
const MARGIN: usize = 4 << 20;
/// The bytes that a thread may take before the margin is checked again.
const UNCHECKED: usize = 1 << 20;

// The bytes that the thread has taken since the last check.
thread_local!(static TAKEN: Cell<usize> = const { Cell::new(0) });

/// Checks that the host could allocate all of `items` at once. Each is a count and a size in bytes.
pub fn check_available(items: &[(usize, usize)]) -> Result<()> {
    let bytes = items
        .iter()
        .fold(0usize, |sum, &(count, size)| sum.saturating_add(count.saturating_mul(size)));
    probe(bytes, bytes)
}

/// Checks that the margin is still free, after the caller has allocated `taken` bytes.
pub fn check_margin(taken: usize) -> Result<()> {
    probe(taken, 0)
}

/// Counts `taken` bytes, and if a check is due, tries to allocate `wanted` bytes and the margin.
fn probe(taken: usize, wanted: usize) -> Result<()> {
    TAKEN.set(TAKEN.get().saturating_add(taken));
    if TAKEN.get() > UNCHECKED {
        let mut block = Vec::<u8>::new();
        block
            .try_reserve_exact(wanted.saturating_add(MARGIN))
            .map_err(|_| Error::out_of_memory(taken))?;
        // The optimiser would drop an allocation that nothing uses.
        drop(std::hint::black_box(block));
        TAKEN.set(0);
    }
    Ok(())
}

/// Allocates an empty vector that can take `len` items.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, len).map(|()| items)
}

/// Makes space for `more` items in a vector.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if more <= items.capacity() - items.len() {
        return Ok(());
    }
    let bytes = items.len().saturating_add(more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| Error::out_of_memory(bytes))?;
    check_margin(items.capacity() * size_of::<T>())
}

/// Collects items into a vector.
pub fn collect<T>(items: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let items = items.into_iter();
    let (least, most) = items.size_hint();
    let mut all = with_capacity(least)?;
    if most == Some(least) {
        all.extend(items);
        return Ok(all);
    }
    for item in items {
        reserve(&mut all, 1)?;
        all.push(item);
    }
    Ok(all)
}

/// Allocates a vector of `len` copies of a value.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = with_capacity(len)?;
    items.resize(len, value);
    Ok(items)
}

/// Allocates zeros. The system maps a large vector's pages only as they are used, and so on the
/// threads that use them.
pub fn zeros<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    let bytes = len.saturating_mul(size_of::<T>());
    let items = bytemuck::try_zeroed_vec(len).map_err(|()| Error::out_of_memory(bytes))?;
    check_margin(bytes).map(|()| items)
}
