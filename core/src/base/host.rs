//! Host memory that grows with a problem. Rust aborts when a plain allocation is refused, and an
//! embedded library must not.
//!
//! A large vector is allocated so that a refusal is an error. A step whose work is in plain
//! vectors, ours or a dependency's, first asks for all that it may come to hold. Either leaves a
//! margin for the small allocations around it.

use std::cell::Cell;

use super::error::{Error, Result};

/// The bytes that must stay free, and those that may be taken from them before that is checked
/// again.
const MARGIN: usize = 4 << 20;
const UNCHECKED: usize = 1 << 20;

thread_local!(static TAKEN: Cell<usize> = const { Cell::new(0) });

/// Checks that the host will grant the sum of some numbers of items, each of so many bytes.
pub fn check_available(items: &[(usize, usize)]) -> Result<()> {
    let bytes = items
        .iter()
        .fold(0usize, |sum, &(count, size)| sum.saturating_add(count.saturating_mul(size)));
    probe(bytes, bytes)
}

/// Checks that the margin is still there, now that so many bytes have been taken.
pub fn check_margin(taken: usize) -> Result<()> {
    probe(taken, 0)
}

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

/// An empty vector that can take `len` items.
pub fn with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    reserve(&mut items, len).map(|()| items)
}

/// Makes space for `more` items.
#[inline]
pub fn reserve<T>(items: &mut Vec<T>, more: usize) -> Result<()> {
    if more <= items.capacity() - items.len() {
        return Ok(());
    }
    let bytes = items.len().saturating_add(more).saturating_mul(size_of::<T>());
    items.try_reserve(more).map_err(|_| Error::out_of_memory(bytes))?;
    check_margin(items.capacity() * size_of::<T>())
}

/// Collects items.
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

/// `len` copies of a value.
pub fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = with_capacity(len)?;
    items.resize(len, value);
    Ok(items)
}
